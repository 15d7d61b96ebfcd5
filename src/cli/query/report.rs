//! `pipeline report`

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use super::empty;
use super::filters::FilterArgs;
use super::listing::PerArg;
use crate::cli::environment::now;
use crate::cli::transfer::destination;
use crate::cli::{Environment, remark};
use crate::error::Result;
use crate::report::html::Report;

/// Write one HTML page in which a reader can narrow, compare and open runs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline report -o report.html
  pipeline report --since 30d --pipeline release > release.html")]
pub struct Args {
    /// The file to write [default: stdout or, if that is a terminal, pipeline-report.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    per: PerArg,
    #[command(flatten)]
    filters: FilterArgs,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let filter = args.filters.build(environment, now())?;
    let default = io::stdout().is_terminal().then_some(Path::new("pipeline-report.html"));
    let path = args.output.as_deref().or(default).filter(|path| *path != Path::new("-"));
    if let Some(path) = path {
        destination::check(path, &environment.history_path()?)?;
    }
    let store = environment.history()?;
    let report = Report::gather(store.as_ref(), &filter, args.per.per)?;
    let html = report.html()?;
    match path {
        Some(path) => {
            destination::write(path, |write| write(html.as_bytes()))?;
            remark(format_args!("wrote {}", path.display()));
        }
        None => io::stdout().write_all(html.as_bytes())?,
    }
    if report.is_empty() {
        empty::explain(environment, store.as_ref(), &filter, "anything to report")?;
    }
    Ok(())
}
