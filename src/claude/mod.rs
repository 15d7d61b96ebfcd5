//! All that is particular to Claude Code.

pub mod skills;
pub mod transcript;
