//! The current-run file on disk.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::text;
use crate::error::Result;
use crate::os;

const LIMIT: u64 = 64 << 20;

/// The file's text, or `None` if it is missing or blank.
pub fn read(path: &Path) -> Result<Option<String>> {
    Ok(text::read(path, LIMIT)?.filter(|text| !text.trim().is_empty()))
}

/// The file that takes the place of `path` once it is whole.
pub fn temporary(path: &Path) -> PathBuf {
    path.with_file_name(".pipeline-state.tmp")
}

/// Replaces the file atomically. Call with the write lock held: the temporary name is fixed, so that kills cannot pile files up.
/// There is no sync, because the database is the truth and restores the file.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let temporary = temporary(path);
    let mut file = fs_err::File::create_new(&temporary).or_else(|_| {
        let _ = std::fs::remove_file(&temporary);
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        fs_err::File::create_new(&temporary)
    })?;
    let written = file.write_all(text.as_bytes()).and_then(|()| os::swap_in(&temporary, path));
    Ok(written.inspect_err(|_| drop(std::fs::remove_file(&temporary)))?)
}
