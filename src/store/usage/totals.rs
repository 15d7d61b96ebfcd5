//! What a run and its attempts have used.

use std::collections::BTreeMap;

use rusqlite::{ToSql, params_from_iter};

use super::{USED, attempt_from, sum_from};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::usage::{AttemptIndex, ModelSum, UsageSum};
use crate::store::{RunKey, Store, Writer};

/// The columns that `attempt` and `run` have alike.
const TOTALS: &str = "(model, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, cost_usd)";

impl Store {
    /// What a budget counts: the cost of all that the run's sessions did while it was going on. That includes the
    /// runs inside it, such as a skill's, and a model with no price at the fallback price.
    pub fn spent_usd(&self, run: RunId) -> Result<f64> {
        let mut select_key = self.connection.prepare_cached("SELECT id FROM run WHERE uuid = ?")?;
        // A run that is only about to be saved has spent nothing.
        let Some(key) = select_key.query_map([run], |row| row.get(0))?.next().transpose()? else { return Ok(0.0) };
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT {USED} FROM response_source CROSS JOIN response ON source = response_source.id
             WHERE session_id = ? AND at >= ? AND at < ?"
        ))?;
        let mut sum = ModelSum::default();
        for span in self.spans(key)?.1 {
            let values = (span.session, span.during.start, span.during.end);
            for response in select.query_map(values, |row| sum_from(row, 0))? {
                sum.add(&response?);
            }
        }
        Ok(sum.spent_usd())
    }
}

impl Writer<'_> {
    /// Sets the totals of a run and of its attempts to the sums over their responses.
    pub(super) fn update_totals(&self, key: RunKey) -> Result<()> {
        let mut whole = UsageSum::default();
        let mut attempts: BTreeMap<AttemptIndex, UsageSum> = BTreeMap::new();
        let mut with_totals =
            self.connection.prepare_cached("SELECT position, seq FROM attempt WHERE run = ? AND model NOTNULL")?;
        for attempt in with_totals.query_map([key], |row| attempt_from(row, 0))? {
            attempts.extend(attempt?.map(|attempt| (attempt, UsageSum::default())));
        }
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT model, position, seq, {USED}
             FROM response CROSS JOIN response_source ON response_source.id = source WHERE run = ?"
        ))?;
        let mut rows = select.query([key])?;
        while let Some(row) = rows.next()? {
            let model: String = row.get(0)?;
            let response = sum_from(row, 3)?;
            whole.add(&model, &response);
            if let Some(attempt) = attempt_from(row, 1)? {
                attempts.entry(attempt).or_default().add(&model, &response);
            }
        }
        let mut has_changed = self.set_totals("run", "id = ?7", &[&key], &whole)?;
        for (attempt, sum) in attempts {
            let row = "run = ?7 AND position = ?8 AND seq = ?9";
            has_changed |= self.set_totals("attempt", row, &[&key, &attempt.step, &attempt.index], &sum)?;
        }
        if has_changed { self.mark_changed(key) } else { Ok(()) }
    }

    /// Writes only if the row differs, as a long run has many attempts that are over. Returns whether it did.
    fn set_totals(&self, table: &str, row: &str, key: &[&dyn ToSql], sum: &UsageSum) -> Result<bool> {
        let new = "(?1, ?2, ?3, ?4, ?5, ?6)";
        let sql = format!("UPDATE {table} SET {TOTALS} = {new} WHERE {row} AND {TOTALS} IS NOT {new}");
        let totals = sum.totals();
        let totals = totals.as_ref();
        let values: [&dyn ToSql; 6] = [
            &totals.map(|totals| &totals.model),
            &totals.map(|totals| totals.input_tokens),
            &totals.map(|totals| totals.output_tokens),
            &totals.map(|totals| totals.cache_write_tokens),
            &totals.map(|totals| totals.cache_read_tokens),
            &totals.and_then(|totals| totals.cost_usd),
        ];
        Ok(self.connection.prepare_cached(&sql)?.execute(params_from_iter(values.iter().chain(key)))? > 0)
    }
}
