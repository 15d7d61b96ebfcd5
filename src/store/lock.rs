//! The file lock that every writer takes first. Waiting in the kernel is quicker and fairer than SQLite's polling,
//! and the lock also covers the export of the current-run file.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use crate::error::{Error, Result};

/// Far longer than any healthy writer holds the lock, and shorter than any timeout that `init` gives the client.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// Held until dropped, or until the process dies.
pub struct WriteLock {
    _file: File,
}

impl WriteLock {
    pub fn take(database: &Path) -> Result<Self> {
        let path = database.with_added_extension("lock");
        let file = fs_err::OpenOptions::new().create(true).append(true).open(&path)?.into_file();
        match file.try_lock() {
            // Where the file system has no such locks, SQLite's own still keep the database sound.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(Self { _file: file }),
            Err(TryLockError::WouldBlock) => {}
        }
        // The system call has no deadline, so a thread waits in it. If it gets the lock too late, the failed send drops it.
        let (sender, receiver) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(file.lock().map(|()| file)))?;
        match receiver.recv_timeout(PATIENCE) {
            Ok(file) => Ok(Self { _file: file? }),
            Err(_) => Err(Error::new(format!(
                "the history database is locked: another process has held {} for {} seconds",
                path.display(),
                PATIENCE.as_secs()
            ))
            .hint("end the process that holds it (`fuser` or `lsof` on that file names it), and try again")),
        }
    }
}
