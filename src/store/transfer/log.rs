//! Getting a long job's write-ahead log onto the disk and into the database, while the job goes on.

use std::path::Path;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::store::Store;

/// The log is used again from its start only once it has been folded in whole. Past this many pages we wait for that,
/// after every turn until it has worked: another process may write in between.
const LONGEST_LOG: i64 = 80_000;

/// How long one turn's work took, and then its sync.
#[derive(Clone, Copy)]
pub struct Pace {
    pub work: Duration,
    pub sync: Duration,
}

pub struct LogKeeper<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    store: &'env Store,
    working: Option<ScopedJoinHandle<'scope, Result<Pace>>>,
}

impl<'scope, 'env> LogKeeper<'scope, 'env> {
    pub fn new(scope: &'scope Scope<'scope, 'env>, store: &'env Store) -> Self {
        Self { scope, store, working: None }
    }

    /// Call it after each commit, with the lock let go. Returns the pace of a turn that has newly reached the disk.
    pub fn follow_commit(&mut self, work: Duration) -> Result<Option<Pace>> {
        // Whoever syncs next waits for all that is unsynced, so it must not pile up.
        let earlier = self.wait()?;
        let path = self.store.path();
        let settle = move || settle(path).map(|sync| Pace { work, sync });
        let pages: i64 = self.store.connection.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1))?;
        if pages <= LONGEST_LOG {
            self.working = thread::Builder::new().spawn_scoped(self.scope, settle).ok();
        }
        if self.working.is_some() { Ok(earlier) } else { settle().map(Some) }
    }

    /// Once this returns every commit is on disk, and folded in unless a reader is in the way.
    pub fn finish(mut self) -> Result<()> {
        self.wait()?;
        settle(self.store.path()).map(drop)
    }

    fn wait(&mut self) -> Result<Option<Pace>> {
        let join = |thread: ScopedJoinHandle<_>| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.working.take().map(join).transpose()
    }
}

/// Syncs the log and folds it in. Returns how long the first took.
fn settle(database: &Path) -> Result<Duration> {
    let (began, mut log) = (Instant::now(), fs_err::canonicalize(database)?.into_os_string());
    log.push("-wal");
    // Folding syncs too, but not while a reader holds it up. SQLite has no locks on this file for closing it to drop.
    fs_err::File::open(log)?.sync_data()?;
    let synced = began.elapsed();
    if let Some(store) = Store::open(database)? {
        store.connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?;
    }
    Ok(synced)
}
