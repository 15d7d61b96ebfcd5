//! The signals that ask a process to end.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::flag;

use super::system::signals::{end_when, to_catch};

struct Handlers {
    signals: Vec<c_int>,
    /// While this is set, a signal ends the process as it would with no handler.
    fatal: Arc<AtomicBool>,
    /// The latest signal, or 0.
    caught: Arc<AtomicUsize>,
}

static HANDLERS: LazyLock<Handlers> = LazyLock::new(|| {
    let mut handlers = Handlers { signals: Vec::new(), fatal: Arc::new(true.into()), caught: Arc::default() };
    for signal in to_catch() {
        if handlers.register(signal).is_ok() {
            handlers.signals.push(signal);
        }
    }
    handlers
});

impl Handlers {
    fn register(&self, signal: c_int) -> io::Result<()> {
        end_when(signal, self.fatal.clone())?;
        flag::register_usize(signal, self.caught.clone(), signal as usize).map(drop)
    }
}

/// While it lives, those signals are noted and do not end the process.
pub struct SignalGuard {
    was_fatal: bool,
}

impl SignalGuard {
    pub fn hold() -> Self {
        Self { was_fatal: HANDLERS.fatal.swap(false, SeqCst) }
    }

    #[cfg(unix)]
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
