//! Runs from elsewhere, packed and ready to be written.

use uuid::Uuid;

use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::Run;
use crate::model::time::Timestamp;
use crate::store::packed::{Packed, Value};
use crate::store::rows::{Packer, Rows};

#[derive(Default)]
pub struct Parcel {
    pub bytes: Vec<u8>,
    pub runs: usize,
}

pub struct Incoming<'a> {
    pub(super) id: RunId,
    pub edition: Edition,
    /// Its file gave no time at all, so its edition says nothing.
    pub undated: bool,
    pub(super) rows: Rows<'a>,
}

/// Orders two accounts of one run: the greater knows more. These count, in this order:
/// - Whether it is first hand. A current-run file has only the last attempt of each step, so it never outranks the run's own record.
/// - When it was last updated.
/// - Its number of events.
/// - Its number of completed steps, which tells apart current-run files whose steps have no times.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edition([i64; 4]);

impl Edition {
    pub(super) fn new(first_hand: bool, updated_at: Timestamp, events: u32, completed_steps: u32) -> Self {
        Self([first_hand.into(), updated_at.0, events.into(), completed_steps.into()])
    }
}

impl Parcel {
    pub fn push(&mut self, run: &Run, undated: bool, packer: &mut Packer) -> Result<()> {
        let rows = packer.whole(run)?;
        let id = <[u64; 2]>::from(run.run_id.0.as_u64_pair()).map(u64::cast_signed);
        let edition = Edition::new(!run.observed, run.updated_at, run.events.len() as u32, run.progress().0 as u32);
        for integer in id.into_iter().chain(edition.0).chain([undated.into()]) {
            Value::Integer(integer).pack(&mut self.bytes);
        }
        for (count, values) in rows {
            Value::Integer(count as i64).pack(&mut self.bytes);
            Value::Bytes(values.0).pack(&mut self.bytes);
        }
        self.runs += 1;
        Ok(())
    }

    pub fn unpack(&self) -> impl Iterator<Item = Incoming<'_>> {
        let mut rest = Packed(&self.bytes);
        (0..self.runs).map(move |_| Incoming {
            id: RunId(Uuid::from_u64_pair(rest.integer().cast_unsigned(), rest.integer().cast_unsigned())),
            edition: Edition(std::array::from_fn(|_| rest.integer())),
            undated: rest.integer() != 0,
            rows: std::array::from_fn(|_| (rest.integer() as usize, Packed(rest.bytes()))),
        })
    }
}
