//! A file as a series of runs. It holds JSON objects, each on one line or spread over several.

use std::io::{self, BufRead, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{history_line, sanity};
use crate::engine::hand_written;
use crate::error::{Error, Result};
use crate::model::run::Run;
use crate::model::secrets::{mask_imported_run, mask_responses};
use crate::model::state_file::StateFile;
use crate::model::text::shorten;
use crate::model::time::Timestamp;
use crate::model::usage::ResponseGroup;

/// Of one run's text. A run of 2,000 tasks, each with checks and their output, is under half of this.
pub const LARGEST_RUN: usize = 64 << 20;

const WHAT_IS_READ: &str = "import reads what `pipeline export history` writes, and current-run files";

pub enum Content {
    Run {
        run: Box<Run>,
        /// The file gave no time at all, so the run has the import's, which says nothing about which account is later.
        undated: bool,
    },
    OutsideRuns(Vec<ResponseGroup>),
}

impl Content {
    fn dated(run: Run) -> Self {
        Self::Run { run: Box::new(run), undated: false }
    }
}

pub struct Record {
    pub content: Content,
    /// Of its text.
    pub size: usize,
}

pub struct Reader<R> {
    input: R,
    /// Read from the input, and from `start` on not yet understood.
    text: Vec<u8>,
    start: usize,
    /// The line on which `start` lies.
    line: usize,
    now: Timestamp,
    /// Refuses current-run files, and usage outside runs.
    only_exported_runs: bool,
}

impl<R: BufRead> Reader<R> {
    pub fn new(input: R, now: Timestamp) -> Self {
        Self { input, text: Vec::new(), start: 0, line: 1, now, only_exported_runs: false }
    }

    pub fn only_exported_runs(self) -> Self {
        Self { only_exported_runs: true, ..self }
    }

    fn pass(&mut self, length: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.text[self.start..][..length]).count();
        self.start += length;
    }

    /// Moves to the next thing that is not white space, and returns whether there is one.
    fn skip_blanks(&mut self) -> Result<bool> {
        loop {
            let waiting = &self.text[self.start..];
            // Files that were joined end to end have a byte-order mark before each.
            let rest = waiting.strip_prefix("\u{feff}".as_bytes()).unwrap_or(waiting).trim_ascii_start();
            let found = !rest.is_empty();
            self.pass(waiting.len() - rest.len());
            if found {
                return Ok(true);
            }
            self.text.clear();
            self.start = 0;
            if (&mut self.input).take(LARGEST_RUN as u64 + 1).read_until(b'\n', &mut self.text)? == 0 {
                return Ok(false);
            }
        }
    }

    fn read(&mut self) -> Result<Option<Record>> {
        if !self.skip_blanks()? {
            return Ok(None);
        }
        let waiting = &mut self.text[self.start..];
        if waiting[0] != b'{' {
            return Err(not_an_object(waiting));
        }
        let size = waiting.len();
        if size > LARGEST_RUN {
            return Err(too_large());
        }
        // Nearly every line is read here. One that is not gets the slower reading, which also explains its fault.
        let mut record = match (self.start == 0).then(|| history_line::parse(waiting)) {
            Some(Some(run)) => Record { content: Content::dated(run), size },
            _ => self.read_object()?,
        };
        match &mut record.content {
            Content::Run { run, .. } => {
                run.imported = true;
                mask_imported_run(run);
                sanity::check(run)?;
            }
            Content::OutsideRuns(groups) => {
                mask_responses(groups);
                sanity::check_outside_runs(groups)?;
            }
        }
        self.pass(record.size);
        Ok(Some(record))
    }

    fn read_object(&mut self) -> Result<Record> {
        let (mut value, size) = match first_value(&self.text[self.start..]) {
            Err(error) if error.is_eof() => {
                self.read_to_end_of_object()?;
                first_value(&self.text[self.start..])
            }
            parsed => parsed,
        }
        .map_err(|error| self.not_json(&error))?;

        let is_exported_run =
            value.get(history_line::MARKER).is_some() && value.get(history_line::OUTSIDE_RUNS).is_none();
        if self.only_exported_runs && !is_exported_run {
            return Err(Error::new("this is not an exported run"));
        }
        if let Some(marker) = value.as_object_mut().and_then(|object| object.shift_remove(history_line::MARKER)) {
            history_line::check_version(&marker)?;
            return Ok(Record { content: exported_content(&value)?, size });
        }
        let unknown = unknown_shape(&value);
        let file = StateFile::from_value(value)?.ok_or(unknown)?;
        let undated = file.started_at().is_none();
        // A dated file must give the same run whenever it is imported, even if its clock was ahead of ours.
        let run = hand_written::to_run(&file, if undated { self.now } else { Timestamp(i64::MAX) });
        Ok(Record { content: Content::Run { run: Box::new(run), undated }, size })
    }

    /// Reads on until the object closes or stops being JSON. Parsing what was read then tells which.
    fn read_to_end_of_object(&mut self) -> Result<()> {
        self.text.drain(..std::mem::take(&mut self.start));
        let mut growing = Growing { text: &mut self.text, given: 0, input: &mut self.input };
        match IgnoredAny::deserialize(&mut serde_json::Deserializer::from_reader(&mut growing)) {
            Err(error) if error.is_io() => Err(io::Error::from(error).into()),
            _ if self.text.len() > LARGEST_RUN => Err(too_large()),
            _ => Ok(()),
        }
    }

    fn not_json(&self, error: &serde_json::Error) -> Error {
        let cause = cause(error);
        if error.is_eof() {
            return Error::new("the file ends in the middle of a run")
                .hint("it was cut short: copy or export it again");
        }
        if cause.contains("recursion limit") {
            return Error::new("this is nested deeper than the limit of 127 levels").hint("flatten its metadata");
        }
        let place = match error.line() {
            0 | 1 => format!("column {}", error.column()),
            later => format!("line {}, column {}", self.line + later - 1, error.column()),
        };
        let fault = Error::new(format!("this is not valid JSON: {cause} at {place}"));
        fault.hint(if cause.contains("unicode") { "save the file as UTF-8" } else { "correct or remove it" })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().map_err(|error| error.at(format_args!("line {}", self.line))).transpose()
    }
}

/// Gives out `text`, adding a line to it whenever it runs out, up to the limit.
struct Growing<'a, R> {
    text: &'a mut Vec<u8>,
    given: usize,
    input: &'a mut R,
}

impl<R: BufRead> Read for Growing<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.given == self.text.len() {
            let room = (LARGEST_RUN + 1).saturating_sub(self.text.len());
            self.input.take(room as u64).read_until(b'\n', self.text)?;
        }
        let length = (&self.text[self.given..]).read(buffer)?;
        self.given += length;
        Ok(length)
    }
}

fn exported_content(value: &Value) -> Result<Content> {
    let fault = |what: &str, error: serde_json::Error| {
        Error::new(format!("this is not {what} as `export history` writes it: {}", cause(&error)))
            .hint("correct or remove the line, or export the history again")
    };
    if value.get(history_line::OUTSIDE_RUNS).is_some() {
        let line = history_line::OutsideRuns::deserialize(value).map_err(|error| fault("usage", error))?;
        return Ok(Content::OutsideRuns(line.responses_outside_runs));
    }
    Run::deserialize(value).map(Content::dated).map_err(|error| fault("a run", error))
}

/// The value that `text` begins with, and its length.
fn first_value(text: &[u8]) -> serde_json::Result<(Value, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().unwrap_or(Ok(Value::Null))?;
    Ok((value, values.byte_offset()))
}

/// The message without its position, which counts from the start of the object.
fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    shorten(message.strip_suffix(&position).unwrap_or(&message), 500).into_owned()
}

fn too_large() -> Error {
    Error::new(format!("this is larger than the limit of {} MiB for one run", LARGEST_RUN >> 20))
        .hint("check that the file has a line end after each run")
}

fn not_an_object(text: &[u8]) -> Error {
    let (found, hint) = match text {
        [b'[', ..] => ("a JSON array", "give one run after another: `jq -c '.[]' FILE` takes them out of an array"),
        [0x1f, 0x8b, ..] => ("a gzip file", "unpack it on the way: `gunzip -c FILE | pipeline import -`"),
        _ if text.starts_with(b"SQLite format 3") => {
            ("a SQLite database", "name its file, as a database cannot be read from a pipe")
        }
        _ if text.starts_with(b"run_id") => {
            ("a CSV export", "a table holds only part of a run: export `history` instead")
        }
        _ => ("not a JSON object", "remove the line, or check that this is the right file"),
    };
    Error::new(format!("this is {found}")).detail(WHAT_IS_READ).hint(hint)
}

fn unknown_shape(object: &Value) -> Error {
    let hint = match object.get("run_id") {
        Some(_) if object.get("steps").is_none() => "a table holds only part of a run: export `history` instead",
        _ => "remove it, or check that this is the right file",
    };
    Error::new(format!("this object has neither \"{}\" nor \"currentRun\"", history_line::MARKER))
        .detail(WHAT_IS_READ)
        .hint(hint)
}
