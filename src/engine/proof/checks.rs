//! What the history shows of one check.

use super::{Case, missing};
use crate::engine::jobs::CheckJob;
use crate::model::proof::{Finding, Requirement, Weight};
use crate::model::run::Run;
use crate::model::secrets::mask;
use crate::model::text::{count, one_line};
use crate::model::verdict::{CheckResult, Outcome, Phase};

const PARTIAL: &str = "it sees only changed files";
const OTHER_SETTINGS: &str = "it passed only as other settings declare it";

/// The latest result on the commit's content decides, in whichever run it is.
pub(super) fn on_content(job: &CheckJob, case: &Case) -> Requirement {
    if job.is_about_files() {
        return partial(unseen(job));
    }
    let results = case.runs.iter().flat_map(|run| results_of(run).map(move |result| (run, result)));
    let results: Vec<_> = results.filter(|(_, result)| case.content.is(result.tree.as_ref())).collect();
    // A clock that runs ahead must not put a pass above every failure to come.
    let is_postdated = |result: &CheckResult| result.outcome == Outcome::Passed && result.started_at > case.now;
    let own = || results.iter().copied().filter(|(_, result)| result.check_hash == Some(job.hash));
    let Some((run, latest)) = own().max_by_key(|(_, result)| (!is_postdated(result), recency(result))) else {
        let is_namesake = |result: &CheckResult| result.name == job.name() && result.outcome == Outcome::Passed;
        let has_namesake = results.iter().any(|(_, result)| is_namesake(result));
        return Requirement { note: has_namesake.then(|| OTHER_SETTINGS.to_owned()), ..unseen(job) };
    };
    let found = from_result(job, run, latest);
    let failures = own().filter(|(_, result)| result.outcome != Outcome::Passed).count();
    let is_flaky = found.result == Finding::Passed && failures > 0;
    let flaky = is_flaky.then(|| format!("after {} on the same content", count(failures, "failure")));
    Requirement { note: found.note.clone().or(flaky), ..found }
}

/// For a check that need not hold on the commit's content: its latest result in one run, on whatever files.
pub(super) fn in_run(job: &CheckJob, run: &Run) -> Requirement {
    let is_its_own = |result: &&CheckResult| result.check_hash == Some(job.hash);
    let latest = results_of(run).filter(is_its_own).max_by_key(|result| recency(result));
    let was_skipped = || run.checks.iter().any(|record| is_its_own(&&record.result));
    match latest.map(|result| from_result(job, run, result)) {
        Some(failed) if failed.blocks() => failed,
        Some(passed) if job.is_about_files() => partial(passed),
        Some(passed) => Requirement { weight: Weight::Neutral, note: Some("once".to_owned()), ..passed },
        None if was_skipped() => Requirement { note: Some("no matching file".to_owned()), ..partial(unseen(job)) },
        None => unseen(job),
    }
}

/// A prerequisite is not watched for changes while it runs, so its pass is not known to be of one snapshot.
fn results_of(run: &Run) -> impl Iterator<Item = &CheckResult> {
    let results = run.checks.iter().map(|record| &record.result);
    results.filter(|result| result.phase == Phase::Post && result.outcome != Outcome::Skipped)
}

/// Of two results at one time, the failure is taken for the later.
fn recency(result: &CheckResult) -> impl Ord + use<> {
    (result.started_at, result.outcome != Outcome::Passed)
}

fn unseen(job: &CheckJob) -> Requirement {
    let command = job.check.command().map(|script| one_line(&mask(&script.0), 200));
    Requirement { command, ..missing(None, Some(job.name())) }
}

fn partial(requirement: Requirement) -> Requirement {
    Requirement { result: Finding::Partial, weight: Weight::Neutral, note: Some(PARTIAL.to_owned()), ..requirement }
}

fn from_result(job: &CheckJob, run: &Run, result: &CheckResult) -> Requirement {
    let (finding, weight) = match result.outcome {
        Outcome::Passed => (Finding::Passed, Weight::Proves),
        _ => (Finding::Failed, Weight::Blocks),
    };
    let is_plain = matches!(result.outcome, Outcome::Passed | Outcome::Failed);
    Requirement {
        result: finding,
        weight,
        run_id: Some(run.run_id),
        user: run.user.clone(),
        at: Some(result.started_at),
        note: (!is_plain).then(|| result.outcome.to_string()),
        ..unseen(job)
    }
}
