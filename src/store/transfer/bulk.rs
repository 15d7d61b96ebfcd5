//! Long jobs as a series of transactions, each of which ends early if the hook is waiting.

use std::thread;
use std::time::{Duration, Instant};

use super::log::{LogKeeper, Pace};
use crate::error::Result;
use crate::os;
use crate::store::query::Builder;
use crate::store::{RunKey, Store, Writer};

/// How long one transaction goes on taking work: the least while somebody waits, and otherwise up to the most. Run ids
/// are random, so each transaction rewrites much of their index, and fewer are quicker.
const SHORTEST_TURN: Duration = Duration::from_millis(250);
const LONGEST_TURN: Duration = Duration::from_millis(1000);
/// Whoever comes during a long turn waits for it to be synced, so on a slow disk turns stay short.
const SYNC_BUDGET: Duration = Duration::from_millis(200);

/// Holds most of the index of a million run ids.
pub(super) const INDEX_CACHE_KIB: i64 = 52_000;

/// Where the lock has no queue, those who were waiting for it need time to wake.
const GIVE_WAY: Duration = Duration::from_millis(2);

/// Work that can be committed after any of its steps.
pub trait LongJob {
    /// Does a few milliseconds of it, and returns whether there is more.
    fn step(&mut self, writer: &Writer) -> Result<bool>;

    fn before_commit(&mut self, _writer: &Writer) -> Result<()> {
        Ok(())
    }
}

impl Store {
    /// Does the whole job. Once this returns, all of it is on disk.
    pub fn in_turns(&self, job: &mut impl LongJob) -> Result<()> {
        let has_wal = self.has_wal()?;
        let mut settings = vec![("cache_size", -INDEX_CACHE_KIB)];
        if has_wal {
            // The log's keeper does both. A power cut can lose the last turns, but only whole.
            settings.extend([("wal_autocheckpoint", 0), ("synchronous", 1)]);
        }
        os::give_back_free_memory();
        self.connection.set_prepared_statement_cache_capacity(32);
        self.exchange(&mut settings)?;
        let done = thread::scope(|scope| {
            let mut log = has_wal.then(|| LogKeeper::new(scope, self));
            // The builder has ended by the last fold, which its reading would hold up.
            self.take_turns(job, log.as_mut())?;
            log.map_or(Ok(()), LogKeeper::finish)
        });
        self.exchange(&mut settings)?;
        os::give_back_free_memory();
        done
    }

    /// Sets these pragmas, and leaves the values that they had in their place.
    fn exchange(&self, settings: &mut [(&str, i64)]) -> Result<()> {
        for (name, value) in settings {
            let old = self.connection.pragma_query_value(None, name, |row| row.get(0))?;
            self.connection.execute_batch(&format!("PRAGMA {name} = {}", std::mem::replace(value, old)))?;
        }
        Ok(())
    }

    /// Under the rollback journal nothing can run beside the job, and a waiter may be stuck in opening the database,
    /// where it cannot knock. So every turn is short there.
    fn take_turns(&self, job: &mut impl LongJob, mut log: Option<&mut LogKeeper>) -> Result<()> {
        thread::scope(|scope| {
            let (mut builder, mut turn) = (None::<Builder>, SHORTEST_TURN);
            loop {
                let writer = self.write()?;
                let (began, knock) = (Instant::now(), writer.lock.last_knock());
                let allowed = || if writer.lock.last_knock() == knock { turn } else { SHORTEST_TURN };
                let mut more = job.step(&writer)?;
                while more && began.elapsed() < allowed() {
                    builder.iter_mut().try_for_each(|builder| builder.tend(&writer))?;
                    more = job.step(&writer)?;
                }
                job.before_commit(&writer)?;
                if more && log.is_some() {
                    builder = builder.or_else(|| Builder::start(scope, self));
                    builder.iter_mut().try_for_each(|builder| builder.claim(&writer))?;
                }
                let work = began.elapsed();
                writer.commit()?;
                writer.lock.mark_busy();
                drop(writer);
                if !more {
                    return Ok(());
                }
                thread::sleep(GIVE_WAY);
                if let Some(log) = &mut log {
                    turn = log.follow_commit(work)?.map_or(turn, next_turn);
                }
            }
        })
    }
}

/// How long a turn may be whose sync is to stay within the budget, going by a recent one.
fn next_turn(Pace { work, sync }: Pace) -> Duration {
    let fitting = work.mul_f64(SYNC_BUDGET.div_duration_f64(sync.max(Duration::from_millis(1))));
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
    fn a_slow_sync_shortens_the_next_turn_and_a_quick_one_lengthens_it() {
        let pace = |work, sync| Pace { work: Duration::from_millis(work), sync: Duration::from_millis(sync) };
        let next = |work, sync| next_turn(pace(work, sync)).as_millis();
        assert_eq!([next(1000, 400), next(400, 100), next(500, 0), next(500, 9000)], [500, 800, 1000, 250]);
    }
}
