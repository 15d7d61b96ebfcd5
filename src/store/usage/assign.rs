//! Giving responses to runs and attempts, whenever either side changes.

use std::collections::BTreeSet;

use rusqlite::{Row, named_params};

use super::owner_from;
use crate::error::Result;
use crate::model::id::Fingerprint;
use crate::model::run::RunStatus;
use crate::model::time::Timestamp;
use crate::model::usage::AttemptIndex;
use crate::model::usage::timeline::{self, MILESTONES, Milestone, NEVER, RunTimes, Span, Timeline};
use crate::store::{RunKey, Store, Writer};

/// The keys of the runs that `:session` took part in. Both halves use an index.
const RUNS_OF_SESSION: &str = "SELECT id FROM run WHERE session_id = :session AND NOT imported
                               UNION SELECT run FROM event WHERE session > '' AND session = :session";

impl Store {
    pub fn has_had_runs(&self, session: &str) -> Result<bool> {
        Ok(self.connection.prepare(RUNS_OF_SESSION)?.exists(named_params! { ":session": session })?)
    }

    /// When the run began, and when which session was at work on it.
    pub(super) fn spans(&self, key: RunKey) -> Result<(Timestamp, Vec<Span>)> {
        let sql = "SELECT started_at, expires_at, session_id FROM run WHERE id = ?";
        let (started_at, expires_at, own_session): (Timestamp, Option<Timestamp>, Option<String>) =
            self.connection.prepare_cached(sql)?.query_row([key], |row| row.try_into())?;
        let kinds = MILESTONES.map(|kind| (kind as u8).to_string()).join(", ");
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT since_start, kind, nullif(ifnull(session, ?), '') FROM event
             WHERE run = ? AND kind IN ({kinds}) ORDER BY seq"
        ))?;
        let read = |row: &Row| Ok(Milestone { at: started_at + row.get(0)?, kind: row.get(1)?, session: row.get(2)? });
        let milestones: Vec<_> = select.query_map((own_session, key), read)?.collect::<Result<_, _>>()?;
        Ok((started_at, timeline::spans(started_at..expires_at.unwrap_or(NEVER), &milestones)))
    }

    /// Leaves out the attempts that had ended by `since`.
    fn run_times(&self, key: RunKey, since: Timestamp) -> Result<RunTimes<RunKey>> {
        let (started_at, spans) = self.spans(key)?;
        let mut select = self.connection.prepare_cached(
            "SELECT position, seq, started_at, ifnull(ended_at, :never) FROM attempt
             WHERE run = :run AND started_at NOTNULL AND ifnull(ended_at, :never) > :since",
        )?;
        let read = |row: &Row| Ok((AttemptIndex { step: row.get(0)?, index: row.get(1)? }, row.get(2)?..row.get(3)?));
        let values = named_params! { ":run": key, ":never": NEVER, ":since": since };
        let attempts = select.query_map(values, read)?.collect::<Result<_, _>>()?;
        Ok(RunTimes { key, started_at, spans, attempts })
    }

    /// The session's runs that may have been going on at `since` or later.
    fn runs_since(&self, session: &str, since: Timestamp) -> Result<Vec<RunTimes<RunKey>>> {
        let mut select = self.connection.prepare_cached(&format!(
            "SELECT id FROM run
             WHERE id IN ({RUNS_OF_SESSION}) AND NOT imported AND (updated_at >= :since OR status = :running)"
        ))?;
        let values = named_params! { ":session": session, ":since": since, ":running": RunStatus::Running };
        select.query_map(values, |row| row.get(0))?.map(|key| self.run_times(key?, since)).collect()
    }
}

impl Writer<'_> {
    /// Gives the session's responses from `since` on to their owners, and notes the runs that gain or lose any.
    pub(super) fn assign(&self, session: &str, since: Timestamp, changed_runs: &mut BTreeSet<RunKey>) -> Result<()> {
        let runs = self.runs_since(session, since)?;
        if runs.is_empty() {
            return Ok(());
        }
        let timeline = Timeline::new(session, &runs);
        let mut select = self.connection.prepare_cached(
            "SELECT response.id, at, run, position, seq FROM response_source CROSS JOIN response ON source = response_source.id
             WHERE session_id = ? AND NOT imported AND at >= ?",
        )?;
        let mut moved = Vec::new();
        let mut rows = select.query((session, since))?;
        while let Some(row) = rows.next()? {
            let old = owner_from(row, 2)?;
            let new = timeline.owner_at(row.get(1)?);
            if old != new {
                moved.push((row.get::<_, Fingerprint>(0)?, new));
                changed_runs.extend(old.into_iter().chain(new).map(|owner| owner.run));
            }
        }
        let mut update =
            self.connection.prepare_cached("UPDATE response SET run = ?, position = ?, seq = ? WHERE id = ?")?;
        for (id, owner) in moved {
            let attempt = owner.and_then(|owner| owner.attempt);
            let run = owner.map(|owner| owner.run);
            update.execute((run, attempt.map(|attempt| attempt.step), attempt.map(|attempt| attempt.index), id))?;
        }
        Ok(())
    }

    /// Call after saving a run. A change can reach into the past: a task that is ticked out of order begins
    /// earlier, and a turn is recorded when it is over.
    pub(in crate::store) fn reassign_responses(&self, key: RunKey) -> Result<()> {
        if !self.connection.prepare_cached("SELECT 1 FROM response_source")?.exists([])? {
            return Ok(());
        }
        let (started_at, spans) = self.spans(key)?;
        let sessions: BTreeSet<_> = spans.iter().map(|span| span.session.as_str()).collect();
        // Its attempts were saved with the totals that they were loaded with, which may be out of date.
        let mut changed_runs = BTreeSet::from_iter((!sessions.is_empty()).then_some(key));
        for session in sessions {
            self.assign(session, started_at, &mut changed_runs)?;
        }
        changed_runs.into_iter().try_for_each(|run| self.update_totals(run))
    }
}
