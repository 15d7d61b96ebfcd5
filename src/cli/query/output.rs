//! Tables on stdout.

use std::io::{self, Stdout, Write};

use anstream::{AutoStream, ColorChoice};
use terminal_size::{Height, Width};

use crate::cli::environment::variable;
use crate::error::Result;
use crate::report::table::{Format, Screen, TableWriter, TerminalTable};

/// What stdout can show. `COLUMNS` overrides the terminal's width, and gives a pipe one.
pub fn screen() -> Screen {
    Screen {
        width: width_of(terminal_size::terminal_size_of(io::stdout())),
        colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
    }
}

pub fn width_of(terminal: Option<(Width, Height)>) -> Option<u16> {
    let asked = variable("COLUMNS").and_then(|text| text.parse().ok()).filter(|&width| width > 0);
    asked.or(terminal.map(|(width, _)| width.0))
}

/// Text that is ready for stdout as it is.
pub fn page(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_ref())?;
    Ok(stdout.flush()?)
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
    #[arg(long, value_enum, default_value_t, ignore_case = true, default_value_if("json", "true", "json"))]
    pub format: Format,
    #[command(flatten)]
    _json: JsonFlag,
}

/// Goes beside a `--format` that has `default_value_if("json", "true", "json")`, which does the work.
#[derive(clap::Args, Debug, Clone, Copy)]
#[command(about = None, long_about = None)]
pub struct JsonFlag {
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

/// For an answer that is not rows.
#[derive(clap::Args, Clone, Copy)]
#[command(about = None, long_about = None)]
pub struct PageFormatArg {
    /// For people, or JSON for programs
    #[arg(long, value_enum, default_value = "table", ignore_case = true, default_value_if("json", "true", "json"))]
    format: PageFormat,
    #[command(flatten)]
    _json: JsonFlag,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum PageFormat {
    Table,
    Json,
}

impl PageFormatArg {
    pub fn is_json(self) -> bool {
        self.format == PageFormat::Json
    }
}

impl FormatArg {
    /// How many rows to print. Only a table is cut short unasked.
    pub(super) fn limit(self, asked: Option<usize>, screenful: usize) -> Option<usize> {
        asked.or((self.format == Format::Table).then_some(screenful)).filter(|&limit| limit > 0)
    }
}
