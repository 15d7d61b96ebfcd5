//! `pipeline db prune`

use std::io::{self, IsTerminal, Write};

use indicatif::DecimalBytes;

use super::progress;
use crate::cli::environment::now;
use crate::cli::query::{output, when};
use crate::cli::{Environment, print};
use crate::error::{Error, Result};
use crate::model::text::count;
use crate::report::table::{TerminalTable, local_time};
use crate::store::transfer::{Doomed, PruneOrder};

const PIPELINES_SHOWN: usize = 20;

/// Delete old runs that have closed, after showing them and asking
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline db prune --before 180d --dry-run
  pipeline db prune --before 2026-01-01 --yes")]
pub struct Args {
    /// Runs whose last event is earlier than this: 180d, a local date (which itself stays) or an RFC 3339 time
    #[arg(long, value_name = "WHEN")]
    before: String,
    /// Delete without asking
    #[arg(short, long)]
    yes: bool,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, environment: &Environment) -> Result<()> {
    let now = now();
    let cutoff = when::period(&args.before, now).map_err(|error| error.at("--before"))?.start;
    let Some(store) = environment.history()? else {
        return print(format_args!(
            "nothing to prune: there is no history at {}",
            environment.history_path()?.display()
        ));
    };
    let order =
        PruneOrder { cutoff, now, user: environment.project().ok().and_then(|project| environment.user(&project)) };
    let doomed = store.plan_pruning(&order)?;
    show(&doomed, &order)?;
    if doomed.runs() == 0 || args.dry_run {
        return Ok(());
    }
    if !args.yes {
        confirm(doomed.runs())?;
    }
    let size_before = store.size()?;
    let bar = progress::bar("pruning", Some(doomed.runs() as u64));
    let deleted = store.prune(&order, &doomed, move |runs| bar.inc(runs as u64))?;
    store.refresh_statistics();
    let [before, after] = [size_before, store.size()?].map(DecimalBytes);
    print(format_args!("deleted {}; the database went from {before} to {after}", count(deleted, "run")))
}

fn show(doomed: &Doomed, order: &PruneOrder) -> Result<()> {
    let cutoff = local_time(order.cutoff);
    if doomed.runs() == 0 {
        print(format_args!("nothing to prune: no closed run had its last event before {cutoff}"))?;
    } else {
        print(format_args!("{} with no event since {cutoff} would go:", count(doomed.runs(), "closed run")))?;
        let mut pipelines: Vec<_> = doomed.pipelines.iter().collect();
        pipelines.sort_by_key(|(_, (runs, ..))| std::cmp::Reverse(runs));
        let mut table = TerminalTable::new(&["PIPELINE", "RUNS", "FIRST", "LAST"]);
        for &(name, &(runs, first, last)) in pipelines.iter().take(PIPELINES_SHOWN) {
            table.row(&[name.into(), runs.into(), first.into(), last.into()]);
        }
        output::print_table(&table)?;
        if pipelines.len() > PIPELINES_SHOWN {
            print(format_args!("and the runs of {}", count(pipelines.len() - PIPELINES_SHOWN, "other pipeline")))?;
        }
    }
    if doomed.spared > 0 {
        print(format_args!("{} of that age will stay", count(doomed.spared, "open run")))?;
    }
    Ok(())
}

fn confirm(runs: usize) -> Result<()> {
    if !io::stdin().is_terminal() {
        return Err(Error::new("nothing was deleted, as there is no terminal to ask on")
            .hint("add --yes to delete these runs; `pipeline db backup` makes a copy first"));
    }
    write!(io::stderr(), "Delete {} for good? [y/N] ", count(runs, "run"))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::new("nothing was deleted")),
    }
}
