//! Ways to look at, open and replace a file.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::Access;
use rustix::io::Errno;

use crate::os::FileStamp;

/// Whether a database can be renamed while SQLite has it open.
pub const MOVES_OPEN_FILES: bool = true;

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

/// Asks without opening the file: closing any descriptor of a database would drop this process's locks on it.
pub fn is_readable(path: &Path) -> bool {
    rustix::fs::access(path, Access::READ_OK).is_ok()
}

/// Whether the file is there and may not be written. Like `is_readable`, it does not open it.
pub fn is_read_only(path: &Path) -> bool {
    matches!(rustix::fs::access(path, Access::WRITE_OK), Err(Errno::ACCESS | Errno::PERM | Errno::ROFS))
}

/// Whether the name stands for a stream, even when a regular file is behind it.
pub fn is_device(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path == "/dev/stdout"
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

/// Atomically puts `new` in the place of `path`.
pub fn rename(new: &Path, path: &Path) -> io::Result<()> {
    std::fs::rename(new, path)
}

/// Like `rename`, for a file that need not survive a power cut.
/// ext4 answers a rename over a file by writing the new one out at once, which costs a fifth of a whole command; a swap it leaves alone.
pub fn swap_in(new: &Path, path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if rustix::fs::renameat_with(rustix::fs::CWD, new, rustix::fs::CWD, path, rustix::fs::RenameFlags::EXCHANGE).is_ok()
    {
        return fs_err::remove_file(new);
    }
    fs_err::rename(new, path)
}
