//! `pipeline history`

use super::filters::{self, FilterArgs};
use super::{empty, output};
use crate::cli::environment::now;
use crate::cli::{Environment, remark};
use crate::error::Result;
use crate::report::table::Format;
use crate::report::{export, runs};
use crate::store::query::Filter;

const SCREENFUL: usize = 20;
/// From here on, putting every run in order and sharing them out is quicker than walking to the limit.
const LONG_LISTING: usize = 100_000;

/// List runs, newest first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline history
  pipeline history --on tuesday --branch main
  pipeline history --status failed,paused --since 7d --format json")]
pub struct Args {
    /// Show at most this many runs; 0 for all [default: 20 in a table, otherwise all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Runs that were under way at any time on this day
    #[arg(long, value_name = "DATE")]
    on: Option<String>,
    #[command(flatten)]
    format: output::FormatArg,
    #[command(flatten)]
    filters: FilterArgs,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let now = now();
    let filter = Filter { during: filters::period("--on", args.on.as_deref(), now)?, ..args.filters.build(now)? };
    let store = environment.history()?;
    let limit = args.format.limit(args.limit, SCREENFUL);
    let format = args.format.format;
    let mut rows = match format {
        Format::Table => output::rows(format, &runs::HEADINGS).optional(&runs::OPTIONAL),
        _ => output::rows(format, &runs::COLUMNS),
    };
    let mut found = 0;
    match &store {
        Some(store) if limit.is_none_or(|limit| limit >= LONG_LISTING) && store.spans_many_runs(&filter)? => {
            let encoder = rows.encoder();
            export::newest_runs(store, &filter, limit.unwrap_or(usize::MAX), &encoder, &mut |encoded, count| {
                rows.append(encoded, count)
            })?;
        }
        // One more than the limit tells whether there are more.
        Some(store) => store.newest_runs(&filter, limit.map(|limit| limit.saturating_add(1)), |run| {
            found += 1;
            if limit.is_some_and(|limit| found > limit) {
                Ok(())
            } else {
                rows.encoded_row(|encoder, buffer| runs::push(encoder, buffer, run))
            }
        })?,
        None => {}
    }
    if rows.finish()? == 0 {
        empty::explain(environment, store.as_ref(), &filter, "anything to list")?;
    } else if format == Format::Table && args.limit.is_none() && found > SCREENFUL {
        remark(format_args!("these are the latest {SCREENFUL} runs; -n 0 shows all"));
    }
    Ok(())
}
