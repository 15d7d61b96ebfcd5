//! The library behind the `pipeline` command. Its interface is the command line; these modules may change in any release.

pub mod app;
pub mod checks;
pub mod claude;
pub mod cli;
pub mod engine;
pub mod error;
pub mod model;
pub mod os;
pub mod ralph;
pub mod report;
pub mod setup;
pub mod store;
pub mod workspace;
