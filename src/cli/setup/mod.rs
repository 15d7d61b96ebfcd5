//! Commands that install, demonstrate and examine.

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
