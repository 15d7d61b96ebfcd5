use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::RunChoice;
use crate::app::Tracker;
use crate::cli::remark;
use crate::engine::claims::{Failure, Sequel};
use crate::engine::moved::Moved;
use crate::engine::steps::Transition;
use crate::engine::task_names;
use crate::engine::transition::{Action, Notes};
use crate::error::{Error, Result};
use crate::model::live::LiveRun;
use crate::model::metadata;
use crate::model::run::{Evidence, RunKind, Severity, StepError, StepStatus};
use crate::model::secrets::{mask_given, mask_name};
use crate::model::text::shell_word;

/// Report that a step has started, completed, failed or been skipped, or set a task aside
///
/// `complete` first runs the step's checks and its skill's post checks, and exits 1 with their output if they fail.
/// Repeating a command is harmless.
///
/// For a task, `complete` checks its tick again, `defer` leaves it open and offers the next, and `skip`, from a
/// terminal, lets the run succeed without it.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pipeline step start validation\n  pipeline step complete validation --meta requirements=3\n  \
    pipeline step fail generation --error \"no template\" --code NO_TEMPLATE\n  pipeline step skip docs --reason \"nothing changed\"\n  \
    pipeline step defer 5 --reason \"needs the API key\""
)]
pub struct Step {
    #[arg(value_enum)]
    action: Verb,
    /// The step's name, or a task's number or the start of its title
    step: String,
    /// Attach a value; numbers and true/false keep their type
    #[arg(long, value_name = "KEY=VALUE")]
    meta: Vec<String>,
    /// Attach the fields of a JSON object
    #[arg(long, value_name = "OBJECT")]
    meta_json: Option<String>,
    /// Why, such as for a skip
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// Record an error
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    error: Option<String>,
    /// A code to group the error by
    #[arg(long, requires = "error")]
    code: Option<String>,
    /// A critical error keeps the run from succeeding [default: error]
    #[arg(long, requires = "error", ignore_case = true, value_parser = named::<Severity>())]
    severity: Option<Severity>,
    #[command(flatten)]
    run: RunChoice,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Verb {
    Start,
    Complete,
    Fail,
    Skip,
    Defer,
}

fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

impl Step {
    pub fn run(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        let action = match self.action {
            Verb::Start => Action::Start,
            Verb::Complete => Action::Complete,
            Verb::Fail => Action::Fail,
            Verb::Skip => Action::Skip,
            Verb::Defer => return self.defer(tracker),
        };
        // The reason for a failure is what `failures` should show, if no error was given.
        let message =
            mask_given(self.error.as_deref()).or(mask_given(self.reason.as_deref()).filter(|_| action == Action::Fail));
        let error = message.map(|message| StepError {
            message,
            code: mask_given(self.code.as_deref()),
            severity: self.severity.unwrap_or_default(),
        });
        let notes = Notes {
            metadata: metadata::parse(self.meta_json.as_deref(), &self.meta)?,
            errors: error.into_iter().collect(),
            reason: mask_given(self.reason.as_deref()),
        };
        let step = mask_name(&self.step);
        let request = Transition { step: &step, action, evidence: Evidence::Claimed, notes };
        announce(&tracker.transition(self.run.id().as_deref(), &request)?)?;
        Ok(ExitCode::SUCCESS)
    }

    fn defer(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        let reason = mask_given(self.reason.as_deref())
            .ok_or_else(|| Error::usage("a task is deferred only with a reason").hint("add --reason TEXT"))?;
        announce(&tracker.defer(self.run.id().as_deref(), &mask_name(&self.step), &reason)?)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Shows checks that failed although the command itself did what it was asked.
pub fn explain(live: &LiveRun, failures: &[Failure]) {
    for failure in failures {
        remark(format_args!("Checks failed for {}:\n{}", failure.subject(&live.run), failure.verdict.explain()));
    }
}

/// Says what became of the step. It is an error if checks kept the step, or the run, from being done.
pub fn announce(moved: &Moved) -> Result<()> {
    let live = &moved.live;
    if let Some(obstacle) = &moved.obstacle {
        return Err(obstacle.error(live, moved.position));
    }
    let step = &live.run.steps[moved.position];
    let failed_itself = moved.failures.iter().any(|failure| failure.positions.contains(&moved.position));
    let was_refused = moved.needs_person.is_some() && step.status != StepStatus::Completed;
    if !failed_itself && !was_refused {
        remark(moved.outcome());
        moved.next.iter().for_each(remark);
    }
    let paused = |error: Error| {
        error.detail(format!("run {} is {}", live.run.run_id.short(), live.run.condition())).hint(live.way_out())
    };
    if let Some(reason) = &moved.needs_person {
        let what = if was_refused {
            format!("step \"{}\" was not completed", step.name)
        } else {
            "the run cannot succeed".to_owned()
        };
        return Err(paused(Error::new(format!("{what}, because {reason}"))));
    }
    moved.failures.iter().for_each(|failure| remark(failure.verdict.explain()));
    let Some(failure) = moved.failures.first() else { return Ok(()) };
    let what = if failure.had_completed { "no longer passes" } else { "failed" };
    let error =
        Error::new(format!("{} {what} its checks: {}", failure.subject(&live.run), failure.verdict.failed_names()));
    let name = match live.run.kind {
        RunKind::Tasks => task_names::argument(&live.run, failure.positions[0]),
        _ => shell_word(&live.run.steps[failure.positions[0]].name).into_owned(),
    };
    let remedy = format!("fix the cause, then run `pipeline step complete {name}`");
    Err(match failure.sequel {
        Sequel::Retry { failures, of: Some(of) } => {
            error.hint(format!("that was attempt {failures} of {of}; {remedy}"))
        }
        Sequel::Retry { of: None, .. } => error.hint(remedy),
        Sequel::Paused => paused(error),
    })
}
