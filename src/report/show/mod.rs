//! One run in full, as an auditor wants it.

mod json;
mod text;
pub mod timeline;

pub use json::json;
pub use text::text;
