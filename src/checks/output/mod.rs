//! Turning whatever a command prints into a short text for an agent to act on.

mod capture;
mod clean;
mod excerpt;
mod lines;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::path::Path;

pub use capture::Capture;
use excerpt::excerpt;

use crate::model::text::both_ends;

/// The line that stands for lines that were left out.
const GAP: &str = "…";
/// In characters.
const LONGEST_SAVED_LINE: usize = 100_000;
const LONGEST_SAVED_TEXT: usize = 8_000_000;
/// How many files of saved output a directory keeps.
const MOST_SAVED: usize = 30;

pub struct Summary {
    pub text: String,
    /// Whether the file now has the output.
    pub saved: bool,
}

/// The failures and the end of masked output, in at most `limit` characters.
/// If that leaves something out, the output is also saved in `file`, which only the user can read.
pub fn summarize(masked: &str, limit: usize, file: Option<&Path>) -> Summary {
    let excerpt = excerpt(masked, limit);
    // A full disk must not change a check's result.
    let saved = !excerpt.is_whole && file.is_some_and(|file| save(masked, file).is_ok());
    Summary { text: excerpt.text, saved }
}

fn save(masked: &str, path: &Path) -> io::Result<()> {
    let lines: Vec<_> = masked.lines().map(|line| both_ends(line, LONGEST_SAVED_LINE)).collect();
    let directory = path.parent().unwrap_or(path);
    fs_err::create_dir_all(directory)?;
    // A temporary file is private from the start, and renaming it never writes through a link.
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    writeln!(file, "{}", both_ends(&lines.join("\n"), LONGEST_SAVED_TEXT))?;
    file.persist(path)?;
    // The names begin with the time.
    let mut saved: Vec<_> = fs_err::read_dir(directory)?.flatten().map(|entry| entry.path()).collect();
    saved.sort_unstable();
    for old in saved.iter().rev().skip(MOST_SAVED).filter(|old| *old != path) {
        let _ = std::fs::remove_file(old);
    }
    Ok(())
}
