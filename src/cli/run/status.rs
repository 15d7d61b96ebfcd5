//! `pipeline status`

use std::collections::HashSet;
use std::process::ExitCode;

use serde_json::Value;

use super::watch::{self, View};
use crate::app::{Summary, Tracker};
use crate::cli::query::output::{self, PageFormatArg};
use crate::cli::run_name::RunArgument;
use crate::cli::{Environment, remark};
use crate::error::{ErrorKind, Result};
use crate::model::run::RunStatus;
use crate::model::text::printable;
use crate::report::summary;

const RUNNING: u8 = 3;
const NO_RUN: &str = "There is no run here yet. Begin one with `pipeline start`.";

/// Show where the current run stands, and what waits for you
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline status
  pipeline status --watch
  pipeline status --all --json
  pipeline status --check && git push")]
pub struct Status {
    #[command(flatten)]
    run: RunArgument,
    /// Exit 0 if the run succeeded and that still holds for the files, 3 if it is running, 4 if it is paused, else 1
    #[arg(long)]
    check: bool,
    /// Keep it up to date until Ctrl-C or, with --check, until the run stops running
    #[arg(long)]
    watch: bool,
    /// The current run and the open runs of every work tree
    #[arg(long, conflicts_with_all = ["named", "run", "check"])]
    all: bool,
    #[command(flatten)]
    format: PageFormatArg,
}

impl Status {
    pub fn run(&self, tracker: &mut Tracker, environment: &Environment) -> Result<ExitCode> {
        environment.refuse_missing_database()?;
        let mut look = || {
            let view = if self.all { self.every_tree(environment) } else { self.one_run(tracker) };
            tracker.close();
            view
        };
        let view = if self.watch {
            watch::until(look, |view| self.check && view.code != RUNNING, self.format.is_json())?
        } else {
            let view = look()?;
            let shown =
                if view.runs.is_empty() && !self.all { self.say_there_is_none() } else { output::page(&view.text) };
            // A reader that has gone away must not turn the exit status into a success.
            shown.or_else(|error| if error.kind == ErrorKind::ClosedPipe { Ok(()) } else { Err(error) })?;
            view
        };
        Ok(ExitCode::from(if self.check { view.code } else { 0 }))
    }

    fn say_there_is_none(&self) -> Result<()> {
        remark(NO_RUN);
        output::page(if self.format.is_json() { "null\n" } else { "" })
    }

    fn one_run(&self, tracker: &mut Tracker) -> Result<View> {
        let found = tracker.summary(self.run.id().as_deref())?;
        let text = match &found {
            _ if self.format.is_json() => json_line(&found.as_ref().map(summary::json).unwrap_or_default()),
            Some(found) => summary::status(found, output::screen()),
            None => format!("{NO_RUN}\n"),
        };
        let code = found.as_ref().map_or(1, exit_code);
        Ok(View { text, code, runs: found.into_iter().map(|found| found.overview.live.run).collect() })
    }

    /// The trees in which something waits come first. One that cannot be read does not hide the others.
    fn every_tree(&self, environment: &Environment) -> Result<View> {
        let mut trees = Vec::new();
        let mut seen = HashSet::new();
        for mut tracker in environment.work_tree_trackers()? {
            let name = tracker.project.tree.display().to_string();
            match tracker.summaries_here() {
                Ok(mut runs) => {
                    runs.retain(|run| seen.insert(run.live().run.run_id));
                    trees.push((name, runs));
                }
                Err(error) => remark(format_args!("warning: {name}: {error}")),
            }
        }
        trees.sort_by_key(|(name, runs)| (!runs.iter().any(summary::waits_for_person), runs.is_empty(), name.clone()));
        let text = if self.format.is_json() {
            json_line(&trees.iter().flat_map(|(_, runs)| runs).map(summary::json).collect())
        } else {
            let pages = trees.iter().map(|(name, runs)| summary::work_tree(name, runs, output::screen()));
            pages.collect::<Vec<_>>().join("\n")
        };
        let runs = trees.into_iter().flat_map(|(_, runs)| runs).map(|run| run.overview.live.run).collect();
        Ok(View { text, code: 0, runs })
    }
}

fn json_line(value: &Value) -> String {
    format!("{}\n", printable(&value.to_string()))
}

fn exit_code(summary: &Summary) -> u8 {
    match summary.live().run.status {
        _ if summary.overview.outdated.is_some() => 1,
        RunStatus::Succeeded => 0,
        RunStatus::Running => RUNNING,
        RunStatus::Paused => 4,
        _ => 1,
    }
}
