//! Reading many runs, for listings and statistics.

mod digest;
mod filter;
mod group;
mod order;
mod runs;
mod sample;
mod select;
mod survey;
mod tally;

pub use digest::Subject;
pub use filter::{Condition, Field, Filter};
pub use group::{Dimension, Groups, Label};
pub use runs::RunRow;
pub use sample::Sample;
pub use select::{RunSummary, Selection};
pub use survey::Survey;
pub use tally::{Counts, Need, Record, Tally};
