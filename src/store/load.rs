//! Reading one run.

use rusqlite::Row;

use super::values::Json;
use super::{RunKey, Store, failure};
use crate::error::{Error, Result};
use crate::model::event::Event;
use crate::model::id::RunId;
use crate::model::run::{Attempt, Run, Step};
use crate::model::snapshot::TreeState;
use crate::model::usage::UsageTotals;
use crate::model::verdict::{CheckRecord, CheckResult};

/// How much of a run to read. Each includes the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Run,
    Steps,
    /// Enough to change the run.
    Attempts,
    /// With check results, events and responses.
    Whole,
}

impl Store {
    /// The run whose id starts with `prefix`.
    pub fn find_run(&self, prefix: &str) -> Result<RunKey> {
        let mut found: Vec<(RunKey, RunId)> = Vec::new();
        if let Some(ids) = RunId::starting_with(prefix) {
            let mut statement =
                self.connection.prepare_cached("SELECT id, uuid FROM run WHERE uuid BETWEEN ? AND ? LIMIT 5")?;
            found = statement.query_map((ids.start(), ids.end()), |row| row.try_into())?.collect::<Result<_, _>>()?;
        }
        match found[..] {
            [] => Err(Self::no_such_run(prefix)),
            [(key, _)] => Ok(key),
            _ => Err(found
                .iter()
                .fold(Error::new(format!("more than one run's id starts with \"{prefix}\"")), |error, (_, id)| {
                    error.detail(id.to_string())
                })
                .hint("give more of the id")),
        }
    }

    pub fn no_such_run(prefix: &str) -> Error {
        Error::new(format!("no run's id starts with \"{prefix}\"")).hint("`pipeline history` lists the runs")
    }

    /// The run as it was last written; `Run::apply_expiry` applies expiry.
    pub fn load(&self, key: RunKey, detail: Detail) -> Result<Run> {
        self.snapshot(|| {
            let mut run = self
                .connection
                .prepare_cached(
                    "SELECT uuid, kind, pipeline, label, project_type, status, reason, started_at, ended_at, updated_at, expires_at, paused_at, paused_ms,
                            session_id, user, project, branch, revision, observed, imported, waiting_at, waiting_ms, metadata,
                            model, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, cost_usd, began_on, ended_on
                     FROM run WHERE id = ?",
                )?
                .query_row([key], run_from)?;
            if detail >= Detail::Steps {
                run.steps = self.rows("SELECT name, optional, status FROM step WHERE run = ? ORDER BY position", key, |row| {
                    Ok(Step { name: row.get(0)?, optional: row.get(1)?, status: row.get(2)?, attempts: Vec::new() })
                })?;
            }
            if detail >= Detail::Attempts {
                let sql = "SELECT position, number, status, evidence, started_at, ended_at, duration_ms, paused_ms, reason, errors, metadata,
                                  snapshot, head_commit, dirty, scope, waiting_ms, check_ms,
                                  model, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, cost_usd,
                                  decided_by, began_on, changed_files, tests_only
                           FROM attempt WHERE run = ? ORDER BY position, seq";
                for (position, attempt) in self.rows(sql, key, attempt_from)? {
                    run.steps.get_mut(position as usize).ok_or_else(|| failure::damaged("an attempt has no step"))?.attempts.push(attempt);
                }
            }
            if detail >= Detail::Whole {
                let sql = "SELECT position, attempt, name, type, phase, outcome, started_at, duration_ms, exit_code, command, message, output, fingerprint,
                                  snapshot, head_commit, dirty, scope, check_hash
                           FROM check_result WHERE run = ? ORDER BY seq";
                run.checks = self.rows(sql, key, check_from)?;
                let sql = "SELECT since_start, kind, source, session, position, attempt, detail, actor, user FROM event WHERE run = ? ORDER BY seq";
                run.events = self.rows(sql, key, |row| event_from(row, &run))?;
                if run.usage.is_some() {
                    run.responses = self.responses_of(key)?;
                }
            }
            Ok(run)
        })
    }

    fn rows<T>(&self, sql: &str, key: RunKey, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        Ok(self.connection.prepare_cached(sql)?.query_map([key], read)?.collect::<Result<_, _>>()?)
    }
}

fn run_from(row: &Row) -> rusqlite::Result<Run> {
    Ok(Run {
        run_id: row.get(0)?,
        kind: row.get(1)?,
        pipeline: row.get(2)?,
        label: row.get(3)?,
        project_type: row.get(4)?,
        status: row.get(5)?,
        reason: row.get(6)?,
        started_at: row.get(7)?,
        ended_at: row.get(8)?,
        updated_at: row.get(9)?,
        expires_at: row.get(10)?,
        paused_at: row.get(11)?,
        paused_ms: row.get(12)?,
        session_id: row.get(13)?,
        user: row.get(14)?,
        project: row.get(15)?,
        branch: row.get(16)?,
        commit: row.get(17)?,
        observed: row.get(18)?,
        imported: row.get(19)?,
        waiting_at: row.get(20)?,
        waiting_ms: row.get(21)?,
        metadata: row.get::<_, Json<_>>(22)?.0,
        usage: usage_from(row, 23)?,
        began_on: row.get(29)?,
        ended_on: row.get(30)?,
        steps: Vec::new(),
        checks: Vec::new(),
        events: Vec::new(),
        responses: Vec::new(),
    })
}

/// From the four columns that begin at `first`.
fn tree_from(row: &Row, first: usize) -> rusqlite::Result<Option<TreeState>> {
    let Some(snapshot) = row.get(first)? else { return Ok(None) };
    Ok(Some(TreeState {
        snapshot,
        head_commit: row.get(first + 1)?,
        dirty: row.get(first + 2)?,
        scope: row.get(first + 3)?,
    }))
}

/// From the six columns that begin at `first`.
fn usage_from(row: &Row, first: usize) -> rusqlite::Result<Option<UsageTotals>> {
    let Some(model) = row.get(first)? else { return Ok(None) };
    Ok(Some(UsageTotals {
        model,
        input_tokens: row.get(first + 1)?,
        output_tokens: row.get(first + 2)?,
        cache_write_tokens: row.get(first + 3)?,
        cache_read_tokens: row.get(first + 4)?,
        cost_usd: row.get(first + 5)?,
    }))
}

fn attempt_from(row: &Row) -> rusqlite::Result<(u32, Attempt)> {
    let attempt = Attempt {
        number: row.get(1)?,
        status: row.get(2)?,
        evidence: row.get(3)?,
        started_at: row.get(4)?,
        ended_at: row.get(5)?,
        duration_ms: row.get(6)?,
        paused_ms: row.get(7)?,
        reason: row.get(8)?,
        errors: row.get::<_, Json<_>>(9)?.0,
        metadata: row.get::<_, Json<_>>(10)?.0,
        tree: tree_from(row, 11)?,
        waiting_ms: row.get(15)?,
        check_ms: row.get(16)?,
        usage: usage_from(row, 17)?,
        decided_by: row.get(23)?,
        began_on: row.get(24)?,
        changed_files: row.get(25)?,
        tests_only: row.get::<_, Option<bool>>(26)?.unwrap_or_default(),
    };
    Ok((row.get(0)?, attempt))
}

fn check_from(row: &Row) -> rusqlite::Result<CheckRecord> {
    let result = CheckResult {
        name: row.get(2)?,
        check_type: row.get(3)?,
        phase: row.get(4)?,
        outcome: row.get(5)?,
        started_at: row.get(6)?,
        duration_ms: row.get(7)?,
        exit_code: row.get(8)?,
        command: row.get(9)?,
        message: row.get(10)?,
        output: row.get(11)?,
        fingerprint: row.get(12)?,
        tree: tree_from(row, 13)?,
        check_hash: row.get(17)?,
    };
    Ok(CheckRecord { step: row.get::<_, u32>(0)? as usize, attempt: row.get(1)?, result })
}

fn event_from(row: &Row, run: &Run) -> rusqlite::Result<Event> {
    Ok(Event {
        at: run.started_at + row.get(0)?,
        kind: row.get(1)?,
        source: row.get(2)?,
        session_id: row
            .get::<_, Option<String>>(3)?
            .or_else(|| run.session_id.clone())
            .filter(|session| !session.is_empty()),
        step: row.get::<_, Option<u32>>(4)?.map(|position| position as usize),
        attempt: row.get(5)?,
        detail: row.get(6)?,
        actor: row.get(7)?,
        user: row.get(8)?,
    })
}
