//! Signals, process groups and the shell.

use std::ffi::{c_int, c_void};
use std::io::{self, PipeReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// By its full path, so that it is found with an empty `PATH`.
pub const SHELL: &str = "/bin/sh";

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

/// The process that signals are passed to, or 0.
static HEIR: AtomicI32 = AtomicI32::new(0);
/// A signal that was caught and not passed on, or 0.
static PENDING: AtomicI32 = AtomicI32::new(0);

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: with SA_SIGINFO the kernel passes a valid `info`, and `kill` may be called in a handler.
    unsafe {
        // The terminal sends Ctrl-C and Ctrl-\ to the whole foreground group, so the child already has them.
        let from_kernel = if cfg!(target_os = "linux") { (*info).si_code > 0 } else { (*info).si_pid() == 0 };
        match HEIR.load(SeqCst) {
            0 => PENDING.store(signal, SeqCst),
            _ if from_kernel && matches!(signal, libc::SIGINT | libc::SIGQUIT) => {}
            heir => drop(libc::kill(heir, signal)),
        }
    }
}

/// Catches the signals that ask a process to end, until it is dropped.
struct Catcher(Vec<(c_int, libc::sigaction)>);

impl Catcher {
    fn install() -> Self {
        let catch = |signal| {
            // SAFETY: all zeros is a valid `sigaction`, and the handler only touches atomics and calls `kill`.
            unsafe {
                let (mut old, mut new): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut old);
                new.sa_sigaction = on_signal as *const () as usize;
                new.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                // What `nohup` ignores stays ignored, for the child too.
                (old.sa_sigaction != libc::SIG_IGN && libc::sigaction(signal, &new, std::ptr::null_mut()) == 0)
                    .then_some((signal, old))
            }
        };
        Self([libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].into_iter().filter_map(catch).collect())
    }
}

impl Drop for Catcher {
    fn drop(&mut self) {
        HEIR.store(0, SeqCst);
        for (signal, old) in &self.0 {
            // SAFETY: this puts back what `sigaction` gave us.
            unsafe { libc::sigaction(*signal, old, std::ptr::null_mut()) };
        }
    }
}

fn send(target: i32, signal: c_int) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(target, signal) };
}

/// Runs a command on our own stdio and waits for it. INT, TERM, HUP and QUIT go to it, and it decides whether to end.
pub fn run_passing_signals(command: &mut Command) -> io::Result<Ending> {
    let _catcher = Catcher::install();
    let mut child = command.spawn()?;
    HEIR.store(child.id().cast_signed(), SeqCst);
    if let early @ 1.. = PENDING.swap(0, SeqCst) {
        send(child.id().cast_signed(), early);
    }
    Ok(child.wait()?.into())
}

/// Ends this process as that signal would, so that a shell running us in a loop stops too.
pub fn die_by(signal: i32) -> ! {
    // SAFETY: the limit is a valid value, and the other calls take no pointers.
    unsafe {
        // A core file of ours would replace the child's.
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    std::process::exit(128 + signal)
}

/// Runs a command in a process group of its own, with no input, and hands its stdout and stderr to `sink`.
///
/// `None` means that the deadline came first. The group never outlives the call: if we are told to end meanwhile, it
/// ends first.
pub fn run_until(mut command: Command, deadline: Instant, sink: &mut dyn FnMut(&[u8])) -> io::Result<Option<Ending>> {
    let (reader, writer) = io::pipe()?;
    let catcher = Catcher::install();
    let leader = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0).spawn()?;
    // It holds our copies of the pipe's writing end.
    drop(command);
    let mut group = Group { leader, output: Some(reader), sink, pause: Duration::from_micros(20) };

    group.watch(deadline, |group| PENDING.load(SeqCst) != 0 || group.ending().is_some());
    let ending = group.ending();
    if ending.is_some() {
        group.watch(Instant::now() + LINGER, |group| group.output.is_none());
    }
    group.end();
    drop(catcher);
    match PENDING.swap(0, SeqCst) {
        0 => Ok(ending),
        signal => die_by(signal),
    }
}

struct Group<'a> {
    leader: Child,
    /// `None` once every writer has closed it.
    output: Option<PipeReader>,
    sink: &'a mut dyn FnMut(&[u8]),
    pause: Duration,
}

impl Group<'_> {
    fn ending(&mut self) -> Option<Ending> {
        self.leader.try_wait().ok().flatten().map(Ending::from)
    }

    fn end(&mut self) {
        let id = -self.leader.id().cast_signed();
        send(id, libc::SIGTERM);
        self.watch(Instant::now() + GRACE, |group| group.output.is_none() && group.ending().is_some());
        send(id, libc::SIGKILL);
        self.watch(Instant::now() + GRACE, |group| group.ending().is_some());
    }

    /// Passes output on until `is_done` or the deadline.
    fn watch(&mut self, deadline: Instant, is_done: impl Fn(&mut Self) -> bool) {
        let mut buffer = [0; 1 << 14];
        while !is_done(self) && Instant::now() < deadline {
            let Some(output) = &mut self.output else {
                // The exit nearly always follows the end of the output within microseconds.
                std::thread::sleep(self.pause);
                self.pause = TICK.min(self.pause * 2);
                continue;
            };
            let mut request = libc::pollfd { fd: output.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: `request` is one valid `pollfd`.
            if unsafe { libc::poll(&mut request, 1, TICK.as_millis() as c_int) } > 0 {
                match output.read(&mut buffer) {
                    Ok(0) | Err(_) => self.output = None,
                    Ok(length) => (self.sink)(&buffer[..length]),
                }
            }
        }
    }
}
