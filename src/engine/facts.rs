//! What the rules know of the world outside the history, and how they ask for more.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use super::Result;
use super::jobs::{Batch, BatchKey};
use crate::error::Error;
use crate::model::check::Validation;
use crate::model::id::{Fingerprint, RunId};
use crate::model::live::Place;
use crate::model::run::Origin;
use crate::model::settings::Settings;
use crate::model::snapshot::{Baseline, FailedFile, FileChange, ObjectId, Snapshot};
use crate::model::task::TaskList;
use crate::model::time::{Millis, Timestamp};
use crate::model::verdict::CheckResult;

/// A fact that a rule cannot decide without.
#[derive(Debug, Clone)]
pub enum Need {
    Origin,
    Settings(Place),
    Skill(SkillQuery),
    TaskList(PathBuf),
    /// By the key that `unchecked` gives a check.
    FailedFiles(Fingerprint),
    /// Of a check, by its hash, before a time.
    LastFailure((Fingerprint, Timestamp)),
    /// Of a run so far, in US dollars.
    Cost(RunId),
    Snapshot(SnapshotQuery),
    Diff(DiffQuery),
    Checks(Batch),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SkillQuery {
    pub place: Place,
    pub name: String,
    /// Where it was loaded from, if it has been.
    pub file: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SkillFacts {
    pub file: PathBuf,
    /// The error names the file and line of a block that cannot be read.
    pub validation: Result<Option<Validation>, Error>,
}

/// The files that a snapshot is of.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    pub place: Place,
    /// From the top of the tree.
    pub left_out: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct SnapshotQuery {
    pub scope: Scope,
    /// How many rounds of checks came before it. Any of them may have changed files.
    pub after_rounds: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct DiffQuery {
    pub scope: Scope,
    pub from: Baseline,
    pub to: ObjectId,
}

/// A batch of checks that has run, with one result for each job.
#[derive(Debug, Clone)]
pub struct Round {
    pub batch: Batch,
    pub results: Vec<CheckResult>,
    /// Counted from 1, among the rounds that ran anything.
    pub number: usize,
}

impl Round {
    /// Checks may have run side by side, so this is not the sum of theirs.
    pub(super) fn duration(&self) -> Millis {
        let began = self.results.iter().map(|result| result.started_at).min();
        let ended = self.results.iter().map(|result| result.started_at + result.duration_ms).max();
        ended.zip(began).map_or(Millis(0), |(ended, began)| ended - began)
    }
}

/// An error in a fact is part of that fact: the rule decides what it means.
#[derive(Default)]
pub struct Facts {
    /// When the input came, which can be long before the checks that it called for are over.
    pub asked_at: Option<Timestamp>,
    pub origin: Option<Origin>,
    pub settings: HashMap<Place, Result<Settings, Error>>,
    pub skills: HashMap<SkillQuery, Result<Option<SkillFacts>, Error>>,
    pub task_lists: HashMap<PathBuf, Result<TaskList, Error>>,
    /// Those of `task_lists` that are not there at all.
    pub missing_lists: HashSet<PathBuf>,
    pub last_failures: HashMap<(Fingerprint, Timestamp), Option<ObjectId>>,
    pub costs: HashMap<RunId, f64>,
    pub failed_files: HashMap<Fingerprint, Vec<FailedFile>>,
    pub snapshots: HashMap<SnapshotQuery, Result<Snapshot, Error>>,
    pub diffs: HashMap<DiffQuery, Result<Vec<FileChange>, Error>>,
    rounds: Vec<Round>,
}

fn known<K: Eq + Hash, V>(facts: &HashMap<K, V>, key: K, need: fn(K) -> Need) -> Result<&V> {
    facts.get(&key).ok_or_else(|| need(key).into())
}

impl Facts {
    pub(super) fn origin(&self) -> Result<&Origin> {
        Ok(self.origin.as_ref().ok_or(Need::Origin)?)
    }

    /// Nothing can be decided with settings that cannot be read.
    pub fn settings(&self, place: &Place) -> Result<&Settings> {
        Ok(known(&self.settings, place.clone(), Need::Settings)?.as_ref().map_err(Error::clone)?)
    }

    pub(super) fn skill(&self, query: SkillQuery) -> Result<&Result<Option<SkillFacts>, Error>> {
        known(&self.skills, query, Need::Skill)
    }

    pub(super) fn task_list(&self, path: &Path) -> Result<&Result<TaskList, Error>> {
        known(&self.task_lists, path.to_owned(), Need::TaskList)
    }

    pub(super) fn failed_files(&self, key: Fingerprint) -> Result<&[FailedFile]> {
        Ok(known(&self.failed_files, key, Need::FailedFiles)?)
    }

    /// The snapshot of the check's latest result before `time`, if that was a failure.
    pub(super) fn last_failure(&self, check: Fingerprint, time: Timestamp) -> Result<Option<&ObjectId>> {
        Ok(known(&self.last_failures, (check, time), Need::LastFailure)?.as_ref())
    }

    /// A model that has no price is counted at a fallback price.
    pub(super) fn cost(&self, run: RunId) -> Result<f64> {
        known(&self.costs, run, Need::Cost).copied()
    }

    pub(super) fn snapshot(&self, scope: Scope, after_rounds: usize) -> Result<&Result<Snapshot, Error>> {
        known(&self.snapshots, SnapshotQuery { scope, after_rounds }, Need::Snapshot)
    }

    pub(super) fn diff(&self, query: DiffQuery) -> Result<&Result<Vec<FileChange>, Error>> {
        known(&self.diffs, query, Need::Diff)
    }

    pub(super) fn rounds_run(&self) -> usize {
        self.rounds.last().map_or(0, |round| round.number)
    }

    pub(super) fn rounds_of(&self, key: BatchKey) -> Vec<&Round> {
        self.rounds.iter().filter(|round| round.batch.key == key).collect()
    }

    /// The runs for which checks have run.
    pub fn checked_runs(&self) -> impl Iterator<Item = RunId> {
        self.rounds.iter().filter_map(|round| round.batch.key.run())
    }

    pub(super) fn tree_checked_for(&self, run: RunId) -> Option<&Path> {
        let round = self.rounds.iter().find(|round| round.batch.key.run() == Some(run))?;
        Some(&round.batch.scope.place.tree)
    }

    pub fn add_round(&mut self, batch: Batch, results: Vec<CheckResult>) {
        let number = self.rounds_run() + usize::from(batch.runs_anything());
        self.rounds.push(Round { batch, results, number });
        // The agent's background work may have ticked a box meanwhile.
        self.task_lists.clear();
        self.missing_lists.clear();
    }
}
