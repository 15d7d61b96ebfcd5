//! Checks that both passed and failed on the same files.

use super::{Grouping, Measure, Row};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::time::Timestamp;
use crate::report::table::Cell;
use crate::store::RunKey;
use crate::store::query::{CheckOnFiles, Group, Records, Selection};

pub struct Flakiness<Run = RunId> {
    /// All results of the check.
    pub results: usize,
    /// States of the work tree that saw both outcomes. The rest is about the results on those.
    pub file_states: usize,
    pub passes: usize,
    pub failures: usize,
    pub last_failed_at: Timestamp,
    pub run_id: Run,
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

impl Flakiness<RunKey> {
    /// Of one check's results, unless it is not flaky.
    pub fn of<Inputs: Ord>(records: &mut [CheckOnFiles<Inputs>]) -> Option<Self> {
        records.sort_unstable_by(|a, b| a.inputs.cmp(&b.inputs));
        let states: Vec<_> = records.chunk_by(|a, b| a.inputs == b.inputs).filter(|same| disagree(same)).collect();
        let results = || states.iter().copied().flatten();
        let failures = || results().filter(|result| !result.passed);
        let last = failures().max_by_key(|failure| (failure.started_at, failure.run))?;
        Some(Self {
            results: records.len(),
            file_states: states.len(),
            passes: results().filter(|result| result.passed).count(),
            failures: failures().count(),
            last_failed_at: last.started_at,
            run_id: last.run,
        })
    }
}

pub fn measure(selection: Selection, grouping: &Grouping) -> Result<Vec<Row<Flakiness>>> {
    let mut rows = Vec::new();
    for Group { labels, mut records } in selection.groups(&Records::checks_on_files(), &grouping.keys())? {
        let Some(found) = Flakiness::of(&mut records) else { continue };
        let Flakiness { results, file_states, passes, failures, last_failed_at, run_id: run } = found;
        let run_id = selection.store.run_id(run)?;
        rows.push(Row {
            labels,
            figures: Flakiness { results, file_states, passes, failures, last_failed_at, run_id },
        });
    }
    Ok(rows)
}

/// Whether results with the same inputs have both outcomes. Files that are not known may have differed.
fn disagree<Inputs>(results: &[CheckOnFiles<Inputs>]) -> bool {
    results[0].inputs.is_some() && results.iter().any(|result| result.passed != results[0].passed)
}
