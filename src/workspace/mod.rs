//! The project's own files: its root, settings, skills, task lists and current-run file.

mod git;
mod locate;
pub mod ralph;
pub mod settings;
pub mod state_file;
pub mod tasks;
pub mod text;
pub mod yaml;

pub use git::{GitDirs, Head, config_value};
pub use locate::Project;
