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
        /// The event's session now owns the run, or has taken it to another work tree.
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
        /// A task was set aside, and is pending again.
        StepDeferred = 23,
        /// Follows the step's completion, and names the person.
        StepApproved = 24,
        /// Follows the step's failure, and names the person.
        StepRejected = 25,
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

coded_enum! {
    /// An `Actor`, as the history keeps it.
    ActorKind {
        Agent = 0,
        Terminal = 1,
    }
}

/// Who gives an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Actor<'a> {
    /// With its session, if that is known.
    Agent(Option<&'a str>),
    /// A person, or a script of theirs.
    Terminal,
}

impl<'a> Actor<'a> {
    pub fn session(self) -> Option<&'a str> {
        if let Self::Agent(session) = self { session } else { None }
    }

    pub fn is_agent(self) -> bool {
        self != Self::Terminal
    }

    pub fn kind(self) -> ActorKind {
        if self.is_agent() { ActorKind::Agent } else { ActorKind::Terminal }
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
    /// Unknown for events from before it was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<ActorKind>,
    /// The person whose decision this was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

/// When a change is made, and by whom.
#[derive(Debug, Clone, Copy)]
pub struct Stamp<'a> {
    pub at: Timestamp,
    pub source: Source,
    pub actor: Actor<'a>,
    /// Set for a person's decision.
    pub user: Option<&'a str>,
}

impl<'a> Stamp<'a> {
    pub fn new(at: Timestamp, source: Source, actor: Actor<'a>) -> Self {
        Self { at, source, actor, user: None }
    }
}
