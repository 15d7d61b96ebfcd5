//! What must hold of a run from outside, because every reader of the history relies on it.

use crate::error::{Error, Result};
use crate::model::run::{Attempt, Run, RunStatus, Step, StepStatus};
use crate::model::text::{count, shorten};
use crate::model::time::Millis;
use crate::model::usage::{AttemptIndex, ResponseGroup};

/// Longer than any clock could make a duration, and short enough that sums of them fit.
const CENTURY: Millis = Millis(36_525 * Millis::DAY.0);

/// More than any response could cost at any price that the settings allow.
const HIGHEST_COST: f64 = 1e24;

pub fn check(run: &Run) -> Result<()> {
    let fault = run_fault(run).map(str::to_owned).or_else(|| reference_fault(run));
    let fault = fault.or_else(|| response_fault(&run.responses, &run.steps).map(str::to_owned)).or_else(|| {
        run.steps.iter().find_map(|step| Some(format!("step \"{}\" {}", shorten(&step.name, 60), step_fault(step)?)))
    });
    fault.map_or(Ok(()), |fault| {
        Err(Error::new(format!("run {}: {fault}", run.run_id.short()))
            .hint("correct or remove it, or export the history again"))
    })
}

pub fn check_outside_runs(groups: &[ResponseGroup]) -> Result<()> {
    response_fault(groups, &[])
        .map_or(Ok(()), |fault| Err(Error::new(fault).hint("correct or remove it, or export the history again")))
}

fn response_fault(groups: &[ResponseGroup], steps: &[Step]) -> Option<&'static str> {
    let exists =
        |attempt: AttemptIndex| steps.get(attempt.step as usize)?.attempts.get(attempt.index as usize).map(drop);
    groups.iter().flat_map(|group| &group.responses).find_map(|response| {
        first([
            (response.attempt.is_some_and(|attempt| exists(attempt).is_none()), "a response's attempt does not exist"),
            (
                response.cost_usd.is_some_and(|cost| !(0.0..=HIGHEST_COST).contains(&cost)),
                "a response's cost_usd is negative or absurdly large",
            ),
        ])
    })
}

fn first<const N: usize>(faults: [(bool, &'static str); N]) -> Option<&'static str> {
    faults.into_iter().find_map(|(found, fault)| found.then_some(fault))
}

fn is_absurd(length: Millis) -> bool {
    !(Millis(0)..=CENTURY).contains(&length)
}

fn run_fault(run: &Run) -> Option<&'static str> {
    let under_way = matches!(run.status, RunStatus::Running | RunStatus::Paused);
    // An observed run mixes our clock with times that somebody wrote by hand, and must be taken as it was recorded.
    let one_clock = !run.observed;
    first([
        (run.pipeline.is_empty(), "its pipeline has no name"),
        (one_clock && run.ended_at.is_some_and(|end| end < run.started_at), "it ends before it starts"),
        (one_clock && run.updated_at < run.started_at, "it was last updated before it started"),
        (under_way && run.ended_at.is_some(), "it is running or paused, yet has ended"),
        (is_absurd(run.paused_ms), "its paused_ms is negative or over a century"),
        (run.waiting_ms.is_some_and(is_absurd), "its waiting_ms is negative or over a century"),
        (one_clock && run.duration().is_some_and(|duration| duration.0 < 0), "it was paused for longer than it lasted"),
        (
            run.checks.iter().any(|check| is_absurd(check.result.duration_ms)),
            "a check's duration_ms is negative or over a century",
        ),
    ])
}

fn reference_fault(run: &Run) -> Option<String> {
    let of_events = run.events.iter().filter_map(|event| Some(("an event", event.step?)));
    let of_checks = run.checks.iter().map(|check| ("a check", check.step));
    let (what, position) = of_events.chain(of_checks).find(|(_, position)| *position >= run.steps.len())?;
    Some(format!("{what} is about step {position}, but the run has {}, counted from 0", count(run.steps.len(), "step")))
}

fn step_fault(step: &Step) -> Option<&'static str> {
    let numbers = step.attempts.iter().filter_map(|attempt| attempt.number);
    // A step that was reset is pending whatever came before, and a box ticked before the run began has no attempt.
    let explained = step.status == StepStatus::Pending
        || step.attempts.last().map_or(StepStatus::Completed, |last| last.status) == step.status;
    step.attempts.iter().find_map(attempt_fault).or(first([
        (!numbers.is_sorted_by(|a, b| a < b), "has attempts whose numbers do not rise"),
        (!explained, "has a status that is not its last attempt's"),
    ]))
}

fn attempt_fault(attempt: &Attempt) -> Option<&'static str> {
    let backwards = attempt.started_at.zip(attempt.ended_at).is_some_and(|(start, end)| end < start);
    let numbered = attempt.number.map_or(attempt.status == StepStatus::Skipped, |number| number > 0);
    let ended = attempt.ended_at.is_some() || attempt.duration_ms.is_some();
    first([
        (attempt.status == StepStatus::Pending, "has an attempt that is pending"),
        (!numbered, "has an attempt that is not numbered from 1"),
        (backwards, "has an attempt that ends before it starts"),
        (attempt.status == StepStatus::InProgress && ended, "has an attempt that is in progress, yet has ended"),
        (attempt.duration_ms.is_some_and(is_absurd), "has a duration_ms that is negative or over a century"),
        (attempt.waiting_ms.is_some_and(is_absurd), "has a waiting_ms that is negative or over a century"),
        (attempt.check_ms.is_some_and(is_absurd), "has a check_ms that is negative or over a century"),
        (is_absurd(attempt.paused_ms), "has a paused_ms that is negative or over a century"),
    ])
}
