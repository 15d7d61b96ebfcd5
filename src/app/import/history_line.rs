//! One line of `export history`: a run, with a marker of the format as its first key.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::run::Run;

pub(super) const MARKER: &str = "history_format";
/// Each format has only added fields to the one before, so all are read alike.
const VERSION: u8 = 2;

pub fn push(buffer: &mut Vec<u8>, run: &Run) {
    buffer.extend(format!("{{\"{MARKER}\":{VERSION}").bytes());
    let brace = buffer.len();
    // A run cannot fail to go into memory.
    let _ = serde_json::to_writer(&mut *buffer, run);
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
