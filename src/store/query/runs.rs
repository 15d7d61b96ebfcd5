//! Runs without their steps, as `history` and `export runs` list them.

use std::ops::RangeInclusive;

use rusqlite::{OptionalExtension, Row};

use super::Filter;
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::{EXPIRED, RunKind, RunStatus};
use crate::model::time::{Millis, Timestamp};
use crate::store::values::text;
use crate::store::{RunKey, Store};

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
}

impl<'a> RunRow<'a> {
    /// What `read` expects a row to begin with.
    pub(in crate::store) const SELECT: &'static str =
        "run.id, run.uuid, run.kind, run.pipeline, run.label, run.project_type,
        run.status, run.reason, run.started_at, run.ended_at, run.paused_ms, run.session_id, run.user, run.project,
        run.branch, run.revision, run.expires_at, run.updated_at";

    pub(in crate::store) fn read(row: &'a Row, now: Timestamp) -> rusqlite::Result<Self> {
        let mut run = Self {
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
        };
        if run.status == RunStatus::Running && row.get::<_, Option<Timestamp>>(16)?.is_some_and(|expiry| expiry <= now)
        {
            (run.status, run.reason, run.ended_at) = (RunStatus::Abandoned, Some(EXPIRED), row.get(17)?);
        }
        Ok(run)
    }

    /// From start to end, less pauses.
    pub fn duration(&self) -> Option<Millis> {
        Some(self.ended_at? - self.started_at - self.paused_ms)
    }
}

/// A listing looks at this many of the newest runs one by one, which is enough for most, before it searches blocks.
const WALKED: i64 = 2000;

impl Store {
    /// Visits the matching runs, latest start first.
    pub fn newest_runs(
        &self,
        filter: &Filter,
        limit: Option<usize>,
        mut visit: impl FnMut(&RunRow) -> Result<()>,
    ) -> Result<()> {
        let limit = limit.unwrap_or(usize::MAX);
        let Some(boundary) =
            (!filter.has_only_times()).then(|| self.start_of_nth_newest(filter)).transpose()?.flatten()
        else {
            return self.walk(filter, limit, &mut visit).map(drop);
        };
        let wanted = limit - self.walk(&Filter { since: Some(boundary), ..filter.clone() }, limit, &mut visit)?;
        if wanted == 0 {
            return Ok(());
        }
        self.survey(|survey| {
            let mut statement = self.connection.prepare(&format!("SELECT {} FROM run WHERE id = ?", RunRow::SELECT))?;
            for key in survey.newest_keys(&Filter { before: Some(boundary), ..filter.clone() }, wanted)? {
                if let Some(row) = statement.query([key])?.next()? {
                    visit(&RunRow::read(row, filter.now)?)?;
                }
            }
            Ok(())
        })
    }

    /// Whether more runs began within the filter's times than are worth looking at one by one.
    pub fn spans_many_runs(&self, filter: &Filter) -> Result<bool> {
        Ok(self.start_of_nth_newest(filter)?.is_some())
    }

    /// The run that started last in this work tree; failing that, of those that were not imported; failing that, of all.
    pub fn latest_run(&self, tree: &str) -> Result<Option<RunKey>> {
        const NEWEST: &str = "started_at DESC, id DESC";
        let in_tree =
            format!("SELECT id FROM live CROSS JOIN run ON id = run WHERE tree = ? ORDER BY {NEWEST} LIMIT 1");
        if let Some(key) = self.connection.query_row(&in_tree, [tree], |row| row.get(0)).optional()? {
            return Ok(Some(key));
        }
        // The first only saves the second from reading every run.
        let first = |sql: String| self.connection.query_row(&sql, [], |row| row.get(0)).optional();
        match first(format!(
            "SELECT id FROM (SELECT id, imported FROM run ORDER BY {NEWEST} LIMIT {WALKED}) WHERE NOT imported"
        ))? {
            None => Ok(first(format!("SELECT id FROM run ORDER BY imported, {NEWEST} LIMIT 1"))?),
            own => Ok(own),
        }
    }

    /// In order.
    pub(super) fn keys_matching(&self, filter: &Filter, among: &RangeInclusive<i64>) -> Result<Vec<i64>> {
        let condition = filter.condition();
        let (first, last) = (among.start(), among.end());
        let sql = format!("SELECT id FROM run WHERE id BETWEEN {first} AND {last} AND {} ORDER BY id", condition.sql);
        Ok(self.connection.prepare(&sql)?.query_map(condition.params(), |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    fn start_of_nth_newest(&self, filter: &Filter) -> Result<Option<Timestamp>> {
        let sql = "SELECT started_at FROM run WHERE started_at >= ? AND started_at < ?
                   ORDER BY started_at DESC LIMIT 1 OFFSET ?";
        let (since, before) = (filter.since.map_or(i64::MIN, |at| at.0), filter.before.map_or(i64::MAX, |at| at.0));
        Ok(self.connection.query_row(sql, (since, before, WALKED), |row| row.get(0)).optional()?)
    }

    /// Returns how many runs it visited.
    fn walk(&self, filter: &Filter, limit: usize, visit: &mut impl FnMut(&RunRow) -> Result<()>) -> Result<usize> {
        let condition = filter.condition();
        let sql =
            format!("SELECT {} FROM run WHERE {} ORDER BY started_at DESC, id DESC", RunRow::SELECT, condition.sql);
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query(condition.params())?;
        for visited in 0..limit {
            let Some(row) = rows.next()? else { return Ok(visited) };
            visit(&RunRow::read(row, filter.now)?)?;
        }
        Ok(limit)
    }
}
