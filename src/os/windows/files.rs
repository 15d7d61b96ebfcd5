//! Ways to look at, open and replace a file.

use std::fs::{File, Metadata};
use std::io;
use std::os::windows::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use crate::os::FileStamp;

/// Whether a database can be renamed while SQLite has it open.
pub const MOVES_OPEN_FILES: bool = false;

const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;
/// Between tries at a file that is in use, in milliseconds. Together they are far shorter than the wait for the write lock.
const PAUSES: [u64; 8] = [1, 2, 5, 10, 30, 80, 170, 400];

impl FileStamp {
    pub fn of(metadata: &Metadata) -> Self {
        let halves = |time: u64| [(time >> 32) as u32, time as u32];
        Self {
            modified: halves(metadata.last_write_time()),
            changed: halves(metadata.creation_time()),
            inode: 0,
            size: metadata.len() as u32,
        }
    }
}

/// Locks belong to a handle here, so opening and closing a database drops none.
pub fn is_readable(path: &Path) -> bool {
    File::open(path).is_ok()
}

/// Whether the file is there and may not be written.
pub fn is_read_only(path: &Path) -> bool {
    File::options().write(true).open(path).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Whether the name stands for a stream, as `NUL` does in every directory.
pub fn is_device(path: &Path) -> bool {
    std::path::absolute(path).is_ok_and(|path| path.as_os_str().as_encoded_bytes().starts_with(br"\\.\"))
}

/// It inherits the access list of the directory above, as git's own objects do.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    fs_err::create_dir_all(path)
}

/// No pipe can take the place of a file here.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// Atomically puts `new` in the place of `path`. An editor or a virus scanner may have either open for a moment.
pub fn rename(new: &Path, path: &Path) -> io::Result<()> {
    for pause in PAUSES {
        match std::fs::rename(new, path).map_err(|error| error.raw_os_error()) {
            Ok(()) => return Ok(()),
            Err(Some(ACCESS_DENIED | SHARING_VIOLATION)) => std::thread::sleep(Duration::from_millis(pause)),
            Err(_) => break,
        }
    }
    std::fs::rename(new, path)
}

pub fn swap_in(new: &Path, path: &Path) -> io::Result<()> {
    rename(new, path).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}
