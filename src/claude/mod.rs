//! All that is particular to Claude Code.

mod paths;
pub mod settings;
pub mod skills;
pub mod transcript;

pub use paths::ClientPaths;
