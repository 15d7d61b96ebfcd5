//! Commands that move history in and out, and look after the database.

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
