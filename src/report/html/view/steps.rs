//! Where the time and the money go, step by step.

use std::cmp::Reverse;
use std::fmt::Write;
use std::ops::Add;

use foldhash::HashMap;

use super::axis::{Axis, thin_below};
use super::changes::Changes;
use crate::model::time::Millis;
use crate::report::html::format::{self, Excerpt, StepLabel};
use crate::report::html::history::History;
use crate::report::html::interner::Id;
use crate::report::html::slice::Slice;
use crate::report::stats::Sample;
use crate::store::query::{Tally, Timings};

const LONGEST: usize = 20;
/// These are shown too, however little time they take.
const DEAREST: usize = 5;
/// At most this many bars, in the box of templates/view.html.
const TREND_BARS: usize = 14;
const TREND_HEIGHT: f64 = 20.0;
const SPREAD_ENDS: [f64; 10] = [1.0, 10.0, 100.0, 1e3, 1e4, 6e4, 6e5, 36e5, 216e5, 864e5];

pub struct Steps {
    /// By total time.
    pub rows: Excerpt<StepRow>,
    /// Of every step, shown or not.
    pub totals: Totals,
    /// Of the logarithmic axis, in milliseconds.
    ends: (f64, f64),
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub count: usize,
    pub time: Millis,
    pub retries: Millis,
    pub waiting: Option<Millis>,
    pub cost_usd: Option<f64>,
}

pub struct StepRow {
    pub id: Id,
    pub label: StepLabel,
    pub mark: Option<&'static str>,
    pub totals: Totals,
    /// The 5th, 25th, 50th, 75th and 95th.
    percentiles: Option<[f64; 5]>,
    /// Paths: the bars with enough to go by, and the thin ones.
    pub trend: [String; 2],
}

impl Totals {
    fn of(timings: &Timings) -> Self {
        Self {
            count: timings.durations.len(),
            time: timings.durations.iter().copied().map(Millis).fold(Millis(0), Add::add),
            retries: timings.retries,
            waiting: timings.waiting,
            cost_usd: timings.costs_usd.iter().copied().reduce(Add::add),
        }
    }

    fn sum(rows: &[(Id, Self, StepTally)]) -> Self {
        let all = || rows.iter().map(|(_, totals, _)| totals);
        Self {
            count: all().map(|totals| totals.count).sum(),
            time: all().map(|totals| totals.time).fold(Millis(0), Add::add),
            retries: all().map(|totals| totals.retries).fold(Millis(0), Add::add),
            waiting: all().filter_map(|totals| totals.waiting).reduce(Add::add),
            cost_usd: all().filter_map(|totals| totals.cost_usd).reduce(Add::add),
        }
    }

    /// In hundredths of a cent, to sort by.
    pub fn cost_order(&self) -> i64 {
        self.cost_usd.map_or(-1, |dollars| (dollars * 1e4) as i64)
    }
}

impl StepRow {
    pub fn percentile(&self, place: usize) -> String {
        format::average(self.percentiles.map(|percentiles| percentiles[place]))
    }
}

impl Steps {
    pub fn of(slice: &Slice, history: &History, axis: &Axis, changes: &Changes) -> Self {
        let known = tally(slice, axis).into_iter().filter(|(_, step)| !step.timings.is_empty());
        let mut steps: Vec<_> = known.map(|(id, step)| (id, Totals::of(&step.timings), step)).collect();
        steps.sort_unstable_by_key(|(id, totals, _)| (Reverse(totals.time), *id));
        let (all, totals) = (steps.len(), Totals::sum(&steps));

        let mut costs: Vec<_> = steps.iter().map(|(id, totals, _)| (Reverse(totals.cost_order()), *id)).collect();
        costs.retain(|(cost, _)| cost.0 > 0);
        costs.sort_unstable();
        let is_dear = |step: Id| costs.iter().take(DEAREST).any(|(_, id)| *id == step);
        let shown: Vec<_> = (0..).zip(steps).filter(|(rank, step)| *rank < LONGEST || is_dear(step.0)).collect();

        let row = |(_, (id, totals, mut step)): (usize, (Id, Totals, StepTally))| {
            // This leaves each stretch in order, so that the whole needs only a merge.
            let trend = trend(&mut step);
            let durations = Sample::of(step.timings.durations);
            let percentiles = [5, 25, 50, 75, 95].map(|percent| durations.percentile(percent).unwrap_or_default());
            StepRow {
                id,
                label: StepLabel::of(history.steps[id], history),
                mark: changes.mark(id),
                totals,
                percentiles: (durations.count() > 0).then_some(percentiles),
                trend,
            }
        };
        let items: Vec<_> = shown.into_iter().map(row).collect();
        Self { ends: spread_ends(&items), rows: Excerpt { items, all }, totals }
    }

    /// Its share of the longest step's total, in percent.
    pub fn share(&self, row: &StepRow) -> u8 {
        format::width(row.totals.time.0 as f64, self.rows.items[0].totals.time.0 as f64)
    }

    /// The path between two of a step's percentiles, on an axis of 100 units. It is at least one unit long.
    pub fn spread(&self, row: &StepRow, from: usize, to: usize) -> String {
        let (least, most) = self.ends;
        let place = |millis: f64| format::width((millis.max(least) / least).ln(), (most / least).ln());
        let Some(percentiles) = row.percentiles else { return String::new() };
        let (from, to) = (place(percentiles[from]), place(percentiles[to]));
        format!("M{from} 5h{}", to.saturating_sub(from).max(1))
    }

    pub fn spread_range(&self) -> String {
        format!("{} to {}", format::brief(self.ends.0), format::brief(self.ends.1))
    }
}

fn spread_ends(rows: &[StepRow]) -> (f64, f64) {
    let percentiles = || rows.iter().filter_map(|row| row.percentiles);
    let least = percentiles().map(|row| row[0]).reduce(f64::min).unwrap_or_default().max(1.0);
    let most = percentiles().map(|row| row[4]).fold(least, f64::max);
    let first = SPREAD_ENDS.into_iter().rfind(|&end| end <= least).unwrap_or(1.0);
    (first, SPREAD_ENDS.into_iter().find(|&end| end > most).unwrap_or(most * 2.0))
}

#[derive(Default)]
struct StepTally {
    timings: Timings,
    /// For each bar of the trend that it has, the bar's place and where its durations begin.
    stretches: Vec<(usize, usize)>,
}

/// Each bar of a trend stands for a stretch of whole periods of the axis, and the last ends with the axis.
fn tally(slice: &Slice, axis: &Axis) -> HashMap<Id, StepTally> {
    let periods: Vec<_> = axis.split(slice.runs()).iter().map(|runs| runs.len()).collect();
    let (before_axis, mut rest) = slice.runs().split_at(slice.runs().len() - periods.iter().sum::<usize>());
    let mut steps: HashMap<Id, StepTally> = HashMap::default();
    for completion in before_axis.iter().flat_map(|run| slice.completions(run)) {
        steps.entry(completion.place.row).or_default().timings.add(completion.spent);
    }
    let stretches = periods.rchunks(periods.len().div_ceil(TREND_BARS)).rev();
    for (place, periods) in (TREND_BARS - stretches.len()..).zip(stretches) {
        let runs = rest.split_off(..periods.iter().sum()).unwrap_or_default();
        for completion in runs.iter().flat_map(|run| slice.completions(run)) {
            let step = steps.entry(completion.place.row).or_default();
            if step.stretches.last().is_none_or(|&(last, _)| last != place) {
                step.stretches.push((place, step.timings.durations.len()));
            }
            step.timings.add(completion.spent);
        }
    }
    steps
}

/// Medians, measured from zero so that noise looks flat. One bar makes no trend.
fn trend(step: &mut StepTally) -> [String; 2] {
    let mut samples = Vec::new();
    let mut earlier = &mut step.timings.durations[..];
    for &(place, start) in step.stretches.iter().rev() {
        let durations = earlier.split_off_mut(start..).unwrap_or_default();
        durations.sort_unstable();
        samples.push((place, Sample::of(durations.to_vec())));
    }
    let least = thin_below(samples.iter().map(|(_, sample)| sample.count()));
    let median = |(place, sample): &(usize, Sample)| Some((*place, sample.percentile(50)?, sample.count() < least));
    let bars: Vec<_> = samples.iter().rev().filter_map(median).collect();
    let mut paths = [String::new(), String::new()];
    let top = bars.iter().map(|&(_, median, _)| median).fold(1.0, f64::max);
    for &(place, median, is_thin) in bars.iter().filter(|_| bars.len() > 1) {
        let height = (median / top * TREND_HEIGHT).round().max(1.0);
        // Writing to a string cannot fail.
        let _ = write!(paths[usize::from(is_thin)], "M{} 0v-{height}", place * 6 + 3);
    }
    paths
}
