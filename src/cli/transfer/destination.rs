//! Writing the file that a person has named: whole or not at all, and never over the history.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::os::{self, SignalGuard};
use crate::workspace::text;

const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";

/// Refuses a path that is the history at `database`, or one of the files that go with it.
pub fn spare_history(path: &Path, database: &Path) -> Result<()> {
    // On macOS and Windows a name in another case is the same file.
    let [target, database] = [path, database].map(|path| os::folded(&resolved(path)));
    if ["", "-wal", "-shm", "-journal", ".lock"].iter().any(|suffix| target == beside(&database, suffix)) {
        return Err(Error::new(format!("{} is the history database, or part of it", path.display()))
            .hint("name another file; nothing has been written"));
    }
    Ok(())
}

pub(super) fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Through links, even if the file itself is not there yet.
fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_directory = || Some(os::real_path(absolute.parent()?).ok()?.join(absolute.file_name()?));
    os::real_path(&absolute).ok().or_else(in_directory).unwrap_or_else(|| absolute.clone())
}

/// Refuses a file whose directory is not there. A closing slash names a directory.
pub(super) fn check_directory(path: &Path) -> Result<()> {
    let names_directory = path.to_string_lossy().ends_with(std::path::is_separator);
    match if names_directory { Some(path) } else { path.parent() } {
        Some(directory) if directory != "" && !directory.is_dir() => {
            Err(Error::new(format!("there is no directory {}", directory.display()))
                .hint("make it first, or name another"))
        }
        _ => Ok(()),
    }
}

/// Checks the path of an export or a report. Call it before opening the history: closing a file drops SQLite's locks on it.
pub fn check(path: &Path, database: &Path) -> Result<()> {
    spare_history(path, database)?;
    if path.is_dir() {
        return Err(Error::new(format!("{} is a directory", path.display())).hint("name a file in it"));
    }
    check_directory(path)?;
    if is_database(path) {
        return Err(Error::new(format!("{} is a SQLite database, and would be lost", path.display()))
            .hint("name another file, or remove that one first"));
    }
    Ok(())
}

pub(super) fn is_database(path: &Path) -> bool {
    let mut header = [0; SQLITE_HEADER.len()];
    let read = path.is_file() && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    read && header == *SQLITE_HEADER
}

/// Replaces the file with what `produce` writes. After an error or Ctrl-C it is as it was, and nothing is left beside it.
pub fn write<T>(path: &Path, produce: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<T>) -> Result<T> {
    let placed = |error: std::io::Error| Error::from(error).at(path.display());
    // A device or a pipe has to be written to: a rename would put a file in its place.
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) || os::is_device(path) {
        let mut device = fs_err::OpenOptions::new().append(true).open(path)?;
        return produce(&mut |bytes| Ok(device.write_all(bytes)?));
    }
    interruptible(|go_on| {
        let mut produced = Err(Error::new("nothing was written"));
        text::replace(path, |file| {
            produced = Ok(produce(&mut |bytes| go_on().and_then(|()| file.write_all(bytes).map_err(placed)))?);
            Ok(())
        })?;
        produced
    })
}

/// Turns a signal to end into an error from `go_on`, so that `work` can clear up. The signal then takes its course.
pub fn interruptible<T>(work: impl FnOnce(&dyn Fn() -> Result<()>) -> Result<T>) -> Result<T> {
    let signals = SignalGuard::hold();
    let outcome = work(&|| signals.caught().map_or(Ok(()), |_| Err(Error::new("interrupted"))));
    signals.caught().map_or(outcome, |signal| os::die_by(signal))
}
