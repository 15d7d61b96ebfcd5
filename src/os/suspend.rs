//! Putting off Ctrl-Z while other processes depend on this one.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::SIGTSTP;

use super::signals::is_ignored;

struct Flags {
    /// Ctrl-Z takes effect at once.
    allowed: Arc<AtomicBool>,
    requested: Arc<AtomicBool>,
}

/// `None` if the handlers cannot be installed, or Ctrl-Z is ignored, as in a shell's `$(…)`. It then stays as it was.
static FLAGS: LazyLock<Option<Flags>> =
    LazyLock::new(|| if is_ignored(SIGTSTP) { None } else { install_handlers().ok() });

fn install_handlers() -> io::Result<Flags> {
    let flags = Flags { allowed: Arc::new(AtomicBool::new(true)), requested: Arc::default() };
    signal_hook::flag::register_conditional_default(SIGTSTP, flags.allowed.clone())?;
    signal_hook::flag::register(SIGTSTP, flags.requested.clone())?;
    Ok(flags)
}

/// While this lives, Ctrl-Z is only noted. The process stops when it is dropped.
pub struct DeferredSuspend(Option<&'static Flags>);

impl DeferredSuspend {
    pub fn begin() -> Self {
        if let Some(flags) = &*FLAGS {
            flags.requested.store(false, SeqCst);
            flags.allowed.store(false, SeqCst);
        }
        Self(FLAGS.as_ref())
    }
}

impl Drop for DeferredSuspend {
    fn drop(&mut self) {
        let Some(flags) = self.0 else { return };
        flags.allowed.store(true, SeqCst);
        if flags.requested.swap(false, SeqCst) {
            // If this fails, the process only goes on running.
            let _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
        }
    }
}
