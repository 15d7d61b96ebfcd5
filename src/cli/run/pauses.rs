//! `pause`, `resume` and `cancel`, which take the same arguments.

use std::process::ExitCode;

use crate::app::Tracker;
use crate::cli::remark;
use crate::cli::run_name::RunArgument;
use crate::error::Result;
use crate::model::live::LiveRun;
use crate::model::secrets::mask_given;

#[derive(clap::Args)]
pub struct Arguments {
    /// Why; it is kept in the history
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    #[command(flatten)]
    run: RunArgument,
}

impl Arguments {
    pub fn pause(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        let live = tracker.pause(self.run.id().as_deref(), mask_given(self.reason.as_deref()).as_deref())?;
        announce(&live, Some(live.way_out()))
    }

    pub fn resume(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        let resumed = tracker.resume(self.run.id().as_deref(), mask_given(self.reason.as_deref()).as_deref())?;
        super::step::explain(&resumed.live, &resumed.failures);
        announce(&resumed.live, resumed.next_action)
    }

    pub fn cancel(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        announce(&tracker.cancel(self.run.id().as_deref(), mask_given(self.reason.as_deref()).as_deref())?, None)
    }
}

fn announce(live: &LiveRun, next: Option<String>) -> Result<ExitCode> {
    remark(format_args!("Run {} is {}", live.run.headline(), live.run.condition()));
    next.iter().for_each(remark);
    Ok(ExitCode::SUCCESS)
}
