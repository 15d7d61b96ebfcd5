//! `step` on a task. Only the list can say that a task is done, so `complete` merely has its tick checked.

use super::moved::Moved;
use super::ownership::{self, Reach};
use super::steps::Transition;
use super::transition::Action;
use super::{Context, Result, State, deferral, gates, lifecycle, task_clock, task_names, tasks, ticks};
use crate::error::Error;
use crate::model::event::Stamp;
use crate::model::live::{LiveRun, Mode, SetAside};
use crate::model::run::{RunStatus, StepStatus};
use crate::model::task::TaskList;
use crate::model::text::one_line;

fn is_task_loop(live: &LiveRun) -> bool {
    matches!(live.state.mode, Mode::Tasks(_))
}

/// The task loop that the caller must mean, if any. A tick may have finished it a moment ago.
pub(super) fn target(state: &State, cx: &Context) -> Result<Option<usize>, Error> {
    let checked = cx.facts.checked_runs().next().and_then(|id| state.position_of(id));
    if let Some(index) = ownership::named(state)?.or(checked) {
        return Ok(Some(index).filter(|&index| is_task_loop(&state[index])));
    }
    let finished = ownership::just_closed(state, cx).filter(|&index| state[index].awaits_report());
    let finished = finished.filter(|&index| is_task_loop(&state[index]));
    Ok(ownership::choose(state, Reach::Free, is_task_loop, cx)?.or(finished))
}

/// One task of a run that has just been brought into line with its list.
struct Found<'a> {
    list: &'a TaskList,
    positions: Vec<usize>,
    position: usize,
    is_ticked: bool,
}

fn find<'a>(state: &mut State, index: usize, task: &str, cx: &Context<'a>) -> Result<Found<'a>> {
    if !state[index].is_open(cx.now()) && state[index].run.status != RunStatus::Succeeded {
        lifecycle::reopen(&mut state[index], cx.stamp)?;
    }
    ownership::claim(state, index, cx);
    let live = &mut state[index];
    ownership::follow_command(live, cx)?;
    let list = tasks::locate(live, cx)?.as_ref().map_err(Error::clone)?;
    let positions = tasks::follow(live, list, cx)?;
    let position = task_names::find(&live.run, &positions, task)?;
    let is_ticked = live.has_tick(position) || live.run.steps[position].status == StepStatus::Completed;
    Ok(Found { list, positions, position, is_ticked })
}

fn refusal(live: &LiveRun, position: usize, fault: &str, hint: String) -> super::Break {
    Error::new(format!("task \"{}\" {fault}", one_line(&live.run.steps[position].name, 100))).hint(hint).into()
}

fn is_ticked(live: &LiveRun, position: usize) -> super::Break {
    refusal(live, position, "is marked as done", "if it is not, mark it as open in the list first".to_owned())
}

pub(super) fn transition(state: &mut State, index: usize, request: &Transition, cx: &Context) -> Result<Moved> {
    let status_before = |position: usize, before: &LiveRun| before.run.steps.get(position).map(|step| step.status);
    let before = state[index].clone();
    let found = find(state, index, request.step, cx)?;
    let position = found.position;
    let live = &mut state[index];
    let defer = format!("pipeline step defer {} --reason \"<why>\"", task_names::argument(&live.run, position));
    match request.action {
        Action::Complete if !found.is_ticked => {
            let hint = format!("when it is done, {}; if it cannot be done, run `{defer}`", found.list.how_to_tick());
            return Err(refusal(live, position, "is open in the list", hint));
        }
        Action::Complete => live.run.annotate(position, request.notes.clone(), cx.stamp),
        Action::Fail => {
            return Err(refusal(live, position, "fails only by its checks", format!("to set it aside, run `{defer}`")));
        }
        Action::Skip if cx.stamp.actor.is_agent() => {
            let hint = format!("set it aside with `{defer}`, and a person will decide");
            return Err(refusal(live, position, "can be skipped only by a person, in a terminal", hint));
        }
        Action::Skip | Action::Start if found.is_ticked => return Err(is_ticked(live, position)),
        Action::Skip if request.notes.reason.is_none() => {
            return Err(refusal(live, position, "needs a reason to be skipped", "add --reason TEXT".to_owned()));
        }
        Action::Skip => {
            deferral::waive(live, position, request.notes.clone(), cx.signed_stamp()?);
            task_clock::restart_others(live, cx.now());
            deferral::review_pause(live, cx.stamp);
        }
        Action::Start => {
            deferral::take_up(live, position, cx.stamp);
            live.gate_mut(position).set_aside = Some(SetAside::OfferedAgain);
            gates::begin_attempt(live, position, None, request.notes.clone(), cx)?;
        }
    }
    let repeated = status_before(position, &before) == Some(request.action.target());
    Ok(Moved { repeated, ..carry_on(live, &found, request.action == Action::Complete, cx)? })
}

pub fn defer(state: &mut State, task: &str, reason: &str, cx: &Context) -> Result<Moved> {
    cx.facts.settings(&cx.here.place)?;
    let Some(index) = target(state, cx)? else {
        let error = Error::new("only a task can be deferred, and no run here follows a task list");
        return Err(error.hint("to stop work on a step, run `pipeline pause --reason TEXT`").into());
    };
    let found = find(state, index, task, cx)?;
    let live = &mut state[index];
    if found.is_ticked {
        return Err(is_ticked(live, found.position));
    }
    // The checks that this command may run belong to another task's tick.
    let stamp = Stamp { at: cx.asked_at(), ..cx.signed_stamp()? };
    deferral::defer(live, found.position, SetAside::Deferred(reason.to_owned()), stamp);
    carry_on(live, &found, false, cx)
}

fn carry_on(live: &mut LiveRun, found: &Found, checks_again: bool, cx: &Context) -> Result<Moved> {
    let outcome = ticks::settle(live, found.list, &found.positions, checks_again, cx)?;
    let next = outcome.failures.is_empty().then(|| ticks::instruction(live, found.list, &found.positions, cx));
    Ok(Moved {
        checked: outcome.checked && live.run.steps[found.position].status == StepStatus::Completed,
        failures: outcome.failures,
        needs_person: outcome.needs_person,
        next: next.filter(|_| cx.session().is_some()),
        ..Moved::new(live, found.position)
    })
}
