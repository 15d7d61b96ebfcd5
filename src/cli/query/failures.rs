//! `pipeline failures`

use super::listing::{self, ListingArgs};
use super::output;
use crate::cli::environment::now;
use crate::cli::{Environment, print};
use crate::error::Result;
use crate::model::wrap::brief;
use crate::report::stats::trend::Trend;
use crate::report::stats::{Counts, failures};
use crate::report::table::TerminalTable;
use crate::store::query::{Dimension, Selection};

/// Show how often steps and checks fail, and the commonest errors
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline failures --since 30d
  pipeline failures --by check
  pipeline failures --by step,code --format json")]
pub struct Args {
    /// Group by any of pipeline, step, type, branch, user, project, model, evidence, meta.KEY, day, week, month,
    /// code, check [default: pipeline,step]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    listing: ListingArgs,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let grouping = listing::grouping(&args.by, &[Dimension::Pipeline, Dimension::Step], &[], "")?;
    let filter = args.listing.filters.build(environment, now())?;
    let lacking = if grouping.has(Dimension::Check) {
        "a check result"
    } else if grouping.has(Dimension::Code) {
        "a failed attempt"
    } else {
        "a completed or failed attempt"
    };
    listing::answer::<Counts>(environment, &args.listing, &filter, &grouping, lacking, |selection| {
        let trend = Some((Trend::FailureRate, selection));
        let rows = args.listing.print(&grouping, trend, failures::measure(selection, &grouping)?)?;
        if args.listing.is_table() && !grouping.has(Dimension::Check) {
            print_commonest_errors(selection)?;
        }
        Ok(rows)
    })
}

fn print_commonest_errors(selection: Selection) -> Result<()> {
    let errors = failures::commonest_errors(selection, 5)?;
    if errors.is_empty() {
        return Ok(());
    }
    let mut table =
        TerminalTable::new(&["TIMES", "CODE", "MESSAGE", "LAST SEEN", "RUN"]).optional(&["LAST SEEN", "CODE"]);
    for seen in &errors {
        let (code, message) = (seen.code.as_ref(), &brief(&seen.message, 100));
        table.row(&[seen.count.into(), code.into(), message.into(), seen.last_seen_at.into(), seen.run_id.into()]);
    }
    print("\nCommonest errors (`pipeline show RUN` has the details)")?;
    output::print_table(&table)
}
