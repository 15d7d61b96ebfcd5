//! Running checks: their kinds, their processes and their output.

mod environment;
mod files;
mod kinds;
pub(crate) mod output;
mod runner;
mod shell;

pub use environment::Environment;
pub use runner::Runner;
