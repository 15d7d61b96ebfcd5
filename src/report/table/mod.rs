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

/// Writes rows as they come. Only a table for people waits for the last one, which may be the widest.
pub struct TableWriter<W> {
    output: W,
    pending: Vec<u8>,
    encoding: Encoding,
    rows: usize,
}

enum Encoding {
    Table(TerminalTable, Screen),
    Json(JsonObject),
    Csv,
}

impl<W: Write> TableWriter<W> {
    const BUFFER: usize = 1 << 16;

    pub fn new(output: W, format: Format, columns: &[&str], screen: Screen) -> Self {
        let mut pending = Vec::new();
        let encoding = match format {
            Format::Table => Encoding::Table(TerminalTable::new(columns), screen),
            Format::Json => Encoding::Json(JsonObject::new(columns)),
            Format::Csv => {
                push_csv_row(&mut pending, &columns.iter().map(|&name| name.into()).collect::<Vec<_>>(), b',');
                Encoding::Csv
            }
        };
        Self { output, pending, encoding, rows: 0 }
    }

    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        match &mut self.encoding {
            Encoding::Table(table, _) => table.row(cells),
            Encoding::Json(object) => {
                self.pending.extend_from_slice(if self.rows == 0 { b"[\n" } else { b",\n" });
                object.push(&mut self.pending, cells);
            }
            Encoding::Csv => push_csv_row(&mut self.pending, cells, b','),
        }
        self.rows += 1;
        if self.pending.len() >= Self::BUFFER {
            self.output.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    /// Returns the number of rows. With none, JSON is `[]`, CSV is its header and a table is nothing.
    pub fn finish(mut self) -> Result<usize> {
        match &self.encoding {
            Encoding::Table(table, screen) => self.pending = table.render(*screen).into_bytes(),
            Encoding::Json(_) => self.pending.extend_from_slice(if self.rows == 0 { b"[]\n" } else { b"\n]\n" }),
            Encoding::Csv => {}
        }
        self.output.write_all(&self.pending)?;
        self.output.flush()?;
        Ok(self.rows)
    }
}
