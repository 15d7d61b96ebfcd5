//! Reading many runs, for listings and statistics. Nothing here writes.

mod dimension;
pub(super) mod expiry;
mod filter;
mod groups;
mod records;
mod runs;

pub use dimension::Dimension;
pub use filter::Filter;
pub use groups::{Group, Key, Label, Selection};
pub use records::{CheckOnFiles, Failure, Outcome, Records};
pub use runs::RunRow;
