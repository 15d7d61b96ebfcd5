//! Commands that record a run, pause it, or say where it stands.

mod approve;
mod check;
mod exec;
pub mod hook;
mod pauses;
mod start;
mod status;
pub mod statusline;
mod step;
mod watch;

use std::process::ExitCode;

use super::run_name::RunChoice;
use super::{Environment, remark};
use crate::error::Result;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    Start(start::Start),
    Step(step::Step),
    Exec(exec::Exec),
    Approve(approve::Approve),
    /// Pause the run, so that the agent may stop and a person can decide
    #[command(after_help = "Examples:\n  pipeline pause --reason \"Which database should I use?\"")]
    Pause(pauses::Arguments),
    /// End a pause and renew the limits; in a session, also take the run over
    #[command(after_help = "Examples:\n  pipeline resume\n  pipeline resume 7f3a9c21")]
    Resume(pauses::Arguments),
    /// Close the run for good
    #[command(after_help = "Examples:\n  pipeline cancel --reason \"wrong branch\"")]
    Cancel(pauses::Arguments),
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
        let mut tracker = match self {
            Self::Hook => return Ok(hook::run(environment)),
            Self::Statusline => return Ok(statusline::run(environment)),
            Self::Start(_) => environment.tracker()?,
            _ => environment.session_tracker()?,
        };
        let status = match self {
            Self::Start(start) => start.run(&mut tracker),
            Self::Step(step) => step.run(&mut tracker),
            Self::Exec(exec) => exec.run(&mut tracker),
            Self::Approve(approve) => approve.run(&mut tracker),
            Self::Pause(pause) => pause.pause(&mut tracker),
            Self::Resume(resume) => resume.resume(&mut tracker),
            Self::Cancel(cancel) => cancel.cancel(&mut tracker),
            Self::Check(check) => check.run(&mut tracker, environment),
            Self::Status(status) => status.run(&mut tracker, environment),
            Self::Hook | Self::Statusline => Ok(ExitCode::SUCCESS),
        };
        tracker.take_notices().iter().for_each(|notice| remark(format_args!("warning: {notice}")));
        status
    }
}
