//! `pipeline flaky`

use super::listing::{self, ListingArgs};
use crate::cli::Environment;
use crate::cli::environment::now;
use crate::error::Result;
use crate::report::stats::flaky::{self, Flakiness};
use crate::store::query::Dimension;

/// List the checks that both passed and failed on the same files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline flaky --since 30d
  pipeline flaky --by check --format json")]
pub struct Args {
    /// Group by any of pipeline, step, check, type, branch, user, project, model, evidence, meta.KEY, day, week, month
    /// [default: pipeline,step,check]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    listing: ListingArgs,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let default = [Dimension::Pipeline, Dimension::Step, Dimension::Check];
    let grouping = listing::grouping(&args.by, &default, &[Dimension::Code], "`pipeline failures` groups by code")?;
    let filter = args.listing.filters.build(environment, now())?;
    let lacking = "a check that both passed and failed on the same files";
    listing::answer::<Flakiness>(environment, &args.listing, &filter, &grouping, lacking, |selection| {
        args.listing.print(&grouping, None, flaky::measure(selection, &grouping)?)
    })
}
