//! The library behind the `pipeline` command. Its interface is the command line; these modules may change in any release.
//! Those that are public are so for the tests and the benchmark.

mod app;
mod checks;
pub mod claude;
pub mod cli;
pub mod engine;
pub mod error;
pub mod model;
pub mod os;
mod ralph;
mod report;
mod setup;
pub mod store;
pub mod workspace;

/// What the targets in `fuzz/` need from the private modules.
pub mod parsers {
    pub use crate::app::import;
    pub use crate::checks::output::{Capture, summarize};
}
