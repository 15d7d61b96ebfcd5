//! Putting off Ctrl-Z while other processes depend on this one.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGCONT, SIGTSTP};
use signal_hook::flag;

use super::signals::is_ignored;

struct Flags {
    /// Ctrl-Z takes effect at once.
    allowed: Arc<AtomicBool>,
    /// 1 or 0: a handler can only clear a flag that is a number.
    requested: Arc<AtomicUsize>,
}

/// `None` if the handlers cannot be installed, or Ctrl-Z is ignored, as in a shell's `$(…)`. It then stays as it was.
static FLAGS: LazyLock<Option<Flags>> =
    LazyLock::new(|| if is_ignored(SIGTSTP) { None } else { install_handlers().ok() });

fn install_handlers() -> io::Result<Flags> {
    let flags = Flags { allowed: Arc::new(AtomicBool::new(true)), requested: Arc::default() };
    // Actions run in this order. A request that was noted after the stop, and so after `fg`, would stop the process again.
    flag::register_usize(SIGTSTP, flags.requested.clone(), 1)?;
    flag::register_conditional_default(SIGTSTP, flags.allowed.clone())?;
    // As in the kernel, continuing cancels every request before it.
    flag::register_usize(SIGCONT, flags.requested.clone(), 0)?;
    Ok(flags)
}

/// While this lives, Ctrl-Z is only noted. The process stops when it is dropped.
pub struct DeferredSuspend(Option<&'static Flags>);

impl DeferredSuspend {
    pub fn begin() -> Self {
        if let Some(flags) = &*FLAGS {
            flags.requested.store(0, SeqCst);
            flags.allowed.store(false, SeqCst);
        }
        Self(FLAGS.as_ref())
    }
}

impl Drop for DeferredSuspend {
    fn drop(&mut self) {
        let Some(flags) = self.0 else { return };
        flags.allowed.store(true, SeqCst);
        if flags.requested.swap(0, SeqCst) != 0 {
            // If this fails, the process only goes on running.
            let _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
        }
    }
}
