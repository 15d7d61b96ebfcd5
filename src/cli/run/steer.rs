//! `pause`, `resume` and `cancel`, which take the same arguments.

use std::process::ExitCode;

use super::RunChoice;
use crate::app::Tracker;
use crate::cli::remark;
use crate::error::Result;
use crate::model::control::Tracked;

#[derive(clap::Args)]
pub struct Steer {
    /// Why; it is kept in the history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    #[command(flatten)]
    run: RunChoice,
}

impl Steer {
    pub fn pause(&self, tracker: &Tracker) -> Result<ExitCode> {
        let tracked = tracker.pause(self.run.id().as_deref(), self.reason.as_deref())?;
        announce(&tracked, Some(tracked.way_out()))
    }

    pub fn resume(&self, tracker: &Tracker) -> Result<ExitCode> {
        let (tracked, next_action) = tracker.resume(self.run.id().as_deref(), self.reason.as_deref())?;
        announce(&tracked, next_action)
    }

    pub fn cancel(&self, tracker: &Tracker) -> Result<ExitCode> {
        announce(&tracker.cancel(self.run.id().as_deref(), self.reason.as_deref())?, None)
    }
}

fn announce(tracked: &Tracked, next: Option<String>) -> Result<ExitCode> {
    remark(format_args!("Run {} is {}", tracked.run.headline(), tracked.run.condition()));
    next.iter().for_each(remark);
    Ok(ExitCode::SUCCESS)
}
