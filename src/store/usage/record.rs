//! Storing what was read from transcripts.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rusqlite::{OptionalExtension, Row, named_params, params, params_from_iter};

use super::{USED, used_from};
use crate::error::Result;
use crate::model::id::Fingerprint;
use crate::model::run::Origin;
use crate::model::time::Timestamp;
use crate::model::usage::{Bookmark, Price, Reading, Response, ResponseSource, TranscriptId};
use crate::store::values::Json;
use crate::store::{RunKey, Store, Writer};

/// A source whose responses were costed at another price than its model has now.
pub struct OutdatedSource {
    id: i64,
    model: String,
    pub project: Option<String>,
}

/// Where a source's responses came from.
#[derive(Clone, Copy)]
pub(super) enum Provenance {
    Transcript { price: Option<Fingerprint> },
    Import,
}

impl Store {
    pub fn bookmarks(&self, session: Option<&str>) -> Result<HashMap<TranscriptId, Bookmark>> {
        let only = if session.is_some() { "WHERE session_id = ?" } else { "" };
        let mut select = self.connection.prepare(&format!("SELECT session_id, file, state FROM bookmark {only}"))?;
        let read = |row: &Row| {
            let id = TranscriptId { session_id: row.get(0)?, file: row.get(1)? };
            Ok((id, row.get::<_, Json<Bookmark>>(2)?.0))
        };
        Ok(select.query_map(params_from_iter(session), read)?.collect::<Result<_, _>>()?)
    }

    /// The user and the project that the session's earlier responses have.
    pub fn origin_of_session(&self, session: &str) -> Result<Option<Origin>> {
        let sql = "SELECT user, project FROM response_source WHERE session_id = ? AND NOT imported";
        let read = |row: &Row| Ok(Origin { user: row.get(0)?, project: row.get(1)?, ..Origin::default() });
        Ok(self.connection.prepare_cached(sql)?.query_row([session], read).optional()?)
    }

    /// Imported responses are left out: they keep the cost that they came with.
    pub fn priced_otherwise(&self, prices: &BTreeMap<String, Price>) -> Result<Vec<OutdatedSource>> {
        let current: HashMap<_, _> = prices.iter().map(|(model, price)| (model, price.fingerprint())).collect();
        let mut select =
            self.connection.prepare("SELECT id, model, project, price FROM response_source WHERE NOT imported")?;
        let mut rows = select.query([])?;
        let mut outdated = Vec::new();
        while let Some(row) = rows.next()? {
            let model = row.get(1)?;
            if current.get(&model).copied() != row.get(3)? {
                outdated.push(OutdatedSource { id: row.get(0)?, model, project: row.get(2)? });
            }
        }
        Ok(outdated)
    }
}

impl Writer<'_> {
    pub fn add_readings(&self, readings: &[Reading], prices: &BTreeMap<String, Price>, now: Timestamp) -> Result<()> {
        self.expect_bulk_work()?;
        // What `db prune` has deleted must not come back from a transcript that is still there.
        let sql = "SELECT ifnull(max(min(cutoff, at)), 0) FROM pruning";
        let pruned_before: Timestamp = self.connection.query_row(sql, [], |row| row.get(0))?;
        let mut changed_runs = BTreeSet::new();
        let mut earliest_news: BTreeMap<&str, Timestamp> = BTreeMap::new();
        for group in readings.iter().flat_map(|reading| &reading.groups) {
            let wanted = || group.responses.iter().filter(|response| response.at >= pruned_before);
            let Some(first) = wanted().map(|response| response.at).min() else { continue };
            let price = prices.get(&group.source.model).map(Price::fingerprint);
            let source = self.source_id(&group.source, Provenance::Transcript { price })?;
            for response in self.insert_responses(source, None, wanted())? {
                changed_runs.extend(self.raise_counts(response)?.flatten());
            }
            let earliest = earliest_news.entry(&group.source.session_id).or_insert(first);
            *earliest = first.min(*earliest);
        }
        for (session, since) in earliest_news {
            self.assign(session, since, &mut changed_runs)?;
        }
        changed_runs.into_iter().try_for_each(|run| self.update_totals(run))?;
        readings.iter().try_for_each(|reading| self.save_bookmark(reading, now))
    }

    /// The row of a source, made if need be.
    pub(super) fn source_id(&self, source: &ResponseSource, provenance: Provenance) -> Result<i64> {
        let (imported, price) = match provenance {
            Provenance::Transcript { price } => (false, price),
            Provenance::Import => (true, None),
        };
        let ResponseSource { session_id, kind, model, user, project, branch } = source;
        let values = params![session_id, kind, model, user, project, branch, imported, price];
        let mut select = self.connection.prepare_cached(
            "SELECT id FROM response_source
             WHERE session_id = ? AND (kind, model, user, project, branch, imported, price) IS (?, ?, ?, ?, ?, ?, ?)",
        )?;
        if let Some(id) = select.query_row(values, |row| row.get(0)).optional()? {
            return Ok(id);
        }
        let mut insert = self.connection.prepare_cached(
            "INSERT INTO response_source (session_id, kind, model, user, project, branch, imported, price)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        Ok(insert.insert(values)?)
    }

    /// Returns the responses that were left out because the history has them already.
    pub(super) fn insert_responses<'a>(
        &self,
        source: i64,
        run: Option<RunKey>,
        responses: impl IntoIterator<Item = &'a Response>,
    ) -> Result<Vec<&'a Response>> {
        let mut insert = self.connection.prepare_cached(
            "INSERT OR IGNORE INTO response (source, at, id, run, position, seq, input_tokens, output_tokens,
                                             cache_write_tokens, cache_write_1h_tokens, cache_read_tokens,
                                             web_searches, fast, us_only, cost_usd)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        let mut known = Vec::new();
        for response in responses {
            let Response { id, at, used, cost_usd, attempt } = response;
            let inserted = insert.execute(params![
                source,
                at,
                id,
                run,
                attempt.map(|attempt| attempt.step),
                attempt.map(|attempt| attempt.index),
                used.input_tokens,
                used.output_tokens,
                used.cache_write_tokens,
                used.cache_write_1h_tokens,
                used.cache_read_tokens,
                used.web_searches,
                used.fast,
                used.us_only,
                cost_usd,
            ])?;
            known.extend((inserted == 0).then_some(response));
        }
        Ok(known)
    }

    /// Of two accounts of one response, the one with more output is the later. If this one is, returns the run
    /// that the response belongs to.
    pub(super) fn raise_counts(&self, response: &Response) -> Result<Option<Option<RunKey>>> {
        let mut update = self.connection.prepare_cached(
            "UPDATE response SET input_tokens = :input, output_tokens = :output, cache_write_tokens = :written,
                                 cache_write_1h_tokens = :written_1h, cache_read_tokens = :read,
                                 web_searches = :searches, fast = :fast, us_only = :us_only, cost_usd = :cost
             WHERE id = :id AND output_tokens < :output RETURNING run",
        )?;
        let used = &response.used;
        let values = named_params! {
            ":id": response.id,
            ":input": used.input_tokens,
            ":output": used.output_tokens,
            ":written": used.cache_write_tokens,
            ":written_1h": used.cache_write_1h_tokens,
            ":read": used.cache_read_tokens,
            ":searches": used.web_searches,
            ":fast": used.fast,
            ":us_only": used.us_only,
            ":cost": response.cost_usd,
        };
        Ok(update.query_row(values, |row| row.get(0)).optional()?)
    }

    fn save_bookmark(&self, reading: &Reading, now: Timestamp) -> Result<()> {
        let sql = "REPLACE INTO bookmark (session_id, file, updated_at, state) VALUES (?, ?, ?, ?)";
        let TranscriptId { session_id, file } = &reading.transcript;
        self.connection.prepare_cached(sql)?.execute((session_id, file, now, Json(&reading.bookmark)))?;
        Ok(())
    }

    pub fn reprice(&self, sources: &[OutdatedSource], prices: &BTreeMap<String, Price>) -> Result<()> {
        let mut select = self.connection.prepare(&format!("SELECT id, run, {USED} FROM response WHERE source = ?"))?;
        let mut set_cost = self.connection.prepare("UPDATE response SET cost_usd = ? WHERE id = ?")?;
        let mut set_price = self.connection.prepare("UPDATE response_source SET price = ? WHERE id = ?")?;
        let mut changed_runs = BTreeSet::new();
        for source in sources {
            let price = prices.get(&source.model);
            let read = |row: &Row| Ok((row.get(0)?, row.get(1)?, used_from(row, 2)?.0));
            let responses: Vec<(Fingerprint, Option<RunKey>, _)> =
                select.query_map([source.id], read)?.collect::<Result<_, _>>()?;
            for (id, run, used) in responses {
                set_cost.execute((price.map(|price| price.cost_usd(&used)), id))?;
                changed_runs.extend(run);
            }
            set_price.execute((price.map(Price::fingerprint), source.id))?;
        }
        changed_runs.into_iter().try_for_each(|run| self.update_totals(run))
    }
}
