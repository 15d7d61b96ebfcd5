//! One line of `export history`: a run, or responses outside any run, with a marker of the format as its first key.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::run::Run;
use crate::model::usage::ResponseGroup;

pub(super) const MARKER: &str = "history_format";
/// Each format has only added fields to the one before, so all are read alike.
const VERSION: u8 = 2;

pub(super) const OUTSIDE_RUNS: &str = "responses_outside_runs";
/// Keeps a line far below the largest that is read.
const RESPONSES_PER_LINE: usize = 2000;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OutsideRuns {
    pub responses_outside_runs: Vec<ResponseGroup>,
}

pub fn push(buffer: &mut Vec<u8>, run: &Run) {
    push_object(buffer, run);
}

/// Adds as many lines as the responses need.
pub fn push_outside_runs(buffer: &mut Vec<u8>, group: &ResponseGroup) {
    for responses in group.responses.chunks(RESPONSES_PER_LINE) {
        let part = ResponseGroup { source: group.source.clone(), responses: responses.to_vec() };
        push_object(buffer, &OutsideRuns { responses_outside_runs: vec![part] });
    }
}

fn push_object(buffer: &mut Vec<u8>, object: &impl Serialize) {
    buffer.extend(format!("{{\"{MARKER}\":{VERSION}").bytes());
    let brace = buffer.len();
    // Our own types cannot fail to go into memory.
    let _ = serde_json::to_writer(&mut *buffer, object);
    buffer[brace] = b',';
    buffer.push(b'\n');
}

/// Reads a line that begins with a marker that this version knows, without building a `Value` of it. `None` for any other,
/// and for one with a fault.
pub(super) fn parse(line: &mut [u8]) -> Option<Run> {
    let mut rest = &*line;
    for token in ["{", "\"", MARKER, "\"", ":"] {
        rest = rest.trim_ascii_start().strip_prefix(token.as_bytes())?;
    }
    let (version, rest) = rest.trim_ascii_start().split_first()?;
    let rest = rest.trim_ascii_start().strip_prefix(b",").filter(|_| (b'1'..=b'0' + VERSION).contains(version))?;
    let comma = line.len() - rest.len() - 1;
    line[comma] = b'{';
    // Checking the encoding of the whole line is quicker than of each string in it.
    let run = str::from_utf8(&line[comma..]).ok().and_then(|text| serde_json::from_str(text).ok());
    line[comma] = b',';
    run
}

pub(super) fn check_version(marker: &Value) -> Result<()> {
    if marker.as_u64().is_some_and(|version| (1..=VERSION.into()).contains(&version)) {
        return Ok(());
    }
    Err(match marker.as_u64() {
        Some(newer @ 1..) => Error::new(format!(
            "this run was exported by a newer pipeline (format {newer}; this one reads up to {VERSION})"
        ))
        .hint("upgrade pipeline, and import it again"),
        _ => Error::new(format!("\"{MARKER}\" must be a number from 1 to {VERSION}")).hint("export the history again"),
    })
}
