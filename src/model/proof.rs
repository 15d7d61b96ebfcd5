//! What the history proves about a commit.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::id::RunId;
use super::snapshot::{Extent, ObjectId, TreeState};
use super::time::Timestamp;

/// A commit's files, as snapshots would name them.
#[derive(Debug, Clone, PartialEq)]
pub struct CommitContent {
    pub commit: ObjectId,
    /// The id that a snapshot of these files has, for each way in which the project's snapshots have been taken.
    pub snapshots: HashMap<Extent, ObjectId>,
    /// The files that those snapshots leave out although the commit has them.
    pub not_compared: BTreeSet<String>,
    /// Submodules that are not checked out here, so that their files are unknown.
    pub missing_submodules: Vec<String>,
}

impl CommitContent {
    pub fn is(&self, tree: Option<&TreeState>) -> bool {
        tree.is_some_and(|tree| self.snapshots.get(&tree.scope) == Some(&tree.snapshot))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Finding {
    Passed,
    Executed,
    Approved,
    Claimed,
    /// The check sees only some files.
    Partial,
    Failed,
    Rejected,
    /// The history has no result for the commit's content and settings.
    Missing,
}

/// What a finding does for the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Weight {
    Proves,
    /// It neither proves anything about the whole commit nor stands in the way.
    Neutral,
    Blocks,
}

/// One check or step that the commit's settings ask for.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Requirement {
    /// `None` for one of the project's checks.
    pub step: Option<String>,
    /// `None` for a step that has no checks.
    pub check: Option<String>,
    pub command: Option<String>,
    pub result: Finding,
    pub weight: Weight,
    /// Where the finding comes from.
    pub run_id: Option<RunId>,
    pub user: Option<String>,
    pub at: Option<Timestamp>,
    pub note: Option<String>,
}

impl Requirement {
    pub fn name(&self) -> String {
        let parts: Vec<_> = self.step.iter().chain(&self.check).map(String::as_str).collect();
        parts.join(": ")
    }

    pub fn blocks(&self) -> bool {
        self.weight == Weight::Blocks
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Proof {
    pub commit: ObjectId,
    pub pipeline: Option<String>,
    pub verified: bool,
    pub requirements: Vec<Requirement>,
    /// Task lists and checks' output that the commit has, and that the results say nothing about.
    pub not_compared: BTreeSet<String>,
    /// Why it is not verified, and what to do.
    pub advice: Vec<String>,
}
