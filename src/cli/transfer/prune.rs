//! `pipeline db prune`

use std::io::{self, IsTerminal, Write};

use indicatif::DecimalBytes;

use super::progress;
use crate::app::prune::prune;
use crate::cli::environment::now;
use crate::cli::query::{output, when};
use crate::cli::{Environment, remark, say};
use crate::error::{Error, Result};
use crate::model::text::count;
use crate::report::table::{TerminalTable, local_time};
use crate::store::Store;
use crate::store::transfer::{PruneOrder, PrunePlan};

const PIPELINES_SHOWN: usize = 20;

/// Delete old runs that have closed and old usage outside runs, after showing them and asking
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
        return say(format_args!("nothing to prune: there is no history at {}", environment.history_path()?.display()));
    };
    let project = environment.project().ok();
    let order = PruneOrder { cutoff, now, user: project.as_ref().and_then(|project| environment.user(project)) };
    let plan = store.plan_pruning(&order)?;
    show(&plan, &order)?;
    if args.dry_run {
        return Ok(());
    }
    if plan.runs() == 0 && plan.responses == 0 {
        // An earlier pruning may have been cut short after its last deletion.
        if args.yes && store.was_ever_pruned()? {
            erase_deleted(&store);
        }
        return Ok(());
    }
    if !args.yes {
        confirm(&amount(plan.runs(), &plan))?;
    }
    let size_before = store.size()?;
    let bar = progress::bar("pruning", Some(plan.runs() as u64));
    let deleted = prune(&store, project.as_ref(), &order, &plan, move |runs| bar.inc(runs as u64))?;
    erase_deleted(&store);
    let [before, after] = [size_before, store.size()?].map(DecimalBytes);
    say(format_args!("deleted {}; the database went from {before} to {after}", amount(deleted, &plan)))
}

fn amount(runs: usize, plan: &PrunePlan) -> String {
    match plan.responses {
        0 => count(runs, "run"),
        responses => format!("{} and {} outside runs", count(runs, "run"), count(responses, "response")),
    }
}

/// The runs are gone from the history by now, so a failure is only worth a warning.
fn erase_deleted(store: &Store) {
    if let Err(error) = store.erase_deleted() {
        let warning = error
            .at("fragments of pruned runs may remain in the file")
            .detail("the same command with --yes erases them, once that is resolved");
        remark(format_args!("warning: {warning}"));
    }
}

fn show(plan: &PrunePlan, order: &PruneOrder) -> Result<()> {
    let cutoff = local_time(order.cutoff);
    if plan.runs() == 0 && plan.responses == 0 {
        say(format_args!("nothing to prune: no closed run had its last event before {cutoff}"))?;
    } else if plan.runs() > 0 {
        say(format_args!("{} with no event since {cutoff} would go:", count(plan.runs(), "closed run")))?;
        let mut pipelines: Vec<_> = plan.pipelines.iter().collect();
        pipelines.sort_by_key(|(_, runs)| std::cmp::Reverse(runs.count));
        let mut table = TerminalTable::new(&["PIPELINE", "RUNS", "FIRST", "LAST"]);
        for &(name, runs) in pipelines.iter().take(PIPELINES_SHOWN) {
            table.row(&[name.into(), runs.count.into(), runs.first_start.into(), runs.last_start.into()]);
        }
        output::print_table(&table)?;
        if pipelines.len() > PIPELINES_SHOWN {
            say(format_args!("and the runs of {}", count(pipelines.len() - PIPELINES_SHOWN, "other pipeline")))?;
        }
    }
    if plan.responses > 0 {
        let responses = count(plan.responses, "response");
        say(format_args!("the usage of {responses} outside runs, from before {cutoff}, would go"))?;
    }
    for backup in plan.backups.iter().filter(|_| plan.runs() + plan.responses > 0) {
        say(format_args!("so would {}, a copy from before an upgrade", backup.display()))?;
    }
    if plan.spared > 0 {
        say(format_args!("{} of that age will stay", count(plan.spared, "open run")))?;
    }
    Ok(())
}

fn confirm(what: &str) -> Result<()> {
    if !io::stdin().is_terminal() {
        return Err(Error::new("nothing was deleted, as there is no terminal to ask on")
            .hint("add --yes to delete these runs; `pipeline db backup` makes a copy first"));
    }
    write!(io::stderr(), "Delete {what} for good? [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Error::new("nothing was deleted")),
    }
}
