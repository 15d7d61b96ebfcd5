//! Rows as lines of CSV or JSON. The cells that a run's rows share are encoded once.

use crate::model::text::shorten;
use crate::report::table::{Cell, push_csv_row, push_csv_text};
use crate::store::RunKey;

/// What one sheet holds, less the header.
pub const EXCEL_ROWS: usize = 1_048_575;

/// A cell holds 32,767 UTF-16 units, and one character may take two. A longer text would spill into the rows below.
const EXCEL_CELL: usize = 32_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Csv { separator: u8 },
    Excel { separator: u8 },
    JsonLines,
}

impl Dialect {
    pub(super) fn header(self, columns: &[&'static str]) -> Vec<u8> {
        let (mut line, separator) = match self {
            Self::Csv { separator } => (Vec::new(), separator),
            // Without the mark, Excel reads the file in the system's old code page.
            Self::Excel { separator } => ("\u{feff}".into(), separator),
            Self::JsonLines => return Vec::new(),
        };
        push_csv_row(&mut line, &columns.iter().copied().map(Cell::Word).collect::<Vec<_>>(), separator);
        line
    }
}

pub struct Encoder {
    dialect: Dialect,
    /// What comes before each value in JSON.
    keys: Vec<String>,
    run: Option<RunKey>,
    shared: Vec<u8>,
}

impl Encoder {
    pub fn new(dialect: Dialect, columns: &[&str]) -> Self {
        let key = |(index, name)| format!("{}\"{name}\":", if index == 0 { '{' } else { ',' });
        Self { dialect, keys: columns.iter().enumerate().map(key).collect(), run: None, shared: Vec::new() }
    }

    #[inline]
    pub fn row<'a, const N: usize>(
        &mut self,
        buffer: &mut Vec<u8>,
        run: RunKey,
        shared: impl FnOnce() -> [Cell<'a>; N],
        own: &[Cell],
    ) {
        if self.run.replace(run) != Some(run) {
            self.shared.clear();
            push_cells(&mut self.shared, self.dialect, &self.keys, &shared());
        }
        buffer.extend_from_slice(&self.shared);
        push_cells(buffer, self.dialect, &self.keys[N..], own);
        if self.dialect == Dialect::JsonLines {
            buffer.extend_from_slice(b"}\n");
        } else {
            buffer.pop();
            buffer.extend_from_slice(b"\r\n");
        }
    }
}

/// In CSV, every cell is followed by the separator.
fn push_cells(buffer: &mut Vec<u8>, dialect: Dialect, keys: &[String], cells: &[Cell]) {
    match dialect {
        Dialect::Csv { separator } => {
            for cell in cells {
                cell.push_csv(buffer, separator);
                buffer.push(separator);
            }
        }
        Dialect::Excel { separator } => {
            for cell in cells {
                push_for_excel(buffer, cell, separator);
                buffer.push(separator);
            }
        }
        Dialect::JsonLines => {
            for (key, cell) in keys.iter().zip(cells) {
                buffer.extend_from_slice(key.as_bytes());
                cell.push_json(buffer);
            }
        }
    }
}

fn push_for_excel(buffer: &mut Vec<u8>, cell: &Cell, separator: u8) {
    match *cell {
        // With a T, a zone or a fraction, some locales take it for text and others show only its minutes.
        Cell::Time(time) => {
            let mut text = time.rfc3339();
            text[10] = b' ';
            buffer.extend_from_slice(&text[..19]);
        }
        Cell::Text(text) if would_become_a_number(text) => push_csv_text(buffer, &format!("'{text}"), separator),
        Cell::Text(text) | Cell::Json(text) if text.len() > EXCEL_CELL && text.encode_utf16().count() > EXCEL_CELL => {
            let widest = if text.chars().any(|c| c.len_utf16() > 1) { 2 } else { 1 };
            push_csv_text(buffer, &shorten(text, EXCEL_CELL / widest), separator);
        }
        _ => cell.push_csv(buffer, separator),
    }
}

/// Whether a spreadsheet may turn the text into a number or date that reads differently: `1.10`, `007`, `3/4`, `12e45`.
fn would_become_a_number(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let numeric = digits > 0
        && text.len() < 100
        && text.bytes().all(|byte| byte.is_ascii_digit() || b" .,/:-%eE".contains(&byte));
    // General format shows up to eleven digits as they are.
    let stays = digits == text.len() && digits <= 11 && (digits == 1 || !text.starts_with('0'));
    numeric && !stays && !text.starts_with(['e', 'E'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_that_would_change_is_marked_for_excel() {
        for text in ["1.10", "007", "3/4", "1-2", "12e45", "1234567890123456", "10:30", "50%", "2027-01-31"] {
            assert!(would_become_a_number(text), "{text}");
        }
        for text in ["404", "0", "v1.10", "E501", "1.2 Add tests", "", "...", "12ab34"] {
            assert!(!would_become_a_number(text), "{text}");
        }
    }
}
