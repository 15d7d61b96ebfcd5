//! Everything that only Unix has.

mod access;
mod files;
mod process;
mod signals;
mod suspend;

pub use access::is_read_only;
pub use files::{
    FileStamp, Paced, create_private_directory, is_executable, is_readable, open_without_waiting, path_from_bytes,
    swap_in,
};
pub use process::{Ending, SHELL, find_bash, run_passing_signals, run_until};
pub use signals::{SignalGuard, die_by};
pub use suspend::DeferredSuspend;
