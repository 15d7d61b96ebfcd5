//! Cutting the history into blocks.

use super::Contents;
use crate::error::Result;
use crate::store::Store;

const KEYS_PER_BLOCK: i64 = 8192;

impl Store {
    /// Every run, in blocks. Call it inside a snapshot that the helpers share.
    pub(in crate::store::query) fn blocks(&self, helpers: &mut [Store]) -> Result<Vec<Contents>> {
        self.share_out(helpers, (self.newest_key()? / KEYS_PER_BLOCK + 1) as usize, |store, index| {
            let first = index as i64 * KEYS_PER_BLOCK;
            Contents::new(store, first..=first + KEYS_PER_BLOCK - 1, None)
        })
    }

    /// About how many runs there are, without counting.
    pub(in crate::store::query) fn newest_key(&self) -> Result<i64> {
        Ok(self.connection.query_row("SELECT ifnull(max(id), 0) FROM run", [], |row| row.get(0))?)
    }
}
