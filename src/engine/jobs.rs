//! Checks as the engine asks for them to be run.

use std::path::{Path, PathBuf};

use super::facts::Scope;
use crate::model::check::{Check, Gate, Validation};
use crate::model::id::{Fingerprint, RunId};
use crate::model::secrets::mask_name;
use crate::model::snapshot::{FileChange, Snapshot};
use crate::model::text::one_line;
use crate::model::time::Timestamp;
use crate::model::verdict::{CheckResult, Outcome, Phase, Verdict};

const LONGEST_NAME: usize = 100;

/// One check, with all that it needs.
#[derive(Debug, Clone)]
pub struct CheckJob {
    pub check: Check,
    /// Of its declaration.
    pub hash: Fingerprint,
    /// The position of the step that its result is filed under.
    pub step: usize,
    /// How many checks before it in its gate have the same title.
    pub namesakes: usize,
    pub skill_directory: Option<PathBuf>,
    /// It is one of a skill's checks of which one passing is enough.
    pub is_alternative: bool,
    /// Its unchecked files. Empty for a check that looks at none.
    pub unchecked: Vec<FileChange>,
    /// When the work that it is about began.
    pub began: Option<Timestamp>,
}

/// Checks that run together, on one snapshot.
#[derive(Debug, Clone)]
pub struct Batch {
    pub key: BatchKey,
    pub scope: Scope,
    pub snapshot: Option<Snapshot>,
    pub jobs: Vec<CheckJob>,
}

/// Why a batch was asked for. By this a rule finds the results again when it is next called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BatchKey {
    Prerequisites,
    Step(RunId, usize),
    Ticks(RunId),
    /// The checks of one completed step, or of all. The number counts the looks that one decision has taken.
    Recheck(RunId, Option<usize>, usize),
    /// The same, for the steps that one step needs.
    Needs(RunId, usize, usize),
}

impl BatchKey {
    pub fn run(self) -> Option<RunId> {
        match self {
            Self::Prerequisites => None,
            Self::Step(run, _) | Self::Ticks(run) | Self::Recheck(run, ..) | Self::Needs(run, ..) => Some(run),
        }
    }

    pub fn phase(self) -> Phase {
        if self == Self::Prerequisites { Phase::Pre } else { Phase::Post }
    }
}

impl Batch {
    pub fn runs_anything(&self) -> bool {
        self.jobs.iter().any(|job| !job.is_skipped())
    }
}

impl CheckJob {
    /// The unchecked files that can be handed to a command, from the top of the tree.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.unchecked.iter().filter(|change| change.is_file).map(|change| &*change.path)
    }

    /// A deleted file cannot be handed over, but may be just what breaks a check that has `files` as a condition.
    pub fn is_skipped(&self) -> bool {
        if self.check.takes_files() {
            self.files().next().is_none()
        } else {
            self.is_about_files() && self.unchecked.is_empty()
        }
    }

    /// Whether it sees only some files, and not the whole tree.
    pub fn is_about_files(&self) -> bool {
        self.check.takes_files() || !self.check.files.is_empty()
    }

    /// History tells checks apart by name, so a second one with the same title gets a number.
    pub fn name(&self) -> String {
        let title = one_line(&mask_name(&self.check.title()), LONGEST_NAME);
        if self.namesakes == 0 { title } else { format!("{title} #{}", self.namesakes + 1) }
    }

    /// A result with nothing to say but its outcome.
    pub fn result(&self, outcome: Outcome, started_at: Timestamp) -> CheckResult {
        let result = CheckResult::new(self.name(), self.check.check_type(), outcome, started_at);
        CheckResult { check_hash: Some(self.hash), ..result }
    }
}

/// A job for each check, with no files yet.
fn list<'a>(checks: impl Iterator<Item = (&'a Check, Option<&'a Validation>)>, step: usize) -> Vec<CheckJob> {
    let mut jobs: Vec<CheckJob> = Vec::new();
    for (check, skill) in checks {
        jobs.push(CheckJob {
            check: check.clone(),
            hash: check.hash(skill.map(|skill| &*skill.directory)),
            step,
            namesakes: jobs.iter().filter(|earlier| earlier.check.title() == check.title()).count(),
            skill_directory: skill.map(|skill| skill.directory.clone()),
            is_alternative: skill.is_some_and(|skill| !skill.require_all),
            unchecked: Vec::new(),
            began: None,
        });
    }
    jobs
}

/// The step's own checks, then its skill's.
pub(super) fn of_gate(gate: &Gate, step: usize) -> Vec<CheckJob> {
    let of_skill = gate.skill.iter().flat_map(|skill| skill.post.iter().map(move |check| (check, Some(skill))));
    list(gate.checks.iter().map(|check| (check, None)).chain(of_skill), step)
}

/// Every prerequisite must pass.
pub(super) fn of_prerequisites(skill: &Validation) -> Vec<CheckJob> {
    let jobs = list(skill.pre.iter().map(|check| (check, Some(skill))), 0);
    jobs.into_iter().map(|job| CheckJob { is_alternative: false, ..job }).collect()
}

/// Whether these results of one gate's jobs open it.
pub fn verdict<'a>(outcomes: impl IntoIterator<Item = (&'a CheckJob, &'a CheckResult)>) -> Verdict {
    let outcomes: Vec<_> = outcomes.into_iter().collect();
    let one_passed = outcomes.iter().any(|(job, result)| job.is_alternative && result.outcome == Outcome::Passed);
    let blocks =
        |(job, result): &(&CheckJob, &CheckResult)| result.outcome.blocks() && !(job.is_alternative && one_passed);
    Verdict {
        passed: !outcomes.iter().any(blocks),
        results: outcomes.into_iter().map(|(_, result)| result.clone()).collect(),
    }
}
