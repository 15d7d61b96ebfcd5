//! Writing one run.

use rusqlite::params;

use super::rows::{Packer, Table};
use super::{RunKey, Writer};
use crate::error::{Error, Result};
use crate::model::run::{Run, Step};

impl Writer<'_> {
    /// Stores a run that the database does not have.
    pub fn insert(&self, run: &Run) -> Result<RunKey> {
        let mut packer = Packer::default();
        let rows = packer.whole(run)?;
        let key = self.add_run_row(&rows)?.ok_or_else(|| Error::new(format!("run {} is already here", run.run_id)))?;
        self.add_parts(|_| "INSERT", &[(key, rows)]).map(|()| key)
    }

    /// Stores what has changed since the run was loaded with the steps `before`, and appends its check results and events.
    pub fn update(&self, key: RunKey, before: &[Step], run: &Run) -> Result<()> {
        let sql = "UPDATE run SET status = ?, reason = ?, ended_at = ?, updated_at = ?, expires_at = ?, paused_at = ?, paused_ms = ?, session_id = ?,
                                  label = ?, project_type = ? WHERE id = ?";
        self.connection.prepare_cached(sql)?.execute(params![
            run.status,
            run.reason,
            run.ended_at,
            run.updated_at,
            run.expires_at,
            run.paused_at,
            run.paused_ms,
            run.session_id,
            run.label,
            run.project_type,
            key,
        ])?;
        let next = |table: Table| {
            let sql = format!("SELECT max(seq) FROM {table} WHERE run = ?");
            self.connection.query_row(&sql, [key], |row| Ok(row.get::<_, Option<u32>>(0)?.map_or(0, |last| last + 1)))
        };
        let first_check = if run.checks.is_empty() { 0 } else { next(Table::CheckResult)? };
        let mut packer = Packer::default();
        let rows = packer.changes(before, run, first_check, next(Table::Event)?)?;
        let verb = |table| if matches!(table, Table::Step | Table::Attempt) { "REPLACE" } else { "INSERT" };
        self.add_parts(verb, &[(key, rows)])
    }
}
