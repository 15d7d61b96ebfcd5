//! Where the time and the money go, step by step.

use std::cmp::Reverse;
use std::fmt::Write;
use std::ops::Add;

use foldhash::HashMap;

use super::axis::{Axis, thin_below};
use super::changes::Changes;
use crate::model::time::Millis;
use crate::report::html::format::{self, Excerpt, StepLabel};
use crate::report::html::history::{Completion, History, RunEntry};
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

    fn sum(parts: &[Self]) -> Self {
        let all = || parts.iter();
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
        let Excerpt { items: shown, all } = foremost(slice);
        let (mut steps, others) = tally(slice, axis, &shown);
        let parts: Vec<_> = shown.iter().map(|id| &steps[id].timings).chain([&others]).map(Totals::of).collect();
        let totals = Totals::sum(&parts);
        let row = |(id, totals): (Id, Totals)| {
            let mut step = steps.remove(&id).unwrap_or_default();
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
        let items: Vec<_> = shown.into_iter().zip(parts).map(row).collect();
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

/// The steps to show, by total time. Only sums are kept for this, as there may be as many steps as runs.
fn foremost(slice: &Slice) -> Excerpt<Id> {
    let mut sums: HashMap<Id, (Millis, f64)> = HashMap::default();
    for Completion { place, spent, .. } in slice.runs().iter().flat_map(|run| slice.completions(run)) {
        let (duration, cost) = (spent.duration(), spent.known_cost_usd());
        if duration.is_some() || cost.is_some() {
            let (time, dollars) = sums.entry(place.row).or_default();
            *time = *time + duration.unwrap_or_default();
            *dollars += cost.unwrap_or_default();
        }
    }
    let by_time = |&id: &Id| (Reverse(sums[&id].0), id);
    let times = sums.iter().map(|(&id, &(time, _))| (Reverse(time), id));
    let costs = sums.iter().map(|(&id, &(_, dollars))| (Reverse((dollars * 1e9) as i64), id));
    let costs = costs.filter(|(cost, _)| cost.0 > 0);
    let mut shown = Excerpt::first_by(times.collect(), LONGEST, |step| *step, |(_, id)| id);
    shown.items.extend(Excerpt::first_by(costs.collect(), DEAREST, |step| *step, |(_, id)| id).items);
    shown.items.sort_unstable_by_key(by_time);
    shown.items.dedup();
    shown
}

#[derive(Default)]
struct StepTally {
    timings: Timings,
    /// For each bar of the trend that it has, the bar's place and where its durations begin.
    stretches: Vec<(usize, usize)>,
}

/// The steps that are shown, and all the others together.
/// Each bar of a trend stands for a stretch of whole periods of the axis, and the last ends with the axis.
fn tally(slice: &Slice, axis: &Axis, shown: &[Id]) -> (HashMap<Id, StepTally>, Timings) {
    let mut steps: HashMap<_, _> = shown.iter().map(|&id| (id, StepTally::default())).collect();
    let mut others = Timings::default();
    let mut add = |runs: &[&RunEntry], bar: Option<usize>| {
        for Completion { place, spent, .. } in runs.iter().flat_map(|run| slice.completions(run)) {
            let Some(step) = steps.get_mut(&place.row) else {
                others.add(*spent);
                continue;
            };
            if let Some(bar) = bar.filter(|&bar| step.stretches.last().is_none_or(|&(last, _)| last != bar)) {
                step.stretches.push((bar, step.timings.durations.len()));
            }
            step.timings.add(*spent);
        }
    };
    let periods: Vec<_> = axis.split(slice.runs()).iter().map(|runs| runs.len()).collect();
    let (before_axis, mut rest) = slice.runs().split_at(slice.runs().len() - periods.iter().sum::<usize>());
    add(before_axis, None);
    let stretches = periods.rchunks(periods.len().div_ceil(TREND_BARS)).rev();
    for (bar, periods) in (TREND_BARS - stretches.len()..).zip(stretches) {
        add(rest.split_off(..periods.iter().sum()).unwrap_or_default(), Some(bar));
    }
    (steps, others)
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
