//! Commands that move history in and out, and look after the database.

mod db;
mod sql;

use std::process::ExitCode;

use super::Environment;
use crate::error::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Sql(sql::Args),
    #[command(subcommand)]
    Db(db::Command),
}

impl Command {
    pub fn run(self, environment: &Environment) -> Result<ExitCode> {
        match self {
            Self::Sql(args) => args.run(environment),
            Self::Db(command) => command.run(environment),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
