//! Child processes and their job objects.

use std::io::{self, PipeReader, Read};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use signal_hook::consts::SIGINT;

use crate::os::{Ending, SignalGuard};

/// The status of a process that Ctrl-C has ended.
const CONTROL_C_EXIT: i32 = 0xC000_013A_u32.cast_signed();
/// How many pieces of output may wait to be read before the command has to.
const BACKLOG: usize = 16;

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        match status.code().unwrap_or(1) {
            CONTROL_C_EXIT => Self::Signalled(SIGINT),
            code => Self::Exited(code),
        }
    }
}

/// For ending with the status that a child ended with. It has 32 bits here: cut to a byte, 256 would be a success.
pub fn exit_code(status: i32) -> ExitCode {
    u8::try_from(status).map_or_else(|_| std::process::exit(status), ExitCode::from)
}

/// Runs a command on our own stdio and waits for it. The console sends it Ctrl-C too, and it decides whether to end.
pub fn run_passing_signals(mut command: Command, guard: &SignalGuard) -> io::Result<Ending> {
    if let Some(signal) = guard.take() {
        return Ok(Ending::Signalled(signal));
    }
    let status = command.status()?;
    guard.take();
    Ok(status.into())
}

/// Killing the child that this returns kills all that it has started. So does the end of this process, however sudden.
pub fn spawn_group(command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()
}

/// There is no gentler way to end a job.
pub fn ask_to_end(group: &mut dyn ChildWrapper) -> io::Result<()> {
    group.start_kill()
}

/// The reading end of a group's output. A read of a pipe has no deadline here, so a thread waits in it.
pub struct Output(Receiver<Vec<u8>>);

impl Output {
    pub fn new(mut pipe: PipeReader) -> io::Result<Self> {
        let (sender, receiver) = mpsc::sync_channel(BACKLOG);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = [0; 1 << 14];
            while let Ok(length @ 1..) = pipe.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        })?;
        Ok(Self(receiver))
    }

    /// Hands on what arrives within `wait`. Returns false once every writer has closed the pipe.
    pub fn pass_on(&mut self, wait: Duration, sink: &mut dyn FnMut(&[u8])) -> bool {
        self.0.recv_timeout(wait).map(|piece| sink(&piece)) != Err(RecvTimeoutError::Disconnected)
    }
}
