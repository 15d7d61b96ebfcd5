use std::process::ExitCode;

use super::RunChoice;
use crate::app::Tracker;
use crate::engine::approvals::Ruling;
use crate::error::Result;
use crate::model::secrets::{mask_given, mask_name};

/// Approve or reject an approval step, as a person
///
/// The approval is of the files as they are now, and is recorded with your name. It is refused in an agent's shell.
/// In Claude Code, type `/approve STEP` instead.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pipeline approve sign-off\n  \
    pipeline approve sign-off --reject --reason \"the migration has no way back\"")]
pub struct Approve {
    /// The step's name [default: the approval that the run waits for]
    step: Option<String>,
    /// Fail the step instead
    #[arg(long)]
    reject: bool,
    /// Why; it is kept in the history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    #[command(flatten)]
    run: RunChoice,
}

impl Approve {
    pub fn run(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        let ruling = Ruling {
            step: self.step.as_deref().map(|step| mask_name(step).into_owned()),
            is_rejection: self.reject,
            reason: mask_given(self.reason.as_deref()),
        };
        super::step::announce(&tracker.approve(self.run.id().as_deref(), &ruling)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
