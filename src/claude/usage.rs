//! Bringing the history up to date with transcripts.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::prices;
use super::transcript::{self, TranscriptFile};
use crate::app::Tracker;
use crate::error::Result;
use crate::model::usage::Reading;
use crate::workspace::settings;

/// So many files share a transaction, which bounds both memory and the time for which the hook must wait.
const FILES_PER_TRANSACTION: usize = 64;

pub const UNREADABLE_HINT: &str =
    "Claude Code may have changed its format: upgrade pipeline, and `pipeline usage` will read them again";

/// Records what is new in one session. `main` is the main agent's transcript.
pub fn read_session(tracker: &mut Tracker, session: &str, main: &Path) -> Result<()> {
    let files = transcript::of_session(session, main);
    if files.is_empty() {
        return Ok(());
    }
    let bookmarks = tracker.bookmarks(Some(session))?;
    let read = |file: &TranscriptFile| {
        let bookmark = bookmarks.get(&file.id);
        let reading = file.has_news(bookmark).then(|| file.read_on(bookmark).ok())??;
        (Some(&reading.bookmark) != bookmark).then_some(reading)
    };
    let readings: Vec<Reading> = files.iter().filter_map(read).collect();
    if readings.is_empty() {
        return Ok(());
    }
    // Broken settings are reported elsewhere, and `read_project` corrects the costs once they are mended.
    let overrides = settings::load(&tracker.project).map(|settings| settings.prices).unwrap_or_default();
    tracker.record_usage(readings, &prices::with_overrides(&overrides)?, &OnceCell::new())
}

/// The transcripts of which nothing could be counted.
#[derive(Debug, Default)]
pub struct Missed {
    /// They have responses, and none is in a form that we know.
    pub unreadable: Vec<PathBuf>,
    pub unopened: Vec<(PathBuf, io::Error)>,
}

impl Missed {
    /// Notes the files of which nothing was counted, and returns all that was read.
    fn set_aside(&mut self, results: Vec<(&TranscriptFile, io::Result<Reading>)>) -> Vec<Reading> {
        let mut readings = Vec::new();
        for (file, result) in results {
            match result {
                Ok(reading) => {
                    self.unreadable.extend(reading.bookmark.is_unreadable().then(|| file.path.clone()));
                    readings.push(reading);
                }
                Err(error) => self.unopened.push((file.path.clone(), error)),
            }
        }
        readings
    }
}

/// Records what is new in all of the project's sessions, and brings costs into line with the prices.
/// `config` is the client's directory.
pub fn read_project(tracker: &mut Tracker, config: &Path, home: Option<&Path>) -> Result<Missed> {
    let prices = prices::with_overrides(&settings::load(&tracker.project)?.prices)?;
    let bookmarks = tracker.bookmarks(None)?;
    let known: HashSet<&str> = bookmarks.keys().map(|id| id.session_id.as_str()).collect();
    // What an earlier version could not read is tried again.
    let bookmark_of = |file: &TranscriptFile| bookmarks.get(&file.id).filter(|bookmark| !bookmark.is_unreadable());
    let mut files = transcript::of_project(&tracker.project, config, home, |session| known.contains(session));
    files.retain(|file| file.has_news(bookmark_of(file)));

    let mut missed = Missed::default();
    let origin = OnceCell::new();
    let mut results = Vec::new();
    // This thread records one batch while the others read the next, so it ends with an empty one.
    for batch in files.chunks(FILES_PER_TRANSACTION).chain((!files.is_empty()).then_some(&[][..])) {
        let mut readings = missed.set_aside(std::mem::take(&mut results));
        readings.retain(|reading| {
            !reading.groups.is_empty() || bookmarks.get(&reading.transcript) != Some(&reading.bookmark)
        });
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| results = batch.par_iter().map(|file| (file, file.read_on(bookmark_of(file)))).collect());
            tracker.record_usage(readings, &prices, &origin)
        })?;
    }
    tracker.reprice_usage(&prices)?;
    Ok(missed)
}
