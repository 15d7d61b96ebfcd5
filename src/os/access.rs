//! Permissions, as they apply to this process.

use std::path::Path;

use rustix::fs::Access;
use rustix::io::Errno;

/// Whether the file is there and may not be written. It is not opened, as closing it would drop this process's locks on it.
pub fn is_read_only(path: &Path) -> bool {
    matches!(rustix::fs::access(path, Access::WRITE_OK), Err(Errno::ACCESS | Errno::PERM | Errno::ROFS))
}
