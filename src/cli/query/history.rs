//! `pipeline history`

use super::filters::{self, FilterArgs};
use super::{empty, output};
use crate::cli::environment::now;
use crate::cli::{Environment, remark};
use crate::error::Result;
use crate::model::text::one_line;
use crate::report::table::{Cell, Format, TerminalTable};
use crate::report::{export, runs};
use crate::store::Store;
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
    let filter = Filter { during: filters::period("--on", args.on.as_deref(), now)?, ..args.filters.build(now)? };
    let store = environment.history()?;
    let limit = args.format.limit(args.limit, SCREENFUL);
    let listed = match (&store, args.format.format) {
        (Some(store), Format::Table) => table(store, &filter, limit, args.limit.is_none())?,
        (_, format) => {
            let mut rows = output::rows(format, &runs::COLUMNS);
            match &store {
                Some(store) if limit.is_none() && store.spans_many_runs(&filter)? => {
                    let encoder = rows.encoder();
                    export::newest_runs(store, &filter, &encoder, &mut |encoded, count| rows.append(encoded, count))?;
                }
                Some(store) => store.newest_runs(&filter, limit, |run| rows.row(&runs::cells(run)))?,
                None => {}
            }
            rows.finish()?
        }
    };
    if listed == 0 {
        empty::explain(environment, store.as_ref(), &filter, "anything to list")?;
    }
    Ok(())
}

fn table(store: &Store, filter: &Filter, limit: Option<usize>, mention_more: bool) -> Result<usize> {
    let headings = ["RUN", "STARTED", "PIPELINE", "STATUS", "DURATION", "BRANCH", "COMMIT", "USER", "LABEL", "REASON"];
    let mut table = TerminalTable::new(&headings).optional(&["USER", "REASON", "BRANCH", "COMMIT", "LABEL"]);
    let mut found = 0;
    store.newest_runs(filter, limit.map(|limit| limit.saturating_add(1)), |run| {
        found += 1;
        if limit.is_none_or(|limit| found <= limit) {
            let commit = run.commit.map(|commit| commit.get(..7).unwrap_or(commit));
            let [label, reason] = [run.label, run.reason].map(|text| text.map(|text| one_line(text, 60)));
            table.row(&[
                run.run_id.into(),
                run.started_at.into(),
                run.pipeline.into(),
                Cell::Word(run.status.as_str()),
                run.duration().into(),
                run.branch.into(),
                commit.into(),
                run.user.into(),
                label.as_ref().into(),
                reason.as_ref().into(),
            ]);
        }
        Ok(())
    })?;
    output::print_table(&table)?;
    if mention_more && found > SCREENFUL {
        remark(format_args!("these are the latest {SCREENFUL} runs; -n 0 shows all"));
    }
    Ok(found)
}
