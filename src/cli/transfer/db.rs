use crate::cli::{Environment, print};
use crate::error::Result;

/// Look after the history database
#[derive(clap::Subcommand)]
#[command(after_help = "Examples:\n  pipeline db path")]
pub enum Command {
    /// Print where the database is, or will be
    #[command(after_help = "Examples:\n  pipeline db path")]
    Path,
}

impl Command {
    pub fn run(self, environment: &Environment) -> Result<()> {
        match self {
            Self::Path => print(environment.history_path()?.display()),
        }
    }
}
