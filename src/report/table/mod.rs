//! Rows of typed cells, written as a table for people or as JSON or CSV for programs.

mod cell;
mod encode;
mod shown;
mod terminal;

use std::io::Write;

pub use cell::{Cell, local_time};
pub use encode::{JsonObject, defuse, push_csv_row, push_csv_text};
pub use terminal::{Screen, TerminalTable};

use crate::error::Result;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

/// Encodes rows, on any thread, for `TableWriter::append`.
#[derive(Clone)]
pub enum RowEncoder {
    Table,
    Json(JsonObject),
    Csv,
}

impl RowEncoder {
    #[inline]
    pub fn push(&self, buffer: &mut Vec<u8>, cells: &[Cell]) {
        match self {
            Self::Table => shown::push_row(buffer, cells),
            Self::Csv => push_csv_row(buffer, cells, b','),
            Self::Json(object) => {
                // The writer turns the first row's comma into the opening bracket.
                buffer.extend_from_slice(b",\n");
                object.push(buffer, cells);
            }
        }
    }
}

/// Writes rows as they come. Only a table for people waits for the last one, which may be the widest.
pub struct TableWriter<W> {
    output: W,
    table: Option<(TerminalTable, Screen)>,
    encoder: RowEncoder,
    pending: Vec<u8>,
    lacks_bracket: bool,
    rows: usize,
}

impl<W: Write> TableWriter<W> {
    const BUFFER: usize = 1 << 16;

    pub fn new(output: W, format: Format, columns: &[&str], screen: Screen) -> Self {
        let (mut table, mut pending) = (None, Vec::new());
        let encoder = match format {
            Format::Table => {
                table = Some((TerminalTable::new(columns), screen));
                RowEncoder::Table
            }
            Format::Json => RowEncoder::Json(JsonObject::new(columns)),
            Format::Csv => {
                push_csv_row(&mut pending, &columns.iter().map(|&name| name.into()).collect::<Vec<_>>(), b',');
                RowEncoder::Csv
            }
        };
        Self { output, table, encoder, pending, lacks_bracket: format == Format::Json, rows: 0 }
    }

    /// As `TerminalTable::optional`. JSON and CSV have every column.
    pub fn optional(self, headings: &[&str]) -> Self {
        Self { table: self.table.map(|(table, screen)| (table.optional(headings), screen)), ..self }
    }

    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        self.encoded_row(|encoder, buffer| encoder.push(buffer, cells))
    }

    /// Takes the one row that `encode` gives to the encoder.
    pub fn encoded_row(&mut self, encode: impl FnOnce(&RowEncoder, &mut Vec<u8>)) -> Result<()> {
        encode(&self.encoder, &mut self.pending);
        self.rows += 1;
        if self.pending.len() >= Self::BUFFER { self.append(&[], 0) } else { Ok(()) }
    }

    pub fn encoder(&self) -> RowEncoder {
        self.encoder.clone()
    }

    /// Takes that many rows from its `encoder`.
    pub fn append(&mut self, encoded: &[u8], rows: usize) -> Result<()> {
        self.rows += rows;
        for mut bytes in [&self.pending, encoded] {
            if let (true, [_comma, rest @ ..]) = (self.lacks_bracket, bytes) {
                self.output.write_all(b"[")?;
                (self.lacks_bracket, bytes) = (false, rest);
            }
            match &mut self.table {
                Some((table, _)) => table.append(bytes),
                None => self.output.write_all(bytes)?,
            }
        }
        self.pending.clear();
        Ok(())
    }

    /// Returns the number of rows. With none, JSON is `[]`, CSV is its header and a table is nothing.
    pub fn finish(mut self) -> Result<usize> {
        self.append(&[], 0)?;
        if let Some((table, screen)) = &self.table {
            table.render(*screen, |lines| Ok(self.output.write_all(lines)?))?;
        } else if let RowEncoder::Json(_) = self.encoder {
            self.output.write_all(if self.lacks_bracket { b"[]\n" } else { b"\n]\n" })?;
        }
        self.output.flush()?;
        Ok(self.rows)
    }
}
