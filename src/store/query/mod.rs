//! Reading many runs, for listings and statistics. Nothing here writes.

mod collect;
mod dimension;
pub(super) mod expiry;
mod figures;
mod filter;
mod groups;
mod records;
mod responses;
mod runs;
mod timings;

pub use collect::{Group, Key, Label, Tally};
pub use dimension::{By, Dimension};
pub use figures::{AttemptFigures, RunFigures};
pub use filter::Filter;
pub use groups::Selection;
pub use records::{CheckOnFiles, Failure, Outcome, Records};
pub use runs::{RunRow, TreeRow, UsageRow};
pub use timings::{Per, Spent, Timings};
