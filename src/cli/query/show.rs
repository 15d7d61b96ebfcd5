//! `pipeline show`

use std::io::{self, Write};

use super::{empty, output};
use crate::cli::Environment;
use crate::cli::environment::now;
use crate::error::Result;
use crate::report::show;
use crate::store::{Detail, RunKey, Store};

/// Show one run in full: who, which commit, and every attempt, check and event
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline show
  pipeline show 7f3a9c21 --step test
  pipeline show latest --format json")]
pub struct Args {
    /// The first digits of a run's id, or `latest`: the last one started in this work tree
    #[arg(default_value = "latest")]
    run: String,
    /// Show only this step's attempts, checks and events
    #[arg(long, value_name = "NAME")]
    step: Vec<String>,
    /// A page for people, or one JSON object
    #[arg(long, value_enum, default_value_t = Format::Table, ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    let Some(store) = environment.history()? else { return Err(empty::no_history(environment)?) };
    let mut run = store.snapshot(|| store.load(find(&store, &args.run, environment)?, Detail::Whole))?;
    let now = now();
    run.apply_expiry(now);
    let chosen = args.step.iter().map(|name| run.step_named(name)).collect::<Result<Vec<_>>>()?;
    let shown: Vec<bool> = (0..run.steps.len()).map(|step| chosen.is_empty() || chosen.contains(&step)).collect();
    let page = match args.format {
        Format::Table => show::text(&run, &shown, now, output::screen()),
        Format::Json => format!("{:#}\n", show::json(&run, &shown)),
    };
    Ok(io::stdout().write_all(page.as_bytes())?)
}

fn find(store: &Store, run: &str, environment: &Environment) -> Result<RunKey> {
    if !run.eq_ignore_ascii_case("latest") {
        return store.find_run(run);
    }
    match store.latest_run(&environment.tracker()?.tree_names())? {
        Some(key) => Ok(key),
        None => Err(empty::no_history(environment)?),
    }
}
