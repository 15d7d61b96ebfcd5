//! `pipeline history`

use super::filters::{self, FilterArgs};
use super::{empty, output};
use crate::cli::environment::now;
use crate::cli::{Environment, remark};
use crate::error::Result;
use crate::model::run::RunStatus;
use crate::model::text::count;
use crate::report::runs;
use crate::report::table::Format;
use crate::store::query::Filter;

const SCREENFUL: usize = 20;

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
    let filter =
        Filter { during: filters::period("--on", args.on.as_deref(), now)?, ..args.filters.build(environment, now)? };
    let store = environment.history()?;
    let limit = args.format.limit(args.limit, SCREENFUL);
    let format = args.format.format;
    let about_commit = !filter.commits.is_empty();
    let mut rows = match format {
        Format::Table => output::rows(format, &runs::HEADINGS),
        _ => output::rows(format, &runs::column_names()),
    };
    let mut found = 0;
    let mut unproven = 0;
    let mut has_pause = false;
    if let Some(store) = &store {
        let varying = (format == Format::Table).then(|| runs::Varying::among(store, &filter, limit)).transpose()?;
        // One more than the limit tells whether there are more.
        store.newest_runs(&filter, limit.map(|limit| limit.saturating_add(1)), |run| {
            found += 1;
            if limit.is_some_and(|limit| found > limit) {
                return Ok(());
            }
            has_pause |= run.status == RunStatus::Paused;
            unproven += usize::from(run.status == RunStatus::Succeeded && !runs::ended_on_commit(run, &filter));
            match varying {
                Some(varying) => runs::write_shown(&mut rows, store, run, varying),
                None => rows.row(&runs::cells(run)),
            }
        })?;
    }
    if rows.optional(runs::optional_headings(about_commit, has_pause)).finish()? == 0 {
        empty::explain(environment, store.as_ref(), &filter, "anything to list")?;
    } else if format == Format::Table && args.limit.is_none() && found > SCREENFUL {
        remark(format_args!("these are the latest {SCREENFUL} runs; -n 0 shows all"));
    }
    if about_commit && unproven > 0 {
        remark(format_args!(
            "{} started on this commit but succeeded on other files, or on files that were not recorded; \
             `pipeline verify COMMIT` says whether the commit itself was checked",
            count(unproven, "run")
        ));
    }
    Ok(())
}
