//! Rows of typed cells, written as a table for people or as JSON or CSV for programs.

mod cell;
mod encode;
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

/// Encodes rows as JSON or else CSV, on any thread, for `TableWriter::append`.
#[derive(Clone)]
pub struct RowEncoder(Option<JsonObject>);

impl RowEncoder {
    fn new(format: Format, columns: &[&str]) -> Self {
        Self((format == Format::Json).then(|| JsonObject::new(columns)))
    }

    #[inline]
    pub fn push(&self, buffer: &mut Vec<u8>, cells: &[Cell]) {
        let Some(object) = &self.0 else { return push_csv_row(buffer, cells, b',') };
        // The writer turns the first row's comma into the opening bracket.
        buffer.extend_from_slice(b",\n");
        object.push(buffer, cells);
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
        let (encoder, mut pending) = (RowEncoder::new(format, columns), Vec::new());
        if format == Format::Csv {
            encoder.push(&mut pending, &columns.iter().map(|&name| name.into()).collect::<Vec<_>>());
        }
        let table = (format == Format::Table).then(|| (TerminalTable::new(columns), screen));
        Self { output, table, encoder, pending, lacks_bracket: format == Format::Json, rows: 0 }
    }

    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        match &mut self.table {
            Some((table, _)) => table.row(cells),
            None => self.encoder.push(&mut self.pending, cells),
        }
        self.rows += 1;
        if self.pending.len() >= Self::BUFFER { self.append(&[], 0) } else { Ok(()) }
    }

    pub fn encoder(&self) -> RowEncoder {
        self.encoder.clone()
    }

    /// Writes what is pending, and then that many rows from its `encoder`.
    pub fn append(&mut self, encoded: &[u8], rows: usize) -> Result<()> {
        for mut bytes in [&self.pending, encoded] {
            if let (true, [_comma, rest @ ..]) = (self.lacks_bracket, bytes) {
                self.output.write_all(b"[")?;
                (self.lacks_bracket, bytes) = (false, rest);
            }
            self.output.write_all(bytes)?;
        }
        self.pending.clear();
        self.rows += rows;
        Ok(())
    }

    /// Returns the number of rows. With none, JSON is `[]`, CSV is its header and a table is nothing.
    pub fn finish(mut self) -> Result<usize> {
        self.append(&[], 0)?;
        if let Some((table, screen)) = &self.table {
            table.render(*screen).try_for_each(|piece| self.output.write_all(piece.as_bytes()))?;
        } else if self.encoder.0.is_some() {
            self.output.write_all(if self.lacks_bracket { b"[]\n" } else { b"\n]\n" })?;
        }
        self.output.flush()?;
        Ok(self.rows)
    }
}
