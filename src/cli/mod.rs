//! The commands: the only code that touches the terminal or reads the environment.

mod environment;
mod query;
mod setup;
mod transfer;

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{ErrorKind, Result};
use crate::model::text::printable;
pub use environment::Environment;

/// A memory and a gate for Claude Code workflows
#[derive(Parser)]
#[command(name = "pipeline", version, max_term_width = 100)]
pub struct Cli {
    /// Use this history database instead of the project's [env: PIPELINE_DB]
    #[arg(long, global = true, value_name = "FILE", display_order = 900)]
    db: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Setup(setup::Command),
    #[command(flatten)]
    Query(query::Command),
    #[command(flatten)]
    Transfer(transfer::Command),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let environment = Environment::new(cli.db);
    exit_status(match cli.command {
        Command::Setup(command) => command.run(&environment),
        Command::Query(command) => command.run(&environment),
        Command::Transfer(command) => command.run(&environment),
    })
}

fn exit_status(result: Result<ExitCode>) -> ExitCode {
    match result {
        Ok(status) => status,
        Err(error) if error.kind == ErrorKind::ClosedPipe => ExitCode::SUCCESS,
        Err(error) => {
            remark(format_args!("error: {error}"));
            ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

/// A line of plain results, on stdout.
fn print(text: impl Display) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", printable(&text.to_string()))?)
}

/// A line for the person, on stderr. Failing to show it is no reason to fail the command.
fn remark(text: impl Display) {
    let _ = std::io::stderr().write_all(format!("{}\n", printable(&text.to_string())).as_bytes());
}
