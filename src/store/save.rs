//! Writing one run.

use rusqlite::params;

use super::inserts::{Inserts, push_row};
use super::values::Json;
use super::{RunKey, Writer};
use crate::error::Result;
use crate::model::run::{Run, Step};

impl Writer<'_> {
    /// Stores a run that the database does not have.
    pub fn insert(&self, run: &Run) -> Result<RunKey> {
        Ok(self.insert_all(std::slice::from_ref(run))?[0])
    }

    /// Like `insert` for each, and quicker.
    pub fn insert_all(&self, runs: &[Run]) -> Result<Vec<RunKey>> {
        // With FAIL, SQLite keeps no copy of the pages to undo one statement by. An error ends the whole transaction anyway.
        let table = |head, rows: fn(&Run) -> usize| Inserts::new(&self.connection, head, runs.iter().map(rows).sum());
        let mut steps = table("INSERT OR FAIL INTO step", |run| run.steps.len());
        let mut attempts =
            table("INSERT OR FAIL INTO attempt", |run| run.steps.iter().map(|step| step.attempts.len()).sum());
        let mut checks = table("INSERT OR FAIL INTO check_result", |run| run.checks.len());
        let mut events = table("INSERT OR FAIL INTO event", |run| run.events.len());
        let insert = |run: &Run| {
            let key = self.insert_row(run)?;
            save_steps(&mut steps, &mut attempts, key, &[], &run.steps)?;
            append_checks(&mut checks, key, run, 0)?;
            append_events(&mut events, key, run, 0)?;
            Ok(key)
        };
        runs.iter().map(insert).collect()
    }

    fn insert_row(&self, run: &Run) -> Result<RunKey> {
        let sql = "INSERT INTO run (status, reason, ended_at, updated_at, expires_at, paused_at, paused_ms, session_id, label, project_type,
                                    started_at, kind, observed, imported, uuid, pipeline, user, project, branch, revision)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        Ok(RunKey(self.connection.prepare_cached(sql)?.insert(params![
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
        ])?))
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
        let table = |head| Inserts::new(&self.connection, head, 0);
        save_steps(&mut table("REPLACE INTO step"), &mut table("REPLACE INTO attempt"), key, before, &run.steps)?;
        let next = |table: &str| {
            let sql = format!("SELECT max(seq) FROM {table} WHERE run = ?");
            self.connection.query_row(&sql, [key], |row| Ok(row.get::<_, Option<u32>>(0)?.map_or(0, |last| last + 1)))
        };
        if !run.checks.is_empty() {
            append_checks(&mut table("INSERT INTO check_result"), key, run, next("check_result")?)?;
        }
        append_events(&mut table("INSERT INTO event"), key, run, next("event")?)
    }
}

fn save_steps(
    step_rows: &mut Inserts,
    attempt_rows: &mut Inserts,
    key: RunKey,
    before: &[Step],
    steps: &[Step],
) -> Result<()> {
    for (position, step) in (0u32..).zip(steps) {
        let old = before.get(position as usize);
        if old == Some(step) {
            continue;
        }
        push_row!(step_rows, [key, position, step.status, step.optional, step.name])?;
        for (seq, attempt) in (0u32..).zip(&step.attempts) {
            if old.is_some_and(|old| old.name == step.name && old.attempts.get(seq as usize) == Some(attempt)) {
                continue;
            }
            let errors = (!attempt.errors.is_empty()).then_some(Json(&attempt.errors));
            let metadata = (!attempt.metadata.is_empty()).then_some(Json(&attempt.metadata));
            push_row!(
                attempt_rows,
                [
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
                ]
            )?;
        }
    }
    Ok(())
}

fn append_checks(rows: &mut Inserts, key: RunKey, run: &Run, first: u32) -> Result<()> {
    for (seq, record) in (first..).zip(&run.checks) {
        let result = &record.result;
        push_row!(
            rows,
            [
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
            ]
        )?;
    }
    Ok(())
}

fn append_events(rows: &mut Inserts, key: RunKey, run: &Run, first: u32) -> Result<()> {
    for (seq, event) in (first..).zip(&run.events) {
        let session = match &event.session_id {
            None => Some(""),
            own if *own == run.session_id => None,
            other => other.as_deref(),
        };
        let position = event.step.map(|position| position as u32);
        push_row!(
            rows,
            [
                key,
                seq,
                event.at - run.started_at,
                event.kind,
                event.source,
                position,
                event.attempt,
                session,
                event.detail
            ]
        )?;
    }
    Ok(())
}
