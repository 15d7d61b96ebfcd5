//! Commands that install, demonstrate and examine.

mod completions;
mod demo;
mod doctor;
mod init;

use std::path::PathBuf;
use std::process::ExitCode;

use super::Environment;
use super::environment::raw_variable;
use crate::error::Result;
use crate::os;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Init(init::Args),
    Demo(demo::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, environment: &Environment) -> Result<ExitCode> {
        match self {
            Self::Init(args) => init::run(args, environment),
            Self::Demo(args) => demo::run(args),
            Self::Doctor(_) => doctor::run(environment),
            Self::Completions(args) => completions::run(args),
        }
    }
}

/// The file that a shell would run for this name.
fn program_on_path(name: &str) -> Option<PathBuf> {
    os::find_program(name, raw_variable)
}
