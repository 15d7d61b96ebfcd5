//! Writing one run.

use rusqlite::params;

use super::values::Json;
use super::{RunKey, Writer};
use crate::error::Result;
use crate::model::run::{Run, Step};

impl Writer<'_> {
    /// Stores a run that the database does not have.
    pub fn insert(&self, run: &Run) -> Result<RunKey> {
        let sql = "INSERT INTO run (status, reason, ended_at, updated_at, expires_at, paused_at, paused_ms, session_id, label, project_type,
                                    started_at, kind, observed, imported, uuid, pipeline, user, project, branch, revision)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let key = RunKey(self.connection.prepare_cached(sql)?.insert(params![
            run.status,
            run.reason,
            run.ended_at,
            run.updated_at,
            run.expires_at,
            run.paused_at,
            run.paused_ms,
            run.session_id,
            run.label,
            run.project_type,
            run.started_at,
            run.kind,
            run.observed,
            run.imported,
            run.run_id,
            run.pipeline,
            run.user,
            run.project,
            run.branch,
            run.commit,
        ])?);
        self.save_steps(key, &[], &run.steps)?;
        self.append_checks(key, run, 0)?;
        self.append_events(key, run, 0)?;
        Ok(key)
    }

    /// Stores what has changed since the run was loaded with the steps `before`, and appends its check results and events.
    pub fn update(&self, key: RunKey, before: &[Step], run: &Run) -> Result<()> {
        let sql = "UPDATE run SET status = ?, reason = ?, ended_at = ?, updated_at = ?, expires_at = ?, paused_at = ?, paused_ms = ?, session_id = ?,
                                  label = ?, project_type = ? WHERE id = ?";
        self.connection.prepare_cached(sql)?.execute(params![
            run.status,
            run.reason,
            run.ended_at,
            run.updated_at,
            run.expires_at,
            run.paused_at,
            run.paused_ms,
            run.session_id,
            run.label,
            run.project_type,
            key,
        ])?;
        self.save_steps(key, before, &run.steps)?;
        let next = |table: &str| {
            let sql = format!("SELECT max(seq) FROM {table} WHERE run = ?");
            self.connection.query_row(&sql, [key], |row| Ok(row.get::<_, Option<u32>>(0)?.map_or(0, |last| last + 1)))
        };
        if !run.checks.is_empty() {
            self.append_checks(key, run, next("check_result")?)?;
        }
        self.append_events(key, run, next("event")?)
    }

    fn save_steps(&self, key: RunKey, before: &[Step], steps: &[Step]) -> Result<()> {
        for (position, step) in (0u32..).zip(steps) {
            let old = before.get(position as usize);
            if old == Some(step) {
                continue;
            }
            self.connection.prepare_cached("REPLACE INTO step VALUES (?, ?, ?, ?, ?)")?.execute((
                key,
                position,
                step.status,
                step.optional,
                &step.name,
            ))?;
            let mut statement = self
                .connection
                .prepare_cached("REPLACE INTO attempt VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for (seq, attempt) in (0u32..).zip(&step.attempts) {
                if old.is_some_and(|old| old.name == step.name && old.attempts.get(seq as usize) == Some(attempt)) {
                    continue;
                }
                let errors = (!attempt.errors.is_empty()).then_some(Json(&attempt.errors));
                let metadata = (!attempt.metadata.is_empty()).then_some(Json(&attempt.metadata));
                statement.execute(params![
                    key,
                    position,
                    seq,
                    step.name,
                    attempt.number,
                    attempt.status,
                    attempt.evidence,
                    attempt.started_at,
                    attempt.ended_at,
                    attempt.duration_ms,
                    attempt.paused_ms,
                    attempt.reason,
                    errors,
                    metadata,
                ])?;
            }
        }
        Ok(())
    }

    fn append_checks(&self, key: RunKey, run: &Run, first: u32) -> Result<()> {
        for (seq, record) in (first..).zip(&run.checks) {
            let result = &record.result;
            self.connection
                .prepare_cached("INSERT INTO check_result VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
                .execute(params![
                    key,
                    seq,
                    record.step as u32,
                    record.attempt,
                    result.phase,
                    result.outcome,
                    result.check_type,
                    result.name,
                    result.fingerprint,
                    result.started_at,
                    result.duration_ms,
                    result.exit_code,
                    result.command,
                    result.message,
                    result.output,
                ])?;
        }
        Ok(())
    }

    fn append_events(&self, key: RunKey, run: &Run, first: u32) -> Result<()> {
        let mut statement = self.connection.prepare_cached("INSERT INTO event VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        for (seq, event) in (first..).zip(&run.events) {
            let session = match &event.session_id {
                None => Some(""),
                own if *own == run.session_id => None,
                other => other.as_deref(),
            };
            statement.execute((
                key,
                seq,
                event.at,
                event.kind,
                event.source,
                event.step.map(|position| position as u32),
                event.attempt,
                session,
                &event.detail,
            ))?;
        }
        Ok(())
    }
}
