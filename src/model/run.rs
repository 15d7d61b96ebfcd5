//! A run, its steps and their attempts. Serialized, a `Run` is one line of `export history`.

use serde::{Deserialize, Serialize};

use super::event::{Event, EventKind, Stamp};
use super::id::RunId;
use super::snapshot::{ObjectId, TreeState};
use super::time::{Millis, Timestamp};
use super::usage::{ResponseGroup, UsageTotals};
use super::verdict::CheckRecord;
use crate::error::{Error, Result};

pub type Metadata = serde_json::Map<String, serde_json::Value>;

/// The reason that every reader gives for a run that lapsed.
pub const EXPIRED: &str = "expired";
/// The status that every reader gives an attempt that was in progress when its run ended.
const STOPPED: &str = "stopped";

/// The time that passed, less the part that was paused or spent waiting.
pub fn working_time(passed: Millis, paused: Millis, waiting: Option<Millis>) -> Millis {
    passed - paused - waiting.unwrap_or_default()
}

coded_enum! {
    RunKind {
        Steps = 0,
        Tasks = 1,
        Skill = 2,
        /// One turn of an agent, gated by the project's checks.
        Turn = 3,
    }
}

coded_enum! {
    RunStatus {
        Running = 0,
        Succeeded = 1,
        Failed = 2,
        Paused = 3,
        Abandoned = 4,
        Cancelled = 5,
    }
}

coded_enum! {
    StepStatus {
        Pending = 0,
        Completed = 1,
        Failed = 2,
        InProgress = 3,
        Skipped = 4,
    }
}

impl StepStatus {
    /// Its name for readers. `STOPPED` is never stored, since a run that has ended can be reopened.
    pub fn shown(self, run_has_ended: bool) -> &'static str {
        if self == Self::InProgress && run_has_ended { STOPPED } else { self.as_str() }
    }
}

coded_enum! {
    /// How we know the outcome of an attempt.
    Evidence {
        /// Somebody said so.
        Claimed = 0,
        /// `exec` saw the exit status.
        Executed = 1,
        /// Checks ran.
        Checked = 2,
        /// A person completed it.
        Approved = 3,
        /// A person failed it.
        Rejected = 4,
    }
}

impl Evidence {
    pub fn is_ruling(self) -> bool {
        matches!(self, Self::Approved | Self::Rejected)
    }
}

coded_enum! {
    #[derive(Default)]
    Severity {
        Warning = 0,
        #[default]
        Error = 1,
        Critical = 2,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    pub run_id: RunId,
    pub kind: RunKind,
    pub pipeline: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project_type: Option<String>,
    /// As last written. `apply_expiry` brings it up to date.
    pub status: RunStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub started_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// The time of the latest event.
    pub updated_at: Timestamp,
    /// Set while the run is open and not paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_at: Option<Timestamp>,
    /// Time spent in pauses that have ended.
    #[serde(default, skip_serializing_if = "Millis::is_zero")]
    pub paused_ms: Millis,
    /// Set while the run waits for a person's next prompt or answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_at: Option<Timestamp>,
    /// Time spent in waits that have ended. Unknown for a run from before it was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_ms: Option<Millis>,
    /// The first session that owned the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The snapshot that its changes count from, or a commit where the work began before one could be taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began_on: Option<ObjectId>,
    /// The snapshot on which it succeeded, or else that on which its latest attempt ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_on: Option<ObjectId>,
    /// Read from somebody else's files rather than reported to us.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observed: bool,
    /// Came from `import`: history only, never current and never owned.
    #[serde(skip)]
    pub imported: bool,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageTotals>,
    pub steps: Vec<Step>,
    /// Like `events`, append-only. A run that was loaded to be changed holds only the new ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<CheckRecord>,
    pub events: Vec<Event>,
    /// What `usage` is the sum of. Only a run that was loaded whole, or is being imported, holds them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub responses: Vec<ResponseGroup>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub name: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    pub status: StepStatus,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attempt {
    /// From 1. A skip of a step that was not in progress has none.
    #[serde(rename = "attempt", default, skip_serializing_if = "Option::is_none")]
    pub number: Option<u32>,
    pub status: StepStatus,
    /// Known once the attempt has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// Working time: it leaves out `paused_ms` and `waiting_ms`. Absent unless both ends were seen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<Millis>,
    #[serde(default, skip_serializing_if = "Millis::is_zero")]
    pub paused_ms: Millis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Where only one is shown, it is the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<StepError>,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
    /// The code that it ended on, if a snapshot was taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<TreeState>,
    /// Time spent waiting for a person, outside pauses.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_ms: Option<Millis>,
    /// The part of the working time that went to checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check_ms: Option<Millis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageTotals>,
    /// The person who approved, rejected or skipped it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<String>,
    /// Like the run's `began_on`. A task's is known once it has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began_on: Option<ObjectId>,
    /// How many files its step had changed in all when it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed_files: Option<u32>,
    /// It turned a failure into a pass by changing only test files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tests_only: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StepError {
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(default)]
    pub severity: Severity,
}

/// Who started a run, and on what.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Origin {
    pub user: Option<String>,
    pub project: Option<String>,
    pub branch: Option<String>,
    pub commit: Option<String>,
}

impl Run {
    /// A running run with its first event. The caller fills in who and where.
    pub fn begin(run_id: RunId, kind: RunKind, pipeline: &str, steps: Vec<Step>, stamp: Stamp) -> Self {
        let mut run = Self {
            run_id,
            kind,
            pipeline: pipeline.to_owned(),
            label: None,
            project_type: None,
            status: RunStatus::Running,
            reason: None,
            started_at: stamp.at,
            ended_at: None,
            updated_at: stamp.at,
            expires_at: None,
            paused_at: None,
            paused_ms: Millis(0),
            waiting_at: None,
            waiting_ms: None,
            metadata: Metadata::new(),
            usage: None,
            session_id: stamp.actor.session().map(str::to_owned),
            user: None,
            project: None,
            branch: None,
            commit: None,
            began_on: None,
            ended_on: None,
            observed: false,
            imported: false,
            steps,
            checks: Vec::new(),
            events: Vec::new(),
            responses: Vec::new(),
        };
        run.log(EventKind::RunStarted, None, None, stamp);
        run
    }

    /// Appends an event about the run or, with `step`, about that step's latest attempt.
    pub fn log(&mut self, kind: EventKind, step: Option<usize>, detail: Option<String>, stamp: Stamp) {
        // The log stays in order even if the clock steps back.
        self.updated_at = self.updated_at.max(stamp.at);
        self.events.push(Event {
            at: self.updated_at,
            kind,
            source: stamp.source,
            session_id: stamp.actor.session().map(str::to_owned),
            step,
            attempt: step.and_then(|step| self.steps[step].attempts.last()?.number),
            detail,
            actor: Some(stamp.actor.kind()),
            user: stamp.user.map(str::to_owned),
        });
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|expiry| expiry <= now)
    }

    /// Shows a running run that has expired as abandoned at its last event.
    pub fn apply_expiry(&mut self, now: Timestamp) {
        if self.status == RunStatus::Running && self.has_expired(now) {
            self.status = RunStatus::Abandoned;
            self.reason = Some(EXPIRED.to_owned());
            self.ended_at = Some(self.updated_at);
            if let Some(since) = self.waiting_at.take() {
                let last_wait = (self.updated_at - since).max(Millis(0));
                self.waiting_ms = Some(self.waiting_ms.unwrap_or_default() + last_wait);
            }
        }
    }

    pub fn has_ended(&self) -> bool {
        !matches!(self.status, RunStatus::Running | RunStatus::Paused)
    }

    /// The code that the latest attempt with a snapshot ended on.
    pub fn last_tree(&self) -> Option<&TreeState> {
        let attempts = self.steps.iter().flat_map(|step| &step.attempts);
        attempts.filter(|attempt| attempt.tree.is_some()).max_by_key(|attempt| attempt.ended_at)?.tree.as_ref()
    }

    /// From start to end, less pauses and waiting.
    pub fn duration(&self) -> Option<Millis> {
        Some(working_time(self.ended_at? - self.started_at, self.paused_ms, self.waiting_ms))
    }

    /// Working time so far.
    pub fn elapsed(&self, now: Timestamp) -> Millis {
        let idle_since = self.paused_at.into_iter().chain(self.waiting_at).min();
        let end = self.ended_at.or(idle_since).unwrap_or(now);
        working_time(end - self.started_at, self.paused_ms, self.waiting_ms).max(Millis(0))
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.steps.iter().position(|step| step.name == name)
    }

    /// Like `position`, with an error that helps.
    pub fn step_named(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            let names = || self.steps.iter().map(|step| step.name.as_str());
            Error::new(format!("run {} has no step named \"{name}\"", self.run_id.short()))
                .detail(format!("its steps: {}", super::text::shorten(&names().collect::<Vec<_>>().join(", "), 400)))
                .hint("name one of its steps, or add the step to the pipeline in .claude/pipeline/config.yaml")
                .suggest(name, names())
        })
    }

    /// Completed steps, and all steps that count: optional ones only once they are completed.
    pub fn progress(&self) -> (usize, usize) {
        let completed = |step: &&Step| step.status == StepStatus::Completed;
        (
            self.steps.iter().filter(completed).count(),
            self.steps.iter().filter(|step| !step.optional || completed(step)).count(),
        )
    }

    /// The step to work on: one in progress, else the first required one that has failed or not begun.
    pub fn current_step(&self) -> Option<usize> {
        let waiting = |step: &Step| !step.optional && matches!(step.status, StepStatus::Pending | StepStatus::Failed);
        (self.steps.iter().position(|step| step.status == StepStatus::InProgress))
            .or_else(|| self.steps.iter().position(waiting))
    }
}

impl Step {
    pub fn pending(name: impl Into<String>, optional: bool) -> Self {
        Self { name: name.into(), optional, status: StepStatus::Pending, attempts: Vec::new() }
    }

    /// How many attempts have begun.
    pub fn attempts_made(&self) -> u32 {
        self.attempts.iter().rev().find_map(|attempt| attempt.number).unwrap_or(0)
    }

    pub fn failures(&self) -> u32 {
        self.attempts.iter().filter(|attempt| attempt.status == StepStatus::Failed).count() as u32
    }

    pub fn has_critical_error(&self) -> bool {
        self.attempts
            .last()
            .is_some_and(|attempt| attempt.errors.iter().any(|error| error.severity == Severity::Critical))
    }
}

impl Attempt {
    pub fn new(number: Option<u32>, started_at: Option<Timestamp>) -> Self {
        Self {
            number,
            status: StepStatus::InProgress,
            evidence: None,
            started_at,
            ended_at: None,
            duration_ms: None,
            paused_ms: Millis(0),
            reason: None,
            errors: Vec::new(),
            metadata: Metadata::new(),
            tree: None,
            waiting_ms: None,
            check_ms: None,
            usage: None,
            decided_by: None,
            began_on: None,
            changed_files: None,
            tests_only: false,
        }
    }
}
