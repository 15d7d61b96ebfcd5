//! `pipeline export`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::destination;
use crate::cli::environment::now;
use crate::cli::query::empty;
use crate::cli::query::filters::FilterArgs;
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::model::text::{count, printable, shorten};
use crate::report::export::{self, Dialect, Export, Table};
use crate::report::table::{CsvStyle, EXCEL_ROWS};

/// Write the history as CSV, JSON Lines, Parquet or OpenTelemetry traces, earliest run first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline export > steps.csv
  pipeline export runs --since 30d --excel -o runs.csv
  pipeline export step_totals -o steps.parquet
  pipeline export history -o history.jsonl
  pipeline export --format otlp --since 1d -o traces.jsonl")]
pub struct Args {
    /// What each line is about
    #[arg(value_enum, default_value_t = What::Steps, ignore_case = true)]
    what: What,
    /// [default: as FILE's extension says; without one, jsonl for history and otherwise csv]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// CSV that Excel opens by double click: a byte-order mark, and times that it takes as dates
    #[arg(long)]
    excel: bool,
    /// Between CSV cells: comma, semicolon (for Excel where decimals have a comma) or tab [default: comma]
    #[arg(long, visible_alias = "delimiter", value_name = "SEPARATOR", value_parser = separator)]
    separator: Option<u8>,
    /// Write this file, whole or not at all, instead of stdout: .csv, .tsv, .jsonl, .ndjson or .parquet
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
    /// A step of a run, with the sums of its attempts
    #[value(name = "step_totals", alias = "step-totals")]
    StepTotals,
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
    /// Typed, compressed columns, for DuckDB, Spark or ClickHouse
    Parquet,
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

    /// The format that the file's extension stands for. A name with none, such as a device's, leaves the choice open.
    fn named_format(&self) -> Result<Option<Format>> {
        let Some(extension) = self.extension() else { return Ok(None) };
        let hint = match extension.as_str() {
            "csv" | "tsv" => return Ok(Some(Format::Csv)),
            "jsonl" | "ndjson" => return Ok(Some(Format::Jsonl)),
            "parquet" => return Ok(Some(Format::Parquet)),
            "xlsx" | "xls" => "name the file .csv, and add --excel",
            "json" => "name the file .jsonl, for one object a line; `pipeline sql --format json` writes an array",
            _ => "use one of those, or redirect stdout to a file of any name",
        };
        Err(Error::usage(format!("export cannot write a .{} file", shorten(&extension, 40)))
            .detail("it writes: .csv, .tsv, .jsonl, .ndjson, .parquet")
            .hint(hint))
    }

    fn extension(&self) -> Option<String> {
        Some(self.file()?.extension()?.to_string_lossy().to_lowercase())
    }

    fn format(&self) -> Result<Format> {
        match (self.format, self.named_format()?) {
            // Traces are JSON Lines too.
            (Some(Format::Otlp), Some(Format::Jsonl)) => Ok(Format::Otlp),
            (Some(asked), Some(named)) if asked != named => {
                Err(Error::usage("--format asks for one format, and the file's extension for another")
                    .hint("rename the file, or drop --format"))
            }
            (Some(format), _) | (_, Some(format)) => Ok(format),
            (None, None) => Ok(if self.what == What::History { Format::Jsonl } else { Format::Csv }),
        }
    }

    fn export(&self) -> Result<Export> {
        let format = self.format()?;
        let asks_for_csv = self.excel || self.separator.is_some();
        let table = match self.what {
            What::Steps => Some(Table::Steps),
            What::StepTotals => Some(Table::StepTotals),
            What::Runs => Some(Table::Runs),
            What::Checks => Some(Table::Checks),
            What::Events => Some(Table::Events),
            What::History => None,
        };
        let usual_separator = if self.extension().as_deref() == Some("tsv") { b'\t' } else { b',' };
        let style = CsvStyle { separator: self.separator.unwrap_or(usual_separator), excel: self.excel };
        match (table, format) {
            (None, _) if asks_for_csv || matches!(format, Format::Csv | Format::Parquet) => {
                Err(Error::usage("whole runs do not fit in the columns of CSV or Parquet")
                    .hint("export history as jsonl, or export steps, step_totals, runs, checks or events"))
            }
            (Some(table), Format::Csv) => Ok(Export::Rows(table, Dialect::Csv(style))),
            _ if asks_for_csv => {
                Err(Error::usage("--excel and --separator are for CSV").hint("drop them, or export as csv"))
            }
            (_, Format::Otlp) => Ok(Export::Traces),
            (Some(table), Format::Parquet) => Ok(Export::Parquet(table)),
            (Some(table), _) => Ok(Export::Rows(table, Dialect::JsonLines)),
            (None, _) => Ok(Export::History),
        }
    }
}

pub fn run(args: Args, environment: &Environment) -> Result<()> {
    if let Some(path) = args.file() {
        destination::check(path, &environment.history_path()?)?;
    }
    let export = args.export()?;
    let filter = args.filters.build(environment, now())?;
    if matches!(export, Export::Parquet(_)) && args.file().is_none() && io::stdout().is_terminal() {
        return Err(Error::usage("Parquet is not text, so it is not written to a terminal").hint("add -o FILE.parquet"));
    }
    if args.salvage {
        return salvage(export, &args, environment);
    }
    let store = environment.history()?;
    let lines = deliver(args.file(), |write| export.run(store.as_ref(), &filter, write))?;
    let (noun, lacking) = match export.table() {
        Some(Table::Steps) => ("row", "an attempt at a step"),
        Some(Table::Checks) => ("row", "a check result"),
        Some(_) => ("row", "anything to export"),
        None => ("run", "anything to export"),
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
