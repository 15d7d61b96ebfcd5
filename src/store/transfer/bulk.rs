//! Long jobs as a series of transactions, each of which ends early if the hook is waiting.

use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::os;
use crate::store::{RunKey, Store, Writer};

/// How long one transaction goes on taking work: the least while somebody waits, and otherwise up to the most. Run ids
/// are random, so each transaction rewrites much of their index, and fewer are quicker.
const SHORTEST_TURN: Duration = Duration::from_millis(250);
const LONGEST_TURN: Duration = Duration::from_millis(2000);
/// Whoever comes during a long turn waits for its commit, so on a slow disk turns stay short.
const COMMIT_BUDGET: Duration = Duration::from_millis(250);

/// Holds most of the index of a million run ids.
pub(super) const INDEX_CACHE_KIB: i64 = 52_000;

/// The lock goes to whoever asks first, so those who were waiting for it need time to wake.
const GIVE_WAY: Duration = Duration::from_millis(2);

/// The log is used again from its start only once it has been folded in whole. Past this many pages we wait for that,
/// after every turn until it has worked: another process may write in between.
const LONGEST_LOG: i64 = 32_000;

impl Store {
    /// Calls `batch` until it returns false, committing after each call. It is told whether it still has time for more.
    pub fn in_batches(&self, batch: impl FnMut(&Writer, &dyn Fn() -> bool) -> Result<bool>) -> Result<()> {
        let usual = |name| self.connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
        let tune = |cache, log| {
            self.connection.execute_batch(&format!("PRAGMA cache_size = {cache}; PRAGMA wal_autocheckpoint = {log}"))
        };
        let (cache, log) = (usual("cache_size")?, usual("wal_autocheckpoint")?);
        tune(-INDEX_CACHE_KIB, 0)?;
        self.connection.set_prepared_statement_cache_capacity(32);
        self.take_turns(batch)?;
        // Otherwise the next commit, which may be a hook's, would have to.
        self.fold_log()?;
        tune(cache, log)?;
        os::give_back_free_memory();
        Ok(())
    }

    fn take_turns(&self, mut batch: impl FnMut(&Writer, &dyn Fn() -> bool) -> Result<bool>) -> Result<()> {
        // Under the rollback journal a waiter may be stuck in opening the database, where it cannot knock.
        let (path, hears_waiters) = (self.path(), self.has_wal()?);
        let join = |thread: ScopedJoinHandle<_>| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        thread::scope(|scope| {
            let (mut folding, mut turn) = (None, 2 * SHORTEST_TURN);
            loop {
                let writer = self.write()?;
                let (began, knock) = (Instant::now(), writer.lock.last_knock());
                let has_time = || {
                    let spent = began.elapsed();
                    spent < SHORTEST_TURN || (hears_waiters && spent < turn && writer.lock.last_knock() == knock)
                };
                let more = batch(&writer, &has_time)?;
                let spent = began.elapsed();
                writer.commit()?;
                turn = next_turn(spent, began.elapsed() - spent);
                if !more {
                    return Ok(());
                }
                // The log is folded in during the next turn.
                folding.take_if(|thread: &mut ScopedJoinHandle<_>| thread.is_finished()).map_or(Ok(()), join)?;
                if folding.is_none() {
                    let fold = move || Store::open(path)?.map_or(Ok(()), |store| store.fold_log());
                    folding = Some(thread::Builder::new().spawn_scoped(scope, fold)?);
                }
                drop(writer);
                thread::sleep(GIVE_WAY);
                if self.pages_in_log()? > LONGEST_LOG {
                    folding.take().map_or(Ok(()), join)?;
                    self.fold_log()?;
                }
            }
        })
    }

    fn pages_in_log(&self) -> Result<i64> {
        Ok(self.connection.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))?)
    }

    fn fold_log(&self) -> Result<()> {
        Ok(self.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?)
    }
}

/// How long a turn may be whose commit is to stay within the budget, going by the last one.
fn next_turn(work: Duration, commit: Duration) -> Duration {
    let fitting = work.mul_f64(COMMIT_BUDGET.div_duration_f64(commit.max(Duration::from_millis(1))));
    fitting.clamp(SHORTEST_TURN, LONGEST_TURN)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_commit_shortens_the_next_turn_and_a_quick_one_lengthens_it() {
        let next = |work, commit| next_turn(Duration::from_millis(work), Duration::from_millis(commit)).as_millis();
        assert_eq!([next(2000, 500), next(500, 125), next(500, 0), next(500, 9000)], [1000, 1000, 2000, 250]);
    }
}
