//! Working state: who owns which run, loop counts, baselines, sessions and current-run files.

use rusqlite::{OptionalExtension, Row};

use super::values::Json;
use super::{RunKey, Store, Writer};
use crate::error::Result;
use crate::model::control::{Control, Session};
use crate::model::id::Fingerprint;
use crate::model::run::{RunKind, RunStatus};
use crate::model::time::{Millis, Timestamp};

/// How long working state outlives a run that did not succeed, and so may be taken up again.
const KEPT: Millis = Millis(30 * Millis::DAY.0);

#[derive(Debug, Clone, PartialEq)]
pub struct Live {
    pub key: RunKey,
    pub tree: String,
    pub owner: Option<String>,
    pub control: Control,
}

/// What the database knows about the current-run file at one path.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StateFileRecord {
    pub shown_run: Option<RunKey>,
    /// The run that mirrors a hand-written file, and that file's content when it was last read.
    pub observed_run: Option<RunKey>,
    pub observed_hash: Option<Fingerprint>,
    /// What is there was written by us.
    pub written: bool,
    /// The person has been told that the path is taken.
    pub warned: bool,
}

fn live_from(row: &Row) -> rusqlite::Result<Live> {
    Ok(Live { key: row.get(0)?, tree: row.get(1)?, owner: row.get(2)?, control: row.get::<_, Json<_>>(3)?.0 })
}

/// The baseline of a whole run has no step.
fn baseline_position(step: Option<usize>) -> i64 {
    step.map_or(-1, |step| step as i64)
}

impl Store {
    /// The tree's active runs, oldest first. Some may have expired since they were written.
    pub fn active_in(&self, tree: &str) -> Result<Vec<Live>> {
        let mut statement = self
            .connection
            .prepare_cached("SELECT run, tree, owner, control FROM live WHERE tree = ? AND active ORDER BY run")?;
        Ok(statement.query_map([tree], live_from)?.collect::<Result<_, _>>()?)
    }

    /// A session's active runs in every tree.
    pub fn active_of(&self, session: &str) -> Result<Vec<Live>> {
        let mut statement =
            self.connection.prepare_cached("SELECT run, tree, owner, control FROM live WHERE owner = ? AND active")?;
        Ok(statement.query_map([session], live_from)?.collect::<Result<_, _>>()?)
    }

    /// The tree's task runs that still have working state, oldest first.
    pub fn task_runs_in(&self, tree: &str) -> Result<Vec<Live>> {
        let sql = "SELECT run, tree, owner, control FROM live CROSS JOIN run ON id = run WHERE tree = ? AND kind = ? ORDER BY run";
        Ok(self.connection.prepare(sql)?.query_map((tree, RunKind::Tasks), live_from)?.collect::<Result<_, _>>()?)
    }

    pub fn live(&self, key: RunKey) -> Result<Option<Live>> {
        Ok(self
            .connection
            .query_row("SELECT run, tree, owner, control FROM live WHERE run = ?", [key], live_from)
            .optional()?)
    }

    /// The tree's most recently changed run: the session's own if it has one, and a lone `exec` only as a last resort.
    pub fn latest_in(&self, tree: &str, session: Option<&str>) -> Result<Option<RunKey>> {
        let sql = "SELECT id FROM live CROSS JOIN run ON id = run WHERE tree = ?
                   ORDER BY pipeline = 'exec', (owner = ?) IS NOT TRUE, updated_at DESC, id DESC LIMIT 1";
        Ok(self.connection.query_row(sql, (tree, session), |row| row.get(0)).optional()?)
    }

    /// The work tree as it was when the step began or, failing that, the run.
    pub fn baseline(&self, key: RunKey, step: Option<usize>) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT files FROM baseline WHERE run = ? AND position IN (?, -1) ORDER BY position DESC LIMIT 1";
        Ok(self.connection.query_row(sql, (key, baseline_position(step)), |row| row.get(0)).optional()?)
    }

    pub fn session(&self, id: &str) -> Result<Session> {
        let mut statement =
            self.connection.prepare_cached("SELECT ended, blocks, prerequisites FROM session WHERE id = ?")?;
        let read = |row: &Row| {
            Ok(Session { ended: row.get(0)?, blocks: row.get(1)?, prerequisites: row.get::<_, Json<_>>(2)?.0 })
        };
        Ok(statement.query_row([id], read).optional()?.unwrap_or_default())
    }

    pub fn state_file(&self, path: &str) -> Result<StateFileRecord> {
        let sql = "SELECT shown_run, observed_run, observed_hash, written, warned FROM state_file WHERE path = ?";
        let read = |row: &Row| {
            Ok(StateFileRecord {
                shown_run: row.get(0)?,
                observed_run: row.get(1)?,
                observed_hash: row.get(2)?,
                written: row.get(3)?,
                warned: row.get(4)?,
            })
        };
        Ok(self.connection.query_row(sql, [path], read).optional()?.unwrap_or_default())
    }
}

impl Writer<'_> {
    pub fn save_live(&self, live: &Live, active: bool) -> Result<()> {
        let sql = "INSERT INTO live VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET active = ?2, tree = ?3, owner = ?4, control = ?5
                   WHERE (active, tree, owner, control) IS NOT (?2, ?3, ?4, ?5)";
        self.connection.execute(sql, (live.key, active, &live.tree, &live.owner, Json(&live.control)))?;
        Ok(())
    }

    pub fn save_baseline(&self, key: RunKey, step: Option<usize>, files: &[u8]) -> Result<()> {
        self.connection.execute("REPLACE INTO baseline VALUES (?, ?, ?)", (key, baseline_position(step), files))?;
        Ok(())
    }

    pub fn drop_baselines(&self, key: RunKey) -> Result<()> {
        self.connection.execute("DELETE FROM baseline WHERE run = ?", [key])?;
        Ok(())
    }

    pub fn save_session(&self, id: &str, session: &Session, now: Timestamp) -> Result<()> {
        let prerequisites = (!session.prerequisites.is_empty()).then_some(Json(&session.prerequisites));
        self.connection.execute(
            "REPLACE INTO session VALUES (?, ?, ?, ?, ?)",
            (id, now, session.ended, session.blocks, prerequisites),
        )?;
        Ok(())
    }

    pub fn save_state_file(&self, path: &str, record: &StateFileRecord) -> Result<()> {
        let values = (path, record.shown_run, record.observed_run, record.observed_hash, record.written, record.warned);
        self.connection.execute("REPLACE INTO state_file VALUES (?, ?, ?, ?, ?, ?)", values)?;
        Ok(())
    }

    /// Forgets the working state that the new run `newest` makes needless, and what has grown old. History is not touched.
    pub fn sweep(&self, newest: RunKey, now: Timestamp) -> Result<()> {
        let succeeded = RunStatus::Succeeded;
        // A run's start cost must not grow with the history, so every statement is driven by the small table.
        self.connection.execute(
            "DELETE FROM live WHERE run IN (
               SELECT old.run FROM live new CROSS JOIN run n ON n.id = new.run CROSS JOIN live old CROSS JOIN run o ON o.id = old.run
               WHERE new.run = ?1 AND old.run <> ?1 AND o.status <> ?2 AND (coalesce(o.expires_at, o.updated_at) < ?3
                 OR o.status = ?4 AND old.tree = new.tree AND o.pipeline = n.pipeline AND (old.owner IS new.owner OR o.updated_at < ?5)))",
            (newest, RunStatus::Paused, now - KEPT, succeeded, now - Millis::HOUR),
        )?;
        self.connection.execute(
            "UPDATE live SET active = 0 WHERE active AND (SELECT expires_at FROM run WHERE id = live.run) <= ?",
            [now],
        )?;
        self.connection.execute("DELETE FROM baseline WHERE run NOT IN (SELECT run FROM live)", [])?;
        self.connection.execute(
            "DELETE FROM session WHERE updated_at < ? AND id NOT IN (SELECT owner FROM live WHERE owner NOT NULL)",
            [now - Millis::DAY],
        )?;
        Ok(())
    }
}
