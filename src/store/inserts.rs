//! Adding packed rows to their tables.

use std::sync::LazyLock;

use rusqlite::Statement;
use rusqlite::types::{Null, ToSqlOutput, ValueRef};
use strum::VariantArray;

use super::packed::{Packed, Value};
use super::rows::{Rows, Table};
use super::{RunKey, Writer};
use crate::error::Result;

/// Within one statement SQLite keeps its place, instead of seeking for each row.
const ROWS_TO_A_STATEMENT: usize = 32;

impl Writer<'_> {
    /// Adds a run's own row, unless a run with its id is already here.
    pub(super) fn add_run_row(&self, rows: &Rows) -> Result<Option<RunKey>> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            format!("INSERT INTO run VALUES (NULL{}) ON CONFLICT DO NOTHING", ",?".repeat(Table::Run.columns()))
        });
        let (mut statement, (_, mut row)) = (self.connection.prepare_cached(&SQL)?, rows[Table::Run as usize]);
        (1..=Table::Run.columns()).try_for_each(|number| bind(&mut statement, number, row.value()))?;
        Ok((statement.raw_execute()? > 0).then(|| RunKey(self.connection.last_insert_rowid())))
    }

    /// Adds the other rows of these runs. `verb` gives the statement for each table, up to `INTO`.
    pub(super) fn add_parts(&self, verb: impl Fn(Table) -> &'static str, runs: &[(RunKey, Rows)]) -> Result<()> {
        Table::VARIANTS[1..].iter().try_for_each(|&table| self.add_to(table, verb(table), runs))
    }

    fn add_to(&self, table: Table, verb: &str, runs: &[(RunKey, Rows)]) -> Result<()> {
        let (columns, all) = (table.columns(), runs.iter().map(|(_, rows)| rows[table as usize].0).sum::<usize>());
        let mut parts =
            runs.iter().map(|(key, rows)| (key.0, rows[table as usize].1)).filter(|part| !part.1.is_empty());
        let (mut key, mut values) = (0, Packed(&[]));
        for (size, statements) in [(ROWS_TO_A_STATEMENT, all / ROWS_TO_A_STATEMENT), (1, all % ROWS_TO_A_STATEMENT)] {
            if statements == 0 {
                continue;
            }
            let blanks = vec![format!("(?{})", ",?".repeat(columns)); size].join(",");
            let mut statement = self.connection.prepare_cached(&format!("{verb} INTO {table} VALUES {blanks}"))?;
            for _ in 0..statements {
                for first in (1..).step_by(1 + columns).take(size) {
                    if values.is_empty() {
                        (key, values) = parts.next().unwrap_or((key, values));
                    }
                    bind(&mut statement, first, Value::Integer(key))?;
                    for number in first + 1..=first + columns {
                        bind(&mut statement, number, values.value())?;
                    }
                }
                statement.raw_execute()?;
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn bind(statement: &mut Statement, number: usize, value: Value) -> rusqlite::Result<()> {
    match value {
        Value::Null => statement.raw_bind_parameter(number, Null),
        Value::Integer(integer) => {
            statement.raw_bind_parameter(number, ToSqlOutput::Borrowed(ValueRef::Integer(integer)))
        }
        Value::Bytes(text) => statement.raw_bind_parameter(number, ToSqlOutput::Borrowed(ValueRef::Text(text))),
    }
}
