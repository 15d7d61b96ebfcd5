//! What has been pushed and pulled.

use std::collections::{HashMap, HashSet};

use rusqlite::{OptionalExtension, Row};

use crate::error::Result;
use crate::model::id::Fingerprint;
use crate::model::snapshot::ObjectId;
use crate::model::time::Timestamp;
use crate::store::{RunKey, Store, Writer};

/// The time between two pushes, counted from 1.
pub type Epoch = i64;

pub struct CloneRecord {
    /// Made by the first push.
    pub id: Option<String>,
    /// Where the database lay at the last push.
    pub place: Option<String>,
    /// The runs up to this were pushed by the clone that this one is a copy of.
    pub inherited: Epoch,
    /// The latest that any push has completed.
    pub pushed: Epoch,
}

impl Store {
    pub fn clone_record(&self) -> Result<CloneRecord> {
        let sql = "SELECT id, place, inherited, (SELECT ifnull(max(epoch), 0) FROM shared_ref) FROM this_clone";
        let read = |row: &Row| {
            let (id, place, inherited, pushed) = row.try_into()?;
            Ok(CloneRecord { id, place, inherited, pushed })
        };
        Ok(self.connection.query_row(sql, [], read)?)
    }

    /// The runs that were recorded here and have changed after `epoch`, oldest change first. With `repository`, only
    /// those of its projects.
    pub fn changed_after(&self, epoch: Epoch, repository: Option<&str>) -> Result<Vec<RunKey>> {
        let mut select = self.connection.prepare(
            "SELECT id FROM run WHERE epoch > ?1 AND (?2 ISNULL OR instr(project || '/', ?2 || '/') = 1)
             ORDER BY epoch, id",
        )?;
        Ok(select.query_map((epoch, repository), |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The last commit pushed to this ref on each remote, with the epoch that it completed.
    pub fn pushed_commits(&self, name: &str) -> Result<HashMap<ObjectId, Epoch>> {
        let sql = "SELECT pushed, max(epoch) FROM shared_ref WHERE name = ? AND pushed NOTNULL GROUP BY pushed";
        Ok(self.connection.prepare(sql)?.query_map([name], |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// The last commit read from this ref on each remote.
    pub fn pulled_commits(&self, name: &str) -> Result<HashSet<ObjectId>> {
        let sql = "SELECT pulled FROM shared_ref WHERE name = ? AND pulled NOTNULL";
        Ok(self.connection.prepare_cached(sql)?.query_map([name], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Runs whose last event is before this have been pruned.
    pub fn pruned_before(&self) -> Result<Option<Timestamp>> {
        Ok(self.connection.query_row("SELECT max(min(cutoff, at + 1)) FROM pruning", [], |row| row.get(0))?)
    }

    /// Whether a response was read here, or belongs to a run that did not come from `sender`.
    pub fn is_response_of_another(&self, response: Fingerprint, sender: Fingerprint) -> Result<bool> {
        let mut select = self.connection.prepare_cached(
            "SELECT NOT response_source.imported OR run.id NOTNULL AND run.sender IS NOT ?2
             FROM response CROSS JOIN response_source ON response_source.id = source LEFT JOIN run ON run.id = run
             WHERE response.id = ?1",
        )?;
        Ok(select.query_row((response, sender), |row| row.get(0)).optional()?.unwrap_or(false))
    }
}

impl Writer<'_> {
    /// Has the next push send the run again, if it is one that is pushed.
    pub(in crate::store) fn mark_changed(&self, key: RunKey) -> Result<()> {
        let sql = "UPDATE run SET epoch = (SELECT epoch FROM this_clone)
                   WHERE id = ? AND epoch < (SELECT epoch FROM this_clone)";
        self.connection.prepare_cached(sql)?.execute([key])?;
        Ok(())
    }

    /// Stores who this clone is, and returns the epoch that ends. Whatever changes from now on belongs to the next.
    pub fn begin_push(&self, id: &str, place: &str, inherited: Epoch) -> Result<Epoch> {
        let sql = "UPDATE this_clone SET id = ?, place = ?, inherited = ?, epoch = epoch + 1 RETURNING epoch - 1";
        Ok(self.connection.query_row(sql, (id, place, inherited), |row| row.get(0))?)
    }

    pub fn record_push(&self, name: &str, remote: Fingerprint, commit: &ObjectId, epoch: Epoch) -> Result<()> {
        let sql = "INSERT INTO shared_ref (name, remote, pushed, epoch) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET pushed = ?3, epoch = ?4";
        self.connection.execute(sql, (name, remote, commit, epoch))?;
        Ok(())
    }

    pub fn record_pull(&self, name: &str, remote: Fingerprint, commit: &ObjectId) -> Result<()> {
        let sql = "INSERT INTO shared_ref (name, remote, pulled) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET pulled = ?3";
        self.connection.prepare_cached(sql)?.execute((name, remote, commit))?;
        Ok(())
    }

    pub fn set_sender(&self, key: RunKey, sender: Fingerprint) -> Result<()> {
        self.connection.prepare_cached("UPDATE run SET sender = ? WHERE id = ?")?.execute((sender, key))?;
        Ok(())
    }
}
