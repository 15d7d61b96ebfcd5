//! Reading a whole file, up to its first fault, before any of it is written.

use std::io::{BufRead, BufReader, Read};

use super::reader::{Reader, Record};
use super::spool::Spool;
use crate::error::Result;
use crate::model::run::Run;
use crate::model::time::Timestamp;
use crate::store::Packer;
use crate::store::transfer::Parcel;
use crate::threads;

/// This much text is read at a time, and cut at line ends into shares for the threads.
const BLOCK: u64 = 8 << 20;
const SHARE: usize = 1 << 19;
/// A block is made up to a whole line with at most this much, so that several threads never each hold a huge run.
const LONGEST_TAIL: u64 = 4 << 20;
const PARCEL: usize = 1 << 18;

/// Puts a file's runs in the spool, or gives its first fault with the line.
pub fn prepare(file: impl Read, spool: &mut Spool, now: Timestamp) -> Result<()> {
    let (mut input, mut block, mut ahead) = (BufReader::new(file), Vec::new(), Vec::new());
    read_block(&mut input, &mut block)?;
    let mut line = 1;
    while !block.is_empty() {
        let shares = shares_of(&block);
        let (mut taken, mut sound) = (0, 0);
        let work = |share: usize| {
            let mut parcels = Vec::new();
            let lines = pack(shares[share], 0, now, |parcel| {
                parcels.push(parcel);
                Ok(())
            });
            lines.ok().map(|lines| (parcels, lines))
        };
        threads::map_in_order(shares.len(), work, |packed| {
            if taken == 0 {
                read_block(&mut input, &mut ahead)?;
            }
            taken += 1;
            let Some((parcels, lines)) = packed.filter(|_| taken == sound + 1) else { return Ok(()) };
            (sound, line) = (sound + 1, line + lines);
            parcels.into_iter().try_for_each(|parcel| spool.push(parcel))
        })?;
        if sound < shares.len() {
            // Only a reading in order can tell a fault from an object that spans two shares.
            let rest = &block[shares[..sound].iter().map(|share| share.len()).sum()..];
            return pack(rest.chain(&ahead[..]).chain(input), line, now, |parcel| spool.push(parcel)).map(drop);
        }
        std::mem::swap(&mut block, &mut ahead);
    }
    Ok(())
}

fn read_block(input: &mut impl BufRead, block: &mut Vec<u8>) -> Result<()> {
    block.clear();
    input.take(BLOCK).read_to_end(block)?;
    input.take(LONGEST_TAIL).read_until(b'\n', block)?;
    Ok(())
}

fn shares_of(mut block: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let end = block.get(SHARE..).and_then(|tail| memchr::memchr(b'\n', tail));
        block.split_off(..end.map_or(block.len(), |end| SHARE + end + 1)).filter(|share| !share.is_empty())
    };
    std::iter::from_fn(next).collect()
}

/// Of text that begins on that line. Returns the line on which it ends.
fn pack(text: impl BufRead, line: usize, now: Timestamp, mut take: impl FnMut(Parcel) -> Result<()>) -> Result<usize> {
    let (mut reader, mut packer, mut parcel) = (Reader::new(text, line, now), Packer::default(), Parcel::default());
    for record in &mut reader {
        let Record { run, undated, .. } = record?;
        parcel.push(&Run { imported: true, ..run }, undated, &mut packer)?;
        if parcel.bytes.len() >= PARCEL {
            take(std::mem::take(&mut parcel))?;
        }
    }
    take(parcel).map(|()| reader.line())
}
