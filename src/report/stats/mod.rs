//! Statistics by group: durations, failures, flaky checks and comparisons.

pub mod compare;
mod counts;
mod data;
pub mod durations;
pub mod failures;
pub mod flaky;
mod grouping;
mod measure;
mod sample;
mod significance;
mod spending;
pub mod trend;

pub use counts::Counts;
pub use data::write_data;
pub use grouping::{Captions, Grouping, keep_foremost};
pub use measure::{Measure, Row};
pub use sample::Sample;
pub use spending::Spending;
