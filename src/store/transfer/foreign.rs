//! Reading another history's database, which must stay exactly as it is.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use crate::error::{Error, Result};
use crate::store::journal::{companion, is_idle, open_immutable};
use crate::store::lock::PATIENCE;
use crate::store::{Store, migrate};

impl Store {
    /// A temporary copy of the history at `path` in this version's format, or `None` if it holds nothing yet.
    pub fn copy_of(path: &Path) -> Result<Option<Self>> {
        // Even a read-only connection would leave a log and its index beside an idle database.
        if is_idle(path) {
            let modified = || fs_err::metadata(path)?.modified();
            let before = modified()?;
            let copy = copy(&open_immutable(path)?, path);
            // That took no lock, so it counts only if no writer has come by.
            if is_idle(path) && modified()? == before {
                return copy;
            }
        }
        let log = companion(path, "-wal");
        if log.exists() && !companion(path, "-shm").exists() {
            // It was copied with its log, and SQLite would make the log's index beside it.
            let directory = tempfile::tempdir()?;
            let moved = directory.path().join("history.db");
            fs_err::copy(path, &moved)?;
            fs_err::copy(log, companion(&moved, "-wal"))?;
            return copy(&open_read_only(&moved)?, path);
        }
        copy(&open_read_only(path)?, path)
    }
}

fn open_read_only(path: &Path) -> Result<Connection> {
    // An absolute path is never taken for a URI.
    let connection = Connection::open_with_flags(std::path::absolute(path)?, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    connection.busy_timeout(PATIENCE)?;
    Ok(connection)
}

fn copy(original: &Connection, path: &Path) -> Result<Option<Store>> {
    if migrate::version(original, path)? == 0 {
        return Ok(None);
    }
    // A view in the place of a table could yield rows without end.
    let sql = "SELECT 1 FROM sqlite_schema WHERE type = 'view' AND lower(name) IN
               ('run', 'step', 'attempt', 'check_result', 'event', 'response', 'response_source')";
    if original.prepare(sql)?.exists([])? {
        return Err(Error::new("its tables are not those of a history"));
    }
    Ok(Some(Store::new(migrate::upgraded_copy(original)?, path)))
}
