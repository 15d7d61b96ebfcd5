//! Rows of typed cells, written as a table for people or as JSON or CSV for programs.

mod cell;
mod csv;
mod terminal;

use std::io::{self, BufWriter, Write};

use serde::Serializer;

pub(super) use self::csv::CsvWriter;
pub use self::csv::{CsvStyle, EXCEL_ROWS};
pub use cell::{Cell, local_time};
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
pub struct TableWriter<W: Write> {
    target: Target<W>,
    columns: Vec<String>,
    rows: usize,
}

enum Target<W: Write> {
    Table(W, TerminalTable, Screen),
    Json(BufWriter<W>),
    Csv(Box<CsvWriter<W>>),
}

impl<W: Write> TableWriter<W> {
    pub fn new(output: W, format: Format, columns: &[&str], screen: Screen) -> Self {
        let target = match format {
            Format::Table => Target::Table(output, TerminalTable::new(columns), screen),
            Format::Json => Target::Json(BufWriter::new(output)),
            Format::Csv => Target::Csv(Box::new(CsvWriter::new(output, CsvStyle::PLAIN))),
        };
        Self { target, columns: columns.iter().map(|&name| name.to_owned()).collect(), rows: 0 }
    }

    /// As `TerminalTable::optional`. JSON and CSV have every column.
    pub fn optional(mut self, headings: &[&str]) -> Self {
        if let Target::Table(output, table, screen) = self.target {
            self.target = Target::Table(output, table.optional(headings), screen);
        }
        self
    }

    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        let is_first = self.rows == 0;
        self.rows += 1;
        match &mut self.target {
            Target::Table(_, table, _) => table.row(cells),
            Target::Json(output) => {
                output.write_all(if is_first { b"[\n" } else { b",\n" })?;
                write_json_object(output, &self.columns, cells)?;
            }
            Target::Csv(writer) => {
                if is_first {
                    writer.header(&self.columns)?;
                }
                writer.row(cells)?;
            }
        }
        Ok(())
    }

    /// Returns the number of rows. With none, JSON is `[]`, CSV is its header and a table is nothing.
    pub fn finish(self) -> Result<usize> {
        match self.target {
            Target::Table(output, table, screen) => table.write(screen, output)?,
            Target::Json(mut output) => {
                output.write_all(if self.rows == 0 { b"[]\n" } else { b"\n]\n" })?;
                output.flush()?;
            }
            Target::Csv(mut writer) => {
                if self.rows == 0 {
                    writer.header(&self.columns)?;
                }
                writer.finish()?;
            }
        }
        Ok(self.rows)
    }
}

/// One row as a JSON object, with no line end.
pub(super) fn write_json_object(output: impl Write, columns: &[impl AsRef<str>], cells: &[Cell]) -> io::Result<()> {
    Ok(serde_json::Serializer::new(output).collect_map(columns.iter().map(AsRef::as_ref).zip(cells))?)
}
