//! The little of each run and attempt that statistics need, for a reader that groups them in many ways.

use rusqlite::Row;

use super::{Filter, Outcome, Spent, expiry};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::{Evidence, RunKind, RunStatus, StepError, StepStatus, working_time};
use crate::model::time::{Millis, Timestamp};
use crate::store::values::{Json, text};
use crate::store::{RunKey, Store};

/// A run as every reader sees it: one that has expired is abandoned.
pub struct RunFigures {
    pub key: RunKey,
    pub run_id: RunId,
    pub kind: RunKind,
    pub started_at: Timestamp,
    pub status: RunStatus,
    pub duration: Option<Millis>,
    pub waiting: Option<Millis>,
    pub used_a_model: bool,
    pub cost_usd: Option<f64>,
}

pub struct AttemptFigures<'a> {
    pub run: RunKey,
    /// No row of its step comes before it.
    pub begins_step: bool,
    pub step: &'a str,
    pub evidence: Option<Evidence>,
    /// Unless it neither completed nor failed.
    pub outcome: Option<Outcome>,
    pub spent: Spent,
    pub tests_only: bool,
    /// The last error of an attempt that failed.
    pub error: Option<StepError>,
}

impl<'a> AttemptFigures<'a> {
    const COLUMNS: &'static str = "a.run, a.seq, a.step, a.evidence, a.status, a.number, a.duration_ms, a.waiting_ms,
                                   a.model NOTNULL, a.cost_usd, a.ended_at, a.errors, a.tests_only IS 1";

    fn read(row: &'a Row) -> rusqlite::Result<Self> {
        let number = row.get(5)?;
        let first = number == Some(1);
        let (outcome, error) = match row.get(4)? {
            StepStatus::Completed => (Some(Outcome { passed: true, first, failed_at: None }), None),
            StepStatus::Failed => {
                let Json::<Vec<StepError>>(mut errors) = row.get(11)?;
                (Some(Outcome { passed: false, first, failed_at: row.get(10)? }), errors.pop())
            }
            _ => (None, None),
        };
        Ok(Self {
            run: row.get(0)?,
            begins_step: row.get::<_, i64>(1)? == 0,
            step: text(row, 2)?.unwrap_or_default(),
            evidence: row.get(3)?,
            outcome,
            spent: Spent::new(row.get(6)?, number, row.get(7)?).costing(row.get(8)?, row.get(9)?),
            tests_only: row.get(12)?,
            error,
        })
    }
}

impl Store {
    /// Visits the matching runs in the order of their keys, each with its pipeline, project, user and branch.
    pub fn run_figures(&self, filter: &Filter, mut visit: impl FnMut(RunFigures, [Option<&str>; 4])) -> Result<()> {
        let condition = filter.condition();
        let sql = format!(
            "SELECT id, uuid, kind, started_at, {}, {} - started_at, paused_ms, {}, model NOTNULL, cost_usd,
                    pipeline, project, user, branch
             FROM run WHERE {} ORDER BY id",
            expiry::status(filter.now),
            expiry::ended_at(filter.now),
            expiry::waiting_ms(filter.now),
            condition.sql,
        );
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query(condition.params())?;
        while let Some(row) = rows.next()? {
            let passed: Option<Millis> = row.get(5)?;
            let (paused, waiting) = (row.get(6)?, row.get(7)?);
            let figures = RunFigures {
                key: row.get(0)?,
                run_id: row.get(1)?,
                kind: row.get(2)?,
                started_at: row.get(3)?,
                status: row.get(4)?,
                duration: passed.map(|passed| working_time(passed, paused, waiting)),
                waiting,
                used_a_model: row.get(8)?,
                cost_usd: row.get(9)?,
            };
            visit(figures, [text(row, 10)?, text(row, 11)?, text(row, 12)?, text(row, 13)?]);
        }
        Ok(())
    }

    /// Visits every attempt of the matching runs, whatever its step and evidence: run by run, and step by step.
    pub fn attempt_figures(&self, filter: &Filter, mut visit: impl FnMut(AttemptFigures)) -> Result<()> {
        let condition = filter.condition();
        let source = match filter.is_all() {
            true => "attempt a ORDER BY a.run".to_owned(),
            false => format!("run CROSS JOIN attempt a ON a.run = run.id WHERE {} ORDER BY run.id", condition.sql),
        };
        let sql = format!("SELECT {} FROM {source}, a.position, a.seq", AttemptFigures::COLUMNS);
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query(condition.params())?;
        while let Some(row) = rows.next()? {
            visit(AttemptFigures::read(row)?);
        }
        Ok(())
    }
}
