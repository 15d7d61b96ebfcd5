//! How long completed steps take.

use super::{Grouping, Measure, Row, Spending};
use crate::error::Result;
use crate::model::time::Millis;
use crate::report::table::Cell;
use crate::store::query::{Group, Per, Records, Selection};

pub struct Spread {
    count: usize,
    min: Millis,
    max: Millis,
    total: Millis,
    /// The 50th, 95th and 99th.
    percentiles: [f64; 3],
    retries: Millis,
    waiting: Option<Millis>,
}

impl Spread {
    fn of(spending: &Spending) -> Option<Self> {
        let sample = &spending.durations;
        Some(Self {
            count: sample.count(),
            min: Millis(*sample.values().first()?),
            max: Millis(*sample.values().last()?),
            total: Millis(sample.total()),
            percentiles: [sample.percentile(50)?, sample.percentile(95)?, sample.percentile(99)?],
            retries: spending.retries,
            waiting: spending.waiting,
        })
    }
}

impl Measure for Spread {
    const COLUMNS: &[&str] =
        &["count", "min_ms", "mean_ms", "p50_ms", "p95_ms", "p99_ms", "max_ms", "total_ms", "retry_ms", "waiting_ms"];
    const HEADINGS: &[&str] = &["COUNT", "MIN", "MEAN", "P50", "P95", "P99", "MAX", "TOTAL", "RETRIES", "WAITING"];
    const OPTIONAL: &[&str] = &["MIN", "P99", "MEAN", "MAX", "WAITING", "RETRIES", "TOTAL"];

    fn cells<'a>(&'a self, row: &mut Vec<Cell<'a>>) {
        let mean = Cell::Average(self.total.0 as f64 / self.count as f64);
        let [p50, p95, p99] = self.percentiles.map(Cell::Average);
        row.extend([self.count.into(), self.min.into(), mean, p50, p95, p99, self.max.into(), self.total.into()]);
        row.extend([Cell::from(self.retries), self.waiting.into()]);
    }

    fn weight(&self) -> i64 {
        self.total.0
    }
}

pub fn measure(selection: Selection, grouping: &Grouping, per: Per) -> Result<Vec<Row<Spread>>> {
    let row = |Group { labels, records }| Some(Row { labels, figures: Spread::of(&Spending::of(records))? });
    Ok(selection.groups(&Records::durations(per), &grouping.keys())?.into_iter().filter_map(row).collect())
}
