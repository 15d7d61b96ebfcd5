//! The file lock that every writer takes first. Waiting in the kernel is quicker and fairer than SQLite's polling,
//! and the lock also covers the export of the current-run file.

use std::fs::{File, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use crate::error::{Error, Result};
use crate::os::DeferredSuspend;

/// Far longer than any healthy writer holds the lock, and shorter than any timeout that `init` gives the client.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// The wait is counted in this many parts, so that time spent suspended uses up only one of them.
const WAITS: u32 = 10;

/// Deleting runs needs room for SQLite's log, even on a full disk. The lock file keeps this many bytes for that.
const RESERVE: u64 = 1 << 20;

/// Held until dropped, or until the process dies.
pub struct WriteLock {
    file: File,
    /// A suspended holder would block every other writer. This is dropped after the lock is released.
    _suspend: DeferredSuspend,
}

impl WriteLock {
    pub fn take(database: &Path) -> Result<Self> {
        let path = database.with_added_extension("lock");
        // Windows cannot lock a file that was opened only for appending.
        let file = fs_err::OpenOptions::new().read(true).write(true).create(true).open(&path)?.into_file();
        let suspend = DeferredSuspend::begin();
        let locked = match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                drop(suspend);
                Self::wait_for(file)
            }
            Err(TryLockError::Error(error)) if error.kind() != io::ErrorKind::Unsupported => Err(error),
            // Where the file system has no such locks, SQLite's own still keep the database sound.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Some(Self { file, _suspend: suspend })),
        };
        locked.map_err(|error| cannot_lock(&path, &error))?.ok_or_else(|| held_too_long(&path))
    }

    /// The system call has no deadline, so a thread waits in it. If it gets the lock too late, the failed send drops it.
    fn wait_for(file: File) -> io::Result<Option<Self>> {
        let (sender, receiver) = mpsc::channel();
        let lock = move || file.lock().map(|()| Self { file, _suspend: DeferredSuspend::begin() });
        std::thread::Builder::new().spawn(move || sender.send(lock()))?;
        (0..WAITS).find_map(|_| receiver.recv_timeout(PATIENCE / WAITS).ok()).transpose()
    }

    /// Sets disk space aside for `db prune`, as far as there is any.
    pub fn fill_reserve(&self) {
        let mut file = &self.file;
        if let Ok(size) = file.seek(SeekFrom::End(0)) {
            let _ = file.write_all(&vec![0; RESERVE.saturating_sub(size) as usize]);
        }
    }

    pub fn release_reserve(&self) -> Result<()> {
        Ok(self.file.set_len(0)?)
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        // Closing would do it too, but Windows may take its time over that.
        let _ = self.file.unlock();
    }
}

fn cannot_lock(path: &Path, cause: &io::Error) -> Error {
    Error::new(format!("{} cannot be locked: {cause}", path.display()))
        .hint("try again; on a network drive, keep the history on a local disk with PIPELINE_DB")
}

fn held_too_long(path: &Path) -> Error {
    let seconds = PATIENCE.as_secs();
    Error::new(format!(
        "the history database is locked: another process has held {} for {seconds} seconds",
        path.display()
    ))
    .hint("end the process that holds it (`fuser` or `lsof` on that file names it), and try again")
}
