//! Whether the history shows that exactly this commit's content was checked.
//!
//! Only check results and attempts count. A run's own word for itself, such as its status, proves nothing alone.

mod checks;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use super::jobs;
use crate::error::Result;
use crate::model::check::{Gate, Validation};
use crate::model::proof::{CommitContent, Finding, Proof, Requirement, Weight};
use crate::model::run::Run;
use crate::model::settings::Settings;
use crate::model::text::shell_word;
use crate::model::time::Timestamp;

/// All that the answer is made from.
pub struct Case<'a> {
    pub content: &'a CommitContent,
    /// As the commit has them.
    pub settings: &'a Settings,
    /// The checks of the commit's own skills, by name.
    pub skills: &'a HashMap<String, Validation>,
    /// Every run that has a result or an attempt on this content, loaded whole.
    pub runs: &'a [Run],
    pub now: Timestamp,
    /// Runs that ended before this have been pruned.
    pub pruned_before: Option<Timestamp>,
}

pub fn prove(case: &Case, pipeline: Option<&str>) -> Result<Proof> {
    let project = Gate { checks: case.settings.checks.clone(), ..Gate::default() };
    let mut requirements: Vec<_> = jobs::of_gate(&project, 0).iter().map(|job| checks::on_content(job, case)).collect();
    if let Some(name) = pipeline {
        requirements.extend(steps::of_best_run(name, case.settings.pipeline(name)?, case));
    }
    // A run can outlive a pruning that took a later failure away.
    let is_doubtful = |found: &&mut Requirement| found.weight == Weight::Proves && found.at < case.pruned_before;
    for found in requirements.iter_mut().filter(is_doubtful) {
        (found.result, found.weight) = (Finding::Missing, Weight::Blocks);
        found.note = Some("it is older than the last pruning".to_owned());
    }
    let is_proven = requirements.iter().any(|requirement| requirement.weight == Weight::Proves);
    let verified = is_proven && !requirements.iter().any(Requirement::blocks);
    Ok(Proof {
        commit: case.content.commit.clone(),
        pipeline: pipeline.map(str::to_owned),
        verified,
        not_compared: not_compared(&requirements, case),
        advice: if verified { Vec::new() } else { advice(&requirements, pipeline, case) },
        requirements,
    })
}

/// A requirement of which the history says nothing.
fn missing(step: Option<String>, check: Option<String>) -> Requirement {
    Requirement {
        step,
        check,
        command: None,
        result: Finding::Missing,
        weight: Weight::Blocks,
        run_id: None,
        user: None,
        at: None,
        note: None,
    }
}

fn not_compared(requirements: &[Requirement], case: &Case) -> BTreeSet<String> {
    let is_cited = |run: &&Run| requirements.iter().any(|requirement| requirement.run_id == Some(run.run_id));
    let trees = case.runs.iter().filter(is_cited).flat_map(|run| {
        let of_attempts = run.steps.iter().flat_map(|step| &step.attempts).filter_map(|attempt| attempt.tree.as_ref());
        of_attempts.chain(run.checks.iter().filter_map(|record| record.result.tree.as_ref()))
    });
    let left_out = trees.filter(|tree| case.content.is(Some(tree))).flat_map(|tree| &tree.scope.left_out);
    left_out.filter(|path| case.content.not_compared.contains(*path)).cloned().collect()
}

fn advice(requirements: &[Requirement], pipeline: Option<&str>, case: &Case) -> Vec<String> {
    let blocking = || requirements.iter().filter(|requirement| requirement.blocks());
    let of_project = |result| blocking().any(|requirement| requirement.step.is_none() && requirement.result == result);
    let mut advice = Vec::new();
    if of_project(Finding::Failed) {
        advice.push("Fix what fails and commit, then run `pipeline check --record`.".to_owned());
    } else if of_project(Finding::Missing) {
        advice.push(
            "With this commit checked out and nothing else changed, run `pipeline check --record`. \
             If somebody else has checked it, run `pipeline pull`."
                .to_owned(),
        );
    }
    if let Some(name) = pipeline.filter(|_| blocking().any(|requirement| requirement.step.is_some())) {
        let is_open = |run: &&Run| run.pipeline == name && !run.has_ended() && !run.imported;
        let start = match case.runs.iter().find(is_open) {
            Some(open) => format!("finish run {}", open.run_id.short()),
            None => format!("run `pipeline start {}` and do its steps", shell_word(name)),
        };
        advice.push(format!(
            "With this commit checked out and nothing else changed, {start}. \
             A step that has no checks counts if `pipeline exec` ran it."
        ));
    }
    if !advice.is_empty() {
        return advice;
    }
    let cause = if requirements.is_empty() {
        "This commit's settings declare no `checks` for the project."
    } else {
        "Nothing here saw the whole of the code."
    };
    let remedy = "Add a check of the whole project, as with `pipeline init --check \"npm test\"`, and commit it.";
    let other_pipeline = case.settings.pipelines.iter().find(|(_, pipeline)| pipeline.can_be_proven());
    let alternative = other_pipeline.filter(|_| pipeline.is_none());
    let alternative =
        alternative.map(|(name, _)| format!("Or ask about a pipeline: add --pipeline {}.", shell_word(name)));
    [format!("{cause} {remedy}")].into_iter().chain(alternative).collect()
}
