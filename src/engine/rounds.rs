//! Running checks until their results belong to one snapshot.
//!
//! A snapshot is taken before the checks and another after. If the two differ, the checks run once more.

use std::collections::BTreeSet;
use std::path::Path;

use super::facts::{Need, Round};
use super::jobs::{Batch, BatchKey, CheckJob};
use super::{Context, Result, snapshots, unchecked};
use crate::error::Error;
use crate::model::check::is_source;
use crate::model::live::{CheckState, LiveRun};
use crate::model::secrets::mask;
use crate::model::snapshot::{Baseline, FileChange, Snapshot};
use crate::model::text::{listed, one_line};
use crate::model::verdict::{CheckResult, Outcome};

/// Checks that have run, each with its result.
pub struct Examination {
    pub outcomes: Vec<(CheckJob, CheckResult)>,
    /// The code that the results are about. Without it, none of them is a pass.
    pub snapshot: Option<Snapshot>,
}

/// Which of the jobs to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    All,
    /// Those that do not hold on the present snapshot already.
    Stale,
}

/// Has the selected jobs run, and notes what they showed. If none is selected, there are no outcomes.
pub fn examine(
    live: &mut LiveRun,
    key: BatchKey,
    jobs: &[CheckJob],
    selection: Selection,
    cx: &Context,
) -> Result<Examination> {
    let rounds = cx.facts.rounds_of(key);
    let examination = match judge(live, &rounds, cx)? {
        Some(examination) => examination,
        None => match select(live, jobs, selection, cx)? {
            Err(error) => not_run(jobs, &error, cx),
            Ok((jobs, snapshot)) if jobs.is_empty() => Examination { outcomes: Vec::new(), snapshot: Some(snapshot) },
            Ok((jobs, snapshot)) => {
                let batch = Batch { key, scope: snapshots::scope(live, cx), snapshot: Some(snapshot), jobs };
                return Err(Need::Checks(batch).into());
            }
        },
    };
    record(live, &examination, cx)?;
    Ok(examination)
}

/// The jobs to run on the present snapshot, with their files.
pub fn select(
    live: &mut LiveRun,
    jobs: &[CheckJob],
    selection: Selection,
    cx: &Context,
) -> Result<Result<(Vec<CheckJob>, Snapshot), Error>> {
    let snapshot = match snapshots::present(live, cx)? {
        Ok(snapshot) => snapshot,
        Err(error) => return Ok(Err(error.clone())),
    };
    let mut selected = Vec::new();
    for job in jobs {
        match unchecked::files(live, job, &snapshot.id, cx)? {
            Ok(unchecked) => selected.push(CheckJob { unchecked, ..job.clone() }),
            Err(error) => return Ok(Err(error)),
        }
    }
    if selection == Selection::Stale {
        selected = stale(live, selected, snapshot);
    }
    Ok(Ok((selected, snapshot.clone())))
}

fn stale(live: &LiveRun, mut jobs: Vec<CheckJob>, snapshot: &Snapshot) -> Vec<CheckJob> {
    let state = |job: &CheckJob| live.state.checks.by_check.get(&job.hash);
    let holds = |job: &CheckJob| {
        let ran_here = state(job).filter(|state| state.ran_on.as_ref() == Some(&snapshot.id));
        job.check.once || job.is_skipped() || ran_here.is_some_and(|state| !state.outcome.blocks())
    };
    let has_passed = |job: &&CheckJob| holds(job) && state(job).is_some_and(|state| state.outcome == Outcome::Passed);
    let satisfied: Vec<_> =
        jobs.iter().filter(|job| job.is_alternative).filter(has_passed).map(|job| job.step).collect();
    let is_spared = |job: &CheckJob| job.is_alternative && satisfied.contains(&job.step);
    jobs.retain(|job| !holds(job) && !is_spared(job));
    jobs
}

/// What the rounds so far amount to, or `None` if the checks must run.
fn judge(live: &mut LiveRun, rounds: &[&Round], cx: &Context) -> Result<Option<Examination>> {
    let Some(last) = rounds.last() else { return Ok(None) };
    let (after, changed) = match aftermath(last, cx)? {
        Ok(found) => found,
        Err(error) => return Ok(Some(without_pass(last, &no_snapshot(&error)))),
    };
    if changed.is_empty() {
        return Ok(Some(on_snapshot(last, after)));
    }
    let [first, _] = rounds else {
        // A second wait for a check that has timed out would be for nothing.
        let timed_out = last.results.iter().any(|result| result.outcome == Outcome::Timeout);
        return Ok(timed_out.then(|| without_pass(last, &kept_changing(changed))));
    };
    let changed_before = aftermath(first, cx)?.map_or(&[][..], |(_, changed)| changed);
    let outputs = outputs(changed_before, changed, last.batch.snapshot.as_ref(), after);
    leave_out(live, &outputs, cx);

    let scope = snapshots::scope(live, cx);
    let trimmed = cx.facts.snapshot(scope.clone(), last.number)?.as_ref().map_err(Error::clone);
    Ok(Some(match (trimmed, &last.batch.snapshot) {
        (Ok(trimmed), Some(before)) => {
            match snapshots::changes(scope, Baseline::Snapshot(before.id.clone()), &trimmed.id, cx)? {
                Ok([]) => on_snapshot(last, trimmed),
                Ok(others) => without_pass(last, &kept_changing(others)),
                Err(error) => without_pass(last, &no_snapshot(&error)),
            }
        }
        (Err(error), _) => without_pass(last, &no_snapshot(&error)),
        (_, None) => without_pass(last, "there is no snapshot of the files that it saw"),
    }))
}

/// The snapshot after a round, and what changed during it.
fn aftermath<'a>(round: &Round, cx: &Context<'a>) -> Result<Result<(&'a Snapshot, &'a [FileChange]), Error>> {
    let Batch { scope, snapshot: before, .. } = &round.batch;
    let after = match cx.facts.snapshot(scope.clone(), round.number)? {
        Ok(after) => after,
        Err(error) => return Ok(Err(error.clone())),
    };
    let before = before.as_ref().map_or(Baseline::Empty, |before| Baseline::Snapshot(before.id.clone()));
    Ok(snapshots::changes(scope.clone(), before, &after.id, cx)?.map(|changed| (after, changed)))
}

/// The untracked files that changed in both rounds, which the checks themselves must be writing.
/// Source code is never taken for that: once left out, it could be broken without any check running again.
fn outputs<'a>(
    first: &[FileChange],
    second: &'a [FileChange],
    between: Option<&Snapshot>,
    after: &Snapshot,
) -> Vec<&'a Path> {
    let earlier: BTreeSet<_> = first.iter().map(|change| &*change.path).collect();
    let is_untracked = |path: &Path| between.into_iter().chain([after]).any(|tree| tree.untracked.contains(path));
    let is_output = |path: &&Path| earlier.contains(path) && is_untracked(path) && !is_source(path);
    second.iter().map(|change| &*change.path).filter(is_output).collect()
}

fn leave_out(live: &mut LiveRun, outputs: &[&Path], cx: &Context) {
    let names = || outputs.iter().map(|path| path.to_string_lossy().into_owned());
    if !outputs.is_empty() {
        live.state.checks.left_out.extend(names());
        let names = listed(names(), 5);
        cx.notice(format!("The checks write {names}, so this run leaves that out. Add it to .gitignore."));
    }
}

fn kept_changing(changes: &[FileChange]) -> String {
    let names = listed(changes.iter().map(|change| change.path.display().to_string()), 5);
    format!("no pass yet, as {names} kept changing while the checks ran: stop what writes there, or have git ignore it")
}

fn no_snapshot(error: &Error) -> String {
    format!("nothing can pass without a snapshot of the files: {error}")
}

fn on_snapshot(round: &Round, snapshot: &Snapshot) -> Examination {
    let results = round.results.iter().map(|result| result.clone().on(snapshot));
    Examination { outcomes: round.batch.jobs.iter().cloned().zip(results).collect(), snapshot: Some(snapshot.clone()) }
}

/// Failures stand. Whatever would have let the work through becomes an error.
fn without_pass(round: &Round, reason: &str) -> Examination {
    let doubted = |result: &CheckResult| match result.outcome.blocks() {
        true => result.clone(),
        false => CheckResult {
            outcome: Outcome::Error,
            message: Some(mask(reason).into_owned()),
            output: None,
            ..result.clone()
        },
    };
    let outcomes = round.batch.jobs.iter().cloned().zip(round.results.iter().map(doubted)).collect();
    Examination { outcomes, snapshot: None }
}

fn not_run(jobs: &[CheckJob], error: &Error, cx: &Context) -> Examination {
    let result = |job: &CheckJob| CheckResult {
        message: Some(mask(&no_snapshot(error)).into_owned()),
        ..job.result(Outcome::Error, cx.now())
    };
    Examination { outcomes: jobs.iter().map(|job| (job.clone(), result(job))).collect(), snapshot: None }
}

fn record(live: &mut LiveRun, examination: &Examination, cx: &Context) -> Result<()> {
    let snapshot = examination.snapshot.as_ref().map(|snapshot| &snapshot.id);
    for (job, result) in &examination.outcomes {
        let never_run =
            CheckState { name: result.name.clone(), outcome: Outcome::Skipped, ran_on: None, passed_on: None };
        let state = live.state.checks.by_check.entry(job.hash).or_insert(never_run);
        if result.outcome != Outcome::Skipped {
            // "npm test" tells a person more than "tests_pass".
            let command = result.command.as_deref().filter(|_| job.check.name.is_none());
            state.name = command.map_or_else(|| result.name.clone(), |command| one_line(command, 60));
            state.outcome = result.outcome;
            state.ran_on = snapshot.cloned();
        }
        if result.outcome == Outcome::Passed {
            state.passed_on = snapshot.cloned();
        }
        let seen = snapshot.cloned().map_or_else(|| snapshots::present_id(live, cx), |id| Ok(Some(id)))?;
        if let Some(seen) = seen {
            unchecked::record(live, job, result.outcome, &seen, cx)?;
        }
    }
    Ok(())
}
