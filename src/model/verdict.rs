//! What came of running checks.

use serde::{Deserialize, Serialize};

use super::check::CheckType;
use super::id::Fingerprint;
use super::run::{Evidence, Severity, StepError};
use super::snapshot::{Snapshot, TreeState};
use super::text::{both_ends, one_line};
use super::time::{Millis, Timestamp};

/// In characters. With what is said around it, it fits in one reply to an agent.
const EXPLANATION_ROOM: usize = 8000;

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
    /// Equal for results on equal files. Results from before snapshots have this alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<Fingerprint>,
    /// The code that it ran on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeState>,
    /// Of the check's declaration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check_hash: Option<Fingerprint>,
}

impl CheckResult {
    /// A post check's result that took no time and has nothing more to say.
    pub fn new(name: String, check_type: CheckType, outcome: Outcome, started_at: Timestamp) -> Self {
        Self {
            name,
            check_type,
            phase: Phase::Post,
            outcome,
            started_at,
            duration_ms: Millis(0),
            exit_code: None,
            command: None,
            message: None,
            output: None,
            fingerprint: None,
            tree: None,
            check_hash: None,
        }
    }

    /// The result as an attempt's error, unless there is nothing wrong with it.
    fn as_error(&self, verdict_passed: bool) -> Option<StepError> {
        let severity = match self.outcome {
            Outcome::Passed | Outcome::Skipped => return None,
            outcome if outcome.blocks() && !verdict_passed => Severity::Error,
            _ => Severity::Warning,
        };
        let message =
            one_line(&format!("{}: {}", self.name, self.message.as_deref().unwrap_or(self.outcome.as_str())), 300);
        Some(StepError { message, code: Some(self.check_type.to_string()), severity })
    }

    pub fn on(self, snapshot: &Snapshot) -> Self {
        Self { fingerprint: Some(snapshot.id.fingerprint()), tree: Some(snapshot.state()), ..self }
    }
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

    pub fn add_failure(&mut self, failure: Option<CheckResult>) {
        self.passed &= failure.is_none();
        self.results.extend(failure);
    }

    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|result| result.outcome.blocks())
    }

    /// What went wrong, for the agent or a person: each failed check's message, its command and its output.
    /// However many fail, each gets its share of the room.
    pub fn explain(&self) -> String {
        let share = EXPLANATION_ROOM / self.failures().count().max(1);
        let explain = |result: &CheckResult| {
            let message = result.message.as_deref().unwrap_or(result.outcome.as_str());
            let mut lines = vec![format!("✗ {}: {message}", result.name)];
            lines.extend(result.command.as_deref().map(|command| format!("$ {}", one_line(command, 400))));
            lines.extend(result.output.as_deref().map(|output| output.trim_end().to_owned()));
            both_ends(&lines.join("\n"), share).into_owned()
        };
        self.failures().map(explain).collect::<Vec<_>>().join("\n\n")
    }

    pub fn failed_names(&self) -> String {
        one_line(&self.failures().map(|result| result.name.as_str()).collect::<Vec<_>>().join(", "), 200)
    }

    pub fn evidence(&self, otherwise: Evidence) -> Evidence {
        if self.saw_anything() { Evidence::Checked } else { otherwise }
    }

    /// Warnings first, because the last error is the one that listings show.
    pub fn errors(&self) -> Vec<StepError> {
        let mut errors: Vec<_> = self.results.iter().rev().filter_map(|result| result.as_error(self.passed)).collect();
        errors.sort_by_key(|error| error.severity);
        errors
    }
}
