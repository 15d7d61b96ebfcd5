//! Adding rows to a table several to a statement, in which SQLite keeps its place instead of seeking for each.

use rusqlite::{CachedStatement, Connection, Statement};

use crate::error::Result;

const ROWS_TO_A_STATEMENT: usize = 32;

pub struct Inserts<'a> {
    connection: &'a Connection,
    /// The statement up to `VALUES`.
    head: &'static str,
    /// How many more rows are sure to come.
    promised: usize,
    /// With the number of rows that it takes.
    statement: Option<(CachedStatement<'a>, usize)>,
    bound: usize,
}

impl<'a> Inserts<'a> {
    /// At least `promised` rows must be pushed: only then has every one been written.
    pub fn new(connection: &'a Connection, head: &'static str, promised: usize) -> Self {
        Self { connection, head, promised, statement: None, bound: 0 }
    }

    /// Use `push_row!`.
    pub fn push(
        &mut self,
        columns: usize,
        bind: impl FnOnce(&mut Statement, usize) -> rusqlite::Result<()>,
    ) -> Result<()> {
        let rows = match self.promised + self.bound {
            ROWS_TO_A_STATEMENT.. => ROWS_TO_A_STATEMENT,
            _ => 1,
        };
        let statement = match &mut self.statement {
            Some((statement, size)) if *size == rows => statement,
            other => {
                let values = vec![format!("({})", vec!["?"; columns].join(",")); rows].join(",");
                &mut other.insert((self.connection.prepare_cached(&format!("{} VALUES {values}", self.head))?, rows)).0
            }
        };
        bind(statement, self.bound * columns)?;
        self.promised = self.promised.saturating_sub(1);
        self.bound = (self.bound + 1) % rows;
        if self.bound == 0 {
            statement.raw_execute()?;
        }
        Ok(())
    }
}

/// Adds a row of these values. Binding each as its own type is several times quicker than through `params!`.
macro_rules! push_row {
    ($inserts:expr, [$($value:expr),+ $(,)?]) => {
        $inserts.push([$(stringify!($value)),+].len(), |statement, mut number| {
            $(
                number += 1;
                statement.raw_bind_parameter(number, &$value)?;
            )+
            Ok(())
        })
    };
}
pub(super) use push_row;
