//! Checks that both passed and failed on the same files.

use super::{Grouping, Measure, Measured};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::time::Timestamp;
use crate::report::table::Cell;
use crate::store::query::{Need, Record, Selection, Subject, Survey};

#[derive(Clone)]
pub struct Flakiness {
    /// All results of the check.
    pub results: u32,
    /// States of the work tree that saw both outcomes. The rest is about the results on those.
    pub file_states: usize,
    pub passes: usize,
    pub failures: usize,
    pub last_failed_at: Timestamp,
    pub run_id: RunId,
}

impl Measure for Flakiness {
    const COLUMNS: &[&str] = &["results", "file_states", "passes", "failures", "last_failed_at", "run_id"];
    const HEADINGS: &[&str] = &["RESULTS", "FILE STATES", "PASSES", "FAILURES", "LAST FAILED", "RUN"];
    const OPTIONAL: &[&str] = &["RESULTS", "LAST FAILED", "FILE STATES"];

    fn cells<'a>(&'a self, row: &mut Vec<Cell<'a>>) {
        row.extend(
            [self.results.into(), self.file_states.into(), self.passes.into(), self.failures.into()] as [Cell; 4]
        );
        row.extend([Cell::Time(self.last_failed_at), Cell::Id(self.run_id)]);
    }

    fn weight(&self) -> i64 {
        self.file_states as i64
    }
}

pub fn measure<'a>(survey: &'a Survey, selection: &Selection, grouping: &Grouping) -> Result<Measured<'a, Flakiness>> {
    let mut found = Vec::new();
    survey.groups(selection, Subject::Checks, &grouping.dimensions(), Need::Records)?.each(|labels, tally| {
        tally.records.sort_unstable_by_key(|result| result.identity);
        let disagree =
            |same: &&[Record]| same[0].identity != 0 && same.iter().any(|result| result.passed != same[0].passed);
        let states: Vec<_> = tally.records.chunk_by(|a, b| a.identity == b.identity).filter(disagree).collect();
        let (passes, failures): (Vec<&Record>, _) = states.iter().copied().flatten().partition(|result| result.passed);
        if let Some(last) = failures.iter().map(|failure| (failure.failed_at, failure.run)).max() {
            found.push((labels.to_vec(), tally.counts.total(), states.len(), passes.len(), failures.len(), last));
        }
    });
    let mut rows = Vec::new();
    for (labels, results, file_states, passes, failures, (last_failed_at, run)) in found {
        let run_id = survey.run_id(run)?;
        rows.push((labels, Flakiness { results, file_states, passes, failures, last_failed_at, run_id }));
    }
    Ok(Measured::listed(rows))
}
