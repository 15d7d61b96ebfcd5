use std::path::PathBuf;
use std::process::ExitCode;

use crate::app::Tracker;
use crate::claude::skills;
use crate::cli::environment::current_directory;
use crate::cli::query::output::print_table;
use crate::cli::{Environment, remark, say};
use crate::error::{Error, Result};
use crate::model::check::CheckType;
use crate::model::verdict::{Outcome, Phase};
use crate::os;
use crate::report::table::{Cell, TerminalTable};
use crate::workspace::{Project, settings};

/// Run the project's checks now, or those of a skill or a step
///
/// Nothing is recorded without --record.
/// The checks get the step's unchecked files or, if it is in no open run, those that are not committed.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pipeline check\n  pipeline check --record\n  pipeline check react-component --pre\n  pipeline check react-component --file src/Button.tsx\n  pipeline check release/test"
)]
pub struct Check {
    /// A skill, a step, PIPELINE/STEP, or `tasks` for the checks on ticked tasks
    #[arg(value_name = "SKILL|STEP")]
    name: Option<String>,
    /// Keep the result of the project's checks in the history, as a run of the pipeline `check`
    #[arg(long, conflicts_with_all = ["name", "file"])]
    record: bool,
    /// Run the skill's prerequisites instead
    #[arg(long, requires = "name")]
    pre: bool,
    /// Take this as a changed file
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
}

impl Check {
    pub fn run(&self, tracker: &mut Tracker, environment: &Environment) -> Result<ExitCode> {
        let real = |file: &PathBuf| {
            os::real_path(file).map_err(|error| Error::from(error).hint("--file takes a file that exists"))
        };
        let files = self.file.iter().map(real).collect::<Result<Vec<_>>>()?;
        let phase = if self.pre { Phase::Pre } else { Phase::Post };
        let verdict = if self.record {
            let recorded = tracker.record_checks()?;
            recorded.iter().for_each(|(run, _)| remark(format_args!("Recorded as run {}", run.run_id.short())));
            recorded.map(|(_, verdict)| verdict)
        } else {
            tracker.try_checks(self.name.as_deref(), phase, &files)?
        };
        let verdict = match (verdict, &self.name) {
            (Some(verdict), _) if !verdict.results.is_empty() => verdict,
            (_, None) => {
                let error = Error::new("the project has no checks, so nothing was run");
                return Err(error.hint("set one, as with `pipeline init --check \"npm test\"`"));
            }
            (None, Some(name)) => return Err(unknown(name, &tracker.project, environment)?),
            (Some(_), Some(name)) => {
                remark(format_args!("\"{name}\" has no {phase} checks, so nothing was run."));
                return Ok(ExitCode::SUCCESS);
            }
        };

        let mut table =
            TerminalTable::new(&["CHECK", "TYPE", "RESULT", "DURATION", "NOTE"]).optional(&["TYPE", "NOTE"]);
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
            say(format_args!("\n{}", verdict.explain()))?;
        }
        if files.is_empty() && verdict.results.iter().any(|result| result.outcome == Outcome::Skipped) {
            remark("To try a skipped check, name files with --file.");
        }
        Ok(if verdict.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn unknown(name: &str, project: &Project, environment: &Environment) -> Result<Error> {
    let skills = skills::all(project, &environment.client_in(&current_directory()?));
    let settings = settings::load(project)?;
    let steps = settings.pipelines.values().flat_map(|pipeline| &pipeline.steps).map(|step| step.name.as_str());
    Ok(Error::new(format!("there is no skill or step named \"{name}\""))
        .hint("name a skill in .claude/skills, a step in .claude/pipeline/config.yaml, or `tasks`")
        .suggest(name, skills.iter().map(|skill| skill.name.as_str()).chain(steps)))
}
