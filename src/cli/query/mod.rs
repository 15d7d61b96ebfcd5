//! Commands that answer questions about past runs.

mod compare;
mod diff;
mod durations;
pub mod empty;
mod failures;
pub mod filters;
mod flaky;
mod history;
mod listing;
pub mod output;
mod report;
mod show;
mod usage;
mod verify;
pub mod when;

use std::process::ExitCode;

use super::Environment;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    History(Box<history::Args>),
    Show(Box<show::Args>),
    Verify(Box<verify::Args>),
    Diff(Box<diff::Args>),
    Durations(Box<durations::Args>),
    Failures(Box<failures::Args>),
    Flaky(Box<flaky::Args>),
    Compare(Box<compare::Args>),
    Usage(Box<usage::Args>),
    Report(Box<report::Args>),
}

impl Command {
    pub fn run(self, environment: &Environment) -> Result<ExitCode> {
        match self {
            Self::Verify(args) => return verify::run(&args, environment),
            Self::History(args) => history::run(&args, environment),
            Self::Show(args) => show::run(&args, environment),
            Self::Diff(args) => diff::run(&args, environment),
            Self::Durations(args) => durations::run(&args, environment),
            Self::Failures(args) => failures::run(&args, environment),
            Self::Flaky(args) => flaky::run(&args, environment),
            Self::Usage(args) => usage::run(&args, environment),
            Self::Report(args) => report::run(&args, environment),
            Self::Compare(args) => compare::run(&args, environment),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
