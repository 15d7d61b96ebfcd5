//! Merging exported histories and current-run files into this one.
//!
//! A file is read twice: by `check`, so that a bad line changes nothing, and then by `merge`. Neither holds it in memory.

mod check;
pub mod history_line;
mod reader;
pub mod sanity;

use std::io::Read;
use std::sync::mpsc;
use std::thread;

use crate::error::Result;
use crate::model::run::Run;
use crate::model::time::Timestamp;
use crate::store::transfer::Edition;
use crate::store::{Store, Writer};
pub use check::check;
use reader::{Reader, Record};

/// The reading thread hands runs over in parcels of about this much text, and keeps only a few ahead.
const PARCEL: usize = 1 << 19;
const PARCELS_AHEAD: usize = 4;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub added: usize,
    pub updated: usize,
    /// Already here, as late or later.
    pub unchanged: usize,
    /// The file's is later, but the run was recorded here.
    pub kept: usize,
}

/// Writes whole runs, giving way to other writers. If it is cut short, a second call finishes the job.
pub fn merge(store: &Store, file: impl Read + Send, now: Timestamp) -> Result<Tally> {
    thread::scope(|scope| {
        let (sender, parcels) = mpsc::sync_channel(PARCELS_AHEAD);
        // Runs go back to be freed by the thread that made them: this one is the bottleneck.
        let (give_back, written) = mpsc::channel();
        thread::Builder::new().spawn_scoped(scope, move || {
            let mut reader = Reader::new(file, now);
            while let Some(parcel) = next_parcel(&mut reader).transpose() {
                written.try_iter().for_each(drop);
                let failed = parcel.is_err();
                if sender.send(parcel).is_err() || failed {
                    break;
                }
            }
        })?;
        let mut tally = Tally::default();
        store.in_batches(|writer, has_time| {
            while has_time() {
                let Ok(parcel) = parcels.recv() else { return Ok(false) };
                let _ = give_back.send(merge_parcel(writer, parcel?, &mut tally)?);
            }
            Ok(true)
        })?;
        Ok(tally)
    })
}

fn next_parcel(reader: &mut Reader<impl Read>) -> Result<Option<Vec<Record>>> {
    let (mut parcel, mut size) = (Vec::new(), 0);
    while size < PARCEL {
        let Some(record) = reader.next().transpose()? else { break };
        size += record.size;
        parcel.push(record);
    }
    Ok((!parcel.is_empty()).then_some(parcel))
}

fn merge_parcel(writer: &Writer, parcel: Vec<Record>, tally: &mut Tally) -> Result<Vec<Run>> {
    let mut accepted: Vec<Run> = Vec::with_capacity(parcel.len());
    for Record { run, undated, .. } in parcel {
        // A second account of a run is weighed against the first, which must be stored by then.
        if accepted.iter().any(|other| other.run_id == run.run_id) {
            writer.insert_all(&std::mem::take(&mut accepted))?;
        }
        match writer.held(run.run_id)? {
            None => tally.added += 1,
            Some(held) if undated || Edition::of(&run) <= held.edition => {
                tally.unchanged += 1;
                continue;
            }
            Some(held) if !held.imported => {
                tally.kept += 1;
                continue;
            }
            Some(held) => {
                writer.delete(held.key)?;
                tally.updated += 1;
            }
        }
        accepted.push(Run { imported: true, ..run });
    }
    writer.insert_all(&accepted)?;
    Ok(accepted)
}
