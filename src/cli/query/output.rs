//! Tables on stdout.

use std::io::{self, Stdout};

use anstream::{AutoStream, ColorChoice};

use crate::cli::environment::variable;
use crate::error::Result;
use crate::report::table::{Format, Screen, TableWriter, TerminalTable};

/// What stdout can show. `COLUMNS` overrides the terminal's width, and gives a pipe one.
pub fn screen() -> Screen {
    let terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
    Screen {
        width: variable("COLUMNS").and_then(|text| text.parse().ok()).filter(|&width| width > 0).or_else(terminal),
        colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
    }
}

/// Rows on stdout, in any of the three formats. Call `finish` after the last.
pub fn rows(format: Format, columns: &[&str]) -> TableWriter<Stdout> {
    TableWriter::new(io::stdout(), format, columns, screen())
}

pub fn print_table(table: &TerminalTable) -> Result<()> {
    Ok(table.write(screen(), io::stdout())?)
}

#[derive(clap::Args, Debug, Clone, Copy)]
#[command(about = None, long_about = None)]
pub struct FormatArg {
    /// A table for people, or a JSON array or CSV for programs
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
}

impl FormatArg {
    /// How many rows to print. Only a table is cut short unasked.
    pub(super) fn limit(self, asked: Option<usize>, screenful: usize) -> Option<usize> {
        asked.or((self.format == Format::Table).then_some(screenful)).filter(|&limit| limit > 0)
    }
}
