//! Statistics by group: durations, failures, flaky checks and comparisons.

pub mod compare;
pub mod durations;
pub mod failures;
pub mod flaky;
mod grouping;
mod measured;
mod significance;
pub mod trend;

pub use grouping::{By, Captions, Grouping};
pub use measured::{Measure, Measured, ROWS_IN_A_SHARE, Row};
