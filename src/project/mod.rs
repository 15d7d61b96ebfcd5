//! The project's own files: its root, settings, skills, task lists and current-run file.

mod git;
mod locate;
pub mod settings;
pub mod skills;
pub mod tasks;
pub mod text;
mod yaml;

pub use git::{GitDirs, Head};
pub use locate::Project;
