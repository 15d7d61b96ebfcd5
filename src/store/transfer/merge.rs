//! Adding runs from elsewhere, which may already be here.

use rusqlite::{OptionalExtension, Row, named_params};

use crate::error::Result;
use crate::model::id::{Fingerprint, RunId};
use crate::model::run::{Run, StepStatus};
use crate::model::time::Timestamp;
use crate::model::usage::count_responses;
use crate::store::{RunKey, Store, Writer};

/// Orders two accounts of one run: the greater knows more. The fields count in the order in which they are declared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edition {
    /// A current-run file has only the last attempt of each step, so it never outranks the run's own record.
    first_hand: bool,
    updated_at: Timestamp,
    events: u32,
    /// A check can fail again with no event.
    checks: u32,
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
            checks: run.checks.len() as u32,
            completed_steps: run.progress().0 as u32,
            responses: count_responses(&run.responses) as u32,
        }
    }
}

/// The account of a run that the database already has.
#[derive(Debug, Clone, Copy)]
pub struct StoredRun {
    pub key: RunKey,
    pub imported: bool,
    /// Of the ref that it was pulled from.
    pub sender: Option<Fingerprint>,
    pub edition: Edition,
}

impl Store {
    pub fn stored_run(&self, id: RunId) -> Result<Option<StoredRun>> {
        let mut select = self.connection.prepare_cached(
            "SELECT id, imported, NOT observed, updated_at,
                    (SELECT count(*) FROM event WHERE run = id),
                    (SELECT count(*) FROM step WHERE run = id AND step.status = :completed),
                    (SELECT count(*) FROM response WHERE run = run.id),
                    (SELECT count(*) FROM check_result WHERE run = id), sender
             FROM run WHERE uuid = :uuid",
        )?;
        let read = |row: &Row| {
            let edition = Edition {
                first_hand: row.get(2)?,
                updated_at: row.get(3)?,
                events: row.get(4)?,
                checks: row.get(7)?,
                completed_steps: row.get(5)?,
                responses: row.get(6)?,
            };
            Ok(StoredRun { key: row.get(0)?, imported: row.get(1)?, sender: row.get(8)?, edition })
        };
        Ok(select.query_row(named_params! { ":completed": StepStatus::Completed, ":uuid": id }, read).optional()?)
    }
}

impl Writer<'_> {
    pub fn replace(&self, stored: StoredRun, run: &Run) -> Result<()> {
        self.delete(stored.key)?;
        let key = self.insert(run)?;
        stored.sender.map_or(Ok(()), |sender| self.set_sender(key, sender))
    }
}
