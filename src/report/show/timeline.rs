//! Where attempts lie within their run.

use std::ops::Range;

use crate::model::run::{Attempt, Run, RunStatus, StepStatus};
use crate::model::time::Timestamp;

pub struct Timeline {
    start: Timestamp,
    end: Timestamp,
}

impl Timeline {
    pub fn of(run: &Run, now: Timestamp) -> Self {
        let last = run.ended_at.unwrap_or(if run.status == RunStatus::Running { now } else { run.updated_at });
        let ends = run.steps.iter().flat_map(|step| &step.attempts).filter_map(|attempt| attempt.ended_at);
        Self { start: run.started_at, end: ends.fold(last, Timestamp::max) }
    }

    /// As shares of the run's time. An attempt whose start was not seen is a point.
    pub fn place(&self, attempt: &Attempt) -> Option<Range<f64>> {
        let length = (self.end - self.start).0.max(1) as f64;
        let share = |time: Timestamp| ((time - self.start).0 as f64 / length).clamp(0.0, 1.0);
        Some(share(attempt.started_at.or(attempt.ended_at)?)..share(attempt.ended_at.unwrap_or(self.end)))
    }

    pub(super) fn bar(&self, attempt: &Attempt, width: usize) -> String {
        let mut bar = vec!['·'; width];
        if let Some(place) = self.place(attempt) {
            let first = ((place.start * width as f64).round() as usize).min(width - 1);
            let end = ((place.end * width as f64).round() as usize).clamp(first + 1, width);
            bar[first..end].fill(match attempt.status {
                StepStatus::Completed => '█',
                StepStatus::Failed => 'x',
                StepStatus::InProgress => '░',
                StepStatus::Skipped | StepStatus::Pending => '-',
            });
        }
        bar.into_iter().collect()
    }
}
