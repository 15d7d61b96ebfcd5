//! The append-only log of what happened to a run.

use serde::{Deserialize, Serialize};

use super::time::Timestamp;

coded_enum! {
    EventKind {
        RunStarted = 0,
        RunSucceeded = 1,
        RunFailed = 2,
        RunAbandoned = 3,
        RunCancelled = 4,
        RunPaused = 5,
        RunResumed = 6,
        /// A failed or closed run is running again.
        RunReopened = 7,
        /// The event's session now owns the run.
        RunAdopted = 8,
        StepStarted = 9,
        StepCompleted = 10,
        StepFailed = 11,
        StepSkipped = 12,
        /// Metadata or errors were added, and the status stayed.
        StepAnnotated = 13,
        StepAdded = 14,
        StepRenamed = 15,
        /// The step is pending again.
        StepReset = 16,
        /// A box was ticked, and waits for its checks.
        TaskTicked = 17,
        /// The hook sent the agent back to work.
        Blocked = 18,
        /// The hook let the agent stop although work remains.
        Released = 19,
        /// A skill was refused for want of a prerequisite.
        Denied = 20,
        SessionEnded = 21,
        /// The turn ended in an API error.
        StopFailed = 22,
    }
}

coded_enum! {
    /// What told us of a change.
    Source {
        Cli = 0,
        Hook = 1,
        File = 2,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub at: Timestamp,
    #[serde(rename = "event")]
    pub kind: EventKind,
    pub source: Source,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// The step's position in the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// When a change is made, and by whom.
#[derive(Debug, Clone, Copy)]
pub struct Stamp<'a> {
    pub at: Timestamp,
    pub source: Source,
    pub session: Option<&'a str>,
}
