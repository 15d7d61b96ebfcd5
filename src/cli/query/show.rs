//! `pipeline show`

use super::empty;
use super::output::{self, PageFormatArg};
use crate::app::LATEST;
use crate::cli::Environment;
use crate::cli::run_name::RunArgument;
use crate::error::Result;
use crate::report::{show, summary};

/// Show a run's summary and its failures
///
/// With no RUN it is the latest: the last one started in this work tree.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline show
  pipeline show 7f3a9c21 --step test
  pipeline show latest --full
  pipeline show --json")]
pub struct Args {
    #[command(flatten)]
    run: RunArgument,
    /// Show who and which commit, and every attempt, check and event
    #[arg(long)]
    full: bool,
    /// Show this step in full: its name, or a task's number or the start of its title
    #[arg(long, value_name = "STEP")]
    step: Vec<String>,
    #[command(flatten)]
    format: PageFormatArg,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    empty::require_runs(environment)?;
    let mut tracker = environment.tracker()?;
    let named = args.run.id().or_else(|| tracker.run_with_step(args.step.first()?));
    let summary = tracker.recorded_summary(named.as_deref().unwrap_or(LATEST))?;
    let run = &summary.live().run;
    let chosen = args.step.iter().map(|name| summary.step_named(name)).collect::<Result<Vec<_>>>()?;
    let shown: Vec<bool> = (0..run.steps.len()).map(|step| chosen.is_empty() || chosen.contains(&step)).collect();
    output::page(if args.format.is_json() {
        format!("{:#}\n", show::json(run, &shown))
    } else if args.full || !chosen.is_empty() {
        show::text(run, &shown, summary.now, output::screen())
    } else {
        summary::with_failures(&summary, output::screen())
    })
}
