//! The step of a command under `exec`, in an open run or in one of its own.

use super::moved::Moved;
use super::order;
use super::ownership::{self, Reach};
use super::steps::{Transition, has_step, step_position};
use super::transition::{Action, Notes};
use super::{Context, Result, State, approvals, gates, lifecycle, snapshots};
use crate::error::{Error, nearest};
use crate::model::live::{LiveRun, Mode, Worker};
use crate::model::run::{Run, RunKind, RunStatus, Step};
use crate::model::settings::StepSettings;

const LONE_PIPELINE: &str = "exec";

/// Starts the step for `exec`, in the open run that has it or else in a run of its own.
pub fn begin(state: &mut State, step: &str, notes: &Notes, cx: &Context) -> Result<Moved> {
    cx.facts.settings(&cx.here.place)?;
    let found = match ownership::named(state)? {
        Some(index) => Some(index),
        None => ownership::choose(state, Reach::Free, |live| has_step(live, step), cx)?,
    };
    let index = found.map_or_else(|| lone_run(state, step, cx), Ok)?;
    let position = step_position(&state[index].run, step)?;
    approvals::refuse_command(&state[index], position, Action::Start, cx)?;
    if state[index].holds_session() {
        let LiveRun { run, .. } = &state[index];
        let message = format!("nothing was run, as run {} is {}", run.headline(), run.condition());
        return Err(Error::new(message).hint(state[index].way_out()).into());
    }
    if !state[index].is_open(cx.now()) {
        lifecycle::reopen(&mut state[index], cx.stamp)?;
    }
    ownership::claim(state, index, cx);
    let live = &mut state[index];
    ownership::follow_command(live, cx)?;
    if live.place.tree != cx.tree() && snapshots::takes_snapshots(live) {
        let message = format!("nothing was run, as run {} is about another work tree's files", live.run.headline());
        return Err(Error::new(message).hint(format!("run this in {}", live.place.tree.display())).into());
    }
    if let Some(obstacle) = order::obstacle(live, position, cx)? {
        approvals::follow(false, live, cx)?;
        return Moved::refused(live, position, obstacle);
    }
    approvals::end_wait(live, "another step has moved", cx.stamp);
    gates::begin_attempt(live, position, Some(Worker::Exec), notes.clone(), cx)?;
    lifecycle::update_status(live, cx.stamp);
    Ok(Moved::new(live, position))
}

fn is_failed_exec(live: &LiveRun, step: &str) -> bool {
    live.state.mode == Mode::LoneExec && live.run.status == RunStatus::Failed && has_step(live, step)
}

/// The caller's last `exec` of this step if it failed, so that a retry is a second attempt; else a new run.
fn lone_run(state: &mut State, step: &str, cx: &Context) -> Result<usize> {
    let settings = cx.facts.settings(&cx.here.place)?;
    let is_declared = settings.pipelines.values().flat_map(|pipeline| &pipeline.steps).any(|one| one.name == step);
    let is_meant = |one: &StepSettings| one.name == step || (!is_declared && is_slip_for(step, &one.name));
    if let Some(error) = order::outside_its_run(state, is_meant, cx)? {
        return Err(error.at("nothing was run").into());
    }
    let pipelines = state.open_here(cx, |live| live.state.mode.is_pipeline());
    let names = pipelines.iter().flat_map(|&index| &state[index].run.steps).map(|step| step.name.as_str());
    if let Some(meant) = nearest(step, names).filter(|near| *near != step) {
        cx.notice(format!(
            "No open run has a step \"{step}\", so it was recorded on its own. Did you mean \"{meant}\"?"
        ));
    }
    let failed = state.open_here(cx, |live| live.owner.as_deref() == cx.session() && is_failed_exec(live, step));
    if let Some(&index) = failed.last() {
        return Ok(index);
    }
    let run = Run::begin(cx.new_id(), RunKind::Steps, LONE_PIPELINE, vec![Step::pending(step, false)], cx.stamp);
    state.add(run, Mode::LoneExec, cx)
}

/// Differs only by letter case and one slip of a finger.
fn is_slip_for(typed: &str, name: &str) -> bool {
    strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()) <= usize::from(name.len() > 3)
}

/// A step that has now passed no longer stands failed in this tree, whoever saw it fail.
pub(super) fn retire_failed(state: &mut State, step: &str, cx: &Context) {
    for index in state.select(|live| live.place.tree == cx.tree() && is_failed_exec(live, step)) {
        state[index].state.retired = true;
    }
}

/// A command can outlast its run. If that only expired, it was not idle after all. If it was cancelled or superseded,
/// the attempt ends and the run stays closed. Returns whether the attempt has been dealt with.
pub(super) fn end_late(live: &mut LiveRun, position: usize, request: &Transition, cx: &Context) -> Result<bool> {
    let run = &mut live.run;
    if run.status == RunStatus::Abandoned && run.has_expired(cx.now()) {
        run.status = RunStatus::Running;
        run.reason = None;
        run.ended_at = None;
        run.expires_at = None;
    }
    if !matches!(run.status, RunStatus::Abandoned | RunStatus::Cancelled) {
        return Ok(false);
    }
    let mut notes = request.notes.clone();
    let mut action = request.action;
    if action == Action::Complete && gates::note(live, position, cx)? {
        action = Action::Skip;
        notes.reason = Some("the run closed before its checks ran".to_owned());
    }
    live.run.record(position, action, request.evidence, notes, cx.stamp);
    Ok(true)
}
