//! How steps and runs move from one status to the next.

use crate::error::{Error, Result};
use crate::model::event::{EventKind, Stamp};
use crate::model::run::{Attempt, Evidence, Metadata, Run, RunStatus, Step, StepError, StepStatus};

/// The metadata that `exec` gives an attempt at its start and at its end.
pub const COMMAND: &str = "command";
pub const EXIT_CODE: &str = "exit_code";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    Start,
    Complete,
    Fail,
    Skip,
}

/// What comes with a transition.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Notes {
    pub metadata: Metadata,
    pub errors: Vec<StepError>,
    pub reason: Option<String>,
}

impl Notes {
    pub fn reason(reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::default() }
    }
}

impl Action {
    pub fn target(self) -> StepStatus {
        match self {
            Self::Start => StepStatus::InProgress,
            Self::Complete => StepStatus::Completed,
            Self::Fail => StepStatus::Failed,
            Self::Skip => StepStatus::Skipped,
        }
    }

    /// The action that leads to `status`. Nothing leads back to pending.
    pub fn leading_to(status: StepStatus) -> Option<Self> {
        [Self::Start, Self::Complete, Self::Fail, Self::Skip].into_iter().find(|action| action.target() == status)
    }

    fn event(self) -> EventKind {
        match self {
            Self::Start => EventKind::StepStarted,
            Self::Complete => EventKind::StepCompleted,
            Self::Fail => EventKind::StepFailed,
            Self::Skip => EventKind::StepSkipped,
        }
    }
}

impl Attempt {
    /// Returns whether anything was new, so that a repeated command records nothing twice.
    fn annotate(&mut self, notes: Notes) -> bool {
        let mut changed = false;
        for (key, value) in notes.metadata {
            changed |= self.metadata.get(&key) != Some(&value);
            self.metadata.insert(key, value);
        }
        for error in notes.errors {
            if !self.errors.contains(&error) {
                self.errors.push(error);
                changed = true;
            }
        }
        if notes.reason.is_some() && notes.reason != self.reason {
            self.reason = notes.reason;
            changed = true;
        }
        changed
    }
}

impl Step {
    /// A retry keeps the step's metadata, except what was about one command.
    fn next_attempt(&self, action: Action, stamp: Stamp) -> Attempt {
        let number = (action != Action::Skip).then(|| self.attempts_made() + 1);
        let attempt =
            if action == Action::Start { Attempt::timed(number, stamp.at) } else { Attempt::new(number, None) };
        let earlier = self.attempts.last().filter(|earlier| earlier.status != StepStatus::Completed);
        let mut metadata = earlier.map(|earlier| earlier.metadata.clone()).unwrap_or_default();
        metadata.retain(|key, _| key != COMMAND && key != EXIT_CODE);
        Attempt { metadata, ..attempt }
    }
}

impl Run {
    /// Moves one step. The run's own status follows in `update_status`, once all of a change's steps have moved.
    pub fn apply(
        &mut self,
        position: usize,
        action: Action,
        evidence: Evidence,
        notes: Notes,
        stamp: Stamp,
    ) -> Result<()> {
        let step = &self.steps[position];
        if action == Action::Skip && step.status == StepStatus::Completed {
            return Err(Error::new(format!("step \"{}\" is completed, so it cannot be skipped", step.name)).hint(
                format!("to do it again, run `pipeline step start {}`", crate::model::text::shell_word(&step.name)),
            ));
        }
        self.record(position, action, evidence, notes, stamp);
        Ok(())
    }

    /// `apply`, for a caller that knows the move to be legal or only records what a file says.
    pub fn record(&mut self, position: usize, action: Action, evidence: Evidence, notes: Notes, stamp: Stamp) {
        if self.steps[position].status == action.target() {
            return self.annotate(position, notes, stamp);
        }
        self.end_wait(stamp.at);
        let step = &mut self.steps[position];
        let in_progress = step.attempts.pop_if(|attempt| attempt.status == StepStatus::InProgress);
        let mut attempt = in_progress.unwrap_or_else(|| step.next_attempt(action, stamp));
        let detail = notes.reason.clone();
        attempt.annotate(notes);
        attempt.status = action.target();
        if action != Action::Start {
            attempt.evidence = Some(evidence);
            attempt.decided_by = stamp.user.map(str::to_owned);
            attempt.finish(self.paused_at, stamp.at);
        }
        step.status = attempt.status;
        step.attempts.push(attempt);
        self.log(action.event(), Some(position), detail, stamp);
    }

    /// Adds the notes to the step's latest attempt.
    pub(super) fn annotate(&mut self, position: usize, notes: Notes, stamp: Stamp) {
        if self.steps[position].attempts.last_mut().is_some_and(|attempt| attempt.annotate(notes)) {
            self.log(EventKind::StepAnnotated, Some(position), None, stamp);
        }
    }

    /// Makes a step pending again. An attempt in progress ends as a skip.
    pub fn reset(&mut self, position: usize, reason: &str, stamp: Stamp) {
        if self.steps[position].status == StepStatus::InProgress {
            self.record(position, Action::Skip, Evidence::Claimed, Notes::reason(reason), stamp);
        }
        self.steps[position].status = StepStatus::Pending;
        self.log(EventKind::StepReset, Some(position), Some(reason.to_owned()), stamp);
    }

    /// The status that the steps amount to, and for a failure the reason.
    pub fn implied_status(&self) -> (RunStatus, Option<String>) {
        let required = || self.steps.iter().filter(|step| !step.optional);
        let falls_short = |step: &&Step| step.status != StepStatus::Completed || step.has_critical_error();
        if self.steps.iter().any(|step| step.status == StepStatus::InProgress) {
            return (RunStatus::Running, None);
        }
        let Some(short) = required().find(falls_short) else {
            return (RunStatus::Succeeded, None);
        };
        let reason = if let Some(failed) = self.steps.iter().find(|step| step.status == StepStatus::Failed) {
            failed.rejection().unwrap_or_else(|| format!("step \"{}\" failed", failed.name))
        } else if required().any(|step| step.status == StepStatus::Pending) {
            return (RunStatus::Running, None);
        } else if short.status == StepStatus::Skipped {
            format!("required step \"{}\" was skipped", short.name)
        } else {
            format!("step \"{}\" has a critical error", short.name)
        };
        (RunStatus::Failed, Some(reason))
    }

    /// Brings the status of a run that is not paused into line with its steps.
    pub fn update_status(&mut self, stamp: Stamp) {
        if self.status == RunStatus::Paused {
            return;
        }
        let (status, reason) = self.implied_status();
        if status == RunStatus::Succeeded {
            for position in 0..self.steps.len() {
                if self.steps[position].status == StepStatus::Pending {
                    self.record(position, Action::Skip, Evidence::Claimed, Notes::reason("optional"), stamp);
                }
            }
        }
        self.set_status(status, reason, stamp);
    }

    /// Gives the run a status, ending any pause, and logs the change.
    pub fn set_status(&mut self, status: RunStatus, reason: Option<String>, stamp: Stamp) {
        let ended = !matches!(status, RunStatus::Running | RunStatus::Paused);
        if status != self.status || reason != self.reason {
            let kind = match status {
                RunStatus::Running if self.status == RunStatus::Paused => EventKind::RunResumed,
                RunStatus::Running => EventKind::RunReopened,
                RunStatus::Succeeded => EventKind::RunSucceeded,
                RunStatus::Failed => EventKind::RunFailed,
                RunStatus::Paused => EventKind::RunPaused,
                RunStatus::Abandoned => EventKind::RunAbandoned,
                RunStatus::Cancelled => EventKind::RunCancelled,
            };
            self.end_wait(stamp.at);
            self.log(kind, None, reason.clone(), stamp);
            if let Some(paused_at) = self.paused_at.take() {
                self.add_paused_time(paused_at, self.updated_at);
            }
            self.paused_at = (status == RunStatus::Paused).then_some(self.updated_at);
            self.ended_at = ended.then_some(self.updated_at);
            // The reason for carrying on is in the log; a running run has none.
            (self.status, self.reason) = (status, reason.filter(|_| status != RunStatus::Running));
        } else if ended
            && self.events.iter().any(|event| matches!(event.kind, EventKind::StepCompleted | EventKind::StepFailed))
        {
            self.ended_at = Some(self.updated_at);
        }
    }
}
