//! Commands that answer questions about past runs.

pub mod empty;
pub mod filters;
mod history;
pub mod output;
pub mod when;

use std::process::ExitCode;

use super::Environment;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    History(Box<history::Args>),
}

impl Command {
    pub fn run(self, environment: &Environment) -> Result<ExitCode> {
        match self {
            Self::History(args) => history::run(*args, environment),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
