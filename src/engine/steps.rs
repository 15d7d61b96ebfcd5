//! Moving a step, as `step` and `exec` do.

use super::claims::{self, Claim};
use super::moved::Moved;
use super::order;
use super::ownership::{self, Reach};
use super::success::{self, Which};
use super::transition::{Action, Notes};
use super::{Context, Result, State, approvals, exec, gates, lifecycle, snapshots, task_commands};
use crate::error::Error;
use crate::model::live::{LiveRun, Mode, PauseCause, Worker};
use crate::model::run::{Evidence, Run, RunKind, RunStatus, StepStatus};

/// Its texts are masked.
pub struct Transition<'a> {
    pub step: &'a str,
    pub action: Action,
    pub evidence: Evidence,
    pub notes: Notes,
}

pub(super) fn has_step(live: &LiveRun, step: &str) -> bool {
    live.run.kind != RunKind::Tasks && live.state.mode != Mode::Turn && live.run.position(step).is_some()
}

pub(super) fn step_position(run: &Run, step: &str) -> Result<usize, Error> {
    if run.kind == RunKind::Tasks {
        let message = format!("run {} follows a task list, and only the list moves its tasks", run.headline());
        return Err(
            Error::new(message).hint("tick the task's box in the list, or begin a pipeline with `pipeline start`")
        );
    }
    run.step_named(step)
}

pub fn transition(state: &mut State, request: &Transition, cx: &Context) -> Result<Moved> {
    cx.facts.settings(&cx.here.place)?;
    let is_a_steps = state.named.is_none()
        && state
            .own(cx)
            .into_iter()
            .chain(state.open_here(cx, |_| true))
            .any(|index| has_step(&state[index], request.step));
    if request.evidence != Evidence::Executed
        && !is_a_steps
        && let Some(index) = task_commands::target(state, cx)?
    {
        return task_commands::transition(state, index, request, cx);
    }
    let index = target(state, request, cx)?;
    let position = step_position(&state[index].run, request.step)?;
    approvals::refuse_command(&state[index], position, request.action, cx)?;
    if request.evidence == Evidence::Executed && exec::end_late(&mut state[index], position, request, cx)? {
        return Ok(Moved::new(&state[index], position));
    }
    let repeated = state[index].run.steps[position].status == request.action.target();
    let revives = !repeated || request.action == Action::Start || state[index].run.status == RunStatus::Cancelled;
    if revives && !state[index].is_open(cx.now()) {
        lifecycle::reopen(&mut state[index], cx.stamp)?;
    }
    if !repeated {
        ownership::claim(state, index, cx);
        state[index].state.closed_by = Some(position);
    }
    let live = &mut state[index];
    ownership::follow_command(live, cx)?;
    // A command that has run is recorded, whatever it did to the files.
    let must_be_in_order =
        request.evidence != Evidence::Executed && matches!(request.action, Action::Start | Action::Complete);
    if !repeated
        && must_be_in_order
        && let Some(obstacle) = order::obstacle(live, position, cx)?
    {
        approvals::follow(false, live, cx)?;
        return Moved::refused(live, position, obstacle);
    }
    if !repeated {
        approvals::end_wait(live, "another step has moved", cx.stamp);
    }
    let was_killed = live.is_executing(position) && request.evidence != Evidence::Executed;
    let attempt = live.run.steps[position].attempts.len().saturating_sub(1);
    let moved = Moved { repeated, ..move_step(live, position, request, cx)? };
    if request.evidence == Evidence::Executed {
        snapshots::attach_to_ended_attempts(live, cx)?;
    }
    if was_killed {
        live.run.steps[position].attempts[attempt].duration_ms = None;
    }
    if !revives && !live.is_open(cx.now()) && live.run.status != RunStatus::Succeeded {
        return Ok(moved);
    }
    let says_done_again = repeated && request.action == Action::Complete && !success::is_done(live);
    let recheck = if says_done_again {
        let recheck = success::recheck(live, Which::Step(position), true, cx)?;
        approvals::follow(false, live, cx)?;
        Some(recheck)
    } else {
        success::finish(live, cx)?
    };
    if request.action == Action::Complete && live.state.mode == Mode::LoneExec {
        exec::retire_failed(state, request.step, cx);
    }
    let live = &state[index];
    let next = (live.state.pause == Some(PauseCause::Approval)).then(|| live.way_out());
    Ok(Moved { next, ..moved }.after(recheck, live))
}

fn move_step(live: &mut LiveRun, position: usize, request: &Transition, cx: &Context) -> Result<Moved> {
    let notes = request.notes.clone();
    match request.action {
        Action::Start => gates::begin_attempt(live, position, None, notes, cx)?,
        Action::Complete if live.run.steps[position].status != StepStatus::Completed => {
            let claim = Claim { positions: vec![position], evidence: request.evidence, notes };
            // The command has ended, so the step is Stop's to check if it stays open.
            live.state.gates.entry(position).and_modify(|gate| drop(gate.worker.take_if(|one| *one == Worker::Exec)));
            let judgement = match claims::judge(live, &claim, cx)? {
                Ok(judgement) => judgement,
                Err(reason) => return Ok(Moved { needs_person: Some(reason), ..Moved::new(live, position) }),
            };
            let checked = judgement.verdict.passed && judgement.verdict.saw_anything();
            let failures = claims::conclude(live, &claim, judgement, cx)?.into_iter().collect();
            return Ok(Moved { checked, failures, ..Moved::new(live, position) });
        }
        action => {
            let stamp = if action == Action::Skip { cx.signed_stamp()? } else { cx.stamp };
            live.run.apply(position, action, request.evidence, notes, stamp)?;
            live.state.gates.entry(position).and_modify(|gate| gate.idle_pass = None);
        }
    }
    Ok(Moved::new(live, position))
}

/// The run that the command means. Once checks have run for one, it stays that one, whatever has happened meanwhile.
fn target(state: &State, request: &Transition, cx: &Context) -> Result<usize, Error> {
    if let Some(index) = ownership::named(state)? {
        return Ok(index);
    }
    if let Some(index) = cx.facts.checked_runs().next().and_then(|id| state.position_of(id)) {
        let run = &state[index].run;
        if matches!(run.status, RunStatus::Cancelled | RunStatus::Abandoned) {
            let message = format!("run {} closed while the checks ran; it is {}", run.run_id.short(), run.condition());
            return Err(Error::new(message).hint("`pipeline status` shows the current run"));
        }
        return Ok(index);
    }
    match ownership::choose(state, Reach::Free, |live| has_step(live, request.step), cx)? {
        Some(index) => Ok(index),
        None => without_open_run(state, request, cx),
    }
}

/// No open run has the step. That is harmless only if this is the command that closed the last run, again.
fn without_open_run(state: &State, request: &Transition, cx: &Context) -> Result<usize, Error> {
    if let Some(index) = ownership::just_closed(state, cx)
        && let Some(position) = state[index].state.closed_by
        && let step = &state[index].run.steps[position]
        && (step.name.as_str(), step.status) == (request.step, request.action.target())
        && matches!(state[index].run.status, RunStatus::Succeeded | RunStatus::Failed)
    {
        return Ok(index);
    }
    let nearest = match ownership::choose(state, Reach::Free, |live| live.run.kind == RunKind::Steps, cx)? {
        None => ownership::choose(state, Reach::Free, |_| true, cx)?,
        found => found,
    };
    match nearest.map(|index| step_position(&state[index].run, request.step)) {
        Some(Err(error)) => Err(error),
        _ => Err(ownership::no_run(state, cx)),
    }
}
