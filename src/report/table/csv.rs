//! Rows as CSV in which users' text stays text when a spreadsheet opens it.

use std::borrow::Cow;
use std::io::{self, Write};

use csv::{ByteRecord, QuoteStyle, Terminator};

use super::Cell;
use crate::model::text::shorten;

/// What one sheet holds, less the header.
pub const EXCEL_ROWS: usize = 1_048_575;

/// A cell holds 32,767 UTF-16 units, and one character may take two. A longer text would spill into the rows below.
const EXCEL_CELL: usize = 32_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CsvStyle {
    /// A comma, a semicolon or a tab.
    pub separator: u8,
    /// Whether to write what Excel reads correctly, at the cost of exact values.
    pub excel: bool,
}

impl CsvStyle {
    pub const PLAIN: Self = Self { separator: b',', excel: false };
}

pub struct CsvWriter<W: Write> {
    writer: csv::Writer<W>,
    excel: bool,
    record: ByteRecord,
    field: Vec<u8>,
}

impl<W: Write> CsvWriter<W> {
    pub fn new(output: W, style: CsvStyle) -> Self {
        let writer = csv::WriterBuilder::new()
            .delimiter(style.separator)
            .terminator(Terminator::CRLF)
            // The crate cannot be told to quote a separator other than its own, so `spell_text` does the quoting.
            .quote_style(QuoteStyle::Never)
            .from_writer(output);
        Self { writer, excel: style.excel, record: ByteRecord::new(), field: Vec::new() }
    }

    pub fn header(&mut self, columns: &[impl AsRef<str>]) -> io::Result<()> {
        self.row(&columns.iter().map(|name| Cell::Text(name.as_ref())).collect::<Vec<_>>())
    }

    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        self.row_repeating(0, cells)
    }

    /// A row whose first `repeated` cells are those of the row before, and need not be encoded again.
    pub fn row_repeating(&mut self, repeated: usize, cells: &[Cell]) -> io::Result<()> {
        self.record.truncate(repeated);
        for &cell in &cells[repeated..] {
            self.field.clear();
            let field =
                if self.excel { spell_for_excel(&mut self.field, cell)? } else { spell(&mut self.field, cell)? };
            self.record.push_field(field);
        }
        // The crate's own conversion would hide that the pipe was closed.
        self.writer.write_byte_record(&self.record).map_err(|error| match error.kind() {
            csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
            _ => error.into(),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// The cell's field. It is written to the empty `buffer` only if the cell does not hold it already.
fn spell<'a>(buffer: &'a mut Vec<u8>, cell: Cell<'a>) -> io::Result<&'a [u8]> {
    match cell {
        Cell::Null => {}
        Cell::Real(value) | Cell::Average(value) | Cell::Rate(value) | Cell::Change(value) | Cell::Cost(value)
            if !value.is_finite() => {}
        Cell::Text(text) | Cell::Mark(text) | Cell::Json(text) => return Ok(spell_text(buffer, text.into())),
        Cell::Word(word) => return Ok(word.as_bytes()),
        Cell::Id(id) => write!(buffer, "{id}")?,
        Cell::Time(time) => write!(buffer, "{time}")?,
        number => serde_json::to_writer(&mut *buffer, &number)?,
    }
    Ok(buffer)
}

/// Every usual separator is quoted, so that a reader which guesses another one cannot split a formula out of the text.
fn spell_text<'a>(buffer: &'a mut Vec<u8>, text: Cow<'a, str>) -> &'a [u8] {
    let mut text = defuse(text);
    if text.bytes().any(|byte| matches!(byte, b'"' | b'\n' | b'\r' | b',' | b';' | b'\t')) {
        text = format!("\"{}\"", text.replace('"', "\"\"")).into();
    }
    match text {
        Cow::Borrowed(text) => text.as_bytes(),
        Cow::Owned(text) => {
            buffer.extend_from_slice(text.as_bytes());
            buffer
        }
    }
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn defuse(text: Cow<str>) -> Cow<str> {
    // Spreadsheets may trim a cell first, and East Asian versions take the full-width signs too.
    let runs =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if runs { Cow::Owned(format!("'{text}")) } else { text }
}

fn spell_for_excel<'a>(buffer: &'a mut Vec<u8>, cell: Cell<'a>) -> io::Result<&'a [u8]> {
    let text = match cell {
        // With a T, a zone or a fraction, some locales take it for text and others show only its minutes.
        Cell::Time(time) => time.utc().naive_utc().format("%Y-%m-%d %H:%M:%S").to_string().into(),
        Cell::Text(text) if would_become_a_number(text) => format!("'{text}").into(),
        Cell::Text(text) | Cell::Json(text) if text.len() > EXCEL_CELL && text.encode_utf16().count() > EXCEL_CELL => {
            let widest = if text.chars().any(|c| c.len_utf16() > 1) { 2 } else { 1 };
            shorten(text, EXCEL_CELL / widest)
        }
        _ => return spell(buffer, cell),
    };
    Ok(spell_text(buffer, text))
}

/// Whether a spreadsheet may change the text by taking it for a number or a date: `1.10`, `007`, `3/4`, `12e45`.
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

    fn line(cells: &[Cell], separator: u8) -> String {
        let mut buffer = Vec::new();
        let mut writer = CsvWriter::new(&mut buffer, CsvStyle { separator, excel: false });
        writer.row(cells).and_then(|()| writer.finish()).unwrap();
        String::from_utf8(buffer).unwrap()
    }

    #[test]
    fn any_text_reads_back_and_is_never_a_formula() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "a é\"\\,;\t\r\n=+-@＝\0\u{1b}".chars().collect();
        for separator in b",;\t".repeat(700) {
            let text: String = (0..random.usize(0..6)).filter_map(|_| random.choice(&alphabet)).collect();
            let line = line(&[Cell::Text(&text), Cell::Integer(-1)], separator);
            let mut reader =
                csv::ReaderBuilder::new().delimiter(separator).has_headers(false).from_reader(line.as_bytes());
            let records: Vec<_> = reader.records().map(Result::unwrap).collect();
            assert_eq!(records, [vec![&*defuse(text.into()), "-1"]]);
            assert!(!records[0][0].trim_start().starts_with(['=', '+', '-', '@']));
        }
    }

    #[test]
    fn separators_that_a_reader_might_guess_are_quoted_too() {
        assert_eq!(line(&["a;=1".into(), "b\t=2".into(), "c".into()], b','), "\"a;=1\",\"b\t=2\",c\r\n");
    }

    #[test]
    fn a_row_of_one_empty_cell_is_not_a_blank_line() {
        assert_eq!(line(&[Cell::Null], b','), "\"\"\r\n");
    }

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
