//! Tasks that are set aside: deferred for later, or waived by a person.

use super::transition::{Action, Notes};
use super::{lifecycle, task_clock};
use crate::model::event::{EventKind, Stamp};
use crate::model::live::{LiveRun, PauseCause, SetAside};
use crate::model::run::{Evidence, StepStatus};
use crate::model::task::Task;
use crate::model::text::{count, one_line};

const MARKED: &str = "it is marked as blocked or deferred in the list";
const MOST_LISTED: usize = 5;

fn standing(live: &LiveRun, position: usize) -> Option<&SetAside> {
    live.gate(position)?.set_aside.as_ref()
}

/// Whether the task is not to be offered.
pub(super) fn is_set_aside(live: &LiveRun, position: usize) -> bool {
    standing(live, position).is_some_and(|standing| *standing != SetAside::OfferedAgain)
}

pub(super) fn is_waived(live: &LiveRun, position: usize) -> bool {
    standing(live, position) == Some(&SetAside::Waived)
}

/// Leaves the task open, and ends the work on it.
pub(super) fn defer(live: &mut LiveRun, position: usize, how: SetAside, stamp: Stamp) {
    if standing(live, position) == Some(&how) {
        return;
    }
    let reason = reason(&how).unwrap_or_default().to_owned();
    if live.run.steps[position].status == StepStatus::InProgress {
        live.run.record(position, Action::Skip, Evidence::Claimed, Notes::reason(format!("deferred: {reason}")), stamp);
        task_clock::restart_others(live, stamp.at);
    }
    live.run.steps[position].status = StepStatus::Pending;
    live.gate_mut(position).set_aside = Some(how);
    live.run.log(EventKind::StepDeferred, Some(position), Some(reason), stamp);
}

/// Lets the run succeed without the task.
pub(super) fn waive(live: &mut LiveRun, position: usize, notes: Notes, stamp: Stamp) {
    if is_waived(live, position) {
        return;
    }
    let step = &mut live.run.steps[position];
    step.optional = true;
    if step.status == StepStatus::Skipped {
        // The person's decision is a record of its own.
        step.status = StepStatus::Pending;
    }
    live.run.record(position, Action::Skip, Evidence::Claimed, notes, stamp);
    live.gate_mut(position).set_aside = Some(SetAside::Waived);
}

/// Follows the mark of a task that is open in the list.
pub(super) fn follow_mark(live: &mut LiveRun, task: &Task, position: usize, stamp: Stamp) {
    match (task.deferred && !task.optional, standing(live, position)) {
        (true, None) => defer(live, position, SetAside::Marked, stamp),
        (false, Some(SetAside::Marked | SetAside::OfferedAgain)) => take_up(live, position, stamp),
        _ => {}
    }
}

/// The task is being worked on after all, so the run has something to do again.
pub(super) fn take_up(live: &mut LiveRun, position: usize, stamp: Stamp) {
    live.state.gates.entry(position).and_modify(|gate| gate.set_aside = None);
    if live.state.pause == Some(PauseCause::Deferred) {
        lifecycle::unpause(live, Some("a task was taken up"), stamp);
    }
}

/// For `resume`.
pub(super) fn offer_again(live: &mut LiveRun) {
    for gate in live.state.gates.values_mut() {
        if gate.set_aside.as_ref().and_then(reason).is_some() {
            gate.set_aside = Some(SetAside::OfferedAgain);
        }
    }
}

/// Why a task is deferred, if it is.
fn reason(standing: &SetAside) -> Option<&str> {
    match standing {
        SetAside::Deferred(reason) => Some(reason),
        SetAside::Marked => Some(MARKED),
        SetAside::OfferedAgain | SetAside::Waived => None,
    }
}

/// The positions of the deferred tasks, with their reasons.
pub fn reasons(live: &LiveRun) -> impl Iterator<Item = (usize, &str)> {
    let is_pending = |position: usize| live.run.steps[position].status == StepStatus::Pending;
    let pending = live.state.gates.iter().filter(move |(position, _)| is_pending(**position));
    pending.filter_map(|(&position, gate)| Some((position, reason(gate.set_aside.as_ref()?)?)))
}

/// Each deferred task with its reason. `None` if there is none.
pub(super) fn summary(live: &LiveRun) -> Option<String> {
    let steps = &live.run.steps;
    let describe = |(position, reason): (usize, &str)| {
        format!("\"{}\" ({})", one_line(&steps[position].name, 60), one_line(reason, 200))
    };
    let mut all: Vec<_> = reasons(live).map(describe).collect();
    let number = all.len();
    if number > MOST_LISTED {
        all.splice(MOST_LISTED.., [format!("and {} more", number - MOST_LISTED)]);
    }
    let verb = if number == 1 { "is" } else { "are" };
    (number > 0).then(|| format!("{} {verb} deferred: {}", count(number, "task"), all.join("; ")))
}

/// A pause for deferred tasks names those that are left, and ends with the last.
pub(super) fn review_pause(live: &mut LiveRun, stamp: Stamp) {
    if live.state.pause != Some(PauseCause::Deferred) {
        return;
    }
    match summary(live) {
        Some(reason) => live.run.reason = Some(reason),
        None => lifecycle::unpause(live, Some("no task is deferred any more"), stamp),
    }
}
