//! Which signals ask a process to end, and how it does.

use std::ffi::c_int;

use rustix::process::{Resource, Rlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
pub use signal_hook::flag::register_conditional_default as end_when;
use signal_hook::low_level;

/// What `nohup` ignores stays ignored, for our children too.
pub fn to_catch() -> impl Iterator<Item = c_int> {
    [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|signal| !is_ignored(*signal))
}

/// signal-hook can set a disposition, but cannot ask for the present one.
pub(super) fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Ends this process as that signal would, so that a shell running us in a loop stops too.
pub fn die_by(signal: c_int) -> ! {
    // A core file of ours would replace the child's.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let _ = low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}
