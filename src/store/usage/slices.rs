//! Reading many responses, for `pipeline usage`.

use std::ops::Range;

use foldhash::HashMap;
use rusqlite::Row;

use super::{SOURCE, USED, source_from, sum_from};
use crate::error::Result;
use crate::model::time::Timestamp;
use crate::model::usage::{ModelSum, ResponseSource};
use crate::store::query::Filter;
use crate::store::{RunKey, Store};

/// Responses that are alike in all that they can be grouped by.
pub struct UsageSlice<'a> {
    pub source: &'a ResponseSource,
    pub period_start: Timestamp,
    pub pipeline: Option<String>,
    pub step: Option<String>,
    pub sum: ModelSum,
}

/// A source, a run and the position of a step.
type Place = (i64, Option<RunKey>, Option<u32>);

struct Stretch {
    place: Place,
    period: Range<Timestamp>,
    sum: ModelSum,
}

impl Store {
    /// Visits the responses that match the filter, added up as far as `period_around` lets them be.
    pub fn usage_slices(
        &self,
        filter: &Filter,
        period_around: impl Fn(Timestamp) -> Range<Timestamp>,
        mut visit: impl FnMut(UsageSlice),
    ) -> Result<()> {
        self.snapshot(|| {
            let mut select_sources = self.connection.prepare(&format!("SELECT {SOURCE}, id FROM response_source"))?;
            let read = |row: &Row| Ok((row.get(6)?, source_from(row)?));
            let sources: HashMap<i64, ResponseSource> = select_sources.query_map([], read)?.collect::<Result<_, _>>()?;
            let mut names = self.connection.prepare(
                "SELECT (SELECT pipeline FROM run WHERE id = ?1), (SELECT name FROM step WHERE run = ?1 AND position = ?2)",
            )?;
            for Stretch { place: (source, run, position), period, sum } in self.stretches(filter, period_around)? {
                let Some(source) = sources.get(&source) else { continue };
                let named = run.map(|run| names.query_row((run, position), |row| row.try_into()));
                let (pipeline, step) = named.transpose()?.unwrap_or_default();
                visit(UsageSlice { source, period_start: period.start, pipeline, step, sum });
            }
            Ok(())
        })
    }

    /// The table is in order of source and time, so neighbours nearly always belong together.
    fn stretches(
        &self,
        filter: &Filter,
        period_around: impl Fn(Timestamp) -> Range<Timestamp>,
    ) -> Result<Vec<Stretch>> {
        let condition = filter.response_condition();
        let sql = format!("SELECT source, run, position, at, {USED} FROM response WHERE {}", condition.sql);
        let mut select = self.connection.prepare(&sql)?;
        let mut rows = select.query(condition.params())?;
        let mut stretches: Vec<Stretch> = Vec::new();
        while let Some(row) = rows.next()? {
            let run: Option<RunKey> = row.get(1)?;
            let place = (row.get(0)?, run, if run.is_some() { row.get(2)? } else { None });
            let at = row.get(3)?;
            let sum = sum_from(row, 4)?;
            match stretches.last_mut().filter(|last| last.place == place && last.period.contains(&at)) {
                Some(last) => last.sum.add(&sum),
                None => stretches.push(Stretch { place, period: period_around(at), sum }),
            }
        }
        Ok(stretches)
    }

    pub fn has_responses(&self) -> Result<bool> {
        Ok(self.connection.prepare("SELECT 1 FROM response")?.exists([])?)
    }
}
