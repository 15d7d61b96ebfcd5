//! Reading the rows of many runs, for exports. Texts are borrowed, as there are millions.

use rusqlite::Row;

use crate::error::Result;
use crate::model::check::CheckType;
use crate::model::event::{EventKind, Source};
use crate::model::id::Fingerprint;
use crate::model::run::{Evidence, StepError, StepStatus};
use crate::model::time::{Millis, Timestamp};
use crate::model::verdict::{Outcome, Phase};
use crate::store::query::{Filter, RunRow};
use crate::store::values::{Json, text};
use crate::store::{RunKey, Store};

pub struct AttemptRow<'a> {
    pub step: &'a str,
    pub number: Option<u32>,
    pub status: StepStatus,
    pub evidence: Option<Evidence>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub duration_ms: Option<Millis>,
    pub reason: Option<&'a str>,
    pub errors: Vec<StepError>,
    /// A JSON object.
    pub metadata: Option<&'a str>,
}

pub struct CheckRow<'a> {
    pub step: Option<&'a str>,
    pub attempt: Option<u32>,
    pub name: &'a str,
    pub check_type: CheckType,
    pub phase: Phase,
    pub outcome: Outcome,
    pub started_at: Timestamp,
    pub duration_ms: Millis,
    pub exit_code: Option<i32>,
    pub command: Option<&'a str>,
    pub message: Option<&'a str>,
    pub output: Option<&'a str>,
    pub fingerprint: Option<Fingerprint>,
}

pub struct EventRow<'a> {
    /// From 1, within the run.
    pub seq: i64,
    pub at: Timestamp,
    pub kind: EventKind,
    pub source: Source,
    pub session_id: Option<&'a str>,
    pub step: Option<&'a str>,
    pub attempt: Option<u32>,
    pub detail: Option<&'a str>,
}

impl Store {
    /// The matching runs, earliest start first.
    pub fn oldest_first(&self, filter: &Filter) -> Result<Vec<RunKey>> {
        let condition = filter.condition();
        let sql = format!("SELECT id FROM run WHERE {} ORDER BY started_at, id", condition.sql);
        Ok(self.connection.prepare(&sql)?.query_map(condition.params(), |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn scan_runs(
        &self,
        keys: &[RunKey],
        now: Timestamp,
        mut visit: impl FnMut(&RunRow) -> Result<()>,
    ) -> Result<()> {
        let mut runs = self.connection.prepare_cached(&runs_between())?;
        for stretch in stretches(keys) {
            let mut runs = runs.query(stretch)?;
            while let Some(row) = runs.next()? {
                visit(&RunRow::read(row, now)?)?;
            }
        }
        Ok(())
    }

    pub fn scan_attempts(
        &self,
        keys: &[RunKey],
        now: Timestamp,
        mut visit: impl FnMut(&RunRow, &AttemptRow) -> Result<()>,
    ) -> Result<()> {
        let sql =
            "SELECT run, step, number, status, evidence, started_at, ended_at, duration_ms, reason, errors, metadata
                   FROM attempt WHERE run BETWEEN ? AND ? ORDER BY run, position, seq";
        self.scan_within(keys, now, sql, |run, row| {
            let attempt = AttemptRow {
                step: text(row, 1)?.unwrap_or_default(),
                number: row.get(2)?,
                status: row.get(3)?,
                evidence: row.get(4)?,
                started_at: row.get(5)?,
                ended_at: row.get(6)?,
                duration_ms: row.get(7)?,
                reason: text(row, 8)?,
                errors: row.get::<_, Json<_>>(9)?.0,
                metadata: text(row, 10)?,
            };
            visit(run, &attempt)
        })
    }

    pub fn scan_checks(
        &self,
        keys: &[RunKey],
        now: Timestamp,
        mut visit: impl FnMut(&RunRow, &CheckRow) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT c.run, s.name, attempt, c.name, type, phase, outcome, started_at, duration_ms, exit_code, command, message, output, fingerprint
                   FROM check_result c LEFT JOIN step s USING (run, position) WHERE c.run BETWEEN ? AND ? ORDER BY c.run, seq";
        self.scan_within(keys, now, sql, |run, row| {
            let check = CheckRow {
                step: text(row, 1)?,
                attempt: row.get(2)?,
                name: text(row, 3)?.unwrap_or_default(),
                check_type: row.get(4)?,
                phase: row.get(5)?,
                outcome: row.get(6)?,
                started_at: row.get(7)?,
                duration_ms: row.get(8)?,
                exit_code: row.get(9)?,
                command: text(row, 10)?,
                message: text(row, 11)?,
                output: text(row, 12)?,
                fingerprint: row.get(13)?,
            };
            visit(run, &check)
        })
    }

    pub fn scan_events(
        &self,
        keys: &[RunKey],
        now: Timestamp,
        mut visit: impl FnMut(&RunRow, &EventRow) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT e.run, seq + 1, since_start, kind, source, session, name, attempt, detail
                   FROM event e LEFT JOIN step USING (run, position) WHERE e.run BETWEEN ? AND ? ORDER BY e.run, seq";
        self.scan_within(keys, now, sql, |run, row| {
            let event = EventRow {
                seq: row.get(1)?,
                at: run.started_at + row.get(2)?,
                kind: row.get(3)?,
                source: row.get(4)?,
                session_id: text(row, 5)?.or(run.session_id).filter(|session| !session.is_empty()),
                step: text(row, 6)?,
                attempt: row.get(7)?,
                detail: text(row, 8)?,
            };
            visit(run, &event)
        })
    }

    /// Walks the runs and the rows of `sql` side by side. A join would decode each run again for each of its rows.
    fn scan_within(
        &self,
        keys: &[RunKey],
        now: Timestamp,
        sql: &str,
        mut visit: impl FnMut(&RunRow, &Row) -> Result<()>,
    ) -> Result<()> {
        let mut runs = self.connection.prepare_cached(&runs_between())?;
        let mut rows = self.connection.prepare_cached(sql)?;
        for stretch in stretches(keys) {
            let (mut runs, mut rows) = (runs.query(stretch)?, rows.query(stretch)?);
            let mut next = rows.next()?;
            while let Some(run) = runs.next()? {
                let run = RunRow::read(run, now)?;
                while let Some(row) = next {
                    if row.get::<_, RunKey>(0)? != run.key {
                        break;
                    }
                    visit(&run, row)?;
                    next = rows.next()?;
                }
            }
        }
        Ok(())
    }
}

fn runs_between() -> String {
    format!("SELECT {} FROM run WHERE id BETWEEN ? AND ? ORDER BY id", RunRow::SELECT)
}

/// The first and last of each row of consecutive keys. Runs are mostly stored in the order they began, so one seek serves many.
fn stretches(keys: &[RunKey]) -> impl Iterator<Item = (RunKey, RunKey)> {
    keys.chunk_by(|a, b| a.0.checked_add(1) == Some(b.0)).map(|stretch| (stretch[0], stretch[stretch.len() - 1]))
}
