//! What a command did to a step.

use super::Result;
use super::claims::Failure;
use super::order::Obstacle;
use super::success::Recheck;
use crate::model::live::LiveRun;
use crate::model::run::{Evidence, RunStatus, StepStatus};

/// What a transition did.
#[derive(Debug)]
pub struct Moved {
    pub live: LiveRun,
    pub position: usize,
    /// The step had that status already.
    pub repeated: bool,
    /// Its checks ran, and passed.
    pub checked: bool,
    /// Of this step, or of completed ones whose checks no longer hold.
    pub failures: Vec<Failure>,
    /// Why the run was paused instead of being checked.
    pub needs_person: Option<String>,
    /// Why it did not move: something has been recorded against the steps that it needs.
    pub obstacle: Option<Obstacle>,
    /// For an agent in a task loop: what it is to do now.
    pub next: Option<String>,
}

impl Moved {
    pub(super) fn new(live: &LiveRun, position: usize) -> Self {
        Self {
            live: live.clone(),
            position,
            repeated: false,
            checked: false,
            failures: Vec::new(),
            needs_person: None,
            obstacle: None,
            next: None,
        }
    }

    /// An error throws the call's changes away, so what checks have shown comes back as a decision.
    pub(super) fn refused(live: &LiveRun, position: usize, obstacle: Obstacle) -> Result<Self> {
        if matches!(obstacle, Obstacle::Unmet(_)) && live.run.checks.is_empty() {
            return Err(obstacle.error(live, position).into());
        }
        Ok(Self { obstacle: Some(obstacle), ..Self::new(live, position) })
    }

    /// Such as "test: completed (2.1s), checks passed. Run 7f3a9c21 (release, 1/3 steps)".
    pub fn outcome(&self) -> String {
        let run = &self.live.run;
        let step = &run.steps[self.position];
        let last = step.attempts.last();
        let already = if self.repeated { "already " } else { "" };
        let took = last.and_then(|attempt| attempt.duration_ms).map(|duration| format!(" ({duration})"));
        let checked = if self.checked { ", checks passed" } else { "" };
        let condition = if run.status == RunStatus::Running { String::new() } else { format!(", {}", run.condition()) };
        let ruling = last.filter(|attempt| attempt.evidence.is_some_and(Evidence::is_ruling));
        let by = ruling.and_then(|attempt| attempt.decided_by.as_ref()).map(|user| format!(" by {user}"));
        let status = match step.status {
            StepStatus::Completed if ruling.is_some() => "approved",
            StepStatus::Failed if ruling.is_some() => "rejected",
            // No other command leaves a step pending.
            StepStatus::Pending => "deferred",
            status => status.as_str(),
        };
        let details = by.or(took).unwrap_or_default();
        format!("{}: {already}{status}{details}{checked}. Run {}{condition}", step.name, run.headline())
    }

    pub(super) fn after(mut self, recheck: Option<Recheck>, live: &LiveRun) -> Self {
        match recheck {
            Some(Recheck::Failed(failures)) => self.failures.extend(failures),
            Some(Recheck::NeedsPerson(reason)) => self.needs_person = Some(reason),
            _ => {}
        }
        Self { live: live.clone(), ..self }
    }
}
