//! Runs period by period, as charts and as the table that holds their figures.

use super::axis::{Axis, thin_below};
use super::chart::{Chart, Point, Scale};
use super::outcomes::Outcomes;
use crate::report::calendar::Period;
use crate::report::html::history::RunEntry;

pub struct OverTime {
    pub unit: Period,
    pub periods: Vec<PeriodRow>,
    pub charts: Vec<Chart>,
    /// The runs from before the first period.
    pub not_drawn: usize,
}

pub struct PeriodRow {
    pub name: String,
    pub outcomes: Outcomes,
    is_unfinished: bool,
    is_thin: bool,
}

impl PeriodRow {
    pub fn note(&self) -> &'static str {
        match (self.is_thin, self.is_unfinished) {
            (true, true) => "few runs so far",
            (true, false) => "few runs",
            (false, true) => "so far",
            (false, false) => "",
        }
    }
}

impl OverTime {
    pub fn of(runs: &[&RunEntry], axis: &Axis) -> Self {
        let outcomes: Vec<_> = axis.split(runs).into_iter().map(Outcomes::of).collect();
        let least = thin_below(outcomes.iter().map(|period| period.ended));
        let periods: Vec<_> = (axis.slots.iter().zip(outcomes))
            .map(|(slot, outcomes)| PeriodRow {
                name: slot.name.clone(),
                is_unfinished: slot.is_unfinished,
                is_thin: outcomes.ended < least,
                outcomes,
            })
            .collect();
        let drawn: usize = periods.iter().map(|period| period.outcomes.runs).sum();
        Self { unit: axis.unit, charts: charts(&periods), not_drawn: runs.len() - drawn, periods }
    }

    /// The first and the last, if they differ.
    pub fn dates(&self) -> Vec<&str> {
        let ends = [self.periods.first(), self.periods.last()];
        let mut names: Vec<_> = ends.into_iter().flatten().map(|period| period.name.as_str()).collect();
        names.dedup();
        names
    }
}

/// What a chart draws of each period.
type Value = fn(&Outcomes) -> Option<f64>;

fn charts(periods: &[PeriodRow]) -> Vec<Chart> {
    let values = |value: Value| periods.iter().map(move |period| value(&period.outcomes));
    let most = |value| values(value).flatten().fold(0.0, f64::max);
    let bars = |from, to| values(from).zip(values(to)).map(|(from, to)| (from.unwrap_or(0.0), to.unwrap_or(0.0)));
    let line = |value: Value, size: fn(&Outcomes) -> usize| -> Vec<_> {
        let least = thin_below(periods.iter().map(|period| size(&period.outcomes)));
        let point = |(value, period): (Option<f64>, &PeriodRow)| {
            Some(Point { value: value?, is_thin: size(&period.outcomes) < least })
        };
        values(value).zip(periods).map(point).collect()
    };
    let zero: Value = |_| None;
    let runs: Value = |period| Some(period.runs as f64);
    let failed: Value = |period| Some(period.failed as f64);
    let not_succeeded: Value = |period| Some((period.runs - period.succeeded) as f64);
    let p50 = line(|period| period.p50, |period| period.succeeded);
    let p95 = line(|period| period.p95, |period| period.succeeded);
    let cost: Value = |period| period.cost_usd;
    let working: Value = |period| period.working.map(|length| length.0 as f64);
    vec![
        Chart::new("Runs", "1 2 3", &Scale::counts(most(runs)))
            .with_legend(&[("succeeded", "succeeded"), ("failed", "failed"), ("cancelled", "other")])
            .with_bars("succeeded", bars(not_succeeded, runs))
            .with_bars("cancelled", bars(failed, not_succeeded))
            .with_bars("failed", bars(zero, failed)),
        Chart::new("Success rate", "4 1", &Scale::SHARES)
            .with_line("first", &line(Outcomes::success_rate, |period| period.ended)),
        Chart::new("Duration of successful runs", "5 6 2", &Scale::durations(Point::highest(&p95)))
            .with_legend(&[("first", "median"), ("second", "p95")])
            .with_line("second", &p95)
            .with_line("first", &p50),
        if values(cost).any(|cost| cost.is_some()) {
            Chart::new("Cost", "8 1", &Scale::dollars(most(cost))).with_bars("first", bars(zero, cost))
        } else {
            Chart::new("Working time", "7 1", &Scale::durations(most(working))).with_bars("first", bars(zero, working))
        },
    ]
}
