//! What a group's steps took: in all, for retries, in waiting and in money.

use super::Sample;
use crate::model::time::Millis;
use crate::store::query::Timings;

/// Costs are kept in billionths of a dollar, so that their sum does not depend on the order in which they were read.
const UNITS_PER_DOLLAR: f64 = 1e9;

#[derive(Default)]
pub struct Spending {
    pub durations: Sample,
    pub retries: Millis,
    pub waiting: Option<Millis>,
    waits: usize,
    pub costs: Sample,
}

fn mean(total: i64, count: usize) -> Option<f64> {
    (count > 0).then(|| total as f64 / count as f64)
}

impl Spending {
    pub fn of(timings: Timings) -> Self {
        let costs = timings.costs_usd.into_iter().map(|dollars| (dollars * UNITS_PER_DOLLAR).round() as i64);
        Self {
            durations: Sample::of(timings.durations),
            retries: timings.retries,
            waiting: timings.waiting,
            waits: timings.waits,
            costs: Sample::of(costs.collect()),
        }
    }

    pub fn mean_retry_ms(&self) -> Option<f64> {
        mean(self.retries.0, self.durations.count())
    }

    /// Among those whose waiting was measured.
    pub fn mean_waiting_ms(&self) -> Option<f64> {
        mean(self.waiting?.0, self.waits)
    }

    /// Among those whose cost is known.
    pub fn mean_cost_usd(&self) -> Option<f64> {
        Some(mean(self.costs.total(), self.costs.count())? / UNITS_PER_DOLLAR)
    }
}
