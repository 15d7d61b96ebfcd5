//! Connecting. WAL lets readers and the hook pass each other, but it needs shared memory beside the file,
//! which network mounts, WSL mounts, read-only directories and full disks refuse.

use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, ffi};

use super::lock::{PATIENCE, WriteLock};
use super::migrate;
use crate::error::Result;
use crate::os;

fn open(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let connection =
        Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    // Otherwise a statement is planned again whenever a value is bound, in case the value suggests a better plan.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    // On macOS a plain sync leaves the data in the drive's cache, where a power cut loses it. Other systems ignore this.
    connection.execute_batch("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON")?;
    Ok(connection)
}

/// A file that SQLite keeps beside the database, or beside its target if the path is a link.
pub fn companion(database: &Path, suffix: &str) -> PathBuf {
    let mut path = os::real_path(database).unwrap_or_else(|_| database.to_owned()).into_os_string();
    path.push(suffix);
    path.into()
}

/// Why SQLite has no shared memory for a connection.
#[derive(PartialEq)]
enum Obstacle {
    Refused,
    DiskFull,
}

/// The first read is what sets WAL up. Any other failure is left for the next statement to report.
fn obstacle(connection: &Connection) -> Option<Obstacle> {
    let failure = connection.query_row("PRAGMA schema_version", [], |_| Ok(())).err()?;
    let error = failure.sqlite_error()?;
    match (error.code, error.extended_code) {
        (ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::FileLockingProtocolFailed, _)
        | (_, ffi::SQLITE_IOERR_SHMOPEN | ffi::SQLITE_IOERR_SHMMAP | ffi::SQLITE_IOERR_SHMLOCK) => {
            Some(Obstacle::Refused)
        }
        (_, ffi::SQLITE_IOERR_SHMSIZE) => Some(Obstacle::DiskFull),
        _ => None,
    }
}

pub fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let connection = open(path, flags)?;
    // Reading in the usual way would leave read-only files beside the database, which would block later writes.
    if connection.is_readonly(MAIN_DB)? && is_idle(path) {
        return open_immutable(path);
    }
    let Some(obstacle) = obstacle(&connection) else { return Ok(connection) };
    drop(connection);
    match obstacle {
        Obstacle::DiskFull => open_exclusive(path),
        Obstacle::Refused => WriteLock::take(path)
            .and_then(|_lock| leave_wal(path))
            .or_else(|error| if is_idle(path) { open_immutable(path) } else { Err(error) }),
    }
}

/// With no log beside it the file is whole, so it can be read where nothing may be written.
pub fn is_idle(path: &Path) -> bool {
    ["-wal", "-journal"].iter().all(|suffix| !companion(path, suffix).exists())
}

/// Call on a new database, with the write lock held.
pub fn prefer_wal(connection: &mut Connection, path: &Path) -> Result<()> {
    if connection.execute_batch("PRAGMA journal_mode = WAL").is_ok() && obstacle(connection) == Some(Obstacle::Refused)
    {
        // The old connection has to go before the new one can have the file to itself.
        *connection = Connection::open_in_memory()?;
        *connection = leave_wal(path)?;
    }
    Ok(())
}

/// Keeps every other process out. In return SQLite uses a WAL database without shared memory.
fn open_exclusive(path: &Path) -> Result<Connection> {
    let connection = open(path, OpenFlags::empty())?;
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    Ok(connection)
}

/// Switches to the rollback journal.
fn leave_wal(path: &Path) -> Result<Connection> {
    let alone = open_exclusive(path)?;
    migrate::version(&alone, path)?;
    alone.execute_batch("PRAGMA journal_mode = DELETE")?;
    drop(alone);
    open(path, OpenFlags::empty())
}

pub fn open_immutable(path: &Path) -> Result<Connection> {
    let uri = format!("file:{}?immutable=1", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    Ok(Connection::open_with_flags(uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_and_checkpoints_are_synced_fully() {
        let directory = tempfile::tempdir().unwrap();
        let connection = connect(&directory.path().join("history.db"), OpenFlags::SQLITE_OPEN_CREATE).unwrap();
        for (name, wanted) in [("fullfsync", 1), ("checkpoint_fullfsync", 1), ("synchronous", 2)] {
            assert_eq!(connection.pragma_query_value(None, name, |row| row.get(0)), Ok(wanted), "{name}");
        }
    }
}
