//! The checks that do more than run a command.

pub mod coverage;
mod coverage_report;
pub mod dependency;
pub mod schema;
pub mod type_check;
