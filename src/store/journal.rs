//! Connecting. WAL lets readers and the hook pass each other, but it needs shared memory beside the file,
//! which network mounts, WSL mounts and read-only directories refuse.

use std::fmt::Write;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use super::lock::{PATIENCE, WriteLock};
use super::migrate;
use crate::error::Result;

fn open(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let connection =
        Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(PATIENCE)?;
    // Otherwise a statement is planned again whenever a value is bound, in case the value suggests a better plan.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

/// The first read is what sets WAL up. Any other failure is left for the next statement to report.
fn refuses_wal(connection: &Connection) -> bool {
    let Err(rusqlite::Error::SqliteFailure(error, _)) = connection.query_row("PRAGMA schema_version", [], |_| Ok(()))
    else {
        return false;
    };
    matches!(error.code, ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::FileLockingProtocolFailed)
        || matches!(
            error.extended_code,
            ffi::SQLITE_IOERR_SHMOPEN | ffi::SQLITE_IOERR_SHMMAP | ffi::SQLITE_IOERR_SHMLOCK
        )
}

pub fn connect(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let connection = open(path, flags)?;
    if !refuses_wal(&connection) {
        return Ok(connection);
    }
    drop(connection);
    WriteLock::take(path).and_then(|_lock| leave_wal(path)).or_else(|error| {
        // With no log beside it the file is whole and idle, so it can be read where nothing may be written.
        let has_log = Path::new(&format!("{}-wal", path.display())).exists();
        if has_log { Err(error) } else { open_immutable(path) }
    })
}

/// Call on a new database, with the write lock held.
pub fn prefer_wal(connection: &mut Connection, path: &Path) -> Result<()> {
    if connection.execute_batch("PRAGMA journal_mode = WAL").is_ok() && refuses_wal(connection) {
        // The old connection has to go before the new one can have the file to itself.
        *connection = Connection::open_in_memory()?;
        *connection = leave_wal(path)?;
    }
    Ok(())
}

/// Switches to the rollback journal. With exclusive locking, SQLite reads a WAL database without shared memory.
fn leave_wal(path: &Path) -> Result<Connection> {
    let alone = open(path, OpenFlags::empty())?;
    alone.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    migrate::version(&alone, path)?;
    alone.execute_batch("PRAGMA journal_mode = DELETE")?;
    drop(alone);
    open(path, OpenFlags::empty())
}

fn open_immutable(path: &Path) -> Result<Connection> {
    let mut uri = "file:".to_owned();
    for byte in path.as_os_str().as_encoded_bytes() {
        let _ = write!(uri, "%{byte:02x}");
    }
    Ok(Connection::open_with_flags(
        uri + "?immutable=1",
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI,
    )?)
}
