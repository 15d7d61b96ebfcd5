//! Long jobs as a series of short transactions, so that the hook never waits for more than one of them.

use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::store::{RunKey, Store, Writer};

/// How long one transaction goes on taking work. Each rewrites much of the index of run ids, so shorter ones slow an import.
const TURN: Duration = Duration::from_millis(250);

/// The lock goes to whoever asks first, so those who were waiting for it need time to wake.
const GIVE_WAY: Duration = Duration::from_millis(2);

/// The log is used again from its start only once it has been folded in whole. Past this many pages we wait for that,
/// after every turn until it has worked: another process may write in between.
const LONGEST_LOG: i64 = 32_000;

impl Store {
    /// Calls `batch` until it returns false, committing after each call. It is told whether it still has time for more.
    pub fn in_batches(&self, mut batch: impl FnMut(&Writer, &dyn Fn() -> bool) -> Result<bool>) -> Result<()> {
        // The cache holds a whole turn's pages. The log is folded in while the lock is free, or during the next turn.
        self.connection.execute_batch("PRAGMA cache_size = -44000; PRAGMA wal_autocheckpoint = 0")?;
        self.connection.set_prepared_statement_cache_capacity(32);
        thread::scope(|scope| {
            let mut folding = None;
            loop {
                let writer = self.write()?;
                let began = Instant::now();
                let more = batch(&writer, &|| began.elapsed() < TURN)?;
                writer.commit()?;
                drop(writer);
                if !more {
                    break;
                }
                thread::sleep(GIVE_WAY);
                let wait = self.pages_in_log()? > LONGEST_LOG;
                if let Some(thread) = folding.take_if(|thread: &mut ScopedJoinHandle<_>| wait || thread.is_finished()) {
                    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                }
                if wait {
                    self.fold_log()?;
                } else if folding.is_none() {
                    let path = self.path();
                    let fold = move || Store::open(path)?.map_or(Ok(()), |store| store.fold_log());
                    folding = Some(thread::Builder::new().spawn_scoped(scope, fold)?);
                }
            }
            Ok(())
        })
    }

    fn pages_in_log(&self) -> Result<i64> {
        Ok(self.connection.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))?)
    }

    fn fold_log(&self) -> Result<()> {
        Ok(self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?)
    }
}

impl Writer<'_> {
    /// Removes a run and all that refers to it, as its key may be given to another.
    pub fn delete(&self, key: RunKey) -> Result<()> {
        for sql in [
            "DELETE FROM event WHERE run = ?",
            "DELETE FROM check_result WHERE run = ?",
            "DELETE FROM attempt WHERE run = ?",
            "DELETE FROM step WHERE run = ?",
            "DELETE FROM live WHERE run = ?",
            "DELETE FROM baseline WHERE run = ?",
            "UPDATE state_file SET shown_run = nullif(shown_run, ?1), observed_run = nullif(observed_run, ?1) WHERE ?1 IN (shown_run, observed_run)",
            "DELETE FROM run WHERE id = ?",
        ] {
            self.connection.prepare_cached(sql)?.execute([key])?;
        }
        Ok(())
    }
}
