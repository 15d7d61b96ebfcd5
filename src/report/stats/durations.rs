//! How long completed attempts take.

use super::{Grouping, Measure, Measured};
use crate::error::Result;
use crate::model::time::Millis;
use crate::report::table::Cell;
use crate::store::query::{Need, Sample, Selection, Subject, Survey};

#[derive(Clone)]
pub struct Spread {
    pub count: usize,
    min: Millis,
    max: Millis,
    total: Millis,
    /// The 50th, 95th and 99th.
    percentiles: [f64; 3],
}

impl Spread {
    fn of(sample: &Sample) -> Option<Self> {
        Some(Self {
            count: sample.count(),
            min: Millis(sample.min()?),
            max: Millis(sample.max()?),
            total: Millis(sample.total()),
            percentiles: [sample.percentile(50)?, sample.percentile(95)?, sample.percentile(99)?],
        })
    }
}

impl Measure for Spread {
    const COLUMNS: &[&str] = &["count", "min_ms", "mean_ms", "p50_ms", "p95_ms", "p99_ms", "max_ms", "total_ms"];
    const HEADINGS: &[&str] = &["COUNT", "MIN", "MEAN", "P50", "P95", "P99", "MAX", "TOTAL"];
    const OPTIONAL: &[&str] = &["MIN", "P99", "MEAN", "MAX", "TOTAL"];

    fn cells<'a>(&'a self, row: &mut Vec<Cell<'a>>) {
        let mean = Cell::Average(self.total.0 as f64 / self.count as f64);
        let [p50, p95, p99] = self.percentiles.map(Cell::Average);
        row.extend([self.count.into(), self.min.into(), mean, p50, p95, p99, self.max.into(), self.total.into()]);
    }

    fn weight(&self) -> i64 {
        self.total.0
    }
}

pub fn measure<'a>(survey: &'a Survey, selection: &Selection, grouping: &Grouping) -> Result<Measured<'a, Spread>> {
    let groups = survey.groups(selection, Subject::Attempts, &grouping.dimensions(), Need::Durations)?;
    Ok(Measured::of(groups, |labels, tally, sink| {
        if let Some(spread) = Spread::of(&tally.durations) {
            sink(labels, &spread);
        }
    }))
}
