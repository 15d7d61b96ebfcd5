//! The rows that exports are made of. The views of the same names have the same columns.

use rusqlite::types::{FromSql, FromSqlResult, ValueRef};

use super::Value;
use crate::error::Result;
use crate::model::check::CheckType;
use crate::model::event::{EventKind, Source};
use crate::model::run::{Evidence, RunKind, StepStatus};
use crate::model::time::Timestamp;
use crate::model::verdict::{Outcome, Phase};
use crate::store::query::{Filter, RunRow};
use crate::store::{RunKey, Store};

/// An exported table that has many rows for each run.
pub struct ExportTable {
    columns: &'static [Column],
    /// The rest of the query for one run's rows, whose parameter is the run's key.
    from: &'static str,
}

/// A column's name, its SQL, and how to read it when it is not NULL.
struct Column(&'static str, &'static str, fn(ValueRef) -> FromSqlResult<Value>);

impl ExportTable {
    pub const STEPS: Self = Self {
        columns: &[
            Column("run_id", "run.uuid", id),
            Column("kind", "run.kind", word::<RunKind>),
            Column("pipeline", "run.pipeline", text),
            Column("project_type", "run.project_type", text),
            Column("user", "run.user", text),
            Column("project", "run.project", text),
            Column("branch", "run.branch", text),
            Column("commit", "run.revision", text),
            Column("step", "a.step", text),
            Column("attempt", "a.number", integer),
            Column("status", "a.status", word::<StepStatus>),
            Column("evidence", "a.evidence", word::<Evidence>),
            Column("started_at", "a.started_at", time),
            Column("ended_at", "a.ended_at", time),
            Column("duration_ms", "a.duration_ms", integer),
            Column("error_count", "iif(a.errors ISNULL, 0, json_array_length(a.errors))", integer),
            Column("error_code", "iif(a.errors ISNULL, NULL, a.errors ->> '$[#-1].code')", text),
            Column("error_message", "iif(a.errors ISNULL, NULL, a.errors ->> '$[#-1].message')", text),
            Column("metadata", "a.metadata", json),
            Column("reason", "a.reason", text),
        ],
        from: "run JOIN attempt a ON a.run = run.id WHERE run.id = ? ORDER BY a.position, a.seq",
    };

    pub const CHECKS: Self = Self {
        columns: &[
            Column("run_id", "run.uuid", id),
            Column("pipeline", "run.pipeline", text),
            Column("user", "run.user", text),
            Column("project", "run.project", text),
            Column("branch", "run.branch", text),
            Column("commit", "run.revision", text),
            Column("step", "s.name", text),
            Column("attempt", "c.attempt", integer),
            Column("check", "c.name", text),
            Column("check_type", "c.type", word::<CheckType>),
            Column("phase", "c.phase", word::<Phase>),
            Column("outcome", "c.outcome", word::<Outcome>),
            Column("started_at", "c.started_at", time),
            Column("duration_ms", "c.duration_ms", integer),
            Column("exit_code", "c.exit_code", integer),
            Column("command", "c.command", text),
            Column("message", "c.message", text),
            Column("output", "c.output", text),
            Column("fingerprint", "iif(c.fingerprint ISNULL, NULL, printf('%016x', c.fingerprint))", text),
        ],
        from: "run JOIN check_result c ON c.run = run.id LEFT JOIN step s USING (run, position)
               WHERE run.id = ? ORDER BY c.seq",
    };

    pub const EVENTS: Self = Self {
        columns: &[
            Column("run_id", "run.uuid", id),
            Column("pipeline", "run.pipeline", text),
            Column("seq", "e.seq + 1", integer),
            Column("at", "run.started_at + e.since_start", time),
            Column("event", "e.kind", word::<EventKind>),
            Column("source", "e.source", word::<Source>),
            Column("session_id", "nullif(ifnull(e.session, run.session_id), '')", text),
            Column("step", "s.name", text),
            Column("attempt", "e.attempt", integer),
            Column("detail", "e.detail", text),
        ],
        from: "run JOIN event e ON e.run = run.id LEFT JOIN step s USING (run, position)
               WHERE run.id = ? ORDER BY e.seq",
    };

    pub fn columns(&self) -> Vec<&'static str> {
        self.columns.iter().map(|&Column(name, ..)| name).collect()
    }
}

fn id(value: ValueRef<'_>) -> FromSqlResult<Value<'_>> {
    FromSql::column_result(value).map(Value::Id)
}

fn word<T: FromSql + Into<&'static str>>(value: ValueRef<'_>) -> FromSqlResult<Value<'_>> {
    T::column_result(value).map(|word| Value::Word(word.into()))
}

fn text(value: ValueRef<'_>) -> FromSqlResult<Value<'_>> {
    value.as_str().map(|text| Value::Text(text.into()))
}

fn json(value: ValueRef<'_>) -> FromSqlResult<Value<'_>> {
    value.as_str().map(Value::Json)
}

fn integer(value: ValueRef<'_>) -> FromSqlResult<Value<'_>> {
    value.as_i64().map(Value::Integer)
}

fn time(value: ValueRef<'_>) -> FromSqlResult<Value<'_>> {
    FromSql::column_result(value).map(Value::Time)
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
        let mut statement =
            self.connection.prepare_cached(&format!("SELECT {} FROM run WHERE id = ?", RunRow::columns(now)))?;
        for key in keys {
            if let Some(row) = statement.query([key])?.next()? {
                visit(&RunRow::read(row)?)?;
            }
        }
        Ok(())
    }

    /// Visits the rows that these runs have in the table, with a value for each column.
    pub fn scan(
        &self,
        table: &ExportTable,
        keys: &[RunKey],
        mut visit: impl FnMut(&[Value]) -> Result<()>,
    ) -> Result<()> {
        let expressions: Vec<_> = table.columns.iter().map(|&Column(_, sql, _)| sql).collect();
        let sql = format!("SELECT {} FROM {}", expressions.join(", "), table.from);
        let mut statement = self.connection.prepare_cached(&sql)?;
        for key in keys {
            let mut rows = statement.query([key])?;
            while let Some(row) = rows.next()? {
                let mut values = Vec::with_capacity(table.columns.len());
                for (index, Column(_, _, read)) in table.columns.iter().enumerate() {
                    values.push(match row.get_ref(index)? {
                        ValueRef::Null => Value::Null,
                        value => read(value).map_err(rusqlite::Error::from)?,
                    });
                }
                visit(&values)?;
            }
        }
        Ok(())
    }

    /// Runs `read` on one state of the database, and gives it up to `wanted` more connections that see that same state.
    pub fn read_with_connections<T>(&self, wanted: usize, read: impl FnOnce(Vec<Store>) -> Result<T>) -> Result<T> {
        // Without WAL, a writer that waited for the first connection would lock the others out, and both would stall.
        let journal: String = self.connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
        let wanted = if journal == "wal" { wanted } else { 0 };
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
