//! An exclusive lock on a file, given in order of arrival.
//!
//! `flock` lets a newcomer overtake those who wait, which doubles the longest waits in a crowd. So on Linux each arrival
//! locks one byte, at an offset taken from the clock, and then asks for all the bytes before it. It gets them once
//! everybody earlier has closed the file or died. All want byte 0, so a wrong clock can only change the order.

use std::fs::{File, TryLockError};
use std::io;

/// A place in a file's queue, until the file is closed.
pub struct Ticket {
    pub file: File,
    /// How many bytes come before ours. `None` where the system has no such locks, and `flock` serves.
    ahead: Option<i64>,
}

impl Ticket {
    /// The file must be open for writing.
    pub fn take(file: File) -> Self {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as i64;
        // The gap keeps our two locks apart. Joining them would make the kernel wake every waiter.
        let ahead = 2 * now + 1;
        let refused =
            lock_bytes(&file, ahead + 1, 1, false).is_err_and(|error| error.kind() != io::ErrorKind::WouldBlock);
        Self { file, ahead: (!refused).then_some(ahead) }
    }

    pub fn try_lock(&self) -> Result<(), TryLockError> {
        let Some(ahead) = self.ahead else { return self.file.try_lock() };
        lock_bytes(&self.file, 0, ahead, false).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => TryLockError::WouldBlock,
            _ => TryLockError::Error(error),
        })
    }

    pub fn lock(&self) -> io::Result<()> {
        self.ahead.map_or_else(|| self.file.lock(), |ahead| lock_bytes(&self.file, 0, ahead, true))
    }
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn lock_bytes(file: &File, start: i64, length: i64, wait: bool) -> io::Result<()> {
    let (l_type, l_whence) = (libc::F_WRLCK as _, libc::SEEK_SET as _);
    let bytes = libc::flock { l_type, l_whence, l_start: start, l_len: length, l_pid: 0 };
    let command = if wait { libc::F_OFD_SETLKW } else { libc::F_OFD_SETLK };
    // SAFETY: the descriptor is open, and `bytes` is what these commands take.
    match unsafe { libc::fcntl(std::os::fd::AsRawFd::as_raw_fd(file), command, &raw const bytes) } {
        0 => Ok(()),
        _ => Err(match io::Error::last_os_error() {
            // fcntl(2) allows either this or EAGAIN for a lock that somebody else has.
            error if error.raw_os_error() == Some(libc::EACCES) => io::ErrorKind::WouldBlock.into(),
            error => error,
        }),
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
fn lock_bytes(_: &File, _: i64, _: i64, _: bool) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(all(test, target_os = "linux", target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn nobody_overtakes_and_whoever_leaves_holds_up_nobody() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let arrive = || {
            std::thread::sleep(std::time::Duration::from_millis(1));
            Ticket::take(file.reopen().unwrap())
        };
        let [first, second, third, fourth] = [arrive(), arrive(), arrive(), arrive()];
        assert!(second.try_lock().is_err() && first.try_lock().is_ok());
        drop(first);
        assert!(arrive().try_lock().is_err() && third.try_lock().is_err() && second.try_lock().is_ok());
        drop(third);
        assert!(fourth.try_lock().is_err());
        drop(second);
        assert!(fourth.try_lock().is_ok());
    }

    #[test]
    fn a_holder_whose_clock_was_ahead_is_still_waited_for() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let holder = Ticket { file: file.reopen().unwrap(), ahead: Some(i64::MAX / 2) };
        holder.lock().unwrap();
        let later = Ticket::take(file.reopen().unwrap());
        assert!(matches!(later.try_lock(), Err(TryLockError::WouldBlock)));
        drop(holder);
        assert!(later.try_lock().is_ok());
    }
}
