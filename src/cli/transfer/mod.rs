//! Commands that move history in and out, and look after the database.

mod backup;
mod db;
pub mod destination;
mod export;
mod import;
mod progress;
mod prune;
mod share;
mod sql;

use std::process::ExitCode;

use super::Environment;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Push(share::PushArgs),
    Pull(share::PullArgs),
    Export(Box<export::Args>),
    Import(import::Args),
    Sql(sql::Args),
    #[command(subcommand)]
    Db(db::Command),
}

impl Command {
    pub fn run(self, environment: &Environment) -> Result<ExitCode> {
        match self {
            Self::Push(args) => share::push(&args, environment),
            Self::Pull(args) => return share::pull(&args, environment),
            Self::Export(args) => export::run(*args, environment),
            Self::Import(args) => return import::run(args, environment),
            Self::Sql(args) => sql::run(args, environment),
            Self::Db(command) => db::run(command, environment),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
