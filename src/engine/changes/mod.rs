//! Giving each attempt its share of a run's changes, for `status` and `diff`. No decision depends on them.

mod plan;

use std::collections::HashSet;
use std::path::Path;

pub use plan::{PatchPlan, plan, present_of_named, reaches_present};

use super::{Context, Result, snapshots};
use crate::model::live::{LiveRun, Location};
use crate::model::run::{Evidence, RunKind, RunStatus, StepStatus};
use crate::model::snapshot::{Baseline, ObjectId};
use crate::model::spans::{self, Span};
use crate::model::test_files::is_test_file;
use crate::model::verdict::Outcome;

/// A step's position, and an attempt's index among those of the step.
pub(super) type AttemptIndex = (usize, usize);

/// Call when an attempt has begun. What changed before a pipeline's step is not its work, unless it mends a failure.
/// A task needs no snapshot here, as it begins where the one before it ended.
pub(super) fn note_start(live: &mut LiveRun, position: usize, cx: &Context) -> Result<()> {
    let [earlier @ .., begun] = &live.run.steps[position].attempts[..] else { return Ok(()) };
    if live.run.kind == RunKind::Tasks || begun.began_on.is_some() || !snapshots::takes_snapshots(live) {
        return Ok(());
    }
    let failed = earlier.last().filter(|last| last.status == StepStatus::Failed).and_then(|last| last.tree.as_ref());
    let is_retry = failed.is_some_and(|tree| Some(&tree.snapshot) == live.run.ended_on.as_ref());
    let began_on = if is_retry { live.run.ended_on.clone() } else { snapshots::present_id(live, cx)? };
    set_start(live, position, began_on);
    Ok(())
}

pub(super) fn set_start(live: &mut LiveRun, position: usize, began_on: Option<ObjectId>) {
    if let Some(attempt) = live.run.steps[position].attempts.last_mut() {
        attempt.began_on = began_on;
    }
}

/// The run has come to another work tree. What that has on top of its commit is the work of the attempts under way.
pub(super) fn note_move(live: &mut LiveRun, cx: &Context) -> Result<()> {
    if live.run.began_on.is_some() && live.is_open(cx.now()) {
        let commit = cx.facts.origin()?.commit.clone().and_then(|commit| ObjectId::try_from(commit).ok());
        live.run.attempts_in_progress().for_each(|attempt| attempt.began_on = None);
        live.run.ended_on = commit.clone();
        live.state.checks.moved_onto = commit;
    }
    Ok(())
}

/// Call after any change to a run. `ended` are the attempts that it ended, in order, and they have their snapshots.
pub(super) fn note_ends(live: &mut LiveRun, ended: &[AttemptIndex], cx: &Context) -> Result<()> {
    if live.run.ended_on.is_none() && !has_earlier_attempts(live, ended) {
        live.run.began_on = first_files(live);
    }
    let mut previous = live.run.ended_on.clone();
    if previous.is_none() && !has_earlier_attempts(live, ended) {
        previous = live.run.began_on.clone();
    }
    let before_all = previous.clone();
    let mut seen = HashSet::new();
    for &(position, index) in ended {
        // Nothing says which of the tasks that end together changed what.
        let shares = live.run.kind == RunKind::Tasks && seen.insert(position);
        let attempt = &mut live.run.steps[position].attempts[index];
        // The skip of a step that was not in progress must not take another's unfinished work.
        if attempt.number.is_none() {
            continue;
        }
        let ended_on = attempt.tree.as_ref().map(|tree| tree.snapshot.clone());
        attempt.began_on = match attempt.evidence {
            // A person's ruling changes no file.
            Some(evidence) if evidence.is_ruling() => ended_on.clone(),
            _ => attempt.began_on.take().or(if shares { before_all.clone() } else { previous }),
        };
        previous = ended_on;
        live.run.ended_on = previous.clone();
        let changed_files = count_files(live, (position, index), cx)?;
        let tests_only = passed_by_changing_tests(live, (position, index), cx)?;
        let attempt = &mut live.run.steps[position].attempts[index];
        attempt.changed_files = changed_files;
        attempt.tests_only = tests_only;
    }
    if live.run.kind == RunKind::Tasks {
        share_mark(live, ended);
    }
    if live.run.status == RunStatus::Succeeded && live.state.checks.succeeded_on.is_some() {
        live.run.ended_on = live.state.checks.succeeded_on.clone();
    }
    Ok(())
}

/// Tasks that pass together pass on one change, and nothing says whose test it was.
fn share_mark(live: &mut LiveRun, ended: &[AttemptIndex]) {
    let is_marked = ended.iter().any(|&(position, index)| live.run.steps[position].attempts[index].tests_only);
    for &(position, index) in ended.iter().filter(|_| is_marked) {
        let step = &mut live.run.steps[position];
        let has_failed = step.failures() > 0;
        let attempt = &mut step.attempts[index];
        attempt.tests_only |= has_failed && attempt.status == StepStatus::Completed;
    }
}

/// Call before a run is cancelled. Its unfinished work is what a person is most likely to take back.
pub(super) fn note_cancel(live: &mut LiveRun, cx: &Context) -> Result<()> {
    let is_unfinished = |position: &usize| live.run.steps[*position].status == StepStatus::InProgress;
    let unfinished = (0..live.run.steps.len()).filter(is_unfinished).filter(|&position| !live.is_executing(position));
    let unfinished: Vec<_> = unfinished.collect();
    if unfinished.is_empty() || !snapshots::takes_snapshots(live) || live.location == Location::Gone {
        return Ok(());
    }
    let Ok(present) = snapshots::present(live, cx)? else { return Ok(()) };
    let previous = live.run.ended_on.replace(present.id.clone()).or(live.run.began_on.clone());
    for position in unfinished {
        if let Some(attempt) = live.run.steps[position].attempts.last_mut() {
            attempt.began_on = attempt.began_on.take().or(previous.clone());
            attempt.tree = Some(present.state());
        }
    }
    Ok(())
}

/// Call when a list is taken up again with no task under way. What a person did meanwhile is not the next task's work.
pub(super) fn note_resume(live: &mut LiveRun, cx: &Context) -> Result<()> {
    let is_idle = live.run.attempts_in_progress().next().is_none() && live.ticks().next().is_none();
    if live.run.kind == RunKind::Tasks && live.run.ended_on.is_some() && is_idle {
        live.run.ended_on = snapshots::present_id(live, cx)?.or(live.run.ended_on.take());
    }
    Ok(())
}

fn has_earlier_attempts(live: &LiveRun, ended: &[AttemptIndex]) -> bool {
    live.run.steps.iter().enumerate().any(|(position, step)| {
        step.attempts.iter().enumerate().any(|(index, attempt)| {
            attempt.number.is_some() && attempt.status != StepStatus::InProgress && !ended.contains(&(position, index))
        })
    })
}

/// A turn that came to a work tree midway has no first snapshot, and counts from the commit.
fn first_files(live: &LiveRun) -> Option<ObjectId> {
    match snapshots::run_baseline(live) {
        Baseline::Snapshot(snapshot) => Some(snapshot),
        Baseline::Commit(commit) if live.run.kind == RunKind::Turn => Some(commit),
        Baseline::Commit(_) | Baseline::Empty => None,
    }
}

/// `None` if the snapshots cannot be compared.
fn paths<'a>(live: &mut LiveRun, span: Span, cx: &Context<'a>) -> Result<Option<Vec<&'a Path>>> {
    let Span { from, to } = span;
    let is_commit =
        live.run.commit.as_deref() == Some(from.as_str()) || live.state.checks.moved_onto.as_ref() == Some(&from);
    let from = if is_commit { Baseline::Commit(from) } else { Baseline::Snapshot(from) };
    let changes = snapshots::changes(snapshots::scope(live, cx), from, &to, cx)?;
    Ok(changes.ok().map(|changes| changes.iter().map(|change| change.path.as_path()).collect()))
}

/// The files that the step's attempts have changed, up to this one.
fn count_files(live: &mut LiveRun, (position, index): AttemptIndex, cx: &Context) -> Result<Option<u32>> {
    let made = live.run.steps[position].attempts[..=index].iter().filter(|attempt| attempt.number.is_some());
    let Some(all) = made.map(|attempt| attempt.span()).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let mut files = HashSet::new();
    for span in spans::joined(all) {
        let Some(paths) = paths(live, span, cx)? else { return Ok(None) };
        files.extend(paths);
    }
    Ok(Some(files.len() as u32))
}

/// The failure is the step's own or, as when a turn gave up and the next passed, the last of one of its checks.
fn passed_by_changing_tests(live: &mut LiveRun, (position, index): AttemptIndex, cx: &Context) -> Result<bool> {
    let attempts = &live.run.steps[position].attempts;
    let attempt = &attempts[index];
    let was_seen = matches!(attempt.evidence, Some(Evidence::Checked | Evidence::Executed));
    let Some(span) = attempt.span().filter(|_| attempt.status == StepStatus::Completed && was_seen) else {
        return Ok(false);
    };
    let earlier = attempts[..index].iter().rfind(|earlier| earlier.status != StepStatus::Skipped);
    if let Some(failed) = earlier.filter(|earlier| earlier.status == StepStatus::Failed) {
        let Some(from) = failed.tree.as_ref().map(|tree| tree.snapshot.clone()) else { return Ok(false) };
        return is_tests_only(live, Span { from, ..span }, cx);
    }
    if !is_tests_only(live, span.clone(), cx)? {
        return Ok(false);
    }
    let passes = live.run.checks.iter().filter(|record| record.step == position);
    let passes = passes.filter(|record| record.result.outcome == Outcome::Passed);
    for check in passes.filter_map(|record| record.result.check_hash).collect::<Vec<_>>() {
        if let Some(from) = cx.facts.last_failure(check, cx.asked_at())?.cloned()
            && is_tests_only(live, Span { from, to: span.to.clone() }, cx)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_tests_only(live: &mut LiveRun, span: Span, cx: &Context) -> Result<bool> {
    let mut paths = paths(live, span, cx)?.unwrap_or_default();
    paths.retain(|path| !snapshots::is_log(path));
    let is_test = |path: &&Path| is_test_file(path.strip_prefix(&live.place.root).unwrap_or(path));
    Ok(!paths.is_empty() && paths.iter().all(is_test))
}
