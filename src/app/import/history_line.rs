//! One line of `export history`: a run, with a marker of the format as its first key.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::run::Run;

pub(super) const MARKER: &str = "history_format";
const VERSION: &str = "1";

pub fn push(buffer: &mut Vec<u8>, run: &Run) {
    for part in ["{\"", MARKER, "\":", VERSION] {
        buffer.extend_from_slice(part.as_bytes());
    }
    let brace = buffer.len();
    // A run cannot fail to go into memory.
    let _ = serde_json::to_writer(&mut *buffer, run);
    buffer[brace] = b',';
    buffer.push(b'\n');
}

/// Reads a line that begins with this version's marker, without building a `Value` of it. `None` for any other,
/// and for one with a fault.
pub(super) fn parse(line: &mut [u8]) -> Option<Run> {
    let mut rest = &*line;
    for token in ["{", "\"", MARKER, "\"", ":", VERSION, ","] {
        rest = rest.trim_ascii_start().strip_prefix(token.as_bytes())?;
    }
    let comma = line.len() - rest.len() - 1;
    line[comma] = b'{';
    // Checking the encoding of the whole line is quicker than of each string in it.
    let run = str::from_utf8(&line[comma..]).ok().and_then(|text| serde_json::from_str(text).ok());
    line[comma] = b',';
    run
}

pub(super) fn check_version(marker: &Value) -> Result<()> {
    if marker.as_u64() == VERSION.parse().ok() {
        return Ok(());
    }
    Err(match marker.as_u64() {
        Some(newer @ 1..) => {
            Error::new(format!("this run was exported by a newer pipeline (format {newer}; this one reads {VERSION})"))
                .hint("upgrade pipeline, and import it again")
        }
        _ => Error::new(format!("\"{MARKER}\" must be the number {VERSION}")).hint("export the history again"),
    })
}
