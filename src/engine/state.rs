//! The runs and sessions that one call of a rule works on.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use super::hand_written::HandWrittenFile;
use super::{Context, Result};
use crate::model::id::RunId;
use crate::model::live::{LiveRun, Location, Mode, RunState};
use crate::model::run::{Run, RunKind};
use crate::model::session::Session;
use crate::model::time::Millis;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct State {
    /// Oldest first. A rule may add runs, and never removes one.
    pub runs: Vec<LiveRun>,
    /// The caller's, and those of the runs' owners.
    pub sessions: BTreeMap<String, Session>,
    /// The run that the caller named by its id.
    pub named: Option<usize>,
    /// The run of this tree that changed last: the session's own, if it has one.
    pub latest: Option<usize>,
    pub hand_written: Option<HandWrittenFile>,
}

impl State {
    /// The indexes of the runs that fit, oldest first.
    pub fn select(&self, fits: impl Fn(&LiveRun) -> bool) -> Vec<usize> {
        (0..self.runs.len()).filter(|&index| fits(&self.runs[index])).collect()
    }

    /// The open runs of the caller's tree that fit.
    pub fn open_here(&self, cx: &Context, fits: impl Fn(&LiveRun) -> bool) -> Vec<usize> {
        self.select(|live| live.place.tree == cx.tree() && live.is_open(cx.now()) && fits(live))
    }

    /// The calling session's open runs, in any tree. A terminal owns none.
    pub fn own(&self, cx: &Context) -> Vec<usize> {
        self.select(|live| live.is_owned_by(cx.session()) && live.is_open(cx.now()) && live.state.mode.takes_commands())
    }

    pub fn position_of(&self, id: RunId) -> Option<usize> {
        self.runs.iter().position(|live| live.run.run_id == id)
    }

    pub fn session_mut(&mut self, id: &str) -> &mut Session {
        self.sessions.entry(id.to_owned()).or_default()
    }

    pub fn has_ended(&self, session: &str) -> bool {
        self.sessions.get(session).is_some_and(|session| session.ended)
    }

    /// Whether the run belongs to another session that is still going.
    pub fn is_taken(&self, index: usize, cx: &Context) -> bool {
        let owner = self[index].owner.as_deref();
        owner.is_some_and(|owner| Some(owner) != cx.session() && !self.has_ended(owner))
    }

    /// Adds a new run of the caller's, with who and where filled in.
    pub fn add(&mut self, run: Run, mode: Mode, cx: &Context) -> Result<usize> {
        let origin = cx.facts.origin()?.clone();
        let tasks_at_start = if run.kind == RunKind::Tasks { run.steps.len() as u32 } else { 0 };
        self.runs.push(LiveRun {
            run: Run {
                waiting_ms: (mode != Mode::HandWritten).then_some(Millis(0)),
                user: origin.user,
                project: origin.project,
                branch: origin.branch,
                commit: origin.commit,
                ..run
            },
            owner: cx.session().map(str::to_owned),
            place: cx.here.place.clone(),
            location: Location::SameRepository,
            state: RunState { mode, tasks_at_start, ..RunState::default() },
            failed_files: BTreeMap::new(),
        });
        Ok(self.runs.len() - 1)
    }
}

impl Index<usize> for State {
    type Output = LiveRun;

    fn index(&self, index: usize) -> &LiveRun {
        &self.runs[index]
    }
}

impl IndexMut<usize> for State {
    fn index_mut(&mut self, index: usize) -> &mut LiveRun {
        &mut self.runs[index]
    }
}
