//! The last check. A run succeeds only here, and only if its checks hold on the present snapshot.

use std::collections::HashSet;

use super::claims::{self, Claim, Failure, Judgement};
use super::gates::{self, Guard, Required};
use super::jobs::{self, BatchKey, CheckJob};
use super::rounds::{self, Examination, Selection};
use super::transition::{Action, Notes};
use super::{Context, Result, approvals, lifecycle};
use crate::model::event::Stamp;
use crate::model::live::{LiveRun, PauseCause};
use crate::model::run::{Evidence, RunKind, RunStatus, StepStatus};
use crate::model::snapshot::ObjectId;

/// One look finds what is stale and a second that nothing is. A third is needed only if the checks of another run
/// changed files in between.
const MOST_LOOKS: usize = 3;

/// What came of checking completed steps again.
#[derive(Debug, Clone, PartialEq)]
pub enum Recheck {
    /// With the snapshot, if there is anything to check.
    Holds(Option<ObjectId>),
    Failed(Vec<Failure>),
    /// Checks are due, and could not be run now.
    Due,
    /// The run has been paused, for this reason.
    NeedsPerson(String),
}

impl Recheck {
    pub fn into_failures(self) -> Vec<Failure> {
        if let Self::Failed(failures) = self { failures } else { Vec::new() }
    }
}

/// Whether every required step has completed.
pub fn is_done(live: &LiveRun) -> bool {
    live.run.implied_status().0 == RunStatus::Succeeded
}

/// Brings the run's status into line with its steps. If they are all done, it succeeds once its checks hold.
/// For a run that has succeeded already, this confirms the success or takes it back. `None` if work remains.
pub fn finish(live: &mut LiveRun, cx: &Context) -> Result<Option<Recheck>> {
    finish_if(cx.here.may_run_checks, live, cx)
}

/// `finish`, but without `may_run_checks` a check that is due keeps the run as it is.
pub(super) fn finish_if(may_run_checks: bool, live: &mut LiveRun, cx: &Context) -> Result<Option<Recheck>> {
    if live.external().is_some() { Ok(None) } else { finish_any(may_run_checks, live, cx) }
}

/// `finish_if`, also for a run that ends only when another tool's files say so.
pub fn finish_any(may_run_checks: bool, live: &mut LiveRun, cx: &Context) -> Result<Option<Recheck>> {
    lifecycle::update_status(live, cx.stamp);
    let may_succeed = live.is_open(cx.now()) || live.run.status == RunStatus::Succeeded;
    if !may_succeed || live.state.pause == Some(PauseCause::Halted) {
        return Ok(None);
    }
    if !is_done(live) {
        return approvals::follow(may_run_checks, live, cx);
    }
    if live.state.project_hash.is_some() && ended_last(live).is_none() {
        // No step can answer for the project's checks, and a success would say that they hold.
        lifecycle::cancel(live, Some("nothing was done, and nothing is left to do".to_owned()), cx.stamp);
        return Ok(None);
    }
    let recheck = recheck(live, Which::All, may_run_checks, cx)?;
    match &recheck {
        Recheck::Holds(snapshot) => {
            live.state.checks.succeeded_on = snapshot.clone();
            live.state.outdated_approvals = approvals::outdated(live, cx)?;
            lifecycle::unpause(live, Some("the work is done"), cx.stamp);
            live.run.update_status(cx.stamp);
        }
        Recheck::Due if live.run.status == RunStatus::Failed => live.run.set_status(RunStatus::Running, None, cx.stamp),
        _ => {}
    }
    Ok(Some(recheck))
}

/// The completed steps whose checks are to be run again.
#[derive(Clone, Copy)]
pub(super) enum Which<'a> {
    /// With the project's checks.
    All,
    Step(usize),
    /// Those that one step needs.
    NeedsOf {
        position: usize,
        needs: &'a [usize],
        with_project: bool,
    },
}

/// Runs those of the steps' checks that have not passed on the present snapshot.
pub(super) fn recheck(live: &mut LiveRun, which: Which, may_run_checks: bool, cx: &Context) -> Result<Recheck> {
    let id = live.run.run_id;
    let key_of = |look| match which {
        Which::All => BatchKey::Recheck(id, None, look),
        Which::Step(position) => BatchKey::Recheck(id, Some(position), look),
        Which::NeedsOf { position, .. } => BatchKey::Needs(id, position, look),
    };
    let (positions, answers_for_project) = match which {
        Which::All => (completed(live), ended_last(live)),
        Which::Step(position) => (vec![position], None),
        Which::NeedsOf { needs, with_project, .. } => {
            let answering = ended_last(live).filter(|&last| with_project && !live.is_approval(last));
            (needs.iter().copied().chain(answering.filter(|last| !needs.contains(last))).collect(), answering)
        }
    };
    let mut guards = Vec::new();
    for position in positions {
        let required = if Some(position) == answers_for_project { gates::required_to_succeed } else { gates::required };
        match required(live, position, cx)? {
            Required::Nothing => {}
            Required::Checks(guard) => guards.push((position, guard)),
            Required::Person(reason) => return Ok(Recheck::NeedsPerson(reason)),
        }
    }
    let jobs = distinct_jobs(live, &guards);
    if jobs.iter().all(|job| job.check.once) {
        return Ok(Recheck::Holds(None));
    }
    if !may_run_checks {
        return without_running(live, &jobs, cx);
    }
    for look in 0..MOST_LOOKS {
        let key = key_of(look);
        let examination = rounds::examine(live, key, &jobs, Selection::Stale, cx)?;
        if examination.outcomes.is_empty() {
            return Ok(Recheck::Holds(examination.snapshot.map(|snapshot| snapshot.id)));
        }
        let failures = record(live, &guards, &examination, key, cx)?;
        if !failures.is_empty() {
            return Ok(Recheck::Failed(failures));
        }
    }
    Ok(Recheck::Due)
}

fn without_running(live: &mut LiveRun, jobs: &[CheckJob], cx: &Context) -> Result<Recheck> {
    Ok(match rounds::select(live, jobs, Selection::Stale, cx)? {
        Ok((stale, snapshot)) if stale.is_empty() => Recheck::Holds(Some(snapshot.id)),
        _ => Recheck::Due,
    })
}

fn all_completed(live: &LiveRun) -> impl Iterator<Item = usize> {
    (0..live.run.steps.len()).filter(|&position| live.run.steps[position].status == StepStatus::Completed)
}

/// The step that answers for the checks that are no single step's: the project's, and those that tasks share.
/// That is an approval only if there is no other.
fn ended_last(live: &LiveRun) -> Option<usize> {
    let ended_at = |position: usize| live.run.steps[position].attempts.last().and_then(|last| last.ended_at);
    all_completed(live).max_by_key(|&position| (!live.is_approval(position), ended_at(position)))
}

fn completed(live: &LiveRun) -> Vec<usize> {
    if live.run.kind == RunKind::Tasks { ended_last(live).into_iter().collect() } else { all_completed(live).collect() }
}

/// A check that several steps declare runs once, for the last of them.
fn distinct_jobs(live: &LiveRun, guards: &[(usize, Guard)]) -> Vec<CheckJob> {
    let all: Vec<_> = guards.iter().flat_map(|(position, guard)| claims::jobs_of(live, guard, *position)).collect();
    let mut seen = HashSet::new();
    let mut jobs: Vec<_> = all.into_iter().rev().filter(|job| job.is_alternative || seen.insert(job.hash)).collect();
    jobs.reverse();
    jobs
}

/// A step whose checks fail gets a failed attempt. A pass is filed under the attempt that completed it.
fn record(
    live: &mut LiveRun,
    guards: &[(usize, Guard)],
    examination: &Examination,
    key: BatchKey,
    cx: &Context,
) -> Result<Vec<Failure>> {
    let mut failures = Vec::new();
    for (position, guard) in guards {
        let own = examination.outcomes.iter().filter(|(job, _)| job.step == *position);
        let verdict = jobs::verdict(own.map(|(job, result)| (job, result)));
        if verdict.passed {
            claims::keep_results(live, *position, &verdict.results);
            // The project's checks say nothing of whether a step did what it is for.
            let is_its_own = verdict.saw_anything() && gates::hash(live, *position).is_some();
            if let Some(attempt) = live.run.steps[*position].attempts.last_mut().filter(|_| is_its_own) {
                attempt.evidence = Some(Evidence::Checked);
            }
            continue;
        }
        if live.run.status == RunStatus::Succeeded {
            live.run.set_status(RunStatus::Running, Some("its checks no longer hold".to_owned()), cx.stamp);
        }
        let judgement = Judgement::new(verdict, examination.snapshot.as_ref(), guard, key, cx);
        live.gate_mut(*position).reopened = live.state.project_hash.is_some();
        // The attempt that fails here is nothing but these checks.
        let stamp = Stamp { at: cx.now() - judgement.check_time, ..cx.stamp };
        live.run.record(*position, Action::Start, Evidence::Claimed, Notes::default(), stamp);
        let failure = claims::conclude(live, &Claim::bare(vec![*position]), judgement, cx)?;
        if live.is_approval(*position) {
            // Passing the checks later must not complete it in a person's place.
            live.state.gates.remove(position);
            live.run.reset(*position, "the project's checks failed on what was approved", cx.stamp);
        }
        failures.extend(failure.map(|failure| Failure { had_completed: true, ..failure }));
    }
    Ok(failures)
}
