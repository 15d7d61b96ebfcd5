//! Everything that only Unix has.

mod files;
mod memory;
mod process;
mod queue;
mod signals;

pub use files::{FileStamp, Paced, is_executable, open_without_waiting, swap_in};
pub use memory::{expect_large_heap, give_back_free_memory};
pub use process::{Ending, SHELL, run_passing_signals, run_until};
pub use queue::Ticket;
pub use signals::{SignalGuard, die_by};
