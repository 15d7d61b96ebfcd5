//! Copying the database while others use it.

use std::path::Path;

use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};

use crate::error::{Error, Result};
use crate::store::Store;

const PAGES_AT_A_TIME: i32 = 2048;

impl Store {
    /// Copies one state of the database into the empty file `target`, which the caller syncs or discards.
    /// `go_on` is asked between pieces. Returns the number of runs in the copy.
    pub fn copy_to(&self, target: &Path, mut go_on: impl FnMut() -> Result<()>) -> Result<usize> {
        let failed = |error: rusqlite::Error| {
            Error::new(format!("the copy could not be made ({error})"))
                .hint("check the free space there, and the history with `pipeline doctor`")
        };
        let mut copy = Connection::open(target).map_err(failed)?;
        copy.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF").map_err(failed)?;
        // Outside a read transaction, each write by another process would start the copy afresh.
        self.snapshot(|| {
            let runs: i64 = self.connection.query_row("SELECT count(*) FROM run", [], |row| row.get(0))?;
            let backup = Backup::new(&self.connection, &mut copy).map_err(failed)?;
            while backup.step(PAGES_AT_A_TIME).map_err(failed)? != StepResult::Done {
                go_on()?;
            }
            Ok(runs as usize)
        })
    }
}
