//! Reading on in a transcript from a bookmark, in whole lines and bounded memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::TranscriptFile;
use super::line::{self, Found, Understood};
use super::repetition::Signature;
use crate::model::id::Fingerprint;
use crate::model::secrets::mask_name;
use crate::model::text::one_line;
use crate::model::usage::{Bookmark, Reading, Response, ResponseGroup, ResponseSource};

/// Small enough to stay in the processor's cache between reading and searching.
const BLOCK: usize = 64 << 10;
/// No response comes near this. A longer line is a tool's output, and is passed over.
const LONGEST_LINE: usize = 16 << 20;
/// How many bytes before a bookmark it remembers: enough to take in the ids at the end of a line.
const TAIL: u64 = 512;
const LONGEST_NAME: usize = 200;

impl TranscriptFile {
    /// Whether `read_on` could find anything.
    pub fn has_news(&self, bookmark: Option<&Bookmark>) -> bool {
        self.length != bookmark.map_or(0, |bookmark| bookmark.offset)
    }

    /// The responses after the bookmark. A file that was shortened or replaced is read again from its start, so
    /// some may have been seen before.
    pub fn read_on(&self, bookmark: Option<&Bookmark>) -> io::Result<Reading> {
        self.read_until(bookmark, |_| false)
    }

    /// Whether it has responses and none can be read. It stops at the first that can.
    pub fn is_unreadable(&self) -> bool {
        self.read_until(None, |bookmark| bookmark.has_readable).is_ok_and(|reading| reading.bookmark.is_unreadable())
    }

    fn read_until(&self, bookmark: Option<&Bookmark>, is_enough: fn(&Bookmark) -> bool) -> io::Result<Reading> {
        let mut file = File::open(&self.path)?;
        let holds = |bookmark: &&Bookmark| tail(&mut file, bookmark.offset).ok() == bookmark.tail;
        let bookmark = bookmark.filter(holds).cloned().unwrap_or_default();
        file.seek(SeekFrom::Start(bookmark.offset))?;
        let mut reading = Reading { transcript: self.id.clone(), bookmark, groups: Vec::new() };
        // Inside a JSON string the quotes would be escaped, so these skip nearly every line that is of no use.
        let marker = if self.is_compaction_record() { "\"model_call\"" } else { "\"assistant\"" };
        let mut last_counted = None;
        let length = each_line_with(marker, &mut file, |line| {
            let signature = Signature::of(line);
            let is_repeated = signature.is_some() && signature == last_counted;
            if !is_repeated && self.read_line(line, &mut reading) {
                last_counted = signature;
            }
            !is_enough(&reading.bookmark)
        })?;
        reading.bookmark.offset += length;
        reading.bookmark.tail = Some(tail(&mut file, reading.bookmark.offset)?);
        Ok(reading)
    }

    /// Returns whether it held a response of an agent's that counts.
    fn read_line(&self, bytes: &[u8], reading: &mut Reading) -> bool {
        let Reading { bookmark, groups, .. } = reading;
        let session = &self.id.session_id;
        if self.is_compaction_record() {
            line::read_compaction(bytes, session, &mut bookmark.compacting_model, |found| add(groups, found));
            return false;
        }
        let mut counts = false;
        let keep = |found: Found| {
            counts = true;
            add(groups, found);
        };
        match line::read_response(bytes, session, keep) {
            Understood::Yes => bookmark.has_readable = true,
            Understood::No => bookmark.has_unreadable = true,
            Understood::NoResponse => {}
        }
        counts
    }
}

fn tail(file: &mut File, offset: u64) -> io::Result<Fingerprint> {
    let mut bytes = vec![0; offset.min(TAIL) as usize];
    file.seek(SeekFrom::Start(offset.saturating_sub(TAIL)))?;
    file.read_exact(&mut bytes)?;
    Ok(Fingerprint::of(&bytes))
}

/// Visits the whole lines that hold `marker`, for as long as `visit` returns true.
/// If it always does, the result is the length of all whole lines.
pub(super) fn each_line_with(marker: &str, file: &mut File, mut visit: impl FnMut(&[u8]) -> bool) -> io::Result<u64> {
    let finder = Finder::new(marker);
    let mut buffer = vec![0; BLOCK];
    // The start of the buffer holds this much of a line that has not ended yet.
    let mut kept = 0;
    let mut read = 0;
    let mut whole = 0;
    loop {
        if kept > LONGEST_LINE {
            // What is left of the line is not JSON, so it comes to nothing.
            kept = 0;
        }
        buffer.resize(buffer.len().max(kept + BLOCK), 0);
        let added = file.read(&mut buffer[kept..][..BLOCK])?;
        if added == 0 {
            return Ok(whole);
        }
        read += added as u64;
        let filled = kept + added;
        let Some(last_end) = memrchr(b'\n', &buffer[kept..filled]).map(|index| kept + index) else {
            kept = filled;
            continue;
        };
        let mut rest = &buffer[..last_end];
        while let Some(found) = finder.find(rest) {
            let start = memrchr(b'\n', &rest[..found]).map_or(0, |index| index + 1);
            let end = memchr(b'\n', &rest[found..]).map_or(rest.len(), |index| found + index);
            if !visit(&rest[start..end]) {
                return Ok(whole);
            }
            rest = &rest[end..];
        }
        buffer.copy_within(last_end + 1..filled, 0);
        kept = filled - last_end - 1;
        whole = read - kept as u64;
    }
}

fn add(groups: &mut Vec<ResponseGroup>, found: Found) {
    let response = Response { id: found.id, at: found.at, used: found.used, cost_usd: None, attempt: None };
    let Some(group) = groups.last_mut().filter(|group| is_from(&found, &group.source)) else {
        return groups.push(ResponseGroup { source: source_of(&found), responses: vec![response] });
    };
    // A response has a line for each of its blocks, and older clients wrote a growing count on them.
    match group.responses.last_mut().filter(|last| last.id == found.id) {
        Some(last) if last.used.output_tokens < found.used.output_tokens => last.used = found.used,
        Some(_) => {}
        None => group.responses.push(response),
    }
}

fn is_from(found: &Found, source: &ResponseSource) -> bool {
    source.kind == found.kind
        && source.model == found.model
        && source.session_id == found.session
        && source.branch.as_deref() == found.branch
}

fn source_of(found: &Found) -> ResponseSource {
    let name = |text: &str| one_line(&mask_name(text), LONGEST_NAME);
    ResponseSource {
        session_id: one_line(found.session, LONGEST_NAME),
        kind: found.kind,
        model: name(found.model),
        user: None,
        project: None,
        branch: found.branch.map(name),
    }
}
