//! Whole runs: how many succeed and how long they take, in all and over time.

use std::collections::BTreeMap;
use std::ops::Add;

use strum::VariantArray;

use super::chart::{Chart, Scale, Slot};
use super::{grouped, length, rate};
use crate::error::Result;
use crate::model::run::RunStatus;
use crate::model::time::{Millis, Timestamp};
use crate::report::calendar::Period;
use crate::report::stats::Sample;
use crate::store::query::{RunFigures, Selection};

/// Twenty years of months. A stray date may make more, and then the latest are drawn.
const MOST_PERIODS: usize = 240;

#[derive(Default)]
pub struct Overview {
    pub runs: usize,
    pub statuses: Vec<(RunStatus, usize)>,
    pub first: Timestamp,
    pub last: Timestamp,
    pub all: Outcomes,
    pub totals: Totals,
    pub period: String,
    pub success: Chart,
    pub duration: Chart,
}

#[derive(Default)]
pub struct Outcomes {
    pub ended: usize,
    pub succeeded: usize,
    /// Of the runs that succeeded.
    pub p50: Option<f64>,
    pub p95: Option<f64>,
}

/// What the runs cost and how long they waited, as far as that is known.
#[derive(Default)]
pub struct Totals {
    pub cost_usd: Option<f64>,
    /// How many runs are in that sum.
    pub priced: usize,
    /// How many are left out of it because a model has no price.
    pub unpriced: usize,
    pub waiting: Option<Millis>,
    /// How many runs had their waiting measured.
    pub measured: usize,
}

impl Totals {
    fn of(runs: &[RunFigures]) -> Self {
        let costs = || runs.iter().filter_map(|run| run.cost_usd);
        let waits = || runs.iter().filter_map(|run| run.waiting);
        Self {
            cost_usd: costs().reduce(Add::add),
            priced: costs().count(),
            unpriced: runs.iter().filter(|run| run.used_a_model && run.cost_usd.is_none()).count(),
            waiting: waits().reduce(Add::add),
            measured: waits().count(),
        }
    }
}

impl Outcomes {
    fn of(runs: &[RunFigures]) -> Self {
        let succeeded = runs.iter().filter(|run| run.status == RunStatus::Succeeded);
        let durations = Sample::of(succeeded.map(|run| run.duration.unwrap_or_default().0).collect());
        let ended = runs.iter().filter(|run| !matches!(run.status, RunStatus::Running | RunStatus::Paused)).count();
        Self { ended, succeeded: durations.count(), p50: durations.percentile(50), p95: durations.percentile(95) }
    }

    pub fn success_rate(&self) -> Option<f64> {
        (self.ended > 0).then(|| self.succeeded as f64 / self.ended as f64)
    }
}

impl Overview {
    pub fn gather(selection: Selection) -> Result<Self> {
        Ok(Self::of(&selection.store.run_figures(selection.filter)?))
    }

    /// `runs` are in the order of their starts.
    fn of(runs: &[RunFigures]) -> Self {
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else { return Self::default() };
        let period = period_for(runs.len(), last.started_at - first.started_at);
        let (mut periods, mut rest) = (BTreeMap::new(), runs);
        while let Some(latest) = rest.last().filter(|_| periods.len() < MOST_PERIODS) {
            let start = period.around(latest.started_at).start.min(latest.started_at);
            let (earlier, within) = rest.split_at(rest.partition_point(|run| run.started_at < start));
            periods.insert(start, Outcomes::of(within));
            rest = earlier;
        }
        let [from, to] = [periods.keys().next(), periods.keys().next_back()].map(|start| start.map_or(0, |at| at.0));
        let place = |start: Timestamp| if from == to { 0.5 } else { (start.0 - from) as f64 / (to - from) as f64 };
        let slots: Vec<Slot> = periods.keys().map(|&start| (place(start), period.name(start))).collect();

        let rates = periods.values().map(|period| {
            let (share, succeeded, ended) = (period.success_rate(), grouped(period.succeeded), grouped(period.ended));
            Some((share?, format!("{}, {succeeded} of {ended}", rate(share))))
        });
        let line = |name, percentile: fn(&Outcomes) -> Option<f64>| {
            let point = |millis: Option<f64>| Some((millis?, format!("{name} {}", length(&millis))));
            (name, periods.values().map(percentile).map(point).collect())
        };
        let longest = periods.values().filter_map(|period| period.p95).fold(1.0, f64::max);
        let count = |&status: &RunStatus| (status, runs.iter().filter(|run| run.status == status).count());
        Self {
            runs: runs.len(),
            statuses: RunStatus::VARIANTS.iter().map(count).filter(|(_, count)| *count > 0).collect(),
            first: first.started_at,
            last: last.started_at,
            all: Outcomes::of(runs),
            totals: Totals::of(runs),
            period: period.to_string(),
            success: Chart::new("Success rate", &slots, &Scale::SHARES, [("succeeded", rates.collect())]),
            duration: Chart::new(
                "Duration of successful runs",
                &slots,
                &Scale::durations(longest),
                [line("median", |period| period.p50), line("p95", |period| period.p95)],
            ),
        }
    }
}

/// The shortest period that leaves a few runs to each point, and the points far enough apart to see.
fn period_for(runs: usize, span: Millis) -> Period {
    let points = (runs as i64 / 3).clamp(14, 92);
    let lengths = [
        (Period::Minute, 60_000),
        (Period::Hour, Millis::HOUR.0),
        (Period::Day, Millis::DAY.0),
        (Period::Week, 7 * Millis::DAY.0),
    ];
    lengths.into_iter().find(|(_, length)| span.0 / length < points).map_or(Period::Month, |(period, _)| period)
}
