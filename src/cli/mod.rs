//! The commands: the only code that touches the terminal or reads the environment.

mod environment;
mod help;
mod query;
mod run;
mod run_name;
mod setup;
mod transfer;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use terminal_size::{Height, Width};

use crate::error::{ErrorKind, Result};
use crate::model::text::printable;
use crate::model::wrap::fill;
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
    Run(run::Command),
    #[command(flatten)]
    Query(query::Command),
    #[command(flatten)]
    Transfer(transfer::Command),
}

pub fn main() -> ExitCode {
    let cli = match parse(std::env::args_os().collect()) {
        Ok(cli) => cli,
        Err(usage) => usage.exit(),
    };
    let environment = Environment::new(cli.db);
    exit_status(match cli.command {
        Command::Setup(command) => command.run(&environment),
        Command::Run(command) => command.run(&environment),
        Command::Query(command) => command.run(&environment),
        Command::Transfer(command) => command.run(&environment),
    })
}

fn parse(arguments: Vec<OsString>) -> Result<Cli, clap::Error> {
    let for_client = |word: &OsString| match word.to_str()? {
        "hook" => Some(run::Command::Hook),
        "statusline" => Some(run::Command::Statusline),
        _ => None,
    };
    let bare = |command| Cli { db: None, command: Command::Run(command) };
    // These two run all the time, and need not pay for building the parser.
    if let [_, word] = &arguments[..]
        && let Some(command) = for_client(word)
    {
        return Ok(bare(command));
    }
    Cli::try_parse_from(&arguments).or_else(|brief| {
        // Only the chosen command's arguments were built, to save time. Help and suggestions need them all.
        let mut whole = Cli::command();
        whole.build();
        let whole = help::grouped(whole, query::output::screen().width.map_or(80, usize::from).min(100));
        let usage = whole.try_get_matches_from(&arguments).err().unwrap_or(brief);
        // Claude Code reads exit 2 as "block", and clap exits 2 on a usage error.
        let names_a_command = |word: &&OsString| word.to_str().is_some_and(Command::has_subcommand);
        arguments
            .iter()
            .skip(1)
            .find(names_a_command)
            .and_then(for_client)
            .filter(|_| usage.use_stderr())
            .map(bare)
            .ok_or(usage)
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

/// Sentences on stdout.
fn say(text: impl Display) -> Result<()> {
    print(fitted(text, std::io::stdout().is_terminal(), terminal_size::terminal_size_of(std::io::stdout())))
}

/// A line for the person, on stderr. Failing to show it is no reason to fail the command.
fn remark(text: impl Display) {
    let text = fitted(text, std::io::stderr().is_terminal(), terminal_size::terminal_size_of(std::io::stderr()));
    let _ = std::io::stderr().write_all(format!("{}\n", printable(&text)).as_bytes());
}

/// A terminal would break a long line in mid-word. A pipe gets it whole.
fn fitted(text: impl Display, is_terminal: bool, size: Option<(Width, Height)>) -> String {
    match query::output::width_of(size).filter(|_| is_terminal) {
        Some(width) => fill(&printable(&text.to_string()), width.into()),
        None => text.to_string(),
    }
}
