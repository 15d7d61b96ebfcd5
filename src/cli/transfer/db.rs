//! `pipeline db`

use super::{backup, prune};
use crate::cli::{Environment, print};
use crate::error::Result;

/// Find, back up or prune the history database
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:
  pipeline db path
  pipeline db backup history-copy.db
  pipeline db prune --before 180d")]
pub enum Command {
    /// Print where the database is, or will be
    #[command(after_help = "Examples:\n  pipeline db path\n  sqlite3 -readonly \"$(pipeline db path)\"")]
    Path,
    Backup(backup::Args),
    Prune(prune::Args),
}

pub fn run(command: Command, environment: &Environment) -> Result<()> {
    match command {
        Command::Path => print(environment.history_path()?.display()),
        Command::Backup(args) => backup::run(args, environment),
        Command::Prune(args) => prune::run(args, environment),
    }
}
