//! SQLite's errors, as messages that say what to do.

use rusqlite::ErrorCode;

use crate::error::Error;

/// Nothing ever writes over a damaged file, so the person decides what becomes of it.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the history database is damaged ({cause})")).detail("it has been left as it is; `pipeline db path` prints where").hint(
        "move it away, then put a backup in its place, or save what can be read with `pipeline --db OLD export history --salvage | pipeline import -`; with nothing there, a new history begins",
    )
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let plain = |what: &str| Self::new(format!("the history database {what} ({error})"));
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(&error),
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => plain("is locked by another program").hint("close any SQLite client that has a transaction open on it, and try again"),
            Some(ErrorCode::DiskFull) => plain("cannot grow: the disk is full").hint("free some disk space and try again; what was recorded before is safe"),
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                plain("cannot be opened for writing").hint("check the permissions and free space of the directory that `pipeline db path` names, or set PIPELINE_DB")
            }
            Some(ErrorCode::SystemIoFailure) => plain("could not be read or written").hint("check that its disk has free space, then run `pipeline doctor`"),
            _ => plain("gave an error").hint("run `pipeline doctor`"),
        }
    }
}
