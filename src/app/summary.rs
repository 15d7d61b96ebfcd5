//! Gathering what `status` and `show` say of a run.

use std::collections::BTreeMap;
use std::ops::Add;

use super::Tracker;
use crate::engine::overview::Overview;
use crate::engine::{deferral, evidence, task_names};
use crate::error::Result;
use crate::model::live::{LiveRun, Mode, PauseCause};
use crate::model::run::{Run, RunKind, RunStatus, StepStatus};
use crate::model::text::shell_word;
use crate::model::time::{Millis, Timestamp};
use crate::store::Detail;

pub struct Summary {
    pub overview: Overview,
    /// Of the whole run, as far as its attempts have ended. Unknown once its snapshots are gone.
    pub changed_files: Option<usize>,
    /// The reasons, by position.
    pub deferred: BTreeMap<usize, String>,
    /// It is read from a file that the project writes by hand, and its id and start mean nothing.
    pub is_from_file: bool,
    /// For a turn, which would otherwise hide it: the latest list or pipeline, in any work tree.
    pub earlier: Option<Run>,
    pub now: Timestamp,
}

impl Tracker {
    /// Of the named run or the current one, with what is to be done next.
    pub fn summary(&mut self, run: Option<&str>) -> Result<Option<Summary>> {
        Ok(self.overview(run)?.map(|overview| {
            let is_from_file = run.is_none() && overview.live.state.mode == Mode::HandWritten;
            let is_listed = |other: &Run| overview.also_open.iter().any(|open| open.run_id == other.run_id);
            let hides_others = run.is_none() && overview.live.run.kind == RunKind::Turn;
            let earlier =
                hides_others.then(|| self.recent_run(is_list_or_pipeline)).flatten().filter(|run| !is_listed(run));
            Summary { is_from_file, earlier, ..self.summarize(overview) }
        }))
    }

    /// Of the work tree's current run, and then of its other open runs, the latest first.
    pub fn summaries_here(&mut self) -> Result<Vec<Summary>> {
        let Some(current) = self.summary(None)? else { return Ok(Vec::new()) };
        let others: Vec<_> = current.overview.also_open.iter().rev().map(|run| run.run_id.to_string()).collect();
        let mut all = vec![current];
        for id in others {
            all.extend(self.summary(Some(&id))?);
        }
        Ok(all)
    }

    /// Of the named run, with its checks and events. It needs no settings, so it serves for any history.
    pub fn recorded_summary(&mut self, run: &str) -> Result<Summary> {
        let live = self.recorded(run, Detail::Whole)?;
        let has_succeeded = live.run.status == RunStatus::Succeeded && !live.state.retired;
        let owner = self.store.as_ref().zip(live.owner.as_deref()).map(|(store, id)| store.session(id)).transpose()?;
        Ok(self.summarize(Overview {
            limits: Default::default(),
            session_blocks: 0,
            has_owner_left: owner.is_some_and(|owner| owner.ended),
            next_action: (live.is_paused() && !live.run.imported).then(|| live.way_out()),
            awaited_approval: live.state.awaited_approval.filter(|_| live.state.pause == Some(PauseCause::Approval)),
            unrecorded: None,
            evidence: has_succeeded.then(|| evidence::summary(&live)),
            outdated: None,
            also_open: Vec::new(),
            live,
        }))
    }

    pub(super) fn recorded(&mut self, run: &str, detail: Detail) -> Result<LiveRun> {
        self.open()?;
        let Some(store) = &self.store else { return Err(super::no_such_run(run)) };
        store.snapshot(|| {
            let key = self.find_run(store, run)?;
            Ok(self.live_run(store.load(key, detail)?, store.live(key)?, (self.caller.clock)()))
        })
    }

    /// The latest that fits among the last few recorded here, without its attempts.
    pub(super) fn recent_run(&self, fits: impl Fn(&Run) -> bool) -> Option<Run> {
        let store = self.store.as_ref()?;
        let mut runs = store.recent_runs().ok()?.into_iter().filter_map(|key| store.load(key, Detail::Steps).ok());
        let mut run = runs.find(fits)?;
        run.apply_expiry((self.caller.clock)());
        Some(run)
    }

    fn summarize(&self, overview: Overview) -> Summary {
        Summary {
            changed_files: self.count_changed_files(&overview.live),
            deferred: deferral::reasons(&overview.live).map(|(position, why)| (position, why.to_owned())).collect(),
            is_from_file: false,
            earlier: None,
            now: (self.caller.clock)(),
            overview,
        }
    }
}

/// A lone `exec` and `check --record` have one step.
fn is_list_or_pipeline(run: &Run) -> bool {
    run.kind == RunKind::Tasks || (run.kind == RunKind::Steps && run.steps.len() > 1)
}

impl Summary {
    pub fn live(&self) -> &LiveRun {
        &self.overview.live
    }

    /// The working time of a step's attempts, with the one under way.
    pub fn time_of(&self, position: usize) -> Option<Millis> {
        let run = &self.live().run;
        let ended = run.steps[position].attempts.iter().filter(|attempt| attempt.status != StepStatus::InProgress);
        let under_way = run.attempt_so_far(position, run.waiting_at.unwrap_or(self.now)).filter(|_| !run.has_ended());
        ended.chain(&under_way).filter_map(|attempt| attempt.duration_ms).reduce(Add::add)
    }

    /// What to type for a step in a shell.
    pub fn argument(&self, position: usize) -> String {
        let run = &self.live().run;
        match run.kind {
            RunKind::Tasks => task_names::argument(run, position),
            _ => shell_word(&run.steps[position].name).into_owned(),
        }
    }

    /// The position of the step that a person means.
    pub fn step_named(&self, given: &str) -> Result<usize> {
        task_names::find_recorded(&self.live().run, given)
    }
}
