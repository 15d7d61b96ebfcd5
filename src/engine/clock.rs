//! How the time that passes is shared among work, waiting and pauses.

use crate::model::run::{Attempt, Run, RunStatus, StepStatus};
use crate::model::time::{Millis, Timestamp};

impl Attempt {
    /// An attempt whose clock starts now.
    pub(super) fn timed(number: Option<u32>, at: Timestamp) -> Self {
        Self { waiting_ms: Some(Millis(0)), check_ms: Some(Millis(0)), ..Self::new(number, Some(at)) }
    }

    /// The part of a stretch of time that falls in this attempt.
    fn overlap(&self, from: Timestamp, to: Timestamp) -> Millis {
        self.started_at.map_or(Millis(0), |started_at| (to - from.max(started_at)).max(Millis(0)))
    }

    fn add_paused_time(&mut self, from: Timestamp, to: Timestamp) {
        self.paused_ms = self.paused_ms + self.overlap(from, to);
    }

    fn add_waiting_time(&mut self, from: Timestamp, to: Timestamp) {
        self.waiting_ms = Some(self.waiting_ms.unwrap_or_default() + self.overlap(from, to));
    }

    pub(super) fn finish(&mut self, paused_at: Option<Timestamp>, at: Timestamp) {
        if let Some(paused_at) = paused_at {
            self.add_paused_time(paused_at, at);
        }
        self.end_at(at);
        // It was all done during a pause, so leaving the pause out would say that it took no time.
        if paused_at.zip(self.started_at).is_some_and(|(paused_at, started_at)| paused_at <= started_at) {
            self.duration_ms = None;
        }
    }

    /// Sets the end and the duration. An end before the start means that the clock stepped back, and gives none.
    pub fn end_at(&mut self, at: Timestamp) {
        let idle = self.paused_ms + self.waiting_ms.unwrap_or_default();
        self.ended_at = Some(self.started_at.map_or(at, |started_at| at.max(started_at)));
        self.duration_ms = self.started_at.map(|started_at| at - started_at - idle).filter(|duration| duration.0 >= 0);
    }
}

impl Run {
    pub(super) fn attempts_in_progress(&mut self) -> impl Iterator<Item = &mut Attempt> {
        let latest = self.steps.iter_mut().filter_map(|step| step.attempts.last_mut());
        latest.filter(|attempt| attempt.status == StepStatus::InProgress)
    }

    /// Counts a stretch of time as paused, for the run and for its attempts in progress.
    pub fn add_paused_time(&mut self, from: Timestamp, to: Timestamp) {
        self.paused_ms = self.paused_ms + (to - from).max(Millis(0));
        self.attempts_in_progress().for_each(|attempt| attempt.add_paused_time(from, to));
    }

    /// Counts the time from `at` as waiting. A pause is counted as that.
    pub(super) fn begin_wait(&mut self, at: Timestamp) {
        if self.status == RunStatus::Running {
            self.waiting_at.get_or_insert(at.max(self.updated_at));
        }
    }

    pub(super) fn end_wait(&mut self, at: Timestamp) {
        let Some(from) = self.waiting_at.take() else { return };
        let to = at.max(from);
        self.waiting_ms = Some(self.waiting_ms.unwrap_or_default() + (to - from));
        self.attempts_in_progress().for_each(|attempt| attempt.add_waiting_time(from, to));
        // A run that expires ends at this time, which must not be before the end of a wait that it has counted.
        self.updated_at = self.updated_at.max(to);
    }

    /// Nobody saw when the work of the step's latest attempt ended.
    pub(super) fn forget_duration(&mut self, position: usize) {
        self.steps[position].attempts.last_mut().into_iter().for_each(|attempt| attempt.duration_ms = None);
    }

    /// The step's attempt in progress, as it would be if it ended at `at`.
    pub fn attempt_so_far(&self, position: usize, at: Timestamp) -> Option<Attempt> {
        let latest = self.steps[position].attempts.last();
        let mut attempt = latest.filter(|attempt| attempt.status == StepStatus::InProgress)?.clone();
        attempt.finish(self.paused_at, at);
        Some(attempt)
    }
}
