//! `pipeline export`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::destination;
use crate::cli::environment::now;
use crate::cli::query::empty;
use crate::cli::query::filters::FilterArgs;
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::model::text::{count, printable};
use crate::report::export::{self, Dialect, Export, Table};
use crate::report::table::{CsvStyle, EXCEL_ROWS};

/// Write the history as CSV, JSON Lines or OpenTelemetry traces, earliest run first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline export > steps.csv
  pipeline export runs --since 30d --excel -o runs.csv
  pipeline export history -o history.jsonl
  pipeline export --format otlp --since 1d -o traces.jsonl")]
pub struct Args {
    /// What each line is about
    #[arg(value_enum, default_value_t = What::Steps, ignore_case = true)]
    what: What,
    /// [default: jsonl for history or a FILE named .jsonl, otherwise csv]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// CSV that Excel opens by double click: a byte-order mark, and times that it takes as dates
    #[arg(long)]
    excel: bool,
    /// Between CSV cells: comma, semicolon (for Excel where decimals have a comma) or tab [default: comma]
    #[arg(long, visible_alias = "delimiter", value_name = "SEPARATOR", value_parser = separator)]
    separator: Option<u8>,
    /// Write this file, whole or not at all, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// With history: read a damaged database, and leave out the runs that cannot be read whole
    #[arg(long, conflicts_with = "FilterArgs")]
    salvage: bool,
    #[command(flatten)]
    filters: FilterArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum What {
    /// An attempt at a step, or a skip
    Steps,
    /// A run
    Runs,
    /// A check's result
    Checks,
    /// An event
    Events,
    /// A whole run, for `pipeline import`
    History,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// RFC 4180, in UTF-8
    Csv,
    /// One JSON object a line
    Jsonl,
    /// OTLP/JSON: one trace a line, with a span for the run and each attempt and check
    Otlp,
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.to_lowercase().as_str() {
        "," | "comma" => Ok(b','),
        ";" | "semicolon" => Ok(b';'),
        "\t" | "\\t" | "tab" => Ok(b'\t'),
        _ => Err("give comma, semicolon or tab"),
    }
}

impl Args {
    fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != "-")
    }

    fn export(&self) -> Result<Export> {
        let named = |extensions: &[&str]| {
            let extension = self.file().and_then(Path::extension);
            extension.is_some_and(|extension| extensions.iter().any(|known| extension.eq_ignore_ascii_case(known)))
        };
        if named(&["xlsx", "xls"]) {
            return Err(Error::usage("export writes CSV, which Excel refuses under a workbook's name")
                .hint("name the file .csv, and add --excel"));
        }
        let asks_for_csv = self.excel || self.separator.is_some();
        let lines = self.what == What::History || (named(&["jsonl", "ndjson"]) && !asks_for_csv);
        let format = self.format.unwrap_or(if lines { Format::Jsonl } else { Format::Csv });
        let table = match self.what {
            What::Steps => Some(Table::Steps),
            What::Runs => Some(Table::Runs),
            What::Checks => Some(Table::Checks),
            What::Events => Some(Table::Events),
            What::History => None,
        };
        let style = CsvStyle { separator: self.separator.unwrap_or(b','), excel: self.excel };
        match (table, format) {
            (None, _) if asks_for_csv || format == Format::Csv => Err(Error::usage("whole runs do not fit in CSV")
                .hint("export history as jsonl, or export steps, runs, checks or events as csv")),
            (Some(table), Format::Csv) => Ok(Export::Rows(table, Dialect::Csv(style))),
            _ if asks_for_csv => {
                Err(Error::usage("--excel and --separator are for CSV").hint("drop them, or drop --format"))
            }
            (_, Format::Otlp) => Ok(Export::Traces),
            (Some(table), _) => Ok(Export::Rows(table, Dialect::JsonLines)),
            (None, _) => Ok(Export::History),
        }
    }
}

pub fn run(args: Args, environment: &Environment) -> Result<()> {
    let export = args.export()?;
    let filter = args.filters.build(now())?;
    if let Some(path) = args.file() {
        destination::check(path, &environment.history_path()?)?;
    }
    if args.salvage {
        return salvage(export, &args, environment);
    }
    let store = environment.history()?;
    let lines = deliver(args.file(), |write| export.run(store.as_ref(), &filter, write))?;
    let (noun, lacking) = match export {
        Export::Rows(Table::Steps, _) => ("row", "an attempt at a step"),
        Export::Rows(Table::Checks, _) => ("row", "a check result"),
        Export::Rows(..) => ("row", "anything to export"),
        Export::History | Export::Traces => ("run", "anything to export"),
    };
    if let Some(path) = args.file() {
        remark(format_args!("wrote {} to {}", count(lines, noun), path.display()));
    }
    if lines == 0 {
        empty::explain(environment, store.as_ref(), &filter, lacking)?;
    } else if args.excel && lines > EXCEL_ROWS {
        remark(format_args!(
            "warning: Excel will show only {EXCEL_ROWS} of these {lines} rows; --since narrows the export"
        ));
    }
    Ok(())
}

fn salvage(export: Export, args: &Args, environment: &Environment) -> Result<()> {
    if export != Export::History {
        return Err(Error::usage("--salvage saves whole runs").hint("run `pipeline export history --salvage`"));
    }
    let database = environment.history_path()?;
    let (saved, lost) = deliver(args.file(), |write| export::salvage(&database, write))?;
    remark(format_args!("salvaged {}; at least {lost} could not be read", count(saved, "run")));
    Ok(())
}

fn deliver<T>(
    file: Option<&Path>,
    produce: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<T>,
) -> Result<T> {
    if let Some(path) = file {
        return destination::write(path, produce);
    }
    let mut stdout = io::stdout().lock();
    let on_terminal = stdout.is_terminal();
    produce(&mut |lines| {
        if on_terminal {
            stdout.write_all(printable(&String::from_utf8_lossy(lines)).as_bytes())?;
        } else {
            stdout.write_all(lines)?;
        }
        Ok(())
    })
}
