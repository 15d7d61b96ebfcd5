//! Running a command, with all that it starts, until a deadline.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use process_wrap::std::ChildWrapper;

use super::SignalGuard;
use super::system::process::{Output, ask_to_end, spawn_group};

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

/// The shell that checks run in.
pub struct Shell {
    pub path: PathBuf,
    pub is_bash: bool,
    /// As macOS ships it. Its `-e` overlooks a failing `[[ … ]]` or `( … )`.
    pub is_bash_3: bool,
}

/// Runs a command in a process group or job object of its own, with no input, and hands its stdout and stderr to `sink`.
///
/// `None` means that the deadline came first, or that the guard caught a signal. The group never outlives the call.
pub fn run_until(
    mut command: Command,
    deadline: Instant,
    guard: &SignalGuard,
    sink: &mut dyn FnMut(&[u8]),
) -> io::Result<Option<Ending>> {
    let (reader, writer) = io::pipe()?;
    let output = Output::new(reader)?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    // The command is dropped here, and with it our copies of the pipe's writing end.
    let leader = spawn_group(command)?;
    let mut group = Group { leader, output: Some(output), sink, pause: Duration::from_micros(20) };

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
    output: Option<Output>,
    sink: &'a mut dyn FnMut(&[u8]),
    pause: Duration,
}

impl Group<'_> {
    /// Of the leader alone: what it leaves running must not hold up its result.
    fn ending(&mut self) -> Option<Ending> {
        self.leader.inner_mut().try_wait().ok().flatten().map(Ending::from)
    }

    fn end(&mut self) {
        let _ = ask_to_end(&mut *self.leader);
        self.watch(Instant::now() + GRACE, |group| group.output.is_none() && group.ending().is_some());
        let _ = self.leader.start_kill();
        self.watch(Instant::now() + GRACE, |group| group.ending().is_some());
    }

    /// Passes output on until `is_done` or the deadline.
    fn watch(&mut self, deadline: Instant, is_done: impl Fn(&mut Self) -> bool) {
        while !is_done(self) && Instant::now() < deadline {
            let Some(output) = &mut self.output else {
                // The exit nearly always follows the end of the output within microseconds.
                std::thread::sleep(self.pause);
                self.pause = TICK.min(self.pause * 2);
                continue;
            };
            if !output.pass_on(TICK, self.sink) {
                self.output = None;
            }
        }
    }
}
