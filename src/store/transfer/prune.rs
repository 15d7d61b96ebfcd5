//! Deleting old runs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::named_params;

use crate::error::{Error, Result};
use crate::model::time::Timestamp;
use crate::store::lock::{PATIENCE, WriteLock};
use crate::store::query::expiry;
use crate::store::{RunKey, Store, Writer, migrate};

const RUNS_PER_TRANSACTION: usize = 512;

/// Writers wait while the log is being emptied, so it waits only this long for readers.
const WAIT_FOR_READERS: Duration = Duration::from_millis(500);

/// What was asked for, and by whom.
pub struct PruneOrder {
    /// A run goes if its last event is earlier than this.
    pub cutoff: Timestamp,
    pub now: Timestamp,
    pub user: Option<String>,
}

/// What a pruning would delete.
#[derive(Debug, Default)]
pub struct PrunePlan {
    /// In order.
    keys: Vec<RunKey>,
    pub pipelines: BTreeMap<String, PrunedRuns>,
    /// Runs that are old enough, but open.
    pub spared: usize,
    /// Responses of that age that belong to no run.
    pub responses: usize,
    /// The copies made before migrations, which hold the runs too.
    pub backups: Vec<PathBuf>,
}

/// The runs of one pipeline that would go.
#[derive(Debug)]
pub struct PrunedRuns {
    pub count: usize,
    pub first_start: Timestamp,
    pub last_start: Timestamp,
}

impl PrunePlan {
    pub fn runs(&self) -> usize {
        self.keys.len()
    }

    pub fn includes(&self, key: RunKey) -> bool {
        self.keys.binary_search(&key).is_ok()
    }

    fn add(&mut self, key: RunKey, pipeline: String, started_at: Timestamp) {
        self.keys.push(key);
        let none = PrunedRuns { count: 0, first_start: started_at, last_start: started_at };
        let runs = self.pipelines.entry(pipeline).or_insert(none);
        runs.count += 1;
        runs.first_start = runs.first_start.min(started_at);
        runs.last_start = runs.last_start.max(started_at);
    }
}

impl PruneOrder {
    fn is_old(&self) -> String {
        format!("updated_at < {}", self.cutoff.0)
    }
}

/// How far a pruning has come.
#[derive(Clone, Copy, Default)]
struct Progress {
    deleted: usize,
    /// Its row in the table `pruning`.
    record: Option<i64>,
}

impl Store {
    pub fn plan_pruning(&self, order: &PruneOrder) -> Result<PrunePlan> {
        let is_open = expiry::is_open(order.now);
        let is_old = order.is_old();
        let sql = format!("SELECT id, pipeline, started_at, {is_open} FROM run WHERE {is_old} ORDER BY id");
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query([])?;
        let mut plan = PrunePlan { backups: migrate::backups(self.path()), ..PrunePlan::default() };
        while let Some(row) = rows.next()? {
            if row.get(3)? {
                plan.spared += 1;
            } else {
                plan.add(row.get(0)?, row.get(1)?, row.get(2)?);
            }
        }
        plan.responses = self.count_old_responses(order.cutoff)?;
        Ok(plan)
    }

    /// Deletes the planned runs that are still old and closed, and returns how many. `report` is told how many more
    /// have been looked at.
    pub fn prune(&self, order: &PruneOrder, plan: &PrunePlan, report: impl Fn(usize)) -> Result<usize> {
        self.expect_bulk_work()?;
        // This overwrites most of what is deleted, in case `erase_deleted` cannot follow.
        self.connection.execute_batch("PRAGMA secure_delete = FAST")?;
        let mut progress = Progress::default();
        let mut remaining = &plan.keys[..];
        let mut size = RUNS_PER_TRANSACTION;
        while !remaining.is_empty() {
            let (batch, rest) = remaining.split_at(size.min(remaining.len()));
            match self.write()?.prune_batch(order, batch, progress) {
                Ok(further) => {
                    progress = further;
                    remaining = rest;
                    size = (size * 2).min(RUNS_PER_TRANSACTION);
                    report(batch.len());
                }
                // A full disk shows as several different errors, and a smaller transaction may fit.
                Err(_) if size > 1 => size /= 2,
                Err(error) => return Err(error),
            }
            if size < RUNS_PER_TRANSACTION {
                WriteLock::take(self.path())?.release_reserve()?;
                self.empty_log()?;
            }
        }
        while self.write()?.prune_responses(order, &mut progress)? {}
        Ok(progress.deleted)
    }

    pub fn was_ever_pruned(&self) -> Result<bool> {
        Ok(self.connection.prepare("SELECT 1 FROM pruning")?.exists([])?)
    }

    /// Rewrites the file and empties its log. Nothing less will do: as rows move between pages, SQLite leaves copies
    /// of them in unused space, which deleting the rows does not reach.
    pub fn erase_deleted(&self) -> Result<()> {
        let lock = WriteLock::take(self.path())?;
        let rewritten = self.connection.execute_batch("VACUUM");
        let emptied = self.empty_log();
        lock.fill_reserve();
        rewritten?;
        if !emptied? {
            return Err(Error::new("another program is reading the history").hint("wait for it to finish"));
        }
        Ok(())
    }

    /// Checkpoints and truncates the write-ahead log. Returns false if a reader is in the way.
    fn empty_log(&self) -> Result<bool> {
        self.connection.busy_timeout(WAIT_FOR_READERS)?;
        let busy = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
        self.connection.busy_timeout(PATIENCE)?;
        Ok(!busy?)
    }

    /// The paths at which a current-run file has been written.
    pub fn written_state_files(&self) -> Result<Vec<PathBuf>> {
        let mut statement = self.connection.prepare("SELECT path FROM state_file WHERE written")?;
        let paths = statement.query_map([], |row| row.get::<_, String>(0).map(PathBuf::from))?;
        Ok(paths.collect::<Result<_, _>>()?)
    }

    /// The size of the file after a checkpoint.
    pub fn size(&self) -> Result<u64> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.connection.query_row(sql, [], |row| row.get::<_, i64>(0))?.cast_unsigned())
    }
}

impl Writer<'_> {
    /// Deletes and records in one transaction, so that the record is true also of a pruning that is cut short.
    fn prune_batch(self, order: &PruneOrder, keys: &[RunKey], mut progress: Progress) -> Result<Progress> {
        let sql =
            format!("SELECT 1 FROM run WHERE id = ? AND {} AND NOT {}", order.is_old(), expiry::is_open(order.now));
        let mut still_qualifies = self.connection.prepare_cached(&sql)?;
        for &key in keys {
            if still_qualifies.exists([key])? {
                self.delete(key)?;
                progress.deleted += 1;
            }
        }
        if progress.deleted > 0 {
            self.record_pruning(order, &mut progress)?;
            self.forget_fixed_files(order.cutoff)?;
            migrate::release_free_pages(&self.connection)?;
        }
        drop(still_qualifies);
        self.commit_and_give_way()?;
        Ok(progress)
    }

    /// Deletes some of the old responses that belong to no run. Returns whether there may be more.
    fn prune_responses(self, order: &PruneOrder, progress: &mut Progress) -> Result<bool> {
        let has_deleted = self.delete_old_responses(order.cutoff)? > 0;
        if has_deleted {
            self.record_pruning(order, progress)?;
        } else {
            self.forget_sessions_without_responses()?;
        }
        migrate::release_free_pages(&self.connection)?;
        self.commit_and_give_way()?;
        Ok(has_deleted)
    }

    fn record_pruning(&self, order: &PruneOrder, progress: &mut Progress) -> Result<()> {
        self.connection.execute(
            "REPLACE INTO pruning (id, at, cutoff, runs, user) VALUES (:id, :at, :cutoff, :runs, :user)",
            named_params! {
                ":id": progress.record,
                ":at": order.now,
                ":cutoff": order.cutoff,
                ":runs": progress.deleted as i64,
                ":user": order.user,
            },
        )?;
        progress.record = Some(self.connection.last_insert_rowid());
        Ok(())
    }
}
