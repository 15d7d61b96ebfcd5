//! Judging somebody's word that steps are done. Skills, commands and ticked tasks all end here.

use super::gates::{self, Guard, Required};
use super::jobs::{self, BatchKey, CheckJob};
use super::limits::{self, AttemptLimit};
use super::rounds::{self, Selection};
use super::transition::{Action, Notes};
use super::{Context, Result, lifecycle, snapshots, task_clock, turn_runs};
use crate::model::check::{CheckType, is_source};
use crate::model::event::Stamp;
use crate::model::live::{LiveRun, Mode, PauseCause, Tick, Worker};
use crate::model::run::{Evidence, Run, RunKind, StepStatus};
use crate::model::snapshot::{Baseline, FileChange, Snapshot, TreeState};
use crate::model::text::{listed, one_line};
use crate::model::time::Millis;
use crate::model::verdict::{CheckRecord, CheckResult, Outcome, Verdict};

#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    /// In ascending order. Only ticks come several at a time.
    pub positions: Vec<usize>,
    /// What stands if no check runs.
    pub evidence: Evidence,
    pub notes: Notes,
}

impl Claim {
    pub fn bare(positions: Vec<usize>) -> Self {
        Self { positions, evidence: Evidence::Claimed, notes: Notes::default() }
    }
}

/// Steps whose checks have failed.
#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub positions: Vec<usize>,
    pub verdict: Verdict,
    /// The steps had completed, and later work broke their checks.
    pub had_completed: bool,
    pub sequel: Sequel,
}

impl Failure {
    /// Such as `step "test"`.
    pub fn subject(&self, run: &Run) -> String {
        let names: Vec<_> =
            self.positions.iter().map(|&position| format!("\"{}\"", run.steps[position].name)).collect();
        let noun = match run.kind {
            RunKind::Tasks => "task",
            RunKind::Skill => "skill",
            RunKind::Steps => "step",
            RunKind::Turn => return "this turn".to_owned(),
        };
        format!("{noun} {}", one_line(&names.join(", "), 300))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    /// The next attempt has begun. `of` is absent where no limit applies.
    Retry { failures: u32, of: Option<u32> },
    /// The run waits for a person or, if it is a turn's, has failed.
    Paused,
}

/// What the checks made of a claim, before it is recorded.
pub(super) struct Judgement {
    pub verdict: Verdict,
    pub tree: Option<TreeState>,
    pub limit: Option<AttemptLimit>,
    pub check_time: Millis,
}

impl Judgement {
    pub fn unguarded() -> Self {
        Self { verdict: Verdict { passed: true, results: Vec::new() }, tree: None, limit: None, check_time: Millis(0) }
    }

    /// Attempts are limited only for an agent: a person at a terminal may try as often as they like.
    pub fn new(verdict: Verdict, snapshot: Option<&Snapshot>, guard: &Guard, key: BatchKey, cx: &Context) -> Self {
        let limit = cx.session().map(|_| guard.limit);
        Self { verdict, tree: snapshot.map(Snapshot::state), limit, check_time: cx.check_time(key) }
    }
}

/// The jobs of a step's gate.
pub(super) fn jobs_of(live: &LiveRun, guard: &Guard, position: usize) -> Vec<CheckJob> {
    let began = live.run.steps[position].attempts.iter().find_map(|attempt| attempt.started_at);
    let began = Some(began.unwrap_or(live.run.started_at));
    jobs::of_gate(&guard.gate, position).into_iter().map(|job| CheckJob { began, ..job }).collect()
}

/// Runs the claimed steps' checks. The inner error is why the run has been paused instead.
pub(super) fn judge(live: &mut LiveRun, claim: &Claim, cx: &Context) -> Result<Result<Judgement, String>> {
    let position = claim.positions[0];
    let was_reopened = claim.positions.iter().any(|&position| live.gate(position).is_some_and(|gate| gate.reopened));
    let required = if was_reopened { gates::required_to_succeed } else { gates::required };
    let guard = match required(live, position, cx)? {
        Required::Nothing => return Ok(Ok(Judgement::unguarded())),
        Required::Person(reason) => return Ok(Err(reason)),
        Required::Checks(guard) => guard,
    };
    let id = live.run.run_id;
    let key = if live.run.kind == RunKind::Tasks { BatchKey::Ticks(id) } else { BatchKey::Step(id, position) };
    let examination = rounds::examine(live, key, &jobs_of(live, &guard, position), Selection::All, cx)?;
    let mut verdict = jobs::verdict(examination.outcomes.iter().map(|(job, result)| (job, result)));
    verdict.add_failure(missing_tests(live, &guard, position, examination.snapshot.as_ref(), cx)?);
    let lower_limit = if live.state.mode == Mode::Turn { turn_runs::attempt_limit(live, &verdict, cx)? } else { None };
    let limit = lower_limit.filter(|lower| lower.attempts < guard.limit.attempts).unwrap_or(guard.limit);
    Ok(Ok(Judgement::new(verdict, examination.snapshot.as_ref(), &Guard { limit, ..guard }, key, cx)))
}

/// The failure that `requireTestsForCodeGen` gives a skill with no tests, if it changed source files.
pub(super) fn missing_tests(
    live: &mut LiveRun,
    guard: &Guard,
    position: usize,
    snapshot: Option<&Snapshot>,
    cx: &Context,
) -> Result<Option<CheckResult>> {
    if !guard.gate.lacks_tests() {
        return Ok(None);
    }
    let began_on = live.gate(position).and_then(|gate| gate.began_on.clone());
    let baseline = began_on.map_or_else(|| snapshots::run_baseline(live), Baseline::Snapshot);
    let changes =
        snapshot.map(|now| snapshots::changes(snapshots::scope(live, cx), baseline, &now.id, cx)).transpose()?;
    let result = untested_sources(changes.and_then(Result::ok), cx);
    Ok(result.map(|result| CheckResult { tree: snapshot.map(Snapshot::state), ..result }))
}

/// `changes` are the skill's, if they are known.
pub(super) fn untested_sources(changes: Option<&[FileChange]>, cx: &Context) -> Option<CheckResult> {
    let result = |outcome, message| CheckResult {
        message: Some(message),
        ..CheckResult::new("requireTestsForCodeGen".to_owned(), CheckType::TestsPass, outcome, cx.now())
    };
    let Some(changes) = changes else {
        return Some(result(
            Outcome::Error,
            "without a snapshot, nobody knows whether source files changed".to_owned(),
        ));
    };
    let sources = changes.iter().filter(|change| change.is_file && is_source(&change.path));
    let names = listed(sources.map(|change| change.path.display().to_string()), 10);
    let message = format!("source files changed ({names}), but the skill declares no tests_pass check");
    (!names.is_empty()).then(|| result(Outcome::Failed, message))
}

/// Files results under the step's latest attempt.
pub(super) fn keep_results(live: &mut LiveRun, step: usize, results: &[CheckResult]) {
    let attempt = live.run.steps[step].attempts.last().and_then(|attempt| attempt.number);
    live.run.checks.extend(results.iter().map(|result| CheckRecord { step, attempt, result: result.clone() }));
}

/// Completes or fails the claimed steps. After a failure the next attempt begins, unless the limit is used up.
pub(super) fn conclude(
    live: &mut LiveRun,
    claim: &Claim,
    judgement: Judgement,
    cx: &Context,
) -> Result<Option<Failure>> {
    conclude_as(live, claim, judgement, cx.stamp, cx)
}

/// `conclude`, with the attempts' ends logged under another stamp.
pub(super) fn conclude_as(
    live: &mut LiveRun,
    claim: &Claim,
    judgement: Judgement,
    stamp: Stamp,
    cx: &Context,
) -> Result<Option<Failure>> {
    let Judgement { verdict, tree, limit, check_time } = judgement;
    let last = *claim.positions.last().unwrap_or(&0);
    for &position in &claim.positions {
        let mut notes = claim.notes.clone();
        notes.errors.extend(verdict.errors());
        if position != last && verdict.saw_anything() {
            notes.reason =
                Some(format!("checked together with \"{}\", which has the results", live.run.steps[last].name));
        }
        end_attempt(live, position, &verdict, claim.evidence, notes, stamp);
        if let Some(attempt) = live.run.steps[position].attempts.last_mut() {
            attempt.tree = tree.clone();
            if position == last && !verdict.results.is_empty() {
                attempt.check_ms = Some(attempt.check_ms.unwrap_or_default() + check_time);
            }
        }
        if !verdict.passed && limit.is_none() && !cx.stamp.actor.is_agent() {
            // A person's tries are not taken from the agent's.
            live.gate_mut(position).forgiven += 1;
        }
        close_gate(live, position, verdict.passed, claim.positions.len() == 1);
    }
    // Checks that ran once for several tasks are counted once.
    keep_results(live, last, &verdict.results);
    let sequel = if verdict.passed { None } else { Some(retry(live, &claim.positions, limit, cx)?) };
    lifecycle::update_status(live, cx.stamp);
    Ok(sequel.map(|sequel| Failure { positions: claim.positions.clone(), verdict, had_completed: false, sequel }))
}

fn end_attempt(live: &mut LiveRun, position: usize, verdict: &Verdict, claimed: Evidence, notes: Notes, stamp: Stamp) {
    let step = &mut live.run.steps[position];
    if step.status == StepStatus::Failed {
        // Failing again is an attempt of its own.
        step.status = StepStatus::Pending;
    }
    let action = if verdict.passed { Action::Complete } else { Action::Fail };
    // The project's checks say nothing of whether a step did what it is for.
    let is_only_claimed = verdict.passed && gates::hash(live, position).is_none();
    live.run.record(position, action, if is_only_claimed { claimed } else { verdict.evidence(claimed) }, notes, stamp);
}

fn close_gate(live: &mut LiveRun, position: usize, passed: bool, alone: bool) {
    let is_task = live.run.kind == RunKind::Tasks;
    let gate = live.gate_mut(position);
    let tick = std::mem::replace(&mut gate.tick, (is_task && !passed).then_some(Tick::Overridden));
    gate.idle_pass = None;
    gate.reopened &= !passed;
    gate.worker = gate.worker.take().filter(|worker| !passed && *worker != Worker::Exec);
    if *gate == Default::default() {
        live.state.gates.remove(&position);
    }
    if is_task {
        task_clock::close(live, position, tick, alone);
    }
}

fn retry(live: &mut LiveRun, positions: &[usize], limit: Option<AttemptLimit>, cx: &Context) -> Result<Sequel> {
    if let Some(reason) = positions.iter().find_map(|&position| limits::out_of_attempts(live, position, limit?)) {
        lifecycle::pause(live, PauseCause::Halted, reason, cx.stamp);
    }
    if live.state.pause == Some(PauseCause::Halted) || live.has_failed_for_good() {
        return Ok(Sequel::Paused);
    }
    for &position in positions {
        gates::begin_attempt(live, position, None, Notes::default(), cx)?;
    }
    let failures = positions.iter().map(|&position| live.failures(position)).max().unwrap_or(0);
    Ok(Sequel::Retry { failures, of: limit.map(|limit| limit.attempts) })
}

/// The claims whose checks are due at a Stop: steps under way that have checks, and ticked tasks.
/// When the main agent stops no subagent is at work, so it also answers for whatever they left unchecked.
pub(super) fn due(live: &LiveRun, subagent: Option<&str>) -> Vec<Claim> {
    let is_theirs = |worker: Option<&Worker>| match (worker, subagent) {
        (Some(Worker::Exec), _) => false,
        (_, None) => true,
        (Some(Worker::Subagent(own)), Some(agent)) => own == agent,
        _ => false,
    };
    let under_way = live.state.gates.iter().filter(|(position, gate)| {
        let has_checks = gate.hash.is_some() || gate.worker.is_some() || (gate.reopened && gate.tick.is_none());
        has_checks && is_theirs(gate.worker.as_ref()) && live.run.steps[**position].status == StepStatus::InProgress
    });
    let ticked: Vec<_> = live.ticks().map(|(position, _)| position).filter(|_| subagent.is_none()).collect();
    let all = under_way.map(|(&position, _)| vec![position]).chain([ticked]);
    all.filter(|positions| !positions.is_empty()).map(Claim::bare).collect()
}

/// Judges a claim that nobody made in so many words. A step that has changed no file may only be asking a question:
/// its checks can fail, but a pass leaves it open. So does a pass without `may_complete`.
pub(super) fn settle_due(
    live: &mut LiveRun,
    claim: &Claim,
    may_complete: bool,
    cx: &Context,
) -> Result<Option<Failure>> {
    let position = claim.positions[0];
    let gate = live.gate(position).cloned().unwrap_or_default();
    let may_be_idle = gate.tick.is_none() && live.state.mode != Mode::Turn && live.run.steps[position].failures() == 0;
    let is_idle = may_be_idle && snapshots::is_unchanged_since(gate.began_on, live, cx)?;
    if is_idle && gate.idle_pass.is_some() {
        return gates::required(live, position, cx).map(|_| None);
    }
    let Ok(judgement) = judge(live, claim, cx)? else { return Ok(None) };
    if (is_idle || !may_complete) && judgement.verdict.passed {
        live.gate_mut(position).idle_pass =
            may_complete.then(|| (cx.now(), judgement.verdict.evidence(Evidence::Claimed)));
        keep_results(live, position, &judgement.verdict.results);
        if let Some(attempt) = live.run.steps[position].attempts.last_mut() {
            attempt.check_ms = Some(attempt.check_ms.unwrap_or_default() + judgement.check_time);
            let gate = live.state.gates.entry(position).or_default();
            gate.waited_until_idle = attempt.waiting_ms;
            gate.paused_until_idle = attempt.paused_ms;
        }
        return Ok(None);
    }
    conclude(live, claim, judgement, cx)
}
