//! More connections to one state of the database, for other threads.

use super::Store;
use crate::error::Result;
use crate::threads;

impl Store {
    /// Runs `read` with this connection and one more for each thread that is worth using, all on one state of the database.
    pub fn shared_snapshot<T>(&self, read: impl FnOnce(Vec<Store>) -> Result<T>) -> Result<T> {
        // Under the rollback journal, a writer that waits for the first of them would keep out the rest, and both would stall.
        let wanted = if self.has_wal()? { threads::worth_using() } else { 0 };
        // One that cannot be opened only makes the work slower.
        let others: Vec<_> = (0..wanted).filter_map(|_| Store::open(self.path()).ok()?).collect();
        // They begin between two looks by this connection. If nobody committed in between, all see the same.
        for _ in 0..20 {
            let before = self.generation()?;
            for other in &others {
                let end = if other.connection.is_autocommit() { "" } else { "ROLLBACK;" };
                other.connection.execute_batch(&format!("{end} BEGIN"))?;
                other.generation()?;
            }
            let _transaction = self.connection.unchecked_transaction()?;
            if self.generation()? == before {
                return read(others);
            }
        }
        self.snapshot(|| read(Vec::new()))
    }

    /// The results of `work` for each share. The helpers do it, or this connection if there are none.
    pub(super) fn share_out<T: Send>(
        &self,
        helpers: &mut [Store],
        shares: usize,
        work: impl Fn(&Store, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if helpers.is_empty() {
            return (0..shares).map(|share| work(self, share)).collect();
        }
        // Several at a time, as waking the taker for each would cost more than most take.
        const TOGETHER: usize = 8;
        let some = |helper: &Store, index: usize| {
            (index * TOGETHER..shares).take(TOGETHER).map(|share| work(helper, share)).collect::<Result<Vec<_>>>()
        };
        let mut results = Vec::with_capacity(shares);
        threads::in_order(
            helpers.iter_mut().collect(),
            shares.div_ceil(TOGETHER),
            |helper, index, deliver| deliver(some(helper, index)?),
            |some| {
                results.extend(some);
                Ok(())
            },
        )?;
        Ok(results)
    }
}
