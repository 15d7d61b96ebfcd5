//! A run as the values of its rows, packed into bytes. An import packs on many threads, and leaves its one writer
//! nothing to do but bind.

use rusqlite::types::{FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use strum::{EnumCount, VariantArray};

use super::packed::{Packed, Value};
use super::values::Json;
use crate::error::Result;
use crate::model::run::{Run, Step};

/// The tables that hold a run. Each row begins with the run's key, which is not packed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumCount, VariantArray, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Table {
    Run,
    Step,
    Attempt,
    CheckResult,
    Event,
}

impl Table {
    /// Of what is packed.
    pub fn columns(self) -> usize {
        match self {
            Self::Run => 20,
            Self::Step => 4,
            Self::Attempt => 13,
            Self::CheckResult => 14,
            Self::Event => 8,
        }
    }
}

/// One run's rows of each table: their number, and their values.
pub type Rows<'a> = [(usize, Packed<'a>); Table::COUNT];

/// Packs one run at a time.
#[derive(Default)]
pub struct Packer {
    tables: [(usize, Vec<u8>); Table::COUNT],
}

/// Packs a row of these values, in the order of the table's columns. Each is converted as its own type, which is
/// several times quicker than through `dyn ToSql`.
macro_rules! row {
    ($packer:expr, $table:expr, [$($value:expr),+ $(,)?]) => {{
        debug_assert_eq!([$(stringify!($value)),+].len(), $table.columns());
        let (rows, bytes) = &mut $packer.tables[$table as usize];
        *rows += 1;
        $(pack(bytes, &$value)?;)+
    }};
}

#[inline(always)]
fn pack(bytes: &mut Vec<u8>, value: &impl ToSql) -> rusqlite::Result<()> {
    match value.to_sql()? {
        ToSqlOutput::Borrowed(value) => plain(value)?.pack(bytes),
        ToSqlOutput::Owned(value) => plain((&value).into())?.pack(bytes),
        _ => return Err(FromSqlError::InvalidType.into()),
    }
    Ok(())
}

/// A run holds only integers and text.
#[inline(always)]
fn plain(value: ValueRef) -> FromSqlResult<Value> {
    match value {
        ValueRef::Null => Ok(Value::Null),
        ValueRef::Integer(integer) => Ok(Value::Integer(integer)),
        ValueRef::Text(text) => Ok(Value::Bytes(text)),
        ValueRef::Real(_) | ValueRef::Blob(_) => Err(FromSqlError::InvalidType),
    }
}

impl Packer {
    /// All of a run that the database does not have.
    pub fn whole(&mut self, run: &Run) -> Result<Rows<'_>> {
        self.clear();
        #[rustfmt::skip]
        row!(self, Table::Run, [
            run.started_at, run.status, run.kind, run.expires_at, run.ended_at, run.updated_at, run.paused_at,
            run.paused_ms, run.observed, run.imported, run.run_id, run.pipeline, run.project_type, run.user,
            run.project, run.branch, run.commit, run.session_id, run.label, run.reason,
        ]);
        self.steps(&[], &run.steps)?;
        self.checks(run, 0)?;
        self.events(run, 0)?;
        Ok(self.rows())
    }

    /// The steps and attempts that differ from `before`, and the check results and events, numbered from these.
    pub fn changes(&mut self, before: &[Step], run: &Run, first_check: u32, first_event: u32) -> Result<Rows<'_>> {
        self.clear();
        self.steps(before, &run.steps)?;
        self.checks(run, first_check)?;
        self.events(run, first_event)?;
        Ok(self.rows())
    }

    fn clear(&mut self) {
        for (rows, bytes) in &mut self.tables {
            *rows = 0;
            bytes.clear();
        }
    }

    fn rows(&self) -> Rows<'_> {
        self.tables.each_ref().map(|(rows, bytes)| (*rows, Packed(bytes)))
    }

    fn steps(&mut self, before: &[Step], steps: &[Step]) -> Result<()> {
        for (position, step) in (0u32..).zip(steps) {
            let old = before.get(position as usize);
            if old == Some(step) {
                continue;
            }
            row!(self, Table::Step, [position, step.status, step.optional, step.name]);
            for (seq, attempt) in (0u32..).zip(&step.attempts) {
                if old.is_some_and(|old| old.name == step.name && old.attempts.get(seq as usize) == Some(attempt)) {
                    continue;
                }
                let errors = (!attempt.errors.is_empty()).then_some(Json(&attempt.errors));
                let metadata = (!attempt.metadata.is_empty()).then_some(Json(&attempt.metadata));
                #[rustfmt::skip]
                row!(self, Table::Attempt, [
                    position, seq, step.name, attempt.number, attempt.status, attempt.evidence, attempt.started_at,
                    attempt.ended_at, attempt.duration_ms, attempt.paused_ms, attempt.reason, errors, metadata,
                ]);
            }
        }
        Ok(())
    }

    fn checks(&mut self, run: &Run, first: u32) -> Result<()> {
        for (seq, record) in (first..).zip(&run.checks) {
            let result = &record.result;
            #[rustfmt::skip]
            row!(self, Table::CheckResult, [
                seq, record.step as u32, record.attempt, result.phase, result.outcome, result.check_type, result.name,
                result.fingerprint, result.started_at, result.duration_ms, result.exit_code, result.command,
                result.message, result.output,
            ]);
        }
        Ok(())
    }

    fn events(&mut self, run: &Run, first: u32) -> Result<()> {
        for (seq, event) in (first..).zip(&run.events) {
            let session = match &event.session_id {
                None => Some(""),
                own if *own == run.session_id => None,
                other => other.as_deref(),
            };
            let position = event.step.map(|position| position as u32);
            #[rustfmt::skip]
            row!(self, Table::Event, [
                seq, event.at - run.started_at, event.kind, event.source, position, event.attempt, session, event.detail,
            ]);
        }
        Ok(())
    }
}
