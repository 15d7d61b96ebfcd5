//! File metadata, and writing a large file.

use std::borrow::Borrow;
use std::fs::File;
use std::io::{self, Write};

/// What shows that a file has not been written since it was last looked at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileStamp {
    /// Seconds and nanoseconds.
    pub modified: [u32; 2],
    /// When the inode last changed, which no program can set back. On Windows, when the file was made.
    pub changed: [u32; 2],
    /// Always 0 on Windows.
    pub inode: u32,
    pub size: u32,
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
