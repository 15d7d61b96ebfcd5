//! Everything that only Unix has.

mod access;
mod files;
mod process;
mod signals;
mod suspend;

pub use access::is_read_only;
pub use files::{FileStamp, Paced, is_executable, open_without_waiting, swap_in};
pub use process::{Ending, SHELL, run_passing_signals, run_until};
pub use signals::{SignalGuard, die_by};
pub use suspend::DeferredSuspend;
