//! Deleting old runs.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::run::RunStatus;
use crate::model::time::Timestamp;
use crate::store::{RunKey, Store, Writer};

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

    /// Deletes those of `doomed` that are still old and closed, and returns how many. `progress` is told of each one looked at.
    pub fn prune(&self, order: &PruneOrder, doomed: &Doomed, mut progress: impl FnMut()) -> Result<usize> {
        // What is pruned should not linger in the unused parts of pages.
        self.connection.execute_batch("PRAGMA secure_delete = FAST")?;
        let still_doomed = format!("SELECT 1 FROM run WHERE id = ? AND {} AND NOT {}", order.is_old(), order.is_open());
        let mut keys = doomed.keys.iter().peekable();
        let (mut deleted, mut record) = (0, None);
        self.in_batches(|writer, has_time| {
            while let Some(&key) = keys.next_if(|_| has_time()) {
                if self.connection.prepare_cached(&still_doomed)?.exists([key])? {
                    writer.delete(key)?;
                    deleted += 1;
                }
                progress();
            }
            if deleted > 0 {
                // In every batch, so that the record is true also of a pruning that is cut short.
                let sql = "REPLACE INTO pruning VALUES (?, ?, ?, ?, ?)";
                self.connection.execute(sql, (record, order.now, order.cutoff, deleted as i64, &order.user))?;
                record = Some(self.connection.last_insert_rowid());
                writer.release_free_pages()?;
            }
            Ok(keys.peek().is_some())
        })?;
        Ok(deleted)
    }

    /// The size of the file once its log has been folded in.
    pub fn size(&self) -> Result<u64> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.connection.query_row(sql, [], |row| row.get::<_, i64>(0))?.cast_unsigned())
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
