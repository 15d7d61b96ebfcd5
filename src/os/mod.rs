//! Everything that only Unix has.

mod files;
mod memory;
mod process;
mod queue;

pub use files::{FileStamp, Paced, is_executable, open_without_waiting, swap_in};
pub use memory::{expect_large_heap, give_back_free_memory};
pub use process::{Ending, SHELL, die_by, run_passing_signals, run_until};
pub use queue::Ticket;
