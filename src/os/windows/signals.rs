//! Ctrl-C and Ctrl-Break, which the C runtime presents as signals.

use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGBREAK, SIGINT};

pub fn to_catch() -> impl Iterator<Item = c_int> {
    [SIGINT, SIGBREAK].into_iter()
}

/// While `fatal` is set, the signal ends the process as `die_by` does.
pub fn end_when(signal: c_int, fatal: Arc<AtomicBool>) -> io::Result<()> {
    signal_hook::flag::register_conditional_shutdown(signal, 128 + signal, fatal).map(drop)
}

/// Ends this process with the status that a shell gives for that signal. Raising it would give 3 for every one.
pub fn die_by(signal: c_int) -> ! {
    std::process::exit(128 + signal)
}
