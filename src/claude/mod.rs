//! All that is particular to Claude Code.

pub mod environment;
pub mod hook;
mod paths;
pub mod settings;
pub mod skills;
pub mod transcript;

pub use paths::ClientPaths;
