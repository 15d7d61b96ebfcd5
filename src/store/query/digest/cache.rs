//! Keeping blocks in the table `digest`. Triggers drop a block's header when one of its runs changes.

use std::ops::RangeInclusive;
use std::time::Duration;

use rusqlite::{MAIN_DB, OptionalExtension, Transaction, TransactionBehavior};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64;

use super::Contents;
use super::block::Header;
use super::build::{self, Built};
use crate::error::Result;
use crate::store::Store;
use crate::store::lock::{PATIENCE, WriteLock};
use crate::threads::{self, Deliver};

// The triggers have these two numbers in them.
const KEYS_PER_BLOCK: i64 = 8192;
const ROWS_PER_BLOCK: i64 = 100;

/// The newest runs are left out, as they are the ones that still change.
const UNSETTLED: i64 = 64;
/// Fewer runs than this are read from the tables in a millisecond or two.
const WORTH_SAVING: i64 = 256;
/// How long a query waits to save. It is enough for an ordinary write to end; a long job leaves the rest to a later query.
const BRIEF_WAIT: Duration = Duration::from_millis(100);

/// A stretch of run keys within one block, and its header if the cache has it.
struct Span {
    keys: RangeInclusive<i64>,
    cached: Option<Header>,
}

fn block_of(key: i64) -> RangeInclusive<i64> {
    let first = key / KEYS_PER_BLOCK * KEYS_PER_BLOCK;
    first..=first + (KEYS_PER_BLOCK - 1)
}

fn header_row(keys: &RangeInclusive<i64>) -> i64 {
    keys.start() / KEYS_PER_BLOCK * ROWS_PER_BLOCK
}

/// With a checksum. Nearly any bytes would decode, and `doctor` does not read them, so damage would give wrong answers.
fn sealed(mut part: Vec<u8>) -> Vec<u8> {
    part.extend(xxh3_64(&part).to_le_bytes());
    part
}

fn unsealed(mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let (part, sum) = bytes.split_last_chunk()?;
    let length = (xxh3_64(part) == u64::from_le_bytes(*sum)).then_some(part.len())?;
    bytes.truncate(length);
    Some(bytes)
}

impl Store {
    /// Makes the next query quick after many runs have come or gone, and forgets the names of those that went.
    /// Call it outside a transaction. If it cannot write, answers are only slower.
    pub fn refresh_statistics(&self) {
        // A stake, which is text, vouches for nothing.
        let headers = "SELECT id FROM digest WHERE typeof(data) = 'blob'";
        let orphans = format!("DELETE FROM digest WHERE id - id % {ROWS_PER_BLOCK} NOT IN ({headers})");
        let _ = self.write().and_then(|writer| writer.connection.execute(&orphans, []).map(|_| writer.commit())?);
        self.save_missing(PATIENCE);
    }

    /// Every run, in blocks. Call it inside a snapshot that the helpers share.
    pub(in crate::store::query) fn blocks(&self, helpers: &mut [Store]) -> Result<Vec<Contents>> {
        let spans = self.spans()?;
        let helpers = if spans.iter().filter(|span| span.cached.is_none()).count() > 1 { helpers } else { &mut [] };
        self.share_out(helpers, spans.len(), |store, index| {
            Contents::new(store, spans[index].keys.clone(), spans[index].cached.clone())
        })
    }

    pub(super) fn cached_part(&self, keys: &RangeInclusive<i64>, part: usize) -> Option<Vec<u8>> {
        let blob = self.connection.blob_open(MAIN_DB, c"digest", c"data", header_row(keys) + part as i64, true).ok()?;
        let mut bytes = vec![0; blob.len()];
        blob.read_at_exact(&mut bytes, 0).ok().and_then(|()| unsealed(bytes))
    }

    fn spans(&self) -> Result<Vec<Span>> {
        let mut header = self.connection.prepare_cached("SELECT last, data FROM digest WHERE id = ?")?;
        let mut cached = |keys: &RangeInclusive<i64>| {
            // A stake is text, and so is not read as a header.
            let row = header.query_row([header_row(keys)], |row| <(i64, Vec<u8>)>::try_from(row)).ok();
            row.and_then(|(last, data)| Some((last, Header::decode(unsealed(data)?)?)))
                .filter(|(last, _)| keys.contains(last))
        };
        let mut next_run = self.connection.prepare_cached("SELECT id FROM run WHERE id >= ? ORDER BY id LIMIT 1")?;
        let (mut spans, mut from) = (Vec::new(), 0);
        loop {
            let whole = block_of(from);
            if let Some((last, header)) = (from == *whole.start()).then(|| cached(&whole)).flatten() {
                spans.push(Span { keys: from..=last, cached: Some(header) });
                from = last + 1;
                continue;
            }
            match next_run.query_row([from], |row| row.get::<_, i64>(0)).optional()? {
                None => return Ok(spans),
                Some(key) if whole.contains(&key) => {
                    spans.push(Span { keys: key..=*whole.end(), cached: None });
                    from = whole.end() + 1;
                }
                Some(key) => from = *block_of(key).start(),
            }
        }
    }

    /// Saves the blocks that are missing, until the lock is busy for more than a moment.
    pub(in crate::store::query) fn fill_cache(&self) {
        self.save_missing(BRIEF_WAIT);
    }

    fn save_missing(&self, patience: Duration) {
        if !self.connection.is_autocommit() || self.connection.is_readonly(MAIN_DB).unwrap_or(true) {
            return;
        }
        let missing = self.snapshot(|| self.worth_saving()).unwrap_or_default();
        if !missing.is_empty() && self.connection.busy_timeout(patience).is_ok() {
            let _ = self.save_blocks(&missing, patience);
            let _ = self.connection.busy_timeout(PATIENCE);
        }
    }

    /// About how many runs there are, without counting.
    pub(in crate::store::query) fn newest_key(&self) -> Result<i64> {
        Ok(self.connection.query_row("SELECT ifnull(max(id), 0) FROM run", [], |row| row.get(0))?)
    }

    fn worth_saving(&self) -> Result<Vec<RangeInclusive<i64>>> {
        let settled = self.newest_key()? - UNSETTLED;
        let missing = self.spans()?.into_iter().filter(|span| span.cached.is_none()).map(|span| span.keys);
        Ok(missing
            .filter(|keys| *keys.end() <= settled || keys.start() + WORTH_SAVING <= settled)
            .map(|keys| *block_of(*keys.start()).start()..=settled.min(*keys.end()))
            .collect())
    }

    fn save_blocks(&self, blocks: &[RangeInclusive<i64>], patience: Duration) -> Result<()> {
        // SQLite's lock alone would let a hook, which polls for it, miss the gaps between our transactions.
        let begin = || -> Result<_> {
            let lock = WriteLock::take_if_there(self.path(), patience)?;
            Ok((lock, Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?))
        };
        let (lock, transaction) = begin()?;
        let claims = self.claim(blocks)?;
        transaction.commit()?;
        drop(lock);

        let mut builders = Vec::new();
        for _ in 0..threads::worth_using().min(claims.len()) {
            builders.extend(Store::open(self.path())?);
        }
        let build = |builder: &mut Store, index: usize, deliver: Deliver<_>| deliver(claims[index].build(builder)?);
        threads::in_order(builders, claims.len(), build, |fresh| {
            let (_lock, transaction) = begin()?;
            self.keep(fresh)?;
            Ok(transaction.commit()?)
        })
    }

    /// Call it in a write transaction, as part of a long job.
    pub(super) fn claim_missing(&self) -> Result<Vec<Claim>> {
        self.claim(&self.worth_saving()?)
    }

    fn claim(&self, blocks: &[RangeInclusive<i64>]) -> Result<Vec<Claim>> {
        // Vouching only as far as a run that exists means that no new run can be given a key inside the block.
        let sql = "REPLACE INTO digest SELECT ?, id, ? FROM run WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1 RETURNING last";
        let (stake, mut claims) = (Uuid::new_v4().to_string(), Vec::new());
        for keys in blocks {
            let last =
                self.connection.query_row(sql, (header_row(keys), &stake, keys.start(), keys.end()), |row| row.get(0));
            claims.extend(last.optional()?.map(|last: i64| Claim { keys: *keys.start()..=last, stake: stake.clone() }));
        }
        Ok(claims)
    }

    /// Saves the block if its claim still stands. Call it in a write transaction.
    pub(super) fn keep(&self, Fresh { claim: Claim { keys, stake }, built }: Fresh) -> Result<()> {
        let header = header_row(&keys);
        if self.connection.prepare_cached("SELECT 1 FROM digest WHERE id = ? AND data = ?")?.exists((header, stake))? {
            let mut replace = self.connection.prepare_cached("REPLACE INTO digest VALUES (?, ?, ?)")?;
            for (id, part) in (header..).zip(built.parts) {
                replace.execute((id, keys.end(), sealed(part.into_inner().unwrap_or_default())))?;
            }
        }
        Ok(())
    }
}

/// Blocks are built with no lock held. A stake stands in each header's place meanwhile: the triggers pull it out
/// if one of the block's runs changes, so a stale block is never saved, and other writes are no obstacle.
#[derive(Clone)]
pub struct Claim {
    keys: RangeInclusive<i64>,
    stake: String,
}

pub struct Fresh {
    claim: Claim,
    built: Built,
}

impl Claim {
    /// Call it once the claim has been committed.
    pub fn build(&self, store: &Store) -> Result<Fresh> {
        Ok(Fresh { claim: self.clone(), built: store.snapshot(|| build::block(store, &self.keys))? })
    }
}
