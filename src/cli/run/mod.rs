//! Commands that record a run, steer it, or say where it stands.

mod check;
mod exec;
pub mod hook;
mod start;
mod status;
pub mod statusline;
mod steer;
mod step;

use std::process::ExitCode;

use super::environment::variable;
use super::{Environment, remark};
use crate::app::Tracker;
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Start(start::Start),
    Step(step::Step),
    Exec(exec::Exec),
    /// Pause the run, so that the agent may stop and a person can decide
    #[command(after_help = "Examples:\n  pipeline pause --reason \"Which database should I use?\"")]
    Pause(steer::Steer),
    /// End a pause and renew the limits; in a session, also take the run over
    #[command(after_help = "Examples:\n  pipeline resume\n  pipeline resume --run 7f3a9c21")]
    Resume(steer::Steer),
    /// Close the run for good
    #[command(after_help = "Examples:\n  pipeline cancel --reason \"wrong branch\"")]
    Cancel(steer::Steer),
    Check(check::Check),
    Status(status::Status),
    /// Answer one Claude Code hook event from stdin; always exits 0
    #[command(after_help = "Examples:\n  pipeline hook < payload.json")]
    Hook,
    /// Print the session's run for Claude Code's status bar, given its JSON on stdin; always exits 0
    #[command(after_help = "Examples:\n  pipeline statusline < status.json")]
    Statusline,
}

impl Command {
    pub fn run(self, environment: &Environment) -> Result<ExitCode> {
        let with_tracker = |command: &dyn Fn(&mut Tracker) -> Result<ExitCode>| {
            let mut tracker = environment.tracker()?;
            let status = command(&mut tracker);
            tracker.take_notices().iter().for_each(|notice| remark(format_args!("warning: {notice}")));
            status
        };
        match self {
            Self::Start(start) => with_tracker(&|tracker| start.run(tracker)),
            Self::Step(step) => with_tracker(&|tracker| step.run(tracker)),
            Self::Exec(exec) => with_tracker(&|tracker| exec.run(tracker)),
            Self::Pause(steer) => with_tracker(&|tracker| steer.pause(tracker)),
            Self::Resume(steer) => with_tracker(&|tracker| steer.resume(tracker)),
            Self::Cancel(steer) => with_tracker(&|tracker| steer.cancel(tracker)),
            Self::Check(check) => with_tracker(&|tracker| check.run(tracker)),
            Self::Status(status) => with_tracker(&|tracker| status.run(tracker)),
            Self::Hook => Ok(hook::run(environment)),
            Self::Statusline => Ok(statusline::run(environment)),
        }
    }
}

#[derive(clap::Args)]
struct RunChoice {
    /// The run to act on, by any unambiguous start of its id [env: PIPELINE_RUN]
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

impl RunChoice {
    fn id(&self) -> Option<String> {
        self.run.clone().or_else(|| variable("PIPELINE_RUN"))
    }
}
