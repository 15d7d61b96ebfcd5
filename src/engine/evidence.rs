//! Saying exactly what is known about a run that has succeeded.

use super::deferral;
use crate::model::live::LiveRun;
use crate::model::run::{Evidence, RunKind, Step, StepStatus};
use crate::model::text::{count, listed, one_line};
use crate::model::verdict::Outcome;

const MOST_NAMED: usize = 6;

fn completed(live: &LiveRun) -> impl Iterator<Item = &Step> {
    live.run.steps.iter().filter(|step| step.status == StepStatus::Completed)
}

fn evidence_of(step: &Step) -> Evidence {
    step.attempts.last().and_then(|attempt| attempt.evidence).unwrap_or(Evidence::Claimed)
}

/// The names of the run's checks whose latest outcome fits.
fn checks(live: &LiveRun, fits: impl Fn(Outcome) -> bool) -> String {
    let fitting = live.state.checks.by_check.values().filter(|check| fits(check.outcome));
    let mut names: Vec<_> = fitting.map(|check| check.name.clone()).collect();
    names.sort_unstable();
    names.dedup();
    listed(names, MOST_NAMED)
}

/// Whether somebody said that the step was done, although the last that was seen of it was its command failing.
pub(super) fn is_claimed_after_failure(step: &Step) -> bool {
    let executed = step.attempts.iter().rfind(|attempt| attempt.evidence == Some(Evidence::Executed));
    evidence_of(step) == Evidence::Claimed && executed.is_some_and(|attempt| attempt.status == StepStatus::Failed)
}

fn claimed_after_failure(live: &LiveRun) -> String {
    let doubtful = completed(live).filter(|step| is_claimed_after_failure(step));
    listed(doubtful.map(|step| one_line(&step.name, 60)), MOST_NAMED)
}

pub(super) fn is_contradicted(live: &LiveRun) -> bool {
    !claimed_after_failure(live).is_empty() || !live.state.outdated_approvals.is_empty()
}

/// Whether its success may be announced as ready for delivery. A task list or a skill must have passed a check.
pub(super) fn is_deliverable(live: &LiveRun) -> bool {
    live.run.kind == RunKind::Steps || !checks(live, |outcome| outcome == Outcome::Passed).is_empty()
}

/// Such as "2 steps checked, 1 executed, 1 claimed; skipped: eslint (no matching file)".
pub fn summary(live: &LiveRun) -> String {
    let passed = checks(live, |outcome| outcome == Outcome::Passed);
    let result = if passed.is_empty() { "nothing checked".to_owned() } else { format!("checks passed: {passed}") };
    let mut parts = vec![match live.run.kind {
        RunKind::Steps if live.state.project_hash.is_some() && !passed.is_empty() => {
            format!("{}; {result}", steps(live))
        }
        RunKind::Steps if has_checked_step(live) => steps(live),
        RunKind::Steps => format!("Nothing was checked: {}", steps(live)),
        RunKind::Turn => result,
        RunKind::Tasks => format!("{} ticked, {result}", count(completed(live).count(), "task")),
        RunKind::Skill => format!("skill finished, {result}"),
    }];
    let was_given_up = |step: &&Step| step.status != StepStatus::Completed && step.attempts_made() > 0;
    let not_done = live.run.steps.iter().filter(was_given_up).filter(|_| live.run.kind == RunKind::Steps);
    let waived = (0..live.run.steps.len()).filter(|&position| deferral::is_waived(live, position));
    let waived = waived.map(|position| one_line(&live.run.steps[position].name, 60));
    let outdated = live.state.outdated_approvals.iter().map(|&position| one_line(&live.run.steps[position].name, 60));
    for (label, names, remark) in [
        ("approved before the last changes", listed(outdated, MOST_NAMED), ""),
        ("skipped by a person", listed(waived, MOST_NAMED), ""),
        ("claimed after its command failed", claimed_after_failure(live), ""),
        ("skipped", checks(live, |outcome| outcome == Outcome::Skipped), " (no matching file)"),
        ("failed but not required", checks(live, |outcome| outcome.blocks() || outcome == Outcome::Warning), ""),
        ("begun and not completed", listed(not_done.map(|step| one_line(&step.name, 60)), MOST_NAMED), ""),
    ] {
        if !names.is_empty() {
            parts.push(format!("{label}: {names}{remark}"));
        }
    }
    parts.join("; ")
}

fn steps(live: &LiveRun) -> String {
    let number = |evidence| completed(live).filter(|step| evidence_of(step) == evidence).count();
    let mut parts = Vec::new();
    for evidence in [Evidence::Checked, Evidence::Executed, Evidence::Approved, Evidence::Claimed] {
        match number(evidence) {
            0 => {}
            number if parts.is_empty() => parts.push(format!("{} {evidence}", count(number, "step"))),
            number => parts.push(format!("{number} {evidence}")),
        }
    }
    parts.join(", ")
}

fn has_checked_step(live: &LiveRun) -> bool {
    completed(live).any(|step| evidence_of(step) == Evidence::Checked)
}
