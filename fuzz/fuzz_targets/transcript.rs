//! Transcripts: their responses, and all else that is looked up in them.

#![no_main]

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use pipeline_history::claude::transcript::{self, TranscriptFile};
use pipeline_history::model::id::Fingerprint;
use pipeline_history::model::usage::{Bookmark, Reading, TranscriptId};
use pipeline_history::parsers::import::sanity;

static FILE: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::temp_dir().join(format!("pipeline-fuzz-{}.jsonl", std::process::id())));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let names = ["", "compact.jsonl.record"];
    fs::write(&*FILE, &bytes[..bytes.len() / 2]).unwrap();
    let beginnings = names.map(|name| read(name, None));
    fs::remove_file(&*FILE).unwrap();
    fs::write(&*FILE, bytes).unwrap();

    for (name, beginning) in names.into_iter().zip(beginnings) {
        let rest = read(name, Some(&beginning.bookmark));
        let whole = read(name, None);
        // Reading a transcript while it grows finds the same as reading it at the end.
        assert_eq!((rest.bookmark.offset, rest.bookmark.tail), (whole.bookmark.offset, whole.bookmark.tail));
        assert_eq!(rest.bookmark.is_unreadable(), whole.bookmark.is_unreadable());
        assert_eq!(&ids(&beginning) | &ids(&rest), ids(&whole));
        let whole_lines = bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        assert_eq!(whole.bookmark.offset, whole_lines as u64);
        sanity::check_outside_runs(&whole.groups).unwrap();
    }
    transcript::last_words(&FILE);
    transcript::usage_limit_reset(&FILE);
    transcript::forked_skill_directory(&FILE);
    transcript::skill_paths(&FILE);
    fs::remove_file(&*FILE).unwrap();
});

fn read(name: &str, bookmark: Option<&Bookmark>) -> Reading {
    let id = TranscriptId { session_id: "session".to_owned(), file: name.to_owned() };
    let length = FILE.metadata().unwrap().len();
    TranscriptFile { id, path: FILE.clone(), length }.read_on(bookmark).unwrap()
}

fn ids(reading: &Reading) -> BTreeSet<Fingerprint> {
    reading.groups.iter().flat_map(|group| &group.responses).map(|response| response.id).collect()
}
