//! Moving a history to another place on the same disk.

use std::path::Path;

use super::lock::WriteLock;
use super::{Store, migrate};
use crate::error::Result;
use crate::os;

/// Moves the database, unless another process has it open: that one would go on writing to the old place.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    let Some(store) = Store::open(from)? else { return Ok(()) };
    // Nothing may move a file that cannot be written, or one that is only being read through a copy.
    drop(store.write()?);
    let had_log = store.has_wal()?;
    // Leaving WAL mode takes the log into the file, and SQLite refuses that while there is another connection.
    store.connection.execute_batch("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")?;
    let moved = move_locked(store, to);
    if let Some(store) = Store::open(if moved.is_ok() { to } else { from })?.filter(|_| had_log) {
        store.connection.execute_batch("PRAGMA journal_mode = WAL")?;
    }
    moved
}

fn move_locked(store: Store, to: &Path) -> Result<()> {
    store.connection.execute_batch("BEGIN EXCLUSIVE")?;
    fs_err::create_dir_all(to.parent().unwrap_or(to))?;
    // `db prune` looks beside the database for these copies, and for its reserve of disk space.
    migrate::move_backups(store.path(), to)?;
    WriteLock::take(to)?.fill_reserve();
    let from = store.path().to_owned();
    if !os::MOVES_OPEN_FILES {
        // There the rename itself fails if another process opens the file first.
        drop(store);
    }
    Ok(fs_err::rename(from, to)?)
}
