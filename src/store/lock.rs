//! The file lock that every writer takes first. Waiting in the kernel is quicker and fairer than SQLite's polling,
//! and the lock also covers the export of the current-run file.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant, SystemTime};

use crate::error::{Error, Result};
use crate::os::Ticket;

/// Far longer than any healthy writer holds the lock, and shorter than any timeout that `init` gives the client.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// A waiter touches the file this often, so that a long job knows to give way.
const KNOCK: Duration = Duration::from_millis(40);

/// Held until dropped, or until the process dies.
pub struct WriteLock {
    file: File,
}

impl WriteLock {
    pub fn take(database: &Path) -> Result<Self> {
        let path = database.with_added_extension("lock");
        let file = fs_err::OpenOptions::new().create(true).append(true).open(&path)?.into_file();
        Self::wait_for(file, &path, PATIENCE)
    }

    /// For a write that a reading command makes, which may create no file. With none there, nobody else is writing.
    pub fn take_if_there(database: &Path, patience: Duration) -> Result<Option<Self>> {
        let path = database.with_added_extension("lock");
        File::options().append(true).open(&path).ok().map(|file| Self::wait_for(file, &path, patience)).transpose()
    }

    fn wait_for(file: File, path: &Path, patience: Duration) -> Result<Self> {
        let ticket = Ticket::take(file);
        match ticket.try_lock() {
            // Where the file system has no such locks, SQLite's own still keep the database sound.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(Self { file: ticket.file }),
            Err(TryLockError::WouldBlock) => {}
        }
        // The system call has no deadline, so a thread waits in it. If it gets the lock too late, the failed send drops it.
        let ((sender, receiver), door, began) = (mpsc::channel(), ticket.file.try_clone()?, Instant::now());
        std::thread::Builder::new().spawn(move || sender.send(ticket.lock().map(|()| ticket.file)))?;
        while began.elapsed() < patience {
            match receiver.recv_timeout(KNOCK) {
                Ok(file) => return Ok(Self { file: file? }),
                Err(RecvTimeoutError::Timeout) => knock(&door),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(Error::new(format!(
            "the history database is locked: another process has held {} for {} seconds",
            path.display(),
            patience.as_secs()
        ))
        .hint("end the process that holds it (`fuser` or `lsof` on that file names it), and try again"))
    }

    /// Changes while somebody waits, and with `mark_busy`.
    pub fn last_knock(&self) -> Option<SystemTime> {
        self.file.metadata().ok()?.modified().ok()
    }

    /// Tells the next holders that a long job is under way.
    pub fn mark_busy(&self) {
        knock(&self.file);
    }

    /// Whether there has lately been a long job, or a wait.
    pub fn is_busy(&self) -> bool {
        self.last_knock().and_then(|knock| knock.elapsed().ok()).is_some_and(|ago| ago < PATIENCE)
    }
}

/// Unlike setting its time, emptying the file is open to whoever may write to it.
fn knock(door: &File) {
    let _ = door.set_len(0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_writer_who_did_not_wait_still_learns_of_a_long_job() {
        let directory = tempfile::tempdir().unwrap();
        let take = || WriteLock::take(&directory.path().join("history.db")).unwrap();
        take().file.set_modified(SystemTime::now() - 2 * PATIENCE).unwrap();
        assert!(!take().is_busy());
        take().mark_busy();
        assert!(take().is_busy());
    }

    #[test]
    fn the_holder_hears_a_waiter_who_then_gets_the_lock() {
        let directory = tempfile::tempdir().unwrap();
        let database = directory.path().join("history.db");
        let held = WriteLock::take(&database).unwrap();
        let before = held.last_knock();
        let waiter = std::thread::spawn(move || WriteLock::take(&database).is_ok());
        while held.last_knock() == before {
            assert!(!waiter.is_finished(), "it gave up unheard");
            std::thread::sleep(KNOCK);
        }
        drop(held);
        assert!(waiter.join().unwrap());
    }
}
