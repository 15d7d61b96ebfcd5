//! What an import needs to know of a run that is already here.

use rusqlite::OptionalExtension;

use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::{Run, StepStatus};
use crate::model::time::Timestamp;
use crate::store::{RunKey, Store};

#[derive(Debug, Clone, Copy)]
pub struct Held {
    pub key: RunKey,
    pub imported: bool,
    pub edition: Edition,
}

/// Orders two accounts of one run: the greater knows more. Fields count in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edition {
    /// A current-run file has only the last attempt of each step, so it never outranks the run's own record.
    first_hand: bool,
    updated_at: Timestamp,
    events: usize,
    /// Tells apart current-run files whose steps have no times.
    completed_steps: usize,
}

impl Edition {
    pub fn of(run: &Run) -> Self {
        let completed_steps = run.progress().0;
        Self { first_hand: !run.observed, updated_at: run.updated_at, events: run.events.len(), completed_steps }
    }
}

impl Store {
    pub fn held(&self, id: RunId) -> Result<Option<Held>> {
        let sql = "SELECT id, imported, NOT observed, updated_at, (SELECT count(*) FROM event WHERE run = id),
                          (SELECT count(*) FROM step s WHERE s.run = id AND s.status = ?) FROM run WHERE uuid = ?";
        let held = self.connection.prepare_cached(sql)?.query_row((StepStatus::Completed, id), |row| {
            let count = |index: usize| row.get::<_, u32>(index).map(|count| count as usize);
            let edition = Edition {
                first_hand: row.get(2)?,
                updated_at: row.get(3)?,
                events: count(4)?,
                completed_steps: count(5)?,
            };
            Ok(Held { key: row.get(0)?, imported: row.get(1)?, edition })
        });
        Ok(held.optional()?)
    }
}
