//! All that is particular to Claude Code.

pub mod environment;
pub mod hook;
mod paths;
mod prices;
pub mod settings;
pub mod skills;
pub mod transcript;
pub mod usage;

pub use paths::ClientPaths;
