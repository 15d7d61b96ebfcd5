use std::path::PathBuf;
use std::process::ExitCode;

use crate::app::Tracker;
use crate::cli::query::output::print_table;
use crate::cli::{print, remark};
use crate::error::{Error, Result};
use crate::model::check::CheckType;
use crate::model::verdict::{Outcome, Phase};
use crate::report::table::{Cell, TerminalTable};

/// Run a skill's or a step's checks now, and record nothing
///
/// The checks see the files changed since the step began or, if it is not under way, those that are not committed.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pipeline check react-component --pre\n  pipeline check react-component --file src/Button.tsx\n  pipeline check release/test"
)]
pub struct Check {
    /// A skill, a step, PIPELINE/STEP, or `tasks` for the checks on ticked tasks
    #[arg(value_name = "SKILL|STEP")]
    name: String,
    /// Run the skill's prerequisites instead
    #[arg(long)]
    pre: bool,
    /// Take this as a changed file
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
}

impl Check {
    pub fn run(&self, tracker: &Tracker) -> Result<ExitCode> {
        let real = |file: &PathBuf| {
            fs_err::canonicalize(file).map_err(|error| Error::from(error).hint("--file takes a file that exists"))
        };
        let files = self.file.iter().map(real).collect::<Result<Vec<_>>>()?;
        let phase = if self.pre { Phase::Pre } else { Phase::Post };
        let verdict = tracker.try_checks(&self.name, phase, &files)?;
        if verdict.results.is_empty() {
            remark(format_args!("\"{}\" has no {phase} checks, so nothing was run.", self.name));
            return Ok(ExitCode::SUCCESS);
        }

        let mut table =
            TerminalTable::new(&["check", "type", "result", "duration", "note"]).optional(&["type", "note"]);
        for result in &verdict.results {
            // A check that runs no command says what it found, such as the coverage, as its output.
            let found = result
                .output
                .as_deref()
                .filter(|_| result.command.is_none() || result.check_type == CheckType::CoverageThreshold);
            let note = result
                .message
                .as_deref()
                .or(found.and_then(|found| found.lines().next_back()))
                .map_or(Cell::Null, Cell::Text);
            table.row(&[
                Cell::Text(&result.name),
                Cell::Word(result.check_type.as_str()),
                Cell::Word(result.outcome.as_str()),
                Cell::Duration(result.duration_ms),
                note,
            ]);
        }
        print_table(&table)?;
        if verdict.failures().next().is_some() {
            print(format_args!("\n{}", verdict.explain()))?;
        }
        if files.is_empty() && verdict.results.iter().any(|result| result.outcome == Outcome::Skipped) {
            remark("To try a skipped check, name files with --file.");
        }
        Ok(if verdict.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
