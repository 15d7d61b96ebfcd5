//! `pipeline durations`

use super::listing::{self, ListingArgs, PerArg};
use crate::cli::Environment;
use crate::cli::environment::now;
use crate::error::Result;
use crate::report::stats::durations::{self, Spread};
use crate::report::stats::trend::Trend;
use crate::store::query::Dimension;

/// Show how long steps take: exact percentiles of their working time, retries included
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline durations
  pipeline durations --step test --by week --since 3mo
  pipeline durations --by model,step --format csv
  pipeline durations --per attempt")]
pub struct Args {
    /// Group by any of pipeline, step, type, branch, user, project, model, evidence, meta.KEY, day, week, month
    /// [default: pipeline,step]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    per: PerArg,
    #[command(flatten)]
    listing: ListingArgs,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let hint = "`pipeline failures` groups by code and by check";
    let grouping = listing::grouping(
        &args.by,
        &[Dimension::Pipeline, Dimension::Step],
        &[Dimension::Code, Dimension::Check],
        hint,
    )?;
    let filter = args.listing.filters.build(environment, now())?;
    let per = args.per.per;
    let lacking = &format!("a completed {per} whose start was seen");
    listing::answer::<Spread>(environment, &args.listing, &filter, &grouping, lacking, |selection| {
        args.listing.print(
            &grouping,
            Some((Trend::Median(per), selection)),
            durations::measure(selection, &grouping, per)?,
        )
    })
}
