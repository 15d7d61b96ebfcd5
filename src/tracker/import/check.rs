//! Finding a file's first fault before any of it is written.

use std::io::{BufRead, BufReader, Read};
use std::sync::Mutex;
use std::thread;

use super::reader::Reader;
use crate::error::Result;
use crate::model::time::Timestamp;
use crate::threads;

const BLOCK: u64 = 1 << 18;
/// A block is made up to a whole line with at most this much, so that several threads never each hold a huge run.
const LONGEST_TAIL: u64 = 4 << 20;

/// Counts the runs in a file, or gives its first fault with the line. `open` reads it from its start.
pub fn check<R: Read + Send>(open: impl Fn() -> Result<R>, now: Timestamp) -> Result<usize> {
    let counted = count_in_blocks(open()?, now);
    counted.map_or_else(|| count(open()?, now), Ok)
}

fn count(text: impl Read, now: Timestamp) -> Result<usize> {
    Reader::new(text, now).try_fold(0, |runs, record| record.map(|_| runs + 1))
}

/// If every block of lines is sound by itself, so is the file. `None` leaves it to a reading in order to tell
/// whether there was a fault, or only an object that spans two blocks.
fn count_in_blocks(file: impl Read + Send, now: Timestamp) -> Option<usize> {
    let input = Mutex::new(Some(BufReader::new(file)));
    let count_some = || {
        let (mut runs, mut block) = (0, Vec::new());
        loop {
            read_block(input.lock().ok()?.as_mut()?, &mut block)?;
            if block.is_empty() {
                return Some(runs);
            }
            runs += count(&block[..], now).ok()?;
        }
    };
    let work = || {
        let runs = count_some();
        if let (None, Ok(mut input)) = (runs, input.lock()) {
            // Stops the other threads.
            *input = None;
        }
        runs
    };
    thread::scope(|scope| {
        let others: Vec<_> =
            (1..threads::worth_using()).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        [work()].into_iter().chain(others.into_iter().map(|other| other.join().ok()?)).sum()
    })
}

fn read_block(input: &mut impl BufRead, block: &mut Vec<u8>) -> Option<()> {
    block.clear();
    input.take(BLOCK).read_to_end(block).ok()?;
    let tail = input.take(LONGEST_TAIL).read_until(b'\n', block).ok()?;
    (tail < LONGEST_TAIL as usize).then_some(())
}
