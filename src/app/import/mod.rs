//! Merging exported histories and current-run files into this one.
//!
//! A file is read whole by `prepare`, so that a bad line changes nothing, and only then written by `merge`.

pub mod history_line;
mod prepare;
mod reader;
pub mod sanity;
mod spool;

use crate::error::Result;
use crate::store::transfer::{LongJob, Merge, Parcel};
use crate::store::{Store, Writer};
pub use prepare::prepare;
pub use spool::Spool;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub added: usize,
    pub updated: usize,
    /// Already here, as late or later.
    pub unchanged: usize,
    /// The file's is later, but the run was recorded here.
    pub kept: usize,
}

/// Writes whole runs, giving way to other writers. If it is cut short, importing the file again finishes the job.
/// `progress` is told how many more have been dealt with.
pub fn merge(store: &Store, spool: Spool, progress: impl Fn(usize)) -> Result<Tally> {
    let mut import = Import { parcels: spool.into_parcels()?, progress, tally: Tally::default() };
    store.in_turns(&mut import).map(|()| import.tally)
}

struct Import<I, P> {
    parcels: I,
    progress: P,
    tally: Tally,
}

impl<I: Iterator<Item = Result<Parcel>>, P: Fn(usize)> LongJob for Import<I, P> {
    fn step(&mut self, writer: &Writer) -> Result<bool> {
        let Some(parcel) = self.parcels.next().transpose()? else { return Ok(false) };
        merge_parcel(writer, &parcel, &mut self.tally)?;
        (self.progress)(parcel.runs);
        Ok(true)
    }
}

fn merge_parcel(writer: &Writer, parcel: &Parcel, tally: &mut Tally) -> Result<()> {
    let mut merge = Merge::new(writer);
    for run in parcel.unpack() {
        match merge.offer(&run)? {
            None => tally.added += 1,
            Some(held) if run.undated || run.edition <= held.edition => tally.unchanged += 1,
            Some(held) if !held.imported => tally.kept += 1,
            Some(held) => {
                merge.replace(held, &run)?;
                tally.updated += 1;
            }
        }
    }
    merge.finish()
}
