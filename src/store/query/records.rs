//! The rows that statistics are made of. Each kind reads only the columns that it needs, as every column costs time.

use rusqlite::functions::Context;

use super::collect::{Sum, Tally};
use crate::model::run::{StepError, StepStatus};
use crate::model::time::Timestamp;
use crate::model::verdict;
use crate::store::RunKey;
use crate::store::values::Json;

pub(super) const COMPLETED: u8 = StepStatus::Completed as u8;
const FAILED: u8 = StepStatus::Failed as u8;

/// Each result with what dimensions ask of its attempt. SQLite works out only the columns that a query uses.
const CHECK_RESULTS: &str = "(SELECT c.*, step.name AS step,
    (SELECT model FROM attempt WHERE (run, position, number) = (c.run, c.position, c.attempt)) AS model,
    (SELECT evidence FROM attempt WHERE (run, position, number) = (c.run, c.position, c.attempt)) AS evidence,
    (SELECT metadata FROM attempt WHERE (run, position, number) = (c.run, c.position, c.attempt)) AS metadata
    FROM check_result c CROSS JOIN step USING (run, position))";

/// A query for one kind of row. Its table is called `record`, has the columns `run` and `step`, and is joined to `run`.
pub struct Records<T: Tally> {
    pub(super) table: &'static str,
    pub(super) condition: String,
    pub(super) columns: &'static [&'static str],
    /// Is given a row that begins with `columns`.
    pub(super) read: fn(&Context) -> rusqlite::Result<T::Record>,
    /// Makes one record of a step's attempts. Only the last of them must then meet `condition`.
    pub(super) sum: Option<Sum<T::Record>>,
}

/// How an attempt or a check ended.
#[derive(Debug, Clone, Copy)]
pub struct Outcome {
    pub passed: bool,
    /// It is, or it checked, its step's first attempt.
    pub first: bool,
    pub failed_at: Option<Timestamp>,
}

impl Outcome {
    /// From a row that has the attempt's number second and the time third.
    fn read(row: &Context, passed: bool) -> rusqlite::Result<Self> {
        let first = row.get::<Option<i64>>(1)? == Some(1);
        Ok(Self { passed, first, failed_at: if passed { None } else { row.get(2)? } })
    }
}

/// A failed attempt, with its last error.
pub struct Failure {
    pub run: RunKey,
    pub failed_at: Option<Timestamp>,
    pub error: Option<StepError>,
}

/// A check's result, with what it ran on.
#[derive(Clone, Copy)]
pub struct CheckOnFiles<Inputs = String> {
    pub run: RunKey,
    pub started_at: Timestamp,
    pub passed: bool,
    /// Equal for results of the same check on the same files. `None` if the files are not known.
    pub inputs: Option<Inputs>,
}

impl<T: Tally<Record = Outcome>> Records<T> {
    /// Completed and failed attempts.
    pub fn attempts() -> Self {
        Self {
            table: "attempt",
            condition: format!("record.status IN ({COMPLETED}, {FAILED})"),
            columns: &["record.status", "record.number", "record.ended_at"],
            sum: None,
            read: |row| Outcome::read(row, row.get::<StepStatus>(0)? == StepStatus::Completed),
        }
    }

    /// Check results that were not skipped.
    pub fn checks() -> Self {
        Self {
            table: CHECK_RESULTS,
            condition: check_ran(),
            columns: &["record.outcome", "record.attempt", "record.started_at"],
            sum: None,
            read: |row| Outcome::read(row, check_passed(row)?),
        }
    }
}

impl Records<Vec<Failure>> {
    pub fn failures() -> Self {
        Self {
            table: "attempt",
            condition: format!("record.status = {FAILED}"),
            columns: &["record.run", "record.ended_at", "record.errors"],
            sum: None,
            read: |row| {
                let Json::<Vec<StepError>>(mut errors) = row.get(2)?;
                Ok(Failure { run: row.get(0)?, failed_at: row.get(1)?, error: errors.pop() })
            },
        }
    }
}

impl Records<Vec<CheckOnFiles>> {
    /// Check results that were not skipped.
    pub fn checks_on_files() -> Self {
        const INPUTS: &str = "iif(record.fingerprint ISNULL, NULL,
            json_array(record.fingerprint, run.pipeline, record.step, record.name, record.phase, record.command))";
        Self {
            table: CHECK_RESULTS,
            condition: check_ran(),
            columns: &["record.outcome", "record.run", "record.started_at", INPUTS],
            sum: None,
            read: |row| {
                let passed = check_passed(row)?;
                Ok(CheckOnFiles { passed, run: row.get(1)?, started_at: row.get(2)?, inputs: row.get(3)? })
            },
        }
    }
}

fn check_ran() -> String {
    format!("record.outcome <> {}", verdict::Outcome::Skipped as u8)
}

/// From a row that has the outcome first.
fn check_passed(row: &Context) -> rusqlite::Result<bool> {
    Ok(row.get::<verdict::Outcome>(0)? == verdict::Outcome::Passed)
}
