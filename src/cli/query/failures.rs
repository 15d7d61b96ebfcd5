//! `pipeline failures`

use super::listing::{self, ListingArgs};
use super::output;
use crate::cli::environment::now;
use crate::cli::{Environment, print};
use crate::error::Result;
use crate::model::text::one_line;
use crate::report::stats::trend::Trend;
use crate::report::stats::{By, failures};
use crate::report::table::TerminalTable;
use crate::store::query::{Counts, Selection, Subject, Survey};

/// Show how often steps and checks fail, and the commonest errors
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline failures --since 30d
  pipeline failures --by check
  pipeline failures --by step,code --format json")]
pub struct Args {
    /// Group by any of pipeline, step, type, branch, user, project, day, week, month, code, check
    /// [default: pipeline,step]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    listing: ListingArgs,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let grouping = listing::grouping(&args.by, &[By::Pipeline, By::Step], &[], "")?;
    let filter = args.listing.filters.build(now())?;
    let lacking = match grouping.subject() {
        Subject::Checks => "a check result",
        Subject::Attempts if grouping.place_of(By::Code).is_some() => "a failed attempt",
        Subject::Attempts => "a completed or failed attempt",
    };
    listing::answer::<Counts>(environment, &args.listing, (&filter, &grouping), lacking, |survey, selection| {
        let trend = Some((Trend::FailureRate, survey, selection));
        let rows = args.listing.print(&grouping, trend, failures::measure(survey, selection, &grouping)?)?;
        if args.listing.is_table() && grouping.subject() == Subject::Attempts {
            print_commonest_errors(survey, selection)?;
        }
        Ok(rows)
    })
}

fn print_commonest_errors(survey: &Survey, selection: &Selection) -> Result<()> {
    let errors = failures::commonest_errors(survey, selection, 5)?;
    if errors.is_empty() {
        return Ok(());
    }
    let mut table =
        TerminalTable::new(&["TIMES", "CODE", "MESSAGE", "LAST SEEN", "RUN"]).optional(&["LAST SEEN", "CODE"]);
    for seen in &errors {
        let (code, message) = (seen.error.code.as_ref(), &one_line(&seen.error.message, 100));
        table.row(&[seen.count.into(), code.into(), message.into(), seen.last_seen_at.into(), seen.run_id.into()]);
    }
    print("\nCommonest errors (`pipeline show RUN` has the details)")?;
    output::print_table(&table)
}
