//! `pause`, `resume` and `cancel`. Their reasons are masked.

use super::claims::Failure;
use super::ownership::{self, Reach};
use super::transition::Notes;
use super::{
    Context, Result, State, budget, changes, deferral, gates, lifecycle, overview, success, tasks, turn_runs, turns,
};
use crate::error::Error;
use crate::model::event::{EventKind, Stamp};
use crate::model::live::{BlockCounts, LiveRun, Location, Mode, PauseCause, Worker};
use crate::model::run::{RunStatus, StepStatus};

pub struct Resumed {
    pub live: LiveRun,
    /// Of the last check, if the steps were all done.
    pub failures: Vec<Failure>,
    pub next_action: Option<String>,
}

fn closed(live: &LiveRun, verb: &str) -> Error {
    let run = &live.run;
    Error::new(format!("run {} is {}, so there is nothing to {verb}", run.run_id.short(), run.condition()))
        .hint("`pipeline status` shows the current run")
}

pub fn pause(state: &mut State, reason: Option<&str>, cx: &Context) -> Result<LiveRun> {
    cx.facts.settings(&cx.here.place)?;
    let index = to_pause(state, cx)?;
    if !state[index].is_open(cx.now()) {
        return Err(closed(&state[index], "pause").into());
    }
    let (cause, fallback) = match cx.session() {
        Some(_) => (PauseCause::Asked, "the agent asked for a person"),
        None => (PauseCause::Person, "a person ran `pipeline pause`"),
    };
    ownership::claim(state, index, cx);
    lifecycle::pause(&mut state[index], cause, reason.unwrap_or(fallback).to_owned(), cx.signed_stamp()?);
    Ok(state[index].clone())
}

/// An agent means the run that it is at work on, and else its turn: it can say beforehand that a check is meant to fail.
fn to_pause(state: &mut State, cx: &Context) -> Result<usize> {
    if state.named.is_some() || !turns::is_under_way(state, cx) {
        return Ok(ownership::any_run(state, Reach::Free, cx)?);
    }
    let is_at_work = |&index: &usize| !state[index].is_paused() && state[index].state.mode != Mode::Turn;
    let place = turns::place_here(state, cx);
    let found = state.own(cx).into_iter().rfind(is_at_work).or(turn_runs::open_in(state, &place, cx));
    found.map_or_else(|| turn_runs::add(state, &place, cx), Ok)
}

/// Ends a pause and renews the limits. In a session it also takes the run over.
pub fn resume(state: &mut State, reason: Option<&str>, cx: &Context) -> Result<Resumed> {
    cx.facts.settings(&cx.here.place)?;
    let paused =
        if state.named.is_none() { ownership::choose(state, Reach::Free, LiveRun::is_paused, cx)? } else { None };
    let index = paused.map_or_else(|| ownership::any_run(state, Reach::Anyones, cx), Ok)?;
    if state[index].run.status == RunStatus::Succeeded {
        return Err(closed(&state[index], "resume").into());
    }
    let stamp = cx.signed_stamp()?;
    let live = &mut state[index];
    if !live.is_open(cx.now()) {
        lifecycle::reopen(live, stamp)?;
    }
    if cx.session().is_some() || live.location == Location::Gone {
        ownership::move_here(live, cx)?;
    }
    lifecycle::adopt(live, stamp);
    gates::trust_present(live, cx)?;
    changes::note_resume(live, cx)?;
    renew(live, reason, stamp, cx)?;
    let failures = success::finish(live, cx)?.map(success::Recheck::into_failures).unwrap_or_default();
    tasks::offer_if_idle(live, cx)?;
    let resumed = Resumed { live: live.clone(), failures, next_action: overview::next_action(live, cx)? };
    if let Some(owner) = &resumed.live.owner {
        state.session_mut(owner).blocks = 0;
    }
    Ok(resumed)
}

fn renew(live: &mut LiveRun, reason: Option<&str>, stamp: Stamp, cx: &Context) -> Result<()> {
    if live.run.status == RunStatus::Running && live.state.counts != BlockCounts::default() {
        live.run.log(EventKind::RunResumed, None, Some("limits renewed".to_owned()), stamp);
    }
    lifecycle::unpause(live, reason, stamp);
    live.state.counts = BlockCounts::default();
    live.state.warned = None;
    live.state.must_end_turn = false;
    budget::renew(live, cx)?;
    deferral::offer_again(live);
    for position in 0..live.run.steps.len() {
        let step = &live.run.steps[position];
        let failures = step.failures();
        if failures == 0 {
            continue;
        }
        let stands_failed = step.status == StepStatus::Failed;
        let gate = live.gate_mut(position);
        gate.forgiven = failures;
        let is_checked_at_stop =
            gate.tick.is_some() || gate.reopened || (gate.hash.is_some() && gate.worker != Some(Worker::Exec));
        if stands_failed && is_checked_at_stop {
            gates::begin_attempt(live, position, None, Notes::default(), cx)?;
        }
    }
    Ok(())
}

pub fn cancel(state: &mut State, reason: Option<&str>, cx: &Context) -> Result<LiveRun> {
    cx.facts.settings(&cx.here.place)?;
    let nothing_open = state.named.is_none() && ownership::choose(state, Reach::Free, |_| true, cx)?.is_none();
    let last = ownership::just_closed(state, cx).filter(|&index| state[index].run.status == RunStatus::Cancelled);
    let index = last.filter(|_| nothing_open).map_or_else(|| ownership::any_run(state, Reach::Free, cx), Ok)?;
    let live = &mut state[index];
    if live.is_open(cx.now()) {
        changes::note_cancel(live, cx)?;
        lifecycle::cancel(live, reason.map(str::to_owned), cx.signed_stamp()?);
        if let Some(external) = live.external_mut() {
            external.dismissed = external.file.is_some();
        }
    } else if live.run.status != RunStatus::Cancelled {
        return Err(closed(live, "cancel").into());
    }
    Ok(live.clone())
}
