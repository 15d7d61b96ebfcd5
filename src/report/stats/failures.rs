//! How often attempts and checks fail, and with what errors.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{By, Grouping, Measure, Measured};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::StepError;
use crate::model::time::Timestamp;
use crate::report::table::Cell;
use crate::store::RunKey;
use crate::store::query::{Counts, Label, Need, Selection, Survey};

impl Measure for Counts {
    const COLUMNS: &[&str] = &["attempts", "failures", "failure_rate", "first_pass_rate", "last_failed_at"];
    const HEADINGS: &[&str] = &["ATTEMPTS", "FAILURES", "RATE", "FIRST PASS", "LAST FAILED"];
    const OPTIONAL: &[&str] = &["LAST FAILED", "FIRST PASS"];

    fn cells<'a>(&'a self, row: &mut Vec<Cell<'a>>) {
        let [failure_rate, first_pass_rate] =
            [self.failure_rate(), self.first_pass_rate()].map(|rate| rate.map_or(Cell::Null, Cell::Rate));
        row.extend([
            self.total().into(),
            self.failures.into(),
            failure_rate,
            first_pass_rate,
            self.last_failed_at().into(),
        ]);
    }

    fn weight(&self) -> i64 {
        self.failures.into()
    }
}

pub fn measure<'a>(survey: &'a Survey, selection: &Selection, grouping: &Grouping) -> Result<Measured<'a, Counts>> {
    let groups = |need| survey.groups(selection, grouping.subject(), &grouping.dimensions(), need);
    Ok(match grouping.place_of(By::Code) {
        None => Measured::of(groups(Need::Counts)?, |labels, tally, sink| sink(labels, &tally.counts)),
        Some(place) => Measured::of(groups(Need::Failures)?, move |labels, tally, sink| {
            tally.records.sort_unstable_by_key(|failure| failure.code);
            for failures in tally.records.chunk_by(|a, b| a.code == b.code) {
                let code = [Label::from(failures[0].code)];
                sink(&[&labels[..place], &code, &labels[place..]].concat(), &tally.counts.blaming(failures));
            }
        }),
    })
}

pub struct CommonError {
    pub count: usize,
    pub error: StepError,
    pub last_seen_at: Timestamp,
    /// Where it was last seen.
    pub run_id: RunId,
}

/// The errors that most often ended a failed attempt.
pub fn commonest_errors(survey: &Survey, selection: &Selection, limit: usize) -> Result<Vec<CommonError>> {
    let mut seen: HashMap<i64, (usize, (Timestamp, RunKey))> = HashMap::default();
    survey.each_failure(selection, |failure| {
        if failure.identity != 0 {
            let (count, last) = seen.entry(failure.identity).or_insert((0, (failure.failed_at, failure.run)));
            (*count, *last) = (*count + 1, (*last).max((failure.failed_at, failure.run)));
        }
    })?;
    let mut seen: Vec<_> = seen.into_iter().collect();
    seen.sort_unstable_by_key(|&(identity, tally)| Reverse((tally, identity)));
    let mut errors = Vec::new();
    for (identity, (count, (last_seen_at, run))) in seen.into_iter().take(limit) {
        if let Some(error) = survey.error(run, identity)? {
            errors.push(CommonError { count, error, last_seen_at, run_id: survey.run_id(run)? });
        }
    }
    Ok(errors)
}
