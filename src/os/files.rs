//! File metadata, and ways to open, write and replace a file.

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// What shows that a file has not been written since it was last looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileStamp {
    /// Seconds and nanoseconds.
    pub modified: [u32; 2],
    /// When the inode last changed, which no program can set back.
    pub changed: [u32; 2],
    pub inode: u32,
    pub size: u32,
}

impl FileStamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            modified: [metadata.mtime() as u32, metadata.mtime_nsec() as u32],
            changed: [metadata.ctime() as u32, metadata.ctime_nsec() as u32],
            inode: metadata.ino() as u32,
            size: metadata.len() as u32,
        }
    }
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.mode() & 0o100 != 0
}

/// Asks without opening the file: closing any descriptor of a database would drop this process's locks on it.
pub fn is_readable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok()
}

/// A path as git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A directory that only its owner can look into. Those above it get the usual permissions.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    fs_err::create_dir_all(path)?;
    fs_err::set_permissions(path, Permissions::from_mode(0o700))
}

/// Opens a file for reading. A named pipe in its place gives nothing, rather than a wait for a writer.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// Atomically puts `new` in the place of `path`, for a file that need not survive a power cut.
/// ext4 answers a rename over a file by writing the new one out at once, which costs a fifth of a whole command; a swap it leaves alone.
pub fn swap_in(new: &Path, path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if rustix::fs::renameat_with(rustix::fs::CWD, new, rustix::fs::CWD, path, rustix::fs::RenameFlags::EXCHANGE).is_ok()
    {
        return fs_err::remove_file(new);
    }
    fs_err::rename(new, path)
}

/// Syncs as it goes. One flush of gigabytes later on would make the hook's own sync wait behind it.
pub struct Paced<F> {
    pub file: F,
    unsynced: usize,
}

impl<F> Paced<F> {
    pub fn new(file: F) -> Self {
        Self { file, unsynced: 0 }
    }
}

impl<F: Borrow<File>> Write for Paced<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced > 32 << 20 {
            self.file.borrow().sync_data()?;
            self.unsynced = 0;
        }
        self.file.borrow().write(bytes).inspect(|written| self.unsynced += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.borrow().flush()
    }
}
