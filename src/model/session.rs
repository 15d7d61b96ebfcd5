//! What is known about one session of an agent.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::id::Fingerprint;
use super::snapshot::{Baseline, ObjectId};
use super::time::{Millis, Timestamp};
use super::verdict::CheckResult;

/// The fields that serde skips have columns of their own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    #[serde(skip)]
    pub ended: bool,
    /// Blocks since a person's last prompt.
    #[serde(skip)]
    pub blocks: u32,
    /// By skill: prerequisites that passed, kept until the skill has loaded.
    pub prerequisites: BTreeMap<String, Vec<CheckResult>>,
    /// By name: skills that have loaded and were not found, with when and on which snapshot. Stop looks again.
    pub unfound_skills: BTreeMap<String, (Timestamp, Option<ObjectId>)>,
    /// Set while the agent waits for a person, if there is anything whose time that is not.
    pub waiting_at: Option<Timestamp>,
    /// The subagent whose dialog began the wait. Only that agent's tools end it.
    pub waiting_agent: Option<String>,
    /// Kept only in a project that has checks.
    pub turn: Option<TurnState>,
}

/// Where a session's latest turn began.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TurnState {
    /// Of the project, from the top of the work tree.
    pub root: PathBuf,
    /// By work tree: the files that its changes count from. With none, they count from the last commit.
    pub baselines: BTreeMap<String, Baseline>,
    pub baseline_at: Timestamp,
    /// Of the project's checks at that time.
    pub checks_hash: Fingerprint,
    pub prompted_at: Timestamp,
    /// When its work began. `None` once a run has that time, or if it is unknown.
    pub began_at: Option<Timestamp>,
    /// Spent waiting for a person since then.
    pub waiting_ms: Millis,
    /// It has reached a Stop that was allowed. Until then, a new prompt keeps the baseline.
    pub judged: bool,
}
