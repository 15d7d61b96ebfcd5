//! Reading many runs, for listings and statistics.

mod filter;
mod known;
mod runs;

pub use filter::{Condition, Field, Filter};
pub use runs::RunRow;
