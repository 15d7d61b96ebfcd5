//! Each step's durations, as boxes on one logarithmic axis.

use std::cmp::Reverse;

use super::chart::brief;
use super::{Names, percent};
use crate::error::Result;
use crate::report::stats::{Grouping, Spending};
use crate::report::table::Cell;
use crate::store::query::{Group, Per, Records, Selection};

const SHOWN: usize = 30;
const MARKS: [f64; 10] = [1.0, 10.0, 100.0, 1e3, 1e4, 6e4, 6e5, 36e5, 216e5, 864e5];

#[derive(Default)]
pub struct Steps {
    pub rows: Vec<Step>,
    /// Steps with less time in all, for which there is no room.
    pub left_out: usize,
    /// In milliseconds.
    ends: (f64, f64),
}

pub struct Step {
    pub names: Names,
    pub spending: Spending,
    /// The 5th, 25th, 50th, 75th and 95th.
    percentiles: [f64; 5],
}

impl Step {
    pub fn shown(&self, percentile: usize) -> Cell<'static> {
        Cell::Average(self.percentiles[percentile])
    }
}

impl Steps {
    pub fn gather(selection: Selection, by_step: &Grouping, per: Per) -> Result<Self> {
        let mut rows = Vec::new();
        for Group { labels, records } in selection.groups(&Records::durations_and_costs(per), &by_step.keys())? {
            let spending = Spending::of(records);
            let sample = &spending.durations;
            let percentiles = [5, 25, 50, 75, 95].map(|percent| sample.percentile(percent).unwrap_or(0.0));
            rows.push(Step { names: Names::of(&labels), spending, percentiles });
        }
        rows.retain(|row| row.spending.durations.count() > 0);
        rows.sort_by_cached_key(|row| Reverse(row.spending.durations.total()));
        let left_out = rows.len().saturating_sub(SHOWN);
        rows.truncate(SHOWN);
        rows.sort_by(|a, b| a.names.pipeline.cmp(&b.names.pipeline));
        let least = rows.iter().map(|row| row.percentiles[0]).fold(f64::MAX, f64::min).max(1.0);
        let most = rows.iter().map(|row| row.percentiles[4]).fold(least, f64::max);
        let first = MARKS.into_iter().rfind(|&mark| mark <= least).unwrap_or(1.0);
        let last = MARKS.into_iter().find(|&mark| mark > most).unwrap_or(most * 2.0);
        Ok(Self { rows, left_out, ends: (first, last) })
    }

    fn share(&self, millis: f64) -> f64 {
        (millis.max(self.ends.0) / self.ends.0).ln() / (self.ends.1 / self.ends.0).ln()
    }

    /// The style of a box between two of a step's percentiles.
    pub fn between(&self, step: &Step, from: usize, to: usize) -> String {
        let (left, right) = (self.share(step.percentiles[from]), self.share(step.percentiles[to]));
        format!("left:{};width:{}", percent(left), percent(right - left))
    }

    /// The place and label of each mark on the axis.
    pub fn marks(&self) -> Vec<(String, String)> {
        let within = MARKS.into_iter().filter(|mark| (self.ends.0..=self.ends.1).contains(mark));
        within.map(|mark| (percent(self.share(mark)), brief(mark))).collect()
    }
}
