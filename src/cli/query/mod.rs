//! Commands that answer questions about past runs.

use std::process::ExitCode;

use super::Environment;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _environment: &Environment) -> Result<ExitCode> {
        match self {}
    }
}
