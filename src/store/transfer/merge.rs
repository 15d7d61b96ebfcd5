//! Adding runs from elsewhere, which may already be here.

use rusqlite::{OptionalExtension, Row, named_params};

use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::{Run, StepStatus};
use crate::model::time::Timestamp;
use crate::model::usage::count_responses;
use crate::store::{RunKey, Writer};

/// Orders two accounts of one run: the greater knows more. The fields count in the order in which they are declared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edition {
    /// A current-run file has only the last attempt of each step, so it never outranks the run's own record.
    first_hand: bool,
    updated_at: Timestamp,
    events: u32,
    /// Tells apart current-run files whose steps have no times.
    completed_steps: u32,
    /// A response may be read only after the run's last event.
    responses: u32,
}

impl Edition {
    pub fn of(run: &Run) -> Self {
        Self {
            first_hand: !run.observed,
            updated_at: run.updated_at,
            events: run.events.len() as u32,
            completed_steps: run.progress().0 as u32,
            responses: count_responses(&run.responses) as u32,
        }
    }
}

/// The account of a run that the database already has.
#[derive(Debug, Clone, Copy)]
pub struct StoredRun {
    key: RunKey,
    pub imported: bool,
    pub edition: Edition,
}

impl Writer<'_> {
    pub fn stored_run(&self, id: RunId) -> Result<Option<StoredRun>> {
        let mut select = self.connection.prepare_cached(
            "SELECT id, imported, NOT observed, updated_at,
                    (SELECT count(*) FROM event WHERE run = id),
                    (SELECT count(*) FROM step WHERE run = id AND step.status = :completed),
                    (SELECT count(*) FROM response WHERE run = run.id)
             FROM run WHERE uuid = :uuid",
        )?;
        let read = |row: &Row| {
            let edition = Edition {
                first_hand: row.get(2)?,
                updated_at: row.get(3)?,
                events: row.get(4)?,
                completed_steps: row.get(5)?,
                responses: row.get(6)?,
            };
            Ok(StoredRun { key: row.get(0)?, imported: row.get(1)?, edition })
        };
        Ok(select.query_row(named_params! { ":completed": StepStatus::Completed, ":uuid": id }, read).optional()?)
    }

    pub fn replace(&self, stored: StoredRun, run: &Run) -> Result<()> {
        self.delete(stored.key)?;
        self.insert(run).map(drop)
    }
}
