//! The rules, as pure functions.
//!
//! A rule takes the `State` of the runs and a `Context`, changes the state, and returns a decision. It reads no file,
//! clock or database. If it lacks a fact, such as a snapshot or the result of a check, it breaks off with a `Need`.
//! The caller then throws the changed state away, adds that fact, and calls the rule again.

pub mod approvals;
pub mod budget;
pub mod changes;
pub mod claims;
mod clock;
pub mod deferral;
mod demand;
pub mod evidence;
pub mod exec;
pub mod facts;
mod gates;
pub mod hand_written;
pub mod jobs;
pub mod lifecycle;
mod limits;
pub mod moved;
pub mod order;
pub mod overview;
mod ownership;
pub mod pauses;
pub mod proof;
mod report;
mod rounds;
pub mod session;
pub mod skills;
mod snapshots;
pub mod start;
mod state;
pub mod steps;
pub mod stop;
pub mod success;
mod task_clock;
pub mod task_commands;
mod task_identity;
pub mod task_names;
pub mod tasks;
#[cfg(test)]
mod tests;
pub mod ticks;
pub mod transition;
pub mod trial;
pub mod turn_runs;
pub mod turns;
mod unchecked;
pub mod waiting;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};

pub use demand::Demand;
use facts::{Facts, Need};
use jobs::BatchKey;
pub use report::paused;
pub use state::State;
use uuid::Uuid;

use crate::error::Error;
use crate::model::event::{Source, Stamp};
use crate::model::id::RunId;
use crate::model::live::{LiveRun, Mode, Place};
use crate::model::time::{Millis, Timestamp};

/// Why a rule ended without a decision.
#[derive(Debug)]
pub enum Break {
    Needs(Box<Need>),
    Refused(Error),
}

impl From<Error> for Break {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<Need> for Break {
    fn from(need: Need) -> Self {
        Self::Needs(Box::new(need))
    }
}

pub type Result<T, E = Break> = std::result::Result<T, E>;

/// Where the caller is, and what it may do.
#[derive(Debug, Clone, Default)]
pub struct Situation {
    pub place: Place,
    /// Set when the caller is in a linked worktree.
    pub main_checkout: Option<PathBuf>,
    /// The event is the main agent's, and it is at work in this place.
    pub is_main_agent_here: bool,
    /// False for an event that must be answered at once.
    pub may_run_checks: bool,
}

/// What one call of a rule is given, besides the state.
pub struct Context<'a> {
    pub facts: &'a Facts,
    pub stamp: Stamp<'a>,
    pub here: &'a Situation,
    /// The lists of all open task loops, which are no part of any snapshot.
    task_lists: &'a [PathBuf],
    next_id: Cell<Uuid>,
    notices: RefCell<Vec<String>>,
}

impl<'a> Context<'a> {
    /// New runs get their ids from `id_seed`, so that a second call makes the same ones.
    pub fn new(
        facts: &'a Facts,
        stamp: Stamp<'a>,
        here: &'a Situation,
        task_lists: &'a [PathBuf],
        id_seed: Uuid,
    ) -> Self {
        Self { facts, stamp, here, task_lists, next_id: Cell::new(id_seed), notices: RefCell::default() }
    }

    pub fn now(&self) -> Timestamp {
        self.stamp.at
    }

    /// The time before any check ran.
    fn asked_at(&self) -> Timestamp {
        self.facts.asked_at.map_or(self.now(), |asked_at| asked_at.min(self.now()))
    }

    /// How long the checks of one batch took, in all its rounds.
    fn check_time(&self, key: BatchKey) -> Millis {
        let rounds = self.facts.rounds_of(key).into_iter().fold(Millis(0), |sum, round| sum + round.duration());
        rounds.min(self.now() - self.asked_at())
    }

    /// The calling session's id; none in a terminal.
    pub fn session(&self) -> Option<&'a str> {
        self.stamp.actor.session()
    }

    pub fn tree(&self) -> &'a Path {
        &self.here.place.tree
    }

    /// The id that the next new run will get.
    fn peek_id(&self) -> RunId {
        RunId(self.next_id.get())
    }

    pub fn new_id(&self) -> RunId {
        let id = self.next_id.get();
        self.next_id.set(Uuid::new_v5(&id, b"next"));
        RunId(id)
    }

    /// The stamp for a decision, which names the person who made it.
    fn signed_stamp(&self) -> Result<Stamp<'a>> {
        if self.stamp.actor.is_agent() {
            return Ok(self.stamp);
        }
        Ok(Stamp { user: self.facts.origin()?.user.as_deref(), ..self.stamp })
    }

    /// Something that the person should hear of, besides the decision.
    fn notice(&self, text: String) {
        let mut notices = self.notices.borrow_mut();
        if !notices.contains(&text) {
            notices.push(text);
        }
    }

    pub fn into_notices(self) -> Vec<String> {
        self.notices.into_inner()
    }
}

/// Calls a rule on a copy of the state, and adds what follows from any change: waiting, snapshots and expiry.
pub fn apply<T>(
    before: &State,
    cx: &Context,
    rule: impl FnOnce(&mut State, &Context) -> Result<T>,
) -> Result<(State, T)> {
    let mut state = before.clone();
    ownership::follow_main_agent(&mut state, cx)?;
    if cx.stamp.source == Source::Cli {
        // An agent that runs a command is at work.
        waiting::end(&mut state, cx.asked_at(), cx);
    }
    let decision = rule(&mut state, cx)?;
    let has_worked = |(index, live): (usize, &LiveRun)| {
        let has_moved = before.runs.get(index).is_none_or(|old| old.run.steps != live.run.steps);
        has_moved && live.is_owned_by(cx.session()) && live.state.mode.takes_commands() && live.state.mode != Mode::Turn
    };
    if state.runs.iter().enumerate().any(has_worked) {
        // That run has the turn's time.
        turns::take_time(&mut state, cx);
    }
    for (index, live) in state.runs.iter_mut().enumerate() {
        let old = before.runs.get(index);
        if old.is_none_or(|old| old.run != live.run || old.state.retired != live.state.retired) {
            let owner = live.owner.as_ref().and_then(|owner| state.sessions.get(owner));
            waiting::follow_owner(live, owner.is_some_and(|owner| owner.waiting_at.is_some()), cx);
            let ended = snapshots::attach_to_ended_attempts(live, cx)?;
            changes::note_ends(live, &ended, cx)?;
            lifecycle::renew_expiry(live, cx)?;
        }
    }
    Ok((state, decision))
}
