//! How often attempts and checks fail, and with what errors.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Add;

use super::{Counts, Grouping, Measure, Row};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::time::Timestamp;
use crate::report::table::Cell;
use crate::store::RunKey;
use crate::store::query::{Dimension, Group, Label, Records, Selection};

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
            self.last_failed_at.into(),
        ]);
    }

    fn weight(&self) -> i64 {
        self.failures.into()
    }
}

pub fn measure(selection: Selection, grouping: &Grouping) -> Result<Vec<Row<Counts>>> {
    let groups = selection.groups(&grouping.outcomes(), &grouping.keys())?;
    let rows = groups.into_iter().map(|Group { labels, records }| Row { labels, figures: records });
    Ok(if grouping.has(Dimension::Code) { failures_by_code(rows.collect()) } else { rows.collect() })
}

/// Sets each code's failures against the attempts of its whole group. The code is the last label.
fn failures_by_code(mut rows: Vec<Row<Counts>>) -> Vec<Row<Counts>> {
    fn without_code(row: &Row<Counts>) -> &[Label] {
        &row.labels[..row.labels.len() - 1]
    }
    for codes in rows.chunk_by_mut(|a, b| without_code(a) == without_code(b)) {
        let whole = codes.iter().map(|row| row.figures).fold(Counts::default(), Counts::add);
        for row in codes {
            row.figures = whole.with_failures_of(row.figures);
        }
    }
    rows.retain(|row| row.figures.failures > 0);
    rows
}

pub struct CommonError {
    pub count: usize,
    pub code: Option<String>,
    pub message: String,
    pub last_seen_at: Timestamp,
    /// Where it was last seen.
    pub run_id: RunId,
}

/// How often and how lately one error was seen. The greater is listed first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sightings {
    pub count: usize,
    pub last: (Timestamp, RunKey),
}

/// Each error once, the commonest first. It is given each time that it ended an attempt.
pub fn commonest<E: Ord>(errors: impl Iterator<Item = (E, Option<Timestamp>, RunKey)>) -> Vec<(E, Sightings)> {
    let mut seen = BTreeMap::new();
    for (error, failed_at, run) in errors {
        let last = (failed_at.unwrap_or_default(), run);
        let sightings = seen.entry(error).or_insert(Sightings { count: 0, last });
        sightings.count += 1;
        sightings.last = sightings.last.max(last);
    }
    let mut seen = Vec::from_iter(seen);
    seen.sort_by_key(|&(_, sightings)| Reverse(sightings));
    seen
}

/// The errors that most often ended a failed attempt.
pub fn commonest_errors(selection: Selection, limit: usize) -> Result<Vec<CommonError>> {
    let failures = selection.groups(&Records::failures(), &[])?.into_iter().flat_map(|all| all.records);
    let seen = commonest(failures.filter_map(|failure| {
        let error = failure.error?;
        Some(((error.code, error.message), failure.failed_at, failure.run))
    }));
    let describe = |((code, message), Sightings { count, last: (last_seen_at, run) })| {
        Ok(CommonError { count, code, message, last_seen_at, run_id: selection.store.run_id(run)? })
    };
    seen.into_iter().take(limit).map(describe).collect()
}
