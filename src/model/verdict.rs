//! What came of running checks.

use serde::{Deserialize, Serialize};

use super::check::CheckType;
use super::id::Fingerprint;
use super::time::{Millis, Timestamp};

coded_enum! {
    /// Before a skill starts, or before work counts as done.
    Phase {
        Pre = 0,
        Post = 1,
    }
}

coded_enum! {
    Outcome {
        Failed = 0,
        Passed = 1,
        /// There were no files to run it on.
        Skipped = 2,
        Timeout = 3,
        /// It failed, and the settings say that this does not block.
        Warning = 4,
        /// It could not be run or its result could not be read.
        Error = 5,
    }
}

impl Outcome {
    /// Whether this stands in the way of completing.
    pub fn blocks(self) -> bool {
        matches!(self, Self::Failed | Self::Timeout | Self::Error)
    }
}

/// One check, run once. Its texts are masked and bounded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckResult {
    pub name: String,
    #[serde(rename = "type")]
    pub check_type: CheckType,
    pub phase: Phase,
    pub outcome: Outcome,
    pub started_at: Timestamp,
    pub duration_ms: Millis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Why it did not pass: the author's `message`, or ours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The useful end of what it printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Of the work tree that it ran on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
}

/// A result as the history keeps it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckRecord {
    /// The step's position in the run.
    pub step: usize,
    /// None for a prerequisite that kept the attempt from starting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    pub result: CheckResult,
}

/// The results of one pass through a gate, and whether they open it.
#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    pub passed: bool,
    pub results: Vec<CheckResult>,
}

impl Verdict {
    /// Whether any check really ran, which is what makes the evidence `checked`.
    pub fn saw_anything(&self) -> bool {
        self.results.iter().any(|result| result.outcome != Outcome::Skipped)
    }

    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|result| result.outcome.blocks())
    }
}
