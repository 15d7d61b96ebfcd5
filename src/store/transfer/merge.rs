//! Adding runs from elsewhere, which may already be here.

use super::parcel::{Edition, Incoming};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::StepStatus;
use crate::store::rows::Rows;
use crate::store::{RunKey, Writer};

#[derive(Debug, Clone, Copy)]
pub struct Held {
    pub key: RunKey,
    pub imported: bool,
    pub edition: Edition,
}

/// Adds many runs, a table at a time. They are whole only after `finish`.
pub struct Merge<'a> {
    writer: &'a Writer<'a>,
    /// Runs that have only their own row so far, in the order of their keys.
    begun: Vec<(RunKey, Rows<'a>)>,
}

impl<'a> Merge<'a> {
    pub fn new(writer: &'a Writer) -> Self {
        Self { writer, begun: Vec::new() }
    }

    /// Adds the run or, if there is already one with its id, describes that.
    pub fn offer(&mut self, run: &Incoming<'a>) -> Result<Option<Held>> {
        if let Some(key) = self.writer.add_run_row(&run.rows)? {
            self.begun.push((key, run.rows));
            return Ok(None);
        }
        let held = self.held(run.id)?;
        if self.begun.first().is_none_or(|&(first, _)| held.key < first) {
            return Ok(Some(held));
        }
        self.finish()?;
        self.held(run.id).map(Some)
    }

    pub fn replace(&mut self, held: Held, run: &Incoming<'a>) -> Result<()> {
        self.writer.delete(held.key)?;
        self.offer(run).map(drop)
    }

    pub fn finish(&mut self) -> Result<()> {
        // With FAIL, SQLite keeps no copy of the pages to undo one statement by. An error ends the whole transaction anyway.
        self.writer.add_parts(|_| "INSERT OR FAIL", &std::mem::take(&mut self.begun))
    }

    fn held(&self, id: RunId) -> Result<Held> {
        let sql = "SELECT id, imported, NOT observed, updated_at, (SELECT count(*) FROM event WHERE run = id),
                          (SELECT count(*) FROM step s WHERE s.run = id AND s.status = ?) FROM run WHERE uuid = ?";
        Ok(self.writer.connection.prepare_cached(sql)?.query_row((StepStatus::Completed, id), |row| {
            let edition = Edition::new(row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?);
            Ok(Held { key: row.get(0)?, imported: row.get(1)?, edition })
        })?)
    }
}
