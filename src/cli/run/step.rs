use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use super::RunChoice;
use crate::app::{Moved, Tracker, Transition};
use crate::cli::remark;
use crate::error::{Error, Result};
use crate::model::conclusion::Conclusion;
use crate::model::metadata;
use crate::model::run::{Evidence, RunStatus, Severity, StepError};
use crate::model::secrets::mask_given;
use crate::model::transition::{Action, Notes};

/// Report that a step has started, completed, failed or been skipped
///
/// `complete` first runs the step's checks and its skill's post checks, and exits 1 with their output if they fail.
/// Repeating a command is harmless.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pipeline step start validation\n  pipeline step complete validation --meta requirements=3\n  \
    pipeline step fail generation --error \"no template\" --code NO_TEMPLATE\n  pipeline step skip docs --reason \"nothing changed\""
)]
pub struct Step {
    #[arg(value_parser = named::<Action>())]
    action: Action,
    /// The step's name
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

fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + std::str::FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

impl Step {
    pub fn run(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        // The reason for a failure is what `failures` should show, if no error was given.
        let message = mask_given(self.error.as_deref())
            .or(mask_given(self.reason.as_deref()).filter(|_| self.action == Action::Fail));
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
        let run = self.run.id();
        announce(&tracker.transition(&Transition {
            run: run.as_deref(),
            step: &self.step,
            action: self.action,
            evidence: Evidence::Claimed,
            notes,
        })?)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Says what became of the step. One that was kept from completing is an error.
pub fn announce(moved: &Moved) -> Result<()> {
    let Moved { tracked, position, repeated, checked, tampered } = moved;
    let (run, step) = (&tracked.run, &tracked.run.steps[*position]);
    let paused = |error: Error| {
        error.detail(format!("run {} is {}", run.run_id.short(), run.condition())).hint(tracked.way_out())
    };
    match checked {
        _ if *tampered => {
            return Err(paused(Error::new(format!(
                "step \"{}\" was not completed, because its checks changed after the work began",
                step.name
            ))));
        }
        Some((verdict, conclusion)) if !verdict.passed => {
            remark(verdict.explain());
            let error = Error::new(format!("step \"{}\" failed its checks: {}", step.name, verdict.failed_names()));
            return Err(match conclusion {
                Conclusion::Retry { failures, of: Some(of) } => error
                    .hint(format!("that was attempt {failures} of {of}; fix the cause, then complete the step again")),
                Conclusion::Paused => paused(error),
                _ => error.hint("fix the cause, then complete the step again"),
            });
        }
        _ => {}
    }
    let took = step
        .attempts
        .last()
        .and_then(|attempt| attempt.duration_ms)
        .map(|duration| format!(" ({duration})"))
        .unwrap_or_default();
    let checked =
        if checked.as_ref().is_some_and(|(verdict, _)| verdict.saw_anything()) { ", checks passed" } else { "" };
    let condition = if run.status == RunStatus::Running { String::new() } else { format!(", {}", run.condition()) };
    remark(format_args!(
        "{}: {}{}{took}{checked}. Run {}{condition}",
        step.name,
        if *repeated { "already " } else { "" },
        step.status,
        run.headline()
    ));
    Ok(())
}
