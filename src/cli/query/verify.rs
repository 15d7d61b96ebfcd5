use std::io::{self, Write};
use std::process::ExitCode;

use super::output::{JsonFlag, screen};
use crate::claude::skills;
use crate::cli::Environment;
use crate::error::Result;
use crate::report::proof;

/// Ask whether exactly this commit's content was checked; exits 1 if not
///
/// Each of the project's checks, as the commit's own settings declare them, must have passed on the commit's content,
/// with no later failure on it. It makes no difference how that content was committed, amended or rebased.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pipeline verify\n  pipeline verify v1.2.0 --pipeline release\n  \
    pipeline verify origin/main --format markdown")]
pub struct Args {
    /// Whatever git resolves to a commit
    #[arg(default_value = "HEAD")]
    commit: String,
    /// Also require a succeeded run of this pipeline, whose steps hold on the commit's content
    #[arg(long, value_name = "NAME")]
    pipeline: Option<String>,
    /// A table for people, JSON for programs, or Markdown for a pull request
    #[arg(long, value_enum, default_value_t, ignore_case = true, default_value_if("json", "true", "json"))]
    format: Format,
    #[command(flatten)]
    _json: JsonFlag,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Table,
    Json,
    Markdown,
}

pub fn run(args: &Args, environment: &Environment) -> Result<ExitCode> {
    environment.refuse_missing_database()?;
    let found = environment.tracker()?.verify(&args.commit, args.pipeline.as_deref(), skills::checks_in_commit)?;
    let text = match args.format {
        Format::Table => proof::text(&found, screen()),
        Format::Json => format!("{:#}", serde_json::json!(found)),
        Format::Markdown => proof::markdown(&found),
    };
    // A closed pipe must not turn a refusal into exit 0.
    let written = writeln!(io::stdout(), "{text}");
    if !found.verified {
        return Ok(ExitCode::FAILURE);
    }
    Ok(written.map(|()| ExitCode::SUCCESS)?)
}
