//! The rows that exports are made of. The views of the same names have the same columns.

use rusqlite::Row;
use rusqlite::types::{FromSql, FromSqlResult, ValueRef};

use self::Type::{Flag, Id, Integer, Json, Progress, Real, Text, Time, Word};
use super::Value;
use crate::error::Result;
use crate::model::check::CheckType;
use crate::model::event::{ActorKind, EventKind, Source};
use crate::model::run::{Evidence, RunKind, StepStatus};
use crate::model::time::Timestamp;
use crate::model::verdict::{Outcome, Phase};
use crate::store::query::{Filter, RunRow, expiry};
use crate::store::{RunKey, Store};

/// An exported table that has many rows for each run.
pub struct ExportTable {
    /// From the table `run`. Every row starts with these.
    run_columns: &'static [Column],
    own_columns: &'static [Column],
    /// The rest of the query for `own_columns`, whose parameter is the run's key.
    from: &'static str,
}

/// A column's name, its SQL and its type.
struct Column(&'static str, &'static str, Type);

#[derive(Clone, Copy)]
enum Type {
    Id,
    Text,
    Json,
    Integer,
    Real,
    Flag,
    Time,
    /// The status of a step or an attempt, whose name depends on whether the run has ended.
    Progress,
    /// A code, which is exported as its name.
    Word(fn(ValueRef) -> FromSqlResult<&'static str>),
}

/// What a column holds, for formats that have types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Text,
    Json,
    Integer,
    Real,
    /// 0 or 1 in other formats.
    Flag,
    Time,
}

impl From<Type> for ColumnType {
    fn from(stored: Type) -> Self {
        match stored {
            Id | Text | Progress | Word(_) => Self::Text,
            Json => Self::Json,
            Integer => Self::Integer,
            Real => Self::Real,
            Flag => Self::Flag,
            Time => Self::Time,
        }
    }
}

const COSTLIEST_MODEL: &str = "iif(count(DISTINCT a.model) < 2, min(a.model), (
    SELECT model FROM attempt WHERE run = s.run AND position = s.position AND model NOTNULL
    GROUP BY model ORDER BY total(cost_usd) DESC, model))";

impl ExportTable {
    pub const STEPS: Self = Self {
        run_columns: &[
            Column("run_id", "uuid", Id),
            Column("kind", "kind", Word(name_of::<RunKind>)),
            Column("pipeline", "pipeline", Text),
            Column("project_type", "project_type", Text),
            Column("user", "user", Text),
            Column("project", "project", Text),
            Column("branch", "branch", Text),
            Column("commit", "revision", Text),
        ],
        own_columns: &[
            Column("step", "a.step", Text),
            Column("attempt", "a.number", Integer),
            Column("status", "a.status", Progress),
            Column("evidence", "a.evidence", Word(name_of::<Evidence>)),
            Column("started_at", "a.started_at", Time),
            Column("ended_at", "a.ended_at", Time),
            Column("duration_ms", "a.duration_ms", Integer),
            Column("error_count", "iif(a.errors ISNULL, 0, json_array_length(a.errors))", Integer),
            Column("error_code", "iif(a.errors ISNULL, NULL, a.errors ->> '$[#-1].code')", Text),
            Column("error_message", "iif(a.errors ISNULL, NULL, a.errors ->> '$[#-1].message')", Text),
            Column("metadata", "a.metadata", Json),
            Column("reason", "a.reason", Text),
            Column("snapshot", "a.snapshot", Text),
            Column("head_commit", "a.head_commit", Text),
            Column("dirty", "a.dirty", Flag),
            Column("waiting_ms", "a.waiting_ms", Integer),
            Column("check_ms", "a.check_ms", Integer),
            Column("model", "a.model", Text),
            Column("input_tokens", "a.input_tokens", Integer),
            Column("output_tokens", "a.output_tokens", Integer),
            Column("cache_write_tokens", "a.cache_write_tokens", Integer),
            Column("cache_read_tokens", "a.cache_read_tokens", Integer),
            Column("cost_usd", "a.cost_usd", Real),
            Column("tests_only", "a.tests_only", Flag),
        ],
        from: "attempt a WHERE run = ? ORDER BY position, seq",
    };

    pub const STEP_TOTALS: Self = Self {
        run_columns: Self::STEPS.run_columns,
        own_columns: &[
            Column("step", "s.name", Text),
            Column("status", "s.status", Progress),
            Column("evidence", "last.evidence", Word(name_of::<Evidence>)),
            Column("attempts", "count(a.number)", Integer),
            Column("failures", "count(*) FILTER (WHERE a.status = 2)", Integer),
            Column("started_at", "min(a.started_at)", Time),
            Column("ended_at", "last.ended_at", Time),
            Column("duration_ms", "sum(a.duration_ms)", Integer),
            Column("retry_ms", "sum(a.duration_ms * (a.number > 1 IS TRUE))", Integer),
            Column("waiting_ms", "sum(a.waiting_ms)", Integer),
            Column("check_ms", "sum(a.check_ms)", Integer),
            Column("metadata", "last.metadata", Json),
            Column("model", COSTLIEST_MODEL, Text),
            Column("input_tokens", "sum(a.input_tokens)", Integer),
            Column("output_tokens", "sum(a.output_tokens)", Integer),
            Column("cache_write_tokens", "sum(a.cache_write_tokens)", Integer),
            Column("cache_read_tokens", "sum(a.cache_read_tokens)", Integer),
            Column("cost_usd", "iif(count(a.model) = count(a.cost_usd), sum(a.cost_usd), NULL)", Real),
            Column("completed", "last.status IS 1", Flag),
            Column("tests_only", "max(a.tests_only)", Flag),
        ],
        from: "step s LEFT JOIN attempt a USING (run, position)
               LEFT JOIN attempt last ON (last.run, last.position, last.seq) =
                   (s.run, s.position, (SELECT max(seq) FROM attempt WHERE run = s.run AND position = s.position))
               WHERE s.run = ? GROUP BY s.position ORDER BY s.position",
    };

    pub const CHECKS: Self = Self {
        run_columns: &[
            Column("run_id", "uuid", Id),
            Column("pipeline", "pipeline", Text),
            Column("user", "user", Text),
            Column("project", "project", Text),
            Column("branch", "branch", Text),
            Column("commit", "revision", Text),
        ],
        own_columns: &[
            Column("step", "s.name", Text),
            Column("attempt", "c.attempt", Integer),
            Column("check", "c.name", Text),
            Column("check_type", "c.type", Word(name_of::<CheckType>)),
            Column("phase", "c.phase", Word(name_of::<Phase>)),
            Column("outcome", "c.outcome", Word(name_of::<Outcome>)),
            Column("started_at", "c.started_at", Time),
            Column("duration_ms", "c.duration_ms", Integer),
            Column("exit_code", "c.exit_code", Integer),
            Column("command", "c.command", Text),
            Column("message", "c.message", Text),
            Column("output", "c.output", Text),
            Column("fingerprint", "iif(c.fingerprint ISNULL, NULL, printf('%016x', c.fingerprint))", Text),
            Column("snapshot", "c.snapshot", Text),
            Column("head_commit", "c.head_commit", Text),
            Column("dirty", "c.dirty", Flag),
        ],
        from: "check_result c LEFT JOIN step s USING (run, position) WHERE c.run = ? ORDER BY c.seq",
    };

    pub const EVENTS: Self = Self {
        run_columns: &[Column("run_id", "uuid", Id), Column("pipeline", "pipeline", Text)],
        own_columns: &[
            Column("seq", "e.seq + 1", Integer),
            Column("at", "run.started_at + e.since_start", Time),
            Column("event", "e.kind", Word(name_of::<EventKind>)),
            Column("source", "e.source", Word(name_of::<Source>)),
            Column("session_id", "nullif(ifnull(e.session, run.session_id), '')", Text),
            Column("step", "s.name", Text),
            Column("attempt", "e.attempt", Integer),
            Column("detail", "e.detail", Text),
            Column("actor", "e.actor", Word(name_of::<ActorKind>)),
            Column("user", "e.user", Text),
        ],
        from: "run JOIN event e ON e.run = run.id LEFT JOIN step s USING (run, position)
               WHERE run.id = ? ORDER BY e.seq",
    };

    pub fn columns(&self) -> Vec<(&'static str, ColumnType)> {
        self.run_columns.iter().chain(self.own_columns).map(|&Column(name, _, stored)| (name, stored.into())).collect()
    }
}

/// One row of an `ExportTable`.
pub struct ExportRow<'a> {
    pub run: RunKey,
    pub run_values: &'a [Value<'a>],
    pub own_values: &'a [Value<'a>],
}

fn expressions(columns: &[Column]) -> String {
    columns.iter().map(|&Column(_, sql, _)| sql).collect::<Vec<_>>().join(", ")
}

fn name_of<T: FromSql + Into<&'static str>>(code: ValueRef) -> FromSqlResult<&'static str> {
    T::column_result(code).map(T::into)
}

fn read_values<'a>(row: &'a Row, columns: &[Column], run_has_ended: bool) -> rusqlite::Result<Vec<Value<'a>>> {
    let mut values = Vec::with_capacity(columns.len());
    for (index, &Column(_, _, column_type)) in columns.iter().enumerate() {
        match (row.get_ref(index)?, column_type) {
            (ValueRef::Null, _) => values.push(Value::Null),
            (value, Id) => values.push(Value::Id(FromSql::column_result(value)?)),
            (value, Text) => values.push(Value::Text(value.as_str()?.into())),
            (value, Json) => values.push(Value::Json(value.as_str()?)),
            (value, Integer | Flag) => values.push(Value::Integer(value.as_i64()?)),
            (value, Real) => values.push(Value::Real(FromSql::column_result(value)?)),
            (value, Progress) => values.push(Value::Word(StepStatus::column_result(value)?.shown(run_has_ended))),
            (value, Time) => values.push(Value::Time(Timestamp(value.as_i64()?))),
            (value, Word(name_of)) => values.push(Value::Word(name_of(value)?)),
        }
    }
    Ok(values)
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
        let mut statement = self.connection.prepare_cached(&format!("{} WHERE run.id = ?", RunRow::select(now)))?;
        for key in keys {
            if let Some(row) = statement.query([key])?.next()? {
                visit(&RunRow::read(row)?)?;
            }
        }
        Ok(())
    }

    /// Visits the rows that these runs have in the table.
    pub fn scan(
        &self,
        table: &ExportTable,
        keys: &[RunKey],
        now: Timestamp,
        mut visit: impl FnMut(ExportRow) -> Result<()>,
    ) -> Result<()> {
        let of_run = expressions(table.run_columns);
        let run_sql = format!("SELECT {of_run}, NOT {} FROM run WHERE id = ?", expiry::is_under_way(now));
        let own_sql = format!("SELECT {} FROM {}", expressions(table.own_columns), table.from);
        // A join would read the run again for each of its rows.
        let mut runs = self.connection.prepare_cached(&run_sql)?;
        let mut rows = self.connection.prepare_cached(&own_sql)?;
        for &run in keys {
            let mut found = runs.query([run])?;
            let Some(run_row) = found.next()? else { continue };
            let has_ended = run_row.get(table.run_columns.len())?;
            let run_values = &read_values(run_row, table.run_columns, has_ended)?;
            let mut rows = rows.query([run])?;
            while let Some(row) = rows.next()? {
                visit(ExportRow { run, run_values, own_values: &read_values(row, table.own_columns, has_ended)? })?;
            }
        }
        Ok(())
    }

    /// Runs `read` on one state of the database, and gives it up to `wanted` more connections that see that same state.
    pub fn read_with_connections<T>(&self, wanted: usize, read: impl FnOnce(Vec<Store>) -> Result<T>) -> Result<T> {
        // Without WAL, a writer that waited for the first connection would lock the others out, and both would stall.
        let wanted = if self.shares_wal()? { wanted } else { 0 };
        let before = self.generation()?;
        // A connection that cannot be opened only makes the work slower.
        let mut others: Vec<_> = (0..wanted).filter_map(|_| Store::open(self.path()).ok()?).collect();
        for other in &others {
            other.connection.execute_batch("BEGIN")?;
            // A transaction's state is fixed by its first read.
            other.generation()?;
        }
        let _transaction = self.connection.unchecked_transaction()?;
        // If somebody has committed meanwhile, they may see different states.
        if self.generation()? != before {
            others.clear();
        }
        read(others)
    }
}
