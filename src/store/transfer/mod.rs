//! Moving history in and out of the database, and looking after it.

mod audit;
mod console;

pub use audit::Audit;
pub use console::{Console, VIEWS, Value};
