//! `pipeline compare`

use super::empty;
use super::filters;
use super::listing::{self, ListingArgs, PerArg};
use crate::cli::environment::now;
use crate::cli::{Environment, remark, say};
use crate::error::{Error, Result};
use crate::model::text::count;
use crate::model::time::{Millis, Timestamp};
use crate::report::scope::describe;
use crate::report::stats::compare::{self, Comparison, ENOUGH, Verdict};
use crate::store::query::{Dimension, Filter};

/// Compare a recent period with a baseline, or one branch with another, and mark what got worse
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline compare                                     the last 7 days against the 28 before
  pipeline compare --since 14d --baseline-since 90d
  pipeline compare --branch feature --baseline-branch main")]
pub struct Args {
    /// Where the baseline begins [default: it is four times as long as the recent period]
    #[arg(long, value_name = "WHEN")]
    baseline_since: Option<String>,
    /// Where the baseline ends [default: at --since, which is 7d unless given]
    #[arg(long, value_name = "WHEN")]
    baseline_until: Option<String>,
    /// Compare --branch with this branch, over the same period
    #[arg(long, value_name = "NAME", requires = "branch", conflicts_with_all = ["baseline_since", "baseline_until"])]
    baseline_branch: Vec<String>,
    /// Group by any of pipeline, step, type, branch, user, project, model, evidence, meta.KEY
    /// [default: pipeline,step]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    by: Vec<String>,
    #[command(flatten)]
    per: PerArg,
    #[command(flatten)]
    listing: ListingArgs,
}

impl Args {
    /// The baseline and what is compared with it. No run is in both.
    fn sides(&self, environment: &Environment, now: Timestamp) -> Result<(Filter, Filter)> {
        let filter = self.listing.filters.build(environment, now)?;
        if !self.baseline_branch.is_empty() {
            let branches = filters::names(&self.baseline_branch);
            if let Some(branch) = branches.iter().find(|branch| filter.branches.contains(branch)) {
                return Err(Error::usage(format!("the branch \"{branch}\" is on both sides"))
                    .hint("name two different branches"));
            }
            return Ok((Filter { branches, ..filter.clone() }, filter));
        }
        let end = filter.before.unwrap_or(now);
        let since = filter.since.unwrap_or(end - compare::RECENT);
        let before = filters::period("--baseline-until", self.baseline_until.as_deref(), now)?
            // An instant is the last of one side or the first of the other, so the same one may be given for both.
            .map_or(since, |period| if period == (since..since + Millis(1)) { since } else { period.end });
        let first = filters::period("--baseline-since", self.baseline_since.as_deref(), now)?
            .map_or(before - compare::baseline_length(end - since), |period| period.start);
        if before > since || first >= before {
            return Err(Error::usage(
                "the baseline must begin before it ends, and end before the recent period begins",
            )
            .hint("give the times from the earliest: --baseline-since, --baseline-until, --since (7d unless given)"));
        }
        Ok((
            Filter { since: Some(first), before: Some(before), ..filter.clone() },
            Filter { since: Some(since), ..filter },
        ))
    }
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let mut refused = vec![Dimension::Day, Dimension::Week, Dimension::Month, Dimension::Code, Dimension::Check];
    refused.extend(args.baseline_branch.first().map(|_| Dimension::Branch));
    let hint = "group by something that both sides share: pipeline, step, type, user or project";
    let grouping = listing::grouping(&args.by, &[Dimension::Pipeline, Dimension::Step], &refused, hint)?;
    let (baseline, recent) = args.sides(environment, now())?;
    let lacking = "a completed or failed attempt";
    listing::answer::<Comparison>(environment, &args.listing, &recent, &grouping, lacking, |selection| {
        if args.listing.is_table() {
            for (name, filter) in [("Baseline:", &baseline), ("Compared:", &recent)] {
                say(format_args!(
                    "{name} {} ({})",
                    count(selection.store.count_runs(filter)?, "run"),
                    describe(filter)
                ))?;
            }
            say("")?;
        }
        let rows = compare::measure(selection.with_filter(&baseline), selection, &grouping, args.per.per)?;
        let too_few = rows.iter().filter(|row| row.figures.verdict == Verdict::TooFewRuns).count();
        let rows = args.listing.print(&grouping, None, rows)?;
        if too_few > 0 {
            remark(format_args!(
                "too few runs to tell in {}: each side needs {ENOUGH}; try a longer period or --by pipeline",
                count(too_few, "row")
            ));
        }
        if rows > 0 {
            for filter in [&baseline, &recent] {
                empty::unknown_name(selection.store, Dimension::Branch, &filter.branches)?.into_iter().for_each(remark);
            }
        }
        Ok(rows)
    })
}
