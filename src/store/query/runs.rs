//! Runs without their steps, as `history` and `export runs` list them.

use std::ops::RangeInclusive;

use rusqlite::{OptionalExtension, Row};

use super::{Dimension, Filter, expiry};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::{Evidence, RunKind, RunStatus, StepStatus, working_time};
use crate::model::time::{Millis, Timestamp};
use crate::store::values::text;
use crate::store::{RunKey, Store, TreeNames};

/// A run as every reader sees it: one that has expired is abandoned. Texts are borrowed, as exports read millions.
#[derive(Debug, Clone, Copy)]
pub struct RunRow<'a> {
    pub key: RunKey,
    pub run_id: RunId,
    pub kind: RunKind,
    pub pipeline: &'a str,
    pub label: Option<&'a str>,
    pub project_type: Option<&'a str>,
    pub status: RunStatus,
    pub reason: Option<&'a str>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub paused_ms: Millis,
    pub session_id: Option<&'a str>,
    pub user: Option<&'a str>,
    pub project: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub commit: Option<&'a str>,
    pub waiting_ms: Option<Millis>,
    /// A JSON object.
    pub metadata: Option<&'a str>,
    pub usage: UsageRow<'a>,
    /// As `Run::last_tree`.
    pub last_tree: TreeRow<'a>,
    /// As `Run::ended_on`.
    pub ended_on: Option<&'a str>,
}

/// A `UsageTotals`, if there is one.
#[derive(Debug, Clone, Copy)]
pub struct UsageRow<'a> {
    pub model: Option<&'a str>,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cache_write_tokens: Option<i64>,
    pub cache_read_tokens: Option<i64>,
    pub cost_usd: Option<f64>,
}

/// A `TreeState`, if there is one.
#[derive(Debug, Clone, Copy)]
pub struct TreeRow<'a> {
    pub snapshot: Option<&'a str>,
    pub head_commit: Option<&'a str>,
    pub dirty: Option<bool>,
}

impl<'a> RunRow<'a> {
    /// A query for what `read` expects, up to its WHERE.
    pub(in crate::store) fn select(now: Timestamp) -> String {
        format!(
            "SELECT run.id, run.uuid, run.kind, run.pipeline, run.label, run.project_type, {status}, {reason}, run.started_at,
             {ended_at}, run.paused_ms, run.session_id, run.user, run.project, run.branch, run.revision,
             {waiting_ms}, run.metadata, run.model, run.input_tokens, run.output_tokens, run.cache_write_tokens,
             run.cache_read_tokens, run.cost_usd, last.snapshot, last.head_commit, last.dirty, run.ended_on
             FROM run LEFT JOIN attempt last ON last.run = run.id AND (last.position, last.seq) = (
                 SELECT position, seq FROM attempt WHERE run = run.id AND snapshot NOTNULL
                 ORDER BY ended_at DESC, position DESC, seq DESC)",
            waiting_ms = expiry::waiting_ms(now),
            status = expiry::status(now),
            reason = expiry::reason(now),
            ended_at = expiry::ended_at(now),
        )
    }

    pub(in crate::store) fn read(row: &'a Row) -> rusqlite::Result<Self> {
        Ok(Self {
            key: row.get(0)?,
            run_id: row.get(1)?,
            kind: row.get(2)?,
            pipeline: text(row, 3)?.unwrap_or_default(),
            label: text(row, 4)?,
            project_type: text(row, 5)?,
            status: row.get(6)?,
            reason: text(row, 7)?,
            started_at: row.get(8)?,
            ended_at: row.get(9)?,
            paused_ms: row.get(10)?,
            session_id: text(row, 11)?,
            user: text(row, 12)?,
            project: text(row, 13)?,
            branch: text(row, 14)?,
            commit: text(row, 15)?,
            waiting_ms: row.get(16)?,
            metadata: text(row, 17)?,
            usage: UsageRow {
                model: text(row, 18)?,
                input_tokens: row.get(19)?,
                output_tokens: row.get(20)?,
                cache_write_tokens: row.get(21)?,
                cache_read_tokens: row.get(22)?,
                cost_usd: row.get(23)?,
            },
            last_tree: TreeRow { snapshot: text(row, 24)?, head_commit: text(row, 25)?, dirty: row.get(26)? },
            ended_on: text(row, 27)?,
        })
    }

    /// From start to end, less pauses and waiting.
    pub fn duration(&self) -> Option<Millis> {
        Some(working_time(self.ended_at? - self.started_at, self.paused_ms, self.waiting_ms))
    }
}

const NEWEST_FIRST: &str = "ORDER BY run.started_at DESC, run.id DESC";

impl Store {
    /// Visits the matching runs, latest start first.
    pub fn newest_runs(
        &self,
        filter: &Filter,
        limit: Option<usize>,
        mut visit: impl FnMut(&RunRow) -> Result<()>,
    ) -> Result<()> {
        let condition = filter.condition();
        let sql = format!("{} WHERE {} {NEWEST_FIRST}", RunRow::select(filter.now), condition.sql);
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query(condition.params())?;
        for _ in 0..limit.unwrap_or(usize::MAX) {
            let Some(row) = rows.next()? else { break };
            visit(&RunRow::read(row)?)?;
        }
        Ok(())
    }

    /// How many of a run's completed and failed steps have each kind of evidence, the strongest first.
    pub fn evidence_counts(&self, run: RunKey) -> Result<Vec<(Evidence, u32)>> {
        let mut select = self.connection.prepare_cached(
            "SELECT (SELECT evidence FROM attempt WHERE run = step.run AND position = step.position ORDER BY seq DESC) kind,
                    count(*)
             FROM step WHERE run = ? AND status IN (?, ?) AND kind NOTNULL GROUP BY kind ORDER BY kind DESC",
        )?;
        let counts = select.query_map((run, StepStatus::Completed, StepStatus::Failed), |row| row.try_into())?;
        Ok(counts.collect::<Result<_, _>>()?)
    }

    /// The run that started last in this work tree; failing that, of those that were not imported; failing that, of all.
    pub fn latest_run(&self, tree: &TreeNames) -> Result<Option<RunKey>> {
        let sql = format!(
            "SELECT coalesce((SELECT id FROM live_run CROSS JOIN run ON id = run WHERE tree IN (?, ?) {NEWEST_FIRST}),
                             (SELECT id FROM run WHERE NOT imported {NEWEST_FIRST}),
                             (SELECT id FROM run {NEWEST_FIRST}))"
        );
        Ok(self.connection.query_row(&sql, [&tree.absolute, &tree.stored], |row| row.get(0))?)
    }

    pub fn count_runs(&self, filter: &Filter) -> Result<usize> {
        let condition = filter.condition();
        let sql = format!("SELECT count(*) FROM run WHERE {}", condition.sql);
        Ok(self.connection.query_row(&sql, condition.params(), |row| row.get::<_, i64>(0))? as usize)
    }

    /// From the first start of a matching run to the last.
    pub fn starts(&self, filter: &Filter) -> Result<Option<RangeInclusive<Timestamp>>> {
        let condition = filter.condition();
        let sql = format!("SELECT min(started_at), max(started_at) FROM run WHERE {} HAVING count(*)", condition.sql);
        Ok(self.connection.query_row(&sql, condition.params(), |row| Ok(row.get(0)?..=row.get(1)?)).optional()?)
    }

    /// Every value that some run has for one of the dimensions of `Filter::names`, in order.
    pub fn known_names(&self, dimension: Dimension) -> Result<Vec<String>> {
        let names = match dimension {
            Dimension::Step => "SELECT name FROM step".to_owned(),
            _ => format!("SELECT {} AS name FROM run", dimension.sql()),
        };
        let sql = format!("SELECT DISTINCT name FROM ({names}) WHERE name NOT NULL ORDER BY name");
        Ok(self.connection.prepare(&sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn run_id(&self, key: RunKey) -> Result<RunId> {
        Ok(self.connection.prepare_cached("SELECT uuid FROM run WHERE id = ?")?.query_row([key], |row| row.get(0))?)
    }
}
