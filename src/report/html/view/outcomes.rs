//! Whole runs: how many succeed, how long they take and what they cost.

use std::ops::Add;

use crate::model::run::RunStatus;
use crate::model::time::Millis;
use crate::report::html::format;
use crate::report::html::history::RunEntry;
use crate::report::stats::Sample;

#[derive(Default)]
pub struct Outcomes {
    pub runs: usize,
    pub ended: usize,
    pub succeeded: usize,
    pub failed: usize,
    /// Of the runs that succeeded.
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    /// Of the runs that ended.
    pub working: Option<Millis>,
    pub waiting: Option<Millis>,
    /// How many runs had their waiting measured.
    pub measured: usize,
    pub cost_usd: Option<f64>,
    /// How many runs are in that sum.
    pub priced: usize,
    /// How many are left out of it because a model has no price.
    pub unpriced: usize,
}

fn add_known<T: Add<Output = T> + Default + Copy>(total: &mut Option<T>, part: Option<T>) {
    if let Some(part) = part {
        *total = Some(total.unwrap_or_default() + part);
    }
}

impl Outcomes {
    pub fn of(runs: &[&RunEntry]) -> Self {
        let mut all = Self { runs: runs.len(), ..Self::default() };
        let mut durations = Vec::new();
        for RunEntry { figures: run, .. } in runs {
            all.ended += usize::from(!matches!(run.status, RunStatus::Running | RunStatus::Paused));
            all.failed += usize::from(run.status == RunStatus::Failed);
            if run.status == RunStatus::Succeeded {
                all.succeeded += 1;
                durations.extend(run.duration.map(|duration| duration.0));
            }
            add_known(&mut all.working, run.duration);
            add_known(&mut all.waiting, run.waiting);
            add_known(&mut all.cost_usd, run.cost_usd);
            all.measured += usize::from(run.waiting.is_some());
            all.priced += usize::from(run.cost_usd.is_some());
            all.unpriced += usize::from(run.used_a_model && run.cost_usd.is_none());
        }
        // This sort is the quicker on values in no order, and leaves nothing for the sample's own.
        durations.sort_unstable();
        let durations = Sample::of(durations);
        Self { p50: durations.percentile(50), p95: durations.percentile(95), ..all }
    }

    pub fn success_rate(&self) -> Option<f64> {
        (self.ended > 0).then(|| self.succeeded as f64 / self.ended as f64)
    }

    pub fn success_width(&self) -> u8 {
        format::width(self.succeeded as f64, self.ended as f64)
    }
}
