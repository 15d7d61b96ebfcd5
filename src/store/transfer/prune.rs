//! Deleting old runs.

use std::collections::BTreeMap;

use super::LongJob;
use crate::error::Result;
use crate::model::run::RunStatus;
use crate::model::time::Timestamp;
use crate::store::{RunKey, Store, Writer};

const RUNS_TO_A_STEP: usize = 128;

/// What was asked for, and by whom.
pub struct PruneOrder {
    /// A run goes if its last event is earlier than this.
    pub cutoff: Timestamp,
    pub now: Timestamp,
    pub user: Option<String>,
}

/// The runs that a pruning would delete.
#[derive(Debug, Default)]
pub struct Doomed {
    keys: Vec<RunKey>,
    /// The number of runs, the first start and the last, by pipeline.
    pub pipelines: BTreeMap<String, (usize, Timestamp, Timestamp)>,
    /// Runs that are old enough, but open.
    pub spared: usize,
}

impl Doomed {
    pub fn runs(&self) -> usize {
        self.keys.len()
    }
}

impl PruneOrder {
    fn is_old(&self) -> String {
        format!("updated_at < {}", self.cutoff.0)
    }

    fn is_open(&self) -> String {
        let [running, failed, paused] =
            [RunStatus::Running, RunStatus::Failed, RunStatus::Paused].map(|status| status as u8);
        let now = self.now.0;
        format!(
            "(status = {paused} OR status IN ({running}, {failed}) AND ifnull(expires_at > {now}, status = {running}))"
        )
    }
}

impl Store {
    pub fn plan_pruning(&self, order: &PruneOrder) -> Result<Doomed> {
        let sql = format!(
            "SELECT id, pipeline, started_at, {} FROM run WHERE {} ORDER BY id",
            order.is_open(),
            order.is_old()
        );
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query([])?;
        let mut doomed = Doomed::default();
        while let Some(row) = rows.next()? {
            let (key, pipeline, started_at, open): (RunKey, String, Timestamp, bool) = row.try_into()?;
            if open {
                doomed.spared += 1;
                continue;
            }
            doomed.keys.push(key);
            let (runs, first, last) = doomed.pipelines.entry(pipeline).or_insert((0, started_at, started_at));
            (*runs, *first, *last) = (*runs + 1, started_at.min(*first), started_at.max(*last));
        }
        Ok(doomed)
    }

    /// Deletes those of `doomed` that are still old and closed, and returns how many. `progress` is told how many more
    /// have been looked at.
    pub fn prune(&self, order: &PruneOrder, doomed: &Doomed, progress: impl Fn(usize)) -> Result<usize> {
        // What is pruned should not linger in the unused parts of pages.
        self.connection.execute_batch("PRAGMA secure_delete = FAST")?;
        let mut pruning = Pruning { order, keys: &doomed.keys, progress, deleted: 0, record: None };
        self.in_turns(&mut pruning).map(|()| pruning.deleted)
    }

    /// The size of the file once its log has been folded in.
    pub fn size(&self) -> Result<u64> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.connection.query_row(sql, [], |row| row.get::<_, i64>(0))?.cast_unsigned())
    }
}

struct Pruning<'a, P> {
    order: &'a PruneOrder,
    /// Those that have not been looked at.
    keys: &'a [RunKey],
    progress: P,
    deleted: usize,
    /// Its row in the table `pruning`.
    record: Option<i64>,
}

impl<P: Fn(usize)> LongJob for Pruning<'_, P> {
    fn step(&mut self, writer: &Writer) -> Result<bool> {
        let (order, keys) =
            (self.order, self.keys.split_off(..RUNS_TO_A_STEP.min(self.keys.len())).unwrap_or_default());
        let sql = format!("SELECT 1 FROM run WHERE id = ? AND {} AND NOT {}", order.is_old(), order.is_open());
        let mut still_doomed = writer.connection.prepare_cached(&sql)?;
        for &key in keys {
            if still_doomed.exists([key])? {
                writer.delete(key)?;
                self.deleted += 1;
            }
        }
        (self.progress)(keys.len());
        Ok(!self.keys.is_empty())
    }

    /// The record is kept true also of a pruning that is cut short.
    fn before_commit(&mut self, writer: &Writer) -> Result<()> {
        if self.deleted == 0 {
            return Ok(());
        }
        let row = (self.record, self.order.now, self.order.cutoff, self.deleted as i64, &self.order.user);
        writer.connection.execute("REPLACE INTO pruning VALUES (?, ?, ?, ?, ?)", row)?;
        self.record = Some(writer.connection.last_insert_rowid());
        writer.release_free_pages()
    }
}

impl Writer<'_> {
    fn release_free_pages(&self) -> Result<()> {
        // The pragma frees one page for each row that is taken from it.
        let mut statement = self.connection.prepare("PRAGMA incremental_vacuum")?;
        let mut pages = statement.query([])?;
        while pages.next()?.is_some() {}
        Ok(())
    }
}
