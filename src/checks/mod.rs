//! Running checks: their kinds, their processes, and the changed files that they look at.

mod environment;
mod files;
mod kinds;
mod output;
mod runner;
mod shell;
mod snapshot;

pub use runner::Runner;
pub use snapshot::{Changes, Snapshot};
