//! What the history keeps about snapshots, and about the files on which checks have failed.

use std::collections::HashSet;

use rusqlite::{OptionalExtension, Row, named_params};

use super::live::KEPT;
use super::{RunKey, Store, Writer};
use crate::error::Result;
use crate::model::id::Fingerprint;
use crate::model::snapshot::{FailedFile, ObjectId};
use crate::model::time::Timestamp;
use crate::model::verdict::Outcome;

impl Store {
    pub fn failed_files(&self, check: Fingerprint) -> Result<Vec<FailedFile>> {
        let mut statement = self.connection.prepare_cached(
            "SELECT path, nullif(content, ''), original, fixed FROM failed_file WHERE check_key = ? ORDER BY path, content",
        )?;
        let read = |row: &Row| {
            Ok(FailedFile { path: row.get(0)?, content: row.get(1)?, original: row.get(2)?, fixed: row.get(3)? })
        };
        Ok(statement.query_map([check], read)?.collect::<Result<_, _>>()?)
    }

    /// The snapshot of a check's latest result before `time`, if that was a failure. Only recent runs are searched.
    pub fn last_failure(&self, check: Fingerprint, time: Timestamp) -> Result<Option<ObjectId>> {
        let sql = "SELECT outcome, snapshot FROM check_result
                   WHERE run > (SELECT max(id) - 1000 FROM run) AND check_hash = ? AND started_at <= ? AND outcome <> ?
                   ORDER BY run DESC, seq DESC LIMIT 1";
        let read = |row: &Row| <(Outcome, Option<ObjectId>)>::try_from(row);
        let latest = self.connection.query_row(sql, (check, time, Outcome::Skipped), read).optional()?;
        Ok(latest.and_then(|(outcome, snapshot)| snapshot.filter(|_| outcome.blocks())))
    }

    /// The last few runs that were recorded here, newest first.
    pub fn recent_runs(&self) -> Result<Vec<RunKey>> {
        let sql =
            "SELECT id FROM run WHERE id > (SELECT max(id) - 1000 FROM run) AND NOT imported ORDER BY id DESC LIMIT 50";
        Ok(self.connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The snapshots that sessions' turns count their changes from.
    pub fn turn_baselines(&self) -> Result<Vec<ObjectId>> {
        let sql = "SELECT value ->> 'Snapshot' snapshot FROM session, json_each(state, '$.turn.baselines')
                   WHERE type = 'object' AND snapshot NOTNULL";
        Ok(self.connection.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// The snapshots on which the latest runs that were recorded here, and their attempts, began and ended.
    /// The newest come first.
    pub fn recent_snapshots(&self, most: u32) -> Result<Vec<ObjectId>> {
        let mut statement = self.connection.prepare(
            "SELECT DISTINCT value FROM run LEFT JOIN attempt a ON a.run = run.id
             CROSS JOIN json_each(json_array(run.began_on, run.ended_on, a.began_on, a.snapshot))
             WHERE NOT imported AND value NOTNULL ORDER BY run.id DESC, position DESC, seq DESC LIMIT ?",
        )?;
        Ok(statement.query_map([most], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}

impl Writer<'_> {
    /// Makes these the check's failed files. Those that were there already keep their time.
    pub fn save_failed_files(&self, check: Fingerprint, files: &[FailedFile], now: Timestamp) -> Result<()> {
        let stored: HashSet<_> = self.failed_files(check)?.into_iter().collect();
        let wanted: HashSet<_> = files.iter().cloned().collect();
        for file in stored.difference(&wanted) {
            self.connection
                .prepare_cached("DELETE FROM failed_file WHERE (check_key, path, content) = (?, ?, ifnull(?, ''))")?
                .execute((check, &file.path, &file.content))?;
        }
        for file in wanted.difference(&stored) {
            let mut insert = self.connection.prepare_cached(
                "INSERT INTO failed_file (check_key, path, content, original, fixed, at)
                 VALUES (:check_key, :path, ifnull(:content, ''), :original, :fixed, :at)",
            )?;
            insert.execute(named_params! {
                ":check_key": check,
                ":path": file.path,
                ":content": file.content,
                ":original": file.original,
                ":fixed": file.fixed,
                ":at": now,
            })?;
        }
        self.forget_fixed_files(now - KEPT)
    }

    /// A failure that still stands stays: pruning the history must not let it pass.
    pub(super) fn forget_fixed_files(&self, before: Timestamp) -> Result<()> {
        self.connection.execute("DELETE FROM failed_file WHERE fixed AND at < ?", [before])?;
        Ok(())
    }
}
