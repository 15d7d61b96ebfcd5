//! Working state: who owns which run, what its checks have shown, sessions and current-run files.

use rusqlite::{OptionalExtension, Row, named_params};

use super::query::expiry;
use super::values::Json;
use super::{RunKey, Store, Writer};
use crate::error::Result;
use crate::model::id::Fingerprint;
use crate::model::live::RunState;
use crate::model::run::{RunKind, RunStatus};
use crate::model::session::Session;
use crate::model::time::{Millis, Timestamp};

/// How long working state outlives a run that did not succeed, and so may be taken up again.
pub(super) const KEPT: Millis = Millis(30 * Millis::DAY.0);

#[derive(Debug, Clone, PartialEq)]
pub struct LiveRow {
    pub key: RunKey,
    /// From the main checkout if it lies inside, and else absolute.
    pub tree: String,
    /// From the top of the tree.
    pub root: String,
    pub owner: Option<String>,
    pub state: RunState,
}

/// The two ways in which a row can name one work tree.
pub struct TreeNames {
    pub absolute: String,
    pub stored: String,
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

const COLUMNS: &str = "run, tree, root, owner, state";

fn live_from(row: &Row) -> rusqlite::Result<LiveRow> {
    Ok(LiveRow {
        key: row.get(0)?,
        tree: row.get(1)?,
        root: row.get(2)?,
        owner: row.get(3)?,
        state: row.get::<_, Json<_>>(4)?.0,
    })
}

impl Store {
    /// The active runs of the tree and of the session, oldest first. Of those that have expired, only the session's
    /// own are wanted, and those that stand failed.
    pub fn active_runs(&self, tree: &TreeNames, session: Option<&str>, now: Timestamp) -> Result<Vec<LiveRow>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM live_run CROSS JOIN run ON id = run
             WHERE active AND (owner = :session OR tree IN (:absolute, :stored) AND {} IS NOT TRUE) ORDER BY run",
            expiry::is_abandoned(now)
        );
        let parameters = named_params! { ":session": session, ":absolute": tree.absolute, ":stored": tree.stored };
        Ok(self.connection.prepare(&sql)?.query_map(parameters, live_from)?.collect::<Result<_, _>>()?)
    }

    /// Whether the session has an active run here, or a turn that has yet to be judged.
    pub fn has_active_runs(&self, session: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM live_run CROSS JOIN run ON id = run WHERE active AND owner = ?1 AND pipeline <> 'exec'
                   UNION ALL SELECT 1 FROM session WHERE id = ?1 AND NOT state ->> '$.turn.judged'";
        Ok(self.connection.prepare(sql)?.exists([session])?)
    }

    /// The active task loops of every work tree.
    pub fn active_task_runs(&self) -> Result<Vec<LiveRow>> {
        let sql = format!("SELECT {COLUMNS} FROM live_run CROSS JOIN run ON id = run WHERE active AND kind = ?");
        Ok(self.connection.prepare(&sql)?.query_map([RunKind::Tasks], live_from)?.collect::<Result<_, _>>()?)
    }

    pub fn live(&self, key: RunKey) -> Result<Option<LiveRow>> {
        let sql = format!("SELECT {COLUMNS} FROM live_run WHERE run = ?");
        Ok(self.connection.query_row(&sql, [key], live_from).optional()?)
    }

    pub fn all_live(&self) -> Result<Vec<LiveRow>> {
        let mut statement = self.connection.prepare(&format!("SELECT {COLUMNS} FROM live_run"))?;
        Ok(statement.query_map([], live_from)?.collect::<Result<_, _>>()?)
    }

    /// The tree's most recently changed run: the session's own if it has one, and a lone `exec` only as a last resort.
    pub fn latest_in(&self, tree: &TreeNames, session: Option<&str>) -> Result<Option<RunKey>> {
        let sql = "SELECT id FROM live_run CROSS JOIN run ON id = run WHERE tree IN (:absolute, :stored)
                   ORDER BY pipeline = 'exec', (owner = :session) IS NOT TRUE, updated_at DESC, id DESC LIMIT 1";
        let parameters = named_params! { ":session": session, ":absolute": tree.absolute, ":stored": tree.stored };
        Ok(self.connection.query_row(sql, parameters, |row| row.get(0)).optional()?)
    }

    pub fn session(&self, id: &str) -> Result<Session> {
        let mut statement = self.connection.prepare_cached("SELECT ended, blocks, state FROM session WHERE id = ?")?;
        let read = |row: &Row| Ok(Session { ended: row.get(0)?, blocks: row.get(1)?, ..row.get::<_, Json<_>>(2)?.0 });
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
    pub fn save_live(&self, live: &LiveRow, active: bool) -> Result<()> {
        self.connection.execute(
            "INSERT INTO live_run (run, active, tree, root, owner, state)
             VALUES (:run, :active, :tree, :root, :owner, :state)
             ON CONFLICT DO UPDATE SET active = :active, tree = :tree, root = :root, owner = :owner, state = :state
             WHERE (active, tree, root, owner, state) IS NOT (:active, :tree, :root, :owner, :state)",
            named_params! {
                ":run": live.key,
                ":active": active,
                ":tree": live.tree,
                ":root": live.root,
                ":owner": live.owner,
                ":state": Json(&live.state),
            },
        )?;
        Ok(())
    }

    pub fn save_session(&self, id: &str, session: &Session, now: Timestamp) -> Result<()> {
        self.connection.execute(
            "REPLACE INTO session (id, updated_at, ended, blocks, state)
             VALUES (:id, :updated_at, :ended, :blocks, :state)",
            named_params! {
                ":id": id,
                ":updated_at": now,
                ":ended": session.ended,
                ":blocks": session.blocks,
                ":state": Json(session),
            },
        )?;
        Ok(())
    }

    pub fn save_state_file(&self, path: &str, record: &StateFileRecord) -> Result<()> {
        self.connection.execute(
            "REPLACE INTO state_file (path, shown_run, observed_run, observed_hash, written, warned)
             VALUES (:path, :shown_run, :observed_run, :observed_hash, :written, :warned)",
            named_params! {
                ":path": path,
                ":shown_run": record.shown_run,
                ":observed_run": record.observed_run,
                ":observed_hash": record.observed_hash,
                ":written": record.written,
                ":warned": record.warned,
            },
        )?;
        Ok(())
    }

    /// Forgets the working state that the new run `newest` makes needless, and what has grown old. History is not touched.
    pub fn sweep(&self, newest: RunKey, now: Timestamp) -> Result<()> {
        // A run's start cost must not grow with the history, so every statement is driven by a small table.
        self.connection.execute(
            "DELETE FROM live_run WHERE run IN (
               SELECT old.run FROM live_run new CROSS JOIN run n ON n.id = new.run
                              CROSS JOIN live_run old CROSS JOIN run o ON o.id = old.run
               WHERE new.run = :newest AND old.run <> :newest AND o.status <> :paused
                 AND (coalesce(o.expires_at, o.updated_at) < :long_ago
                   OR o.status = :succeeded AND old.tree = new.tree AND o.pipeline = n.pipeline
                      AND (old.owner IS new.owner AND NOT old.active OR o.updated_at < :a_while_ago)))",
            named_params! {
                ":newest": newest,
                ":paused": RunStatus::Paused,
                ":succeeded": RunStatus::Succeeded,
                ":long_ago": now - KEPT,
                ":a_while_ago": now - Millis::HOUR,
            },
        )?;
        self.connection.execute(
            "DELETE FROM session WHERE updated_at < ? AND id NOT IN (SELECT owner FROM live_run WHERE owner NOT NULL)",
            [now - Millis::DAY],
        )?;
        Ok(())
    }
}
