//! SQLite's errors, as messages that say what to do.

use std::path::Path;

use rusqlite::ErrorCode;

use super::journal::companion;
use crate::error::{Error, Result};
use crate::os;

/// Nothing ever writes over a damaged file, so the person decides what becomes of it.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the history database is damaged ({cause})"))
        .detail("it has been left as it is; `pipeline db path` prints where")
        .hint(
            "move it away, then put a backup in its place, or save what can be read with \
             `pipeline --db OLD export history --salvage | pipeline import -`; \
             with nothing there, a new history begins",
        )
}

/// Names the files that are in the way. A program that reads a read-only database can leave read-only files beside it.
pub fn check_writable(database: &Path) -> Result<()> {
    let files = ["", "-wal", "-shm"].map(|suffix| companion(database, suffix));
    let read_only: Vec<_> = files.iter().filter(|file| os::is_read_only(file)).collect();
    if read_only.is_empty() {
        return Ok(());
    }
    let error = Error::new("the history database cannot be written")
        .hint("change those permissions with `chmod u+w` or `chown`, or set PIPELINE_DB");
    Err(read_only.iter().fold(error, |error, file| error.detail(format!("{} is read-only", file.display()))))
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let (what, hint) = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => return damaged(&error),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => (
                "is locked by another program",
                "close any SQLite client that has a transaction open on it, and try again",
            ),
            Some(ErrorCode::DiskFull) => (
                "cannot grow: the disk is full",
                "free some disk space and try again; what was recorded before is safe",
            ),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => (
                "cannot be opened for writing",
                "check the permissions and free space of the directory that `pipeline db path` names, \
                 or set PIPELINE_DB",
            ),
            Some(ErrorCode::SystemIoFailure) => {
                ("could not be read or written", "check that its disk has free space, then run `pipeline doctor`")
            }
            _ => ("gave an error", "run `pipeline doctor`"),
        };
        Self::new(format!("the history database {what} ({error})")).hint(hint)
    }
}
