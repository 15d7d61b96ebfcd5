//! Responses in exports, imports and prunings.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{OptionalExtension, Params, Row, named_params};

use super::record::Provenance;
use super::{SOURCE, USED, attempt_from, source_from, used_from};
use crate::error::Result;
use crate::model::time::Timestamp;
use crate::model::usage::{Response, ResponseGroup, ResponseSource};
use crate::store::query::Filter;
use crate::store::{RunKey, Store, Writer};

/// The most responses that one transaction of a pruning deletes.
const RESPONSES_PER_TRANSACTION: u32 = 20_000;

impl Store {
    /// In an order that is the same in every history.
    fn groups(&self, condition: &str, values: impl Params) -> Result<Vec<ResponseGroup>> {
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT {SOURCE}, response.id, at, position, seq, {USED}
             FROM response CROSS JOIN response_source ON response_source.id = source
             WHERE {condition} ORDER BY at, response.id"
        ))?;
        let read = |row: &Row| {
            let (used, cost_usd) = used_from(row, 10)?;
            let response =
                Response { id: row.get(6)?, at: row.get(7)?, used, cost_usd, attempt: attempt_from(row, 8)? };
            Ok((source_from(row)?, response))
        };
        let mut groups: BTreeMap<ResponseSource, Vec<Response>> = BTreeMap::new();
        for row in select.query_map(values, read)? {
            let (source, response) = row?;
            groups.entry(source).or_default().push(response);
        }
        Ok(groups.into_iter().map(|(source, responses)| ResponseGroup { source, responses }).collect())
    }

    pub(in crate::store) fn responses_of(&self, run: RunKey) -> Result<Vec<ResponseGroup>> {
        self.groups("run = ?", [run])
    }

    /// Visits, a session at a time, the responses that match the filter and belong to no run.
    pub fn responses_outside_runs(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Vec<ResponseGroup>) -> Result<()>,
    ) -> Result<()> {
        let mut sessions = self.connection.prepare("SELECT DISTINCT session_id FROM response_source ORDER BY 1")?;
        for session in sessions.query_map([], |row| row.get::<_, String>(0))? {
            let mut condition = filter.response_condition();
            let of_session = "run ISNULL AND source IN (SELECT id FROM response_source WHERE session_id = ?)";
            condition.and(of_session, [session?.into()]);
            visit(self.groups(&condition.sql, condition.params())?)?;
        }
        Ok(())
    }

    pub(in crate::store) fn count_old_responses(&self, cutoff: Timestamp) -> Result<usize> {
        let sql = "SELECT count(*) FROM response WHERE run ISNULL AND at < ?";
        Ok(self.connection.query_row(sql, [cutoff], |row| row.get::<_, u32>(0))? as usize)
    }
}

impl Writer<'_> {
    /// Stores responses from another history, as those of an imported run or of none. Returns how many were new.
    pub fn import_responses(&self, groups: &[ResponseGroup], run: Option<RunKey>) -> Result<usize> {
        let mut added = 0;
        // A run that comes without its responses keeps the totals that it came with.
        let mut changed_runs = BTreeSet::from_iter(run.filter(|_| !groups.is_empty()));
        for group in groups {
            let source = self.source_id(&group.source, Provenance::Import)?;
            let known = self.insert_responses(source, run, &group.responses)?;
            added += group.responses.len() - known.len();
            for response in known {
                changed_runs.extend(self.raise_counts(response)?.flatten());
                if let Some(run) = run {
                    changed_runs.extend(self.take_over(response, source, run)?);
                }
            }
        }
        changed_runs.into_iter().try_for_each(|run| self.update_totals(run))?;
        Ok(added)
    }

    /// Gives a known response to an imported run, unless a run that was recorded here has it.
    /// Returns the run that has lost it.
    fn take_over(&self, response: &Response, source: i64, run: RunKey) -> Result<Option<RunKey>> {
        let mut select = self.connection.prepare_cached(
            "SELECT run FROM response LEFT JOIN run ON run.id = run WHERE response.id = ? AND imported IS NOT FALSE",
        )?;
        let Some(holder) = select.query_row([response.id], |row| row.get(0)).optional()? else { return Ok(None) };
        let mut update = self.connection.prepare_cached(
            "UPDATE response SET source = :source, run = :run, position = :position, seq = :seq, cost_usd = :cost
             WHERE id = :id",
        )?;
        update.execute(named_params! {
            ":id": response.id,
            ":source": source,
            ":run": run,
            ":position": response.attempt.map(|attempt| attempt.step),
            ":seq": response.attempt.map(|attempt| attempt.index),
            ":cost": response.cost_usd,
        })?;
        Ok(holder)
    }

    /// Deletes some of the responses before `cutoff` that belong to no run. Returns how many.
    pub(in crate::store) fn delete_old_responses(&self, cutoff: Timestamp) -> Result<usize> {
        let sql = "DELETE FROM response WHERE id IN (SELECT id FROM response WHERE run ISNULL AND at < ? LIMIT ?)";
        Ok(self.connection.execute(sql, (cutoff, RESPONSES_PER_TRANSACTION))?)
    }

    /// Removes the last mentions of sessions whose responses are gone.
    pub(in crate::store) fn forget_sessions_without_responses(&self) -> Result<()> {
        Ok(self.connection.execute_batch(
            "DELETE FROM response_source WHERE NOT EXISTS (SELECT 1 FROM response WHERE source = response_source.id);
             DELETE FROM bookmark WHERE session_id NOT IN (SELECT session_id FROM response_source)",
        )?)
    }
}
