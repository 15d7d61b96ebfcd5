//! Cells as CSV and JSON. Rows are appended to a buffer without allocating, as exports write millions.

use std::borrow::Cow;

use super::Cell;
use crate::model::time::Millis;

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn defuse(text: &str) -> Cow<'_, str> {
    // Spreadsheets may trim a cell first, and East Asian versions take the full-width signs too.
    let runs =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if runs { Cow::Owned(format!("'{text}")) } else { Cow::Borrowed(text) }
}

/// One RFC 4180 field of users' text, defused.
#[inline]
pub fn push_csv_text(buffer: &mut Vec<u8>, text: &str, separator: u8) {
    let bytes = text.as_bytes();
    if bytes.first().is_some_and(u8::is_ascii_alphanumeric) && !needs_quotes(bytes, separator) {
        return buffer.extend_from_slice(bytes);
    }
    push_awkward_text(buffer, &defuse(text), separator);
}

/// Every usual separator is quoted, so that a reader which guesses another one cannot split a formula out of the text.
#[inline]
fn needs_quotes(text: &[u8], separator: u8) -> bool {
    static SPECIAL: [bool; 256] = {
        let (mut special, mut byte) = ([false; 256], 0);
        while byte < 256 {
            special[byte] = matches!(byte as u8, b'"' | b'\n' | b'\r' | b',' | b';' | b'\t');
            byte += 1;
        }
        special
    };
    let is_special = |byte: u8| SPECIAL[usize::from(byte)];
    // Few texts have any, so looking at all bytes is quicker than a branch for each.
    text.iter().fold(false, |any, &byte| any | is_special(byte))
        || (!is_special(separator) && text.contains(&separator))
}

fn push_awkward_text(buffer: &mut Vec<u8>, text: &str, separator: u8) {
    if !needs_quotes(text.as_bytes(), separator) {
        return buffer.extend_from_slice(text.as_bytes());
    }
    buffer.push(b'"');
    for &byte in text.as_bytes() {
        if byte == b'"' {
            buffer.push(b'"');
        }
        buffer.push(byte);
    }
    buffer.push(b'"');
}

/// One RFC 4180 record, with its line end.
pub fn push_csv_row(buffer: &mut Vec<u8>, cells: &[Cell], separator: u8) {
    for (index, cell) in cells.iter().enumerate() {
        if index > 0 {
            buffer.push(separator);
        }
        cell.push_csv(buffer, separator);
    }
    buffer.extend_from_slice(b"\r\n");
}

/// Writes rows as JSON objects with the same keys.
#[derive(Clone)]
pub struct JsonObject {
    keys: Vec<String>,
}

impl JsonObject {
    pub fn new(columns: &[&str]) -> Self {
        Self { keys: columns.iter().map(|&name| format!("{}:", serde_json::Value::from(name))).collect() }
    }

    pub fn push(&self, buffer: &mut Vec<u8>, cells: &[Cell]) {
        buffer.push(b'{');
        for (index, (key, cell)) in self.keys.iter().zip(cells).enumerate() {
            if index > 0 {
                buffer.push(b',');
            }
            buffer.extend_from_slice(key.as_bytes());
            cell.push_json(buffer);
        }
        buffer.push(b'}');
    }
}

impl Cell<'_> {
    #[inline(always)]
    pub fn push_csv(&self, buffer: &mut Vec<u8>, separator: u8) {
        match *self {
            Self::Null => {}
            Self::Text(text) | Self::Mark(text) | Self::Json(text) => push_csv_text(buffer, text, separator),
            Self::Word(word) => buffer.extend_from_slice(word.as_bytes()),
            Self::Id(id) => buffer.extend_from_slice(id.0.hyphenated().encode_lower(&mut [0; 36]).as_bytes()),
            Self::Time(time) => buffer.extend_from_slice(&time.rfc3339()),
            Self::Bool(value) => buffer.extend_from_slice(if value { b"true" } else { b"false" }),
            Self::Integer(value) | Self::Duration(Millis(value)) => push_integer(buffer, value),
            Self::Real(value) | Self::Average(value) | Self::Rate(value) | Self::Change(value) => {
                // Most are whole, and integers are much quicker to write.
                if value.abs() < 1e15 && (value as i64) as f64 == value {
                    push_integer(buffer, value as i64);
                    buffer.extend_from_slice(b".0");
                } else if value.is_finite() {
                    push_serialized(buffer, &value);
                }
            }
        }
    }

    pub fn push_json(&self, buffer: &mut Vec<u8>) {
        match *self {
            Self::Null => buffer.extend_from_slice(b"null"),
            Self::Text(text) | Self::Mark(text) => push_serialized(buffer, text),
            Self::Json(json) => buffer.extend_from_slice(json.as_bytes()),
            Self::Word(_) | Self::Id(_) | Self::Time(_) => {
                buffer.push(b'"');
                self.push_csv(buffer, b',');
                buffer.push(b'"');
            }
            Self::Real(value) | Self::Average(value) | Self::Rate(value) | Self::Change(value)
                if !value.is_finite() =>
            {
                Self::Null.push_json(buffer);
            }
            _ => self.push_csv(buffer, b','),
        }
    }
}

#[inline]
fn push_integer(buffer: &mut Vec<u8>, value: i64) {
    match value {
        0..10 => buffer.push(b'0' + value as u8),
        _ => buffer.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
    }
}

fn push_serialized(buffer: &mut Vec<u8>, value: &(impl serde::Serialize + ?Sized)) {
    // Neither a string nor a number can fail to go into memory.
    let _ = serde_json::to_writer(buffer, value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back_from_csv_and_json_and_is_never_a_formula() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "a é\"\\,;\t\r\n=+-@＝\0\u{1b}".chars().collect();
        for _ in 0..2000 {
            let mut text: String = (0..random.usize(0..6)).filter_map(|_| random.choice(&alphabet)).collect();
            text.insert_str(if random.bool() { 0 } else { text.len() }, &"a".repeat(random.usize(0..3) * 13));
            let cells = [Cell::Text(&text), Cell::Integer(-1)];

            let mut buffer = Vec::new();
            push_csv_row(&mut buffer, &cells, b',');
            let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(&buffer[..]);
            let records: Vec<_> = reader.records().map(Result::unwrap).collect();
            assert_eq!(records, [vec![&*defuse(&text), "-1"]]);
            assert!(!records[0][0].trim_start().starts_with(['=', '+', '-', '@']));

            buffer.clear();
            JsonObject::new(&["a", "b"]).push(&mut buffer, &cells);
            let read: serde_json::Value = serde_json::from_slice(&buffer).unwrap();
            assert_eq!(read, serde_json::json!({"a": text, "b": -1}));
        }
    }
}
