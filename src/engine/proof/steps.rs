//! What the history shows of a pipeline's steps.

use super::{Case, checks, missing};
use crate::engine::jobs::{self, CheckJob};
use crate::engine::transition::COMMAND;
use crate::model::check::Gate;
use crate::model::order;
use crate::model::proof::{Finding, Requirement, Weight};
use crate::model::run::{Attempt, Evidence, Run, RunKind, RunStatus, StepStatus};
use crate::model::settings::{Pipeline, StepSettings};
use crate::model::verdict::Phase;

/// The required steps, as the succeeded run that comes closest shows them.
pub(super) fn of_best_run(name: &str, pipeline: &Pipeline, case: &Case) -> Vec<Requirement> {
    let required = required_steps(pipeline);
    let required = || required.iter().copied();
    let is_success = |run: &&Run| run.status == RunStatus::Succeeded && is_of(run, name);
    let candidates = case.runs.iter().filter(is_success).filter(|run| ended_on_content(run, case));
    let judged =
        candidates.map(|run| (run, required().flat_map(|step| judge(step, pipeline, run, case)).collect::<Vec<_>>()));
    let best = judged.max_by_key(|(run, found)| (!found.iter().any(Requirement::blocks), run.ended_at));
    let unproven = |step: &StepSettings| Requirement {
        note: Some(why_no_success(name, case)),
        ..missing(Some(step.name.clone()), None)
    };
    best.map_or_else(|| required().map(unproven).collect(), |(_, found)| found)
}

/// An optional step is required if a required one needs it.
fn required_steps(pipeline: &Pipeline) -> Vec<&StepSettings> {
    let steps = &pipeline.steps;
    let declared = (0..steps.len()).filter(|&position| !steps[position].optional);
    let order = order::of(steps).ok().filter(|order| !order.is_empty());
    let with_needs = order.and_then(|order| order::sorted(&order, declared.clone()).ok());
    with_needs.unwrap_or_else(|| declared.collect()).into_iter().map(|position| &steps[position]).collect()
}

fn is_of(run: &Run, pipeline: &str) -> bool {
    run.kind == RunKind::Steps && run.pipeline == pipeline && !run.observed
}

fn why_no_success(pipeline: &str, case: &Case) -> String {
    match case.runs.iter().filter(|run| is_of(run, pipeline)).max_by_key(|run| run.updated_at) {
        Some(run) if run.status == RunStatus::Succeeded => format!("run {} ended on other content", run.run_id.short()),
        Some(run) => format!("run {} is {}", run.run_id.short(), run.status),
        None => "no run on this content".to_owned(),
    }
}

/// Whether the run succeeded on the commit's content, or was confirmed on it afterwards.
/// Having passed through it is not enough: later steps may be the whole point of the run.
fn ended_on_content(run: &Run, case: &Case) -> bool {
    let attempts = run.steps.iter().flat_map(|step| &step.attempts);
    let of_attempts = attempts.filter_map(|attempt| attempt.ended_at.zip(attempt.tree.as_ref()));
    let results = run.checks.iter().map(|record| &record.result).filter(|result| result.phase == Phase::Post);
    let of_results = results.filter_map(|result| Some((result.started_at, result.tree.as_ref()?)));
    let seen: Vec<_> = of_attempts.chain(of_results).collect();
    let last = seen.iter().map(|(at, _)| *at).filter(|at| Some(*at) <= run.ended_at).max();
    seen.iter().any(|(at, tree)| Some(*at) >= last && case.content.is(Some(tree)))
}

fn last_attempt<'a>(run: &'a Run, step: &str) -> Option<&'a Attempt> {
    run.steps[run.position(step)?].attempts.last()
}

/// One requirement for each of the step's checks, or one for the step itself.
fn judge(step: &StepSettings, pipeline: &Pipeline, run: &Run, case: &Case) -> Vec<Requirement> {
    let absent = |note| vec![Requirement { note: Some(note), ..missing(Some(step.name.clone()), None) }];
    let Some(attempt) = last_attempt(run, &step.name).filter(|attempt| attempt.status == StepStatus::Completed) else {
        return absent(format!("run {} did not complete it", run.run_id.short()));
    };
    let mut needs = pipeline.steps.iter().filter(|other| step.needs.contains(&other.name));
    if let Some(need) = needs.find(|need| !came_first(need, step, attempt, run, case)) {
        return absent(format!("it came before \"{}\" held on this content", need.name));
    }
    let mut found = of_checks(step, run, case);
    let was_checked = !found.is_empty() && attempt.evidence == Some(Evidence::Checked);
    if !was_checked || later_failure(step, attempt, run, case).is_some() {
        found.push(of_attempt(step, attempt, run, case));
    }
    found
}

/// Whether the need had been met when the step's attempt ended. An approval of other files does not meet it.
fn came_first(need: &StepSettings, step: &StepSettings, attempt: &Attempt, run: &Run, case: &Case) -> bool {
    let is_met = |earlier: &Attempt| {
        let is_bound_to_files = earlier.evidence != Some(Evidence::Checked) && !need.once && !step.once;
        earlier.status == StepStatus::Completed && (!is_bound_to_files || case.content.is(earlier.tree.as_ref()))
    };
    let mut attempts = run.position(&need.name).into_iter().flat_map(|position| &run.steps[position].attempts);
    attempts.any(|earlier| earlier.ended_at <= attempt.ended_at && is_met(earlier))
}

fn of_checks(step: &StepSettings, run: &Run, case: &Case) -> Vec<Requirement> {
    let skill = step.skill.as_ref().and_then(|name| case.skills.get(name)).cloned();
    let jobs = jobs::of_gate(&Gate { checks: step.checks.clone(), skill, ..Gate::default() }, 0);
    let find = |job: &CheckJob| {
        let must_hold_now = !(step.once || job.check.once || job.is_about_files());
        let found = if must_hold_now { checks::on_content(job, case) } else { checks::in_run(job, run) };
        (job.is_alternative, Requirement { step: Some(step.name.clone()), ..found })
    };
    let mut found: Vec<_> = jobs.iter().map(find).collect();
    let has_passed = |requirement: &Requirement| !requirement.blocks() && requirement.run_id.is_some();
    if found.iter().any(|(is_alternative, requirement)| *is_alternative && has_passed(requirement)) {
        found.retain(|(is_alternative, requirement)| !(*is_alternative && requirement.blocks()));
    }
    found.into_iter().map(|(_, requirement)| requirement).collect()
}

fn of_attempt(step: &StepSettings, attempt: &Attempt, run: &Run, case: &Case) -> Requirement {
    let described = |attempt: &Attempt, run: &Run, result, weight, note: Option<&str>| Requirement {
        command: attempt.metadata.get(COMMAND).and_then(|command| command.as_str()).map(str::to_owned),
        result,
        weight,
        run_id: Some(run.run_id),
        user: attempt.decided_by.clone().or_else(|| run.user.clone()),
        at: attempt.ended_at,
        note: note.map(str::to_owned),
        ..missing(Some(step.name.clone()), None)
    };
    if let Some((other, failure)) = later_failure(step, attempt, run, case) {
        let result = if step.approval { Finding::Rejected } else { Finding::Failed };
        return described(failure, other, result, Weight::Blocks, failure.reason.as_deref());
    }
    let is_on_content = case.content.is(attempt.tree.as_ref());
    let finding = match (step.approval, attempt.evidence) {
        (true, Some(Evidence::Approved)) => Finding::Approved,
        (false, Some(Evidence::Executed)) => Finding::Executed,
        _ => Finding::Claimed,
    };
    let (result, weight, note) = match finding {
        Finding::Claimed if step.approval => (Finding::Missing, Weight::Blocks, Some("nobody approved it")),
        Finding::Claimed if step.once => (finding, Weight::Neutral, Some("once")),
        Finding::Claimed if attempt.evidence == Some(Evidence::Checked) => {
            (Finding::Missing, Weight::Blocks, Some("this commit declares none of its checks"))
        }
        Finding::Claimed => (finding, Weight::Blocks, Some("nothing ran")),
        _ if is_on_content => (finding, Weight::Proves, attempt.reason.as_deref()),
        _ if step.once => (finding, Weight::Neutral, Some("once, on other content")),
        _ => (Finding::Missing, Weight::Blocks, Some("it ended on other content")),
    };
    let attempts = run.position(&step.name).into_iter().flat_map(|position| &run.steps[position].attempts);
    let mut failures =
        attempts.filter(|earlier| earlier.status == StepStatus::Failed && case.content.is(earlier.tree.as_ref()));
    let overruled = failures.find_map(|earlier| earlier.decided_by.as_ref()).filter(|_| result == Finding::Approved);
    let overruled = overruled.map(|user| format!("after {user} had rejected it"));
    described(attempt, run, result, weight, overruled.as_deref().or(note))
}

/// A failure or a rejection of the step on this content, in any run, that nothing has made good since.
fn later_failure<'a>(
    step: &StepSettings,
    attempt: &Attempt,
    run: &Run,
    case: &Case<'a>,
) -> Option<(&'a Run, &'a Attempt)> {
    let others = case.runs.iter().filter(|other| is_of(other, &run.pipeline) && other.run_id != run.run_id);
    let attempts = others.flat_map(|other| {
        let attempts = other.position(&step.name).into_iter().flat_map(|position| &other.steps[position].attempts);
        attempts.map(move |attempt| (other, attempt))
    });
    let was_seen =
        |later: &Attempt| matches!(later.evidence, Some(Evidence::Executed | Evidence::Approved | Evidence::Rejected));
    let is_later = |later: &Attempt| later.ended_at >= attempt.ended_at && case.content.is(later.tree.as_ref());
    let later = attempts.filter(|(_, later)| was_seen(later) && is_later(later));
    let latest = later.max_by_key(|(_, later)| (later.ended_at, later.status == StepStatus::Failed));
    latest.filter(|(_, latest)| latest.status == StepStatus::Failed)
}
