//! Child processes and their groups.

use std::ffi::OsStr;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessGroup};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGKILL, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use super::SignalGuard;

/// By its full path, so that it is found with an empty `PATH`.
pub const SHELL: &str = "/bin/sh";

/// The first `bash` on this search path, else the system's own, if there is one.
pub fn find_bash(search_path: Option<&OsStr>) -> Option<PathBuf> {
    let directories =
        std::env::split_paths(search_path.unwrap_or_default()).filter(|directory| directory.is_absolute());
    let mut candidates = directories.chain(["/bin".into()]).map(|directory| directory.join("bash"));
    candidates.find(|path| path.metadata().is_ok_and(|metadata| super::is_executable(&metadata)))
}

/// How long a process group has between TERM and KILL. Claude Code gives the hook itself 1.5 s.
const GRACE: Duration = Duration::from_millis(500);
/// How long output may still arrive, say through `tee`, after a command has exited.
const LINGER: Duration = Duration::from_millis(100);
const TICK: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Self {
        status.signal().map_or(Self::Exited(status.code().unwrap_or(1)), Self::Signalled)
    }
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

/// Runs a command in a process group of its own, with no input, and hands its stdout and stderr to `sink`.
///
/// `None` means that the deadline came first, or that the guard caught a signal. The group never outlives the call.
pub fn run_until(
    mut command: Command,
    deadline: Instant,
    guard: &SignalGuard,
    sink: &mut dyn FnMut(&[u8]),
) -> io::Result<Option<Ending>> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // The command is dropped here, and with it our copies of the pipe's writing end.
    let leader = CommandWrap::from(command).wrap(ProcessGroup::leader()).spawn()?;
    let mut group = Group { leader, output: Some(reader), sink, pause: Duration::from_micros(20) };

    group.watch(deadline, |group| guard.caught().is_some() || group.ending().is_some());
    let ending = group.ending();
    if ending.is_some() {
        group.watch(Instant::now() + LINGER, |group| group.output.is_none());
    }
    group.end();
    Ok(ending)
}

struct Group<'a> {
    leader: Box<dyn ChildWrapper>,
    /// `None` once every writer has closed it.
    output: Option<PipeReader>,
    sink: &'a mut dyn FnMut(&[u8]),
    pause: Duration,
}

impl Group<'_> {
    /// Of the leader alone: what it leaves running must not hold up its result.
    fn ending(&mut self) -> Option<Ending> {
        self.leader.inner_mut().try_wait().ok().flatten().map(Ending::from)
    }

    fn end(&mut self) {
        let _ = self.leader.signal(SIGTERM);
        self.watch(Instant::now() + GRACE, |group| group.output.is_none() && group.ending().is_some());
        let _ = self.leader.signal(SIGKILL);
        self.watch(Instant::now() + GRACE, |group| group.ending().is_some());
    }

    /// Passes output on until `is_done` or the deadline.
    fn watch(&mut self, deadline: Instant, is_done: impl Fn(&mut Self) -> bool) {
        let mut buffer = [0; 1 << 14];
        let tick = Timespec::try_from(TICK).ok();
        while !is_done(self) && Instant::now() < deadline {
            let Some(output) = &mut self.output else {
                // The exit nearly always follows the end of the output within microseconds.
                std::thread::sleep(self.pause);
                self.pause = TICK.min(self.pause * 2);
                continue;
            };
            if poll(&mut [PollFd::new(output, PollFlags::IN)], tick.as_ref()).is_ok_and(|ready| ready > 0) {
                match output.read(&mut buffer) {
                    Ok(0) | Err(_) => self.output = None,
                    Ok(length) => (self.sink)(&buffer[..length]),
                }
            }
        }
    }
}
