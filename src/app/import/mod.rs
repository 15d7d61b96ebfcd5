//! Merging exported histories and current-run files into this one.
//!
//! A file is read twice: by `check`, so that a bad line changes nothing, and then by `merge`.

pub mod history_line;
mod reader;
pub mod sanity;

use std::io::{BufReader, Read};
use std::sync::mpsc;
use std::{iter, thread};

use crate::error::Result;
use crate::model::run::Run;
use crate::model::sharing::has_failure_missing_from;
use crate::model::time::Timestamp;
use crate::store::transfer::Edition;
use crate::store::{Detail, Store, Writer};
pub use reader::LARGEST_RUN;
use reader::{Content, Reader, Record};

/// The runs in this many bytes of a file share a transaction, which then takes about a twentieth of a second.
const TRANSACTION_SIZE: usize = 3 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Summary {
    pub added: usize,
    pub updated: usize,
    /// Already here, as late or later.
    pub unchanged: usize,
    /// The file's is later, but the run was recorded here, or has a failure that the file lacks.
    pub kept: usize,
    /// New responses that belong to no run.
    pub responses: usize,
}

/// The number of records in a file, or its first fault with the line.
pub fn check(file: impl Read, now: Timestamp) -> Result<usize> {
    Reader::new(BufReader::new(file), now).try_fold(0, |runs, record| record.map(|_| runs + 1))
}

/// The runs of a text that holds nothing but runs from `export history`, or its first fault with the line.
pub fn exported_runs(text: &[u8]) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    // Only a current-run file needs the time.
    for record in Reader::new(text, Timestamp(0)).only_exported_runs() {
        if let Content::Run { run, .. } = record?.content {
            runs.push(*run);
        }
    }
    Ok(runs)
}

/// Writes whole runs. If it is cut short, importing the file again finishes the job.
pub fn merge(store: &Store, file: impl Read + Send, now: Timestamp) -> Result<Summary> {
    store.expect_bulk_work()?;
    thread::scope(|scope| {
        // One batch is parsed while the one before is written.
        let (sender, batches) = mpsc::sync_channel(0);
        let mut records = Reader::new(BufReader::new(file), now);
        let parse =
            move || iter::from_fn(|| next_batch(&mut records).transpose()).try_for_each(|batch| sender.send(batch));
        thread::Builder::new().spawn_scoped(scope, parse)?;

        let mut summary = Summary::default();
        for batch in batches {
            let batch = batch?;
            let writer = store.write()?;
            for record in &batch {
                match &record.content {
                    Content::Run { run, undated } => merge_run(&writer, run, *undated, &mut summary)?,
                    Content::OutsideRuns(groups) => summary.responses += writer.import_responses(groups, None)?,
                }
            }
            writer.commit_and_give_way()?;
        }
        Ok(summary)
    })
}

/// `None` at the end of the file.
fn next_batch(records: &mut impl Iterator<Item = Result<Record>>) -> Result<Option<Vec<Record>>> {
    let mut batch = Vec::new();
    let mut size = 0;
    while size < TRANSACTION_SIZE
        && let Some(record) = records.next().transpose()?
    {
        size += record.size;
        batch.push(record);
    }
    Ok((!batch.is_empty()).then_some(batch))
}

fn merge_run(writer: &Writer, run: &Run, undated: bool, summary: &mut Summary) -> Result<()> {
    match writer.stored_run(run.run_id)? {
        None => {
            writer.insert(run)?;
            summary.added += 1;
        }
        Some(stored) if undated || Edition::of(run) <= stored.edition => summary.unchanged += 1,
        Some(stored) if !stored.imported => summary.kept += 1,
        // Two copies of a clone can each go on with one run. Neither may hide a failure that the other saw.
        Some(stored) if has_failure_missing_from(&writer.load(stored.key, Detail::Whole)?, run) => summary.kept += 1,
        Some(stored) => {
            writer.replace(stored, run)?;
            summary.updated += 1;
        }
    }
    Ok(())
}
