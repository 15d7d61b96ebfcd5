//! Child processes and their groups.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessGroup};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use crate::os::{Ending, SignalGuard};

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        status.signal().map_or(Self::Exited(status.code().unwrap_or(1)), Self::Signalled)
    }
}

/// For ending with the status that a child ended with.
pub fn exit_code(status: i32) -> ExitCode {
    ExitCode::from(status as u8)
}

/// Runs a command on our own stdio and waits for it. The guard's signals go to it, and it decides whether to end.
pub fn run_passing_signals(command: Command, guard: &SignalGuard) -> io::Result<Ending> {
    let mut arrivals = SignalsInfo::<WithOrigin>::new(guard.signals().iter().chain(&[SIGCHLD]))?;
    if let Some(signal) = guard.take() {
        return Ok(Ending::Signalled(signal));
    }
    let mut child = CommandWrap::from(command).spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            guard.take();
            return Ok(status.into());
        }
        for arrival in arrivals.wait() {
            // The terminal sends Ctrl-C and Ctrl-\ to the whole foreground group, so the child already has them.
            let from_terminal = arrival.process.is_none() && matches!(arrival.signal, SIGINT | SIGQUIT);
            if arrival.signal != SIGCHLD && !from_terminal {
                let _ = child.signal(arrival.signal);
            }
        }
    }
}

/// Killing the child that this returns kills all that it has started.
pub fn spawn_group(command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()
}

pub fn ask_to_end(group: &mut dyn ChildWrapper) -> io::Result<()> {
    group.signal(SIGTERM)
}

/// The reading end of a group's output.
pub struct Output(PipeReader);

impl Output {
    pub fn new(pipe: PipeReader) -> io::Result<Self> {
        Ok(Self(pipe))
    }

    /// Hands on what arrives within `wait`. Returns false once every writer has closed the pipe.
    pub fn pass_on(&mut self, wait: Duration, sink: &mut dyn FnMut(&[u8])) -> bool {
        let wait = Timespec::try_from(wait).ok();
        if !poll(&mut [PollFd::new(&self.0, PollFlags::IN)], wait.as_ref()).is_ok_and(|ready| ready > 0) {
            return true;
        }
        let mut buffer = [0; 1 << 14];
        let length = self.0.read(&mut buffer).unwrap_or(0);
        if length > 0 {
            sink(&buffer[..length]);
        }
        length > 0
    }
}
