//! Which snapshots `diff` compares, and what they leave unknown.

use crate::engine::{Context, Result, State, snapshots};
use crate::error::Error;
use crate::model::live::{LiveRun, Location};
use crate::model::run::{Attempt, RunKind, RunStatus, Step, StepStatus};
use crate::model::snapshot::ObjectId;
use crate::model::spans::{self, Span};
use crate::model::text::listed;

const NEVER_TAKEN: &str = "no snapshot was taken: only runs with checks, tasks, needs or approvals have them";

#[derive(Debug, Default, PartialEq)]
pub struct PatchPlan {
    pub spans: Vec<Span>,
    /// Work that is in none of the spans.
    pub gaps: Vec<String>,
    pub remarks: Vec<String>,
}

/// Whether the work of the run, or of this step, goes on up to the files as they are now.
pub fn reaches_present(live: &LiveRun, position: Option<usize>) -> bool {
    let is_under_way = |step: &Step| step.status == StepStatus::InProgress;
    let goes_on = match position {
        Some(position) => is_under_way(&live.run.steps[position]),
        None => live.run.status == RunStatus::Running || live.run.steps.iter().any(is_under_way),
    };
    goes_on && !live.run.has_ended() && live.location != Location::Gone && snapshots::takes_snapshots(live)
}

pub fn present_of_named(state: &mut State, cx: &Context) -> Result<Option<ObjectId>> {
    let Some(index) = state.named else { return Ok(None) };
    Ok(Some(snapshots::present(&mut state[index], cx)?.as_ref().map_err(Error::clone)?.id.clone()))
}

/// `present` is given where `reaches_present` holds.
pub fn plan(live: &LiveRun, position: Option<usize>, present: Option<ObjectId>) -> PatchPlan {
    let is_open = present.is_some();
    let mut plan = match position {
        Some(position) => of_step(live, position, present),
        None => of_run(live, present),
    };
    plan.remarks.extend(is_open.then(|| "the work is under way, so this goes up to the files as they are now".into()));
    if live.state.checks.moved_onto.is_some() && position.is_none() {
        plan.remarks.push("the run moved to another work tree, so this also has what the two differed in".into());
    }
    plan
}

fn of_run(live: &LiveRun, present: Option<ObjectId>) -> PatchPlan {
    let run = &live.run;
    let mut plan = PatchPlan::default();
    let lacks_end = |step: &&Step| {
        step.status == StepStatus::InProgress && step.attempts.last().is_some_and(|attempt| attempt.tree.is_none())
    };
    let unended = run.steps.iter().find(lacks_end).filter(|_| present.is_none());
    match (run.began_on.clone(), present.or(run.ended_on.clone())) {
        (Some(from), Some(to)) => plan.spans = spans::joined([Span { from, to }]),
        (Some(_), None) => plan.gaps.push("no snapshot was taken after its start".into()),
        (None, None) => plan.gaps.push(NEVER_TAKEN.into()),
        (None, Some(_)) => plan.gaps.push("no snapshot was taken at its start".into()),
    }
    if let Some(step) = unended {
        let name = listed([step.name.clone()], 1);
        plan.remarks
            .push(format!("this ends with the last attempt that ended; any later work on \"{name}\" is not in it"));
    }
    plan
}

fn of_step(live: &LiveRun, position: usize, present: Option<ObjectId>) -> PatchPlan {
    let run = &live.run;
    let span_of = |attempt: &Attempt| match attempt.status {
        StepStatus::InProgress if attempt.tree.is_none() => {
            let from = attempt.began_on.clone().or(run.ended_on.clone()).or(run.began_on.clone());
            Some(Span { from: from?, to: present.clone()? })
        }
        _ => attempt.span(),
    };
    let mut plan = PatchPlan::default();
    let mut known = Vec::new();
    for attempt in &run.steps[position].attempts {
        let Some(number) = attempt.number else { continue };
        match span_of(attempt) {
            Some(span) => known.push(span),
            None if run.began_on.is_none() && run.ended_on.is_none() => plan.gaps = vec![NEVER_TAKEN.into()],
            None if attempt.tree.is_none() => plan.gaps.push(format!("no snapshot was taken after attempt {number}")),
            None => plan.gaps.push(format!("no snapshot was taken before attempt {number}")),
        }
    }
    if known.is_empty() && plan.gaps.is_empty() {
        plan.gaps.push("no work was done on it in this run".into());
    }
    // Starting at another task's failure, the patch could be taken back only by bringing that failure back.
    let shared = run.sharing_changes_with(position).filter(|_| run.kind == RunKind::Tasks);
    let failures = shared.flat_map(|other| &run.steps[other].attempts).filter(|one| one.status == StepStatus::Failed);
    for earlier in failures.filter_map(Attempt::span).collect::<Vec<_>>().into_iter().rev() {
        if let Some(first) = known.first_mut().filter(|first| first.from == earlier.to) {
            first.from = earlier.from;
        }
    }
    let others = listed(run.sharing_changes_with(position).map(|other| format!("\"{}\"", run.steps[other].name)), 5);
    if !others.is_empty() {
        plan.remarks.push(format!("it was done together with {others}, and their changes cannot be told apart"));
    }
    PatchPlan { spans: spans::joined(known), ..plan }
}
