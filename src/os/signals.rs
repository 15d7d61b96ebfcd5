//! The signals that ask a process to end.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use rustix::process::{Resource, Rlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::{flag, low_level};

struct Handlers {
    signals: Vec<c_int>,
    /// While this is set, a signal ends the process as it would with no handler.
    fatal: Arc<AtomicBool>,
    /// The latest signal, or 0.
    caught: Arc<AtomicUsize>,
}

static HANDLERS: LazyLock<Handlers> = LazyLock::new(|| {
    let mut handlers = Handlers { signals: Vec::new(), fatal: Arc::new(true.into()), caught: Arc::default() };
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        // What `nohup` ignores stays ignored, for our children too.
        if !is_ignored(signal) && handlers.register(signal).is_ok() {
            handlers.signals.push(signal);
        }
    }
    handlers
});

impl Handlers {
    fn register(&self, signal: c_int) -> io::Result<()> {
        flag::register_conditional_default(signal, self.fatal.clone())?;
        flag::register_usize(signal, self.caught.clone(), signal as usize).map(drop)
    }
}

/// signal-hook can set a disposition, but cannot ask for the present one.
pub(super) fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// While it lives, INT, TERM, HUP and QUIT are noted and do not end the process.
pub struct SignalGuard {
    was_fatal: bool,
}

impl SignalGuard {
    pub fn hold() -> Self {
        Self { was_fatal: HANDLERS.fatal.swap(false, SeqCst) }
    }

    pub(super) fn signals(&self) -> &[c_int] {
        &HANDLERS.signals
    }

    pub fn caught(&self) -> Option<c_int> {
        Some(HANDLERS.caught.load(SeqCst) as c_int).filter(|signal| *signal != 0)
    }

    /// Like `caught`, for a caller that deals with the signal.
    pub(super) fn take(&self) -> Option<c_int> {
        Some(HANDLERS.caught.swap(0, SeqCst) as c_int).filter(|signal| *signal != 0)
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        HANDLERS.fatal.store(self.was_fatal, SeqCst);
    }
}

/// Ends this process as that signal would, so that a shell running us in a loop stops too.
pub fn die_by(signal: c_int) -> ! {
    // A core file of ours would replace the child's.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let _ = low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}
