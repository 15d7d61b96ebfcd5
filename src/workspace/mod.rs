//! The project's own files: its root, settings, skills, task lists and current-run file.

pub mod git;
mod locate;
pub mod origin;
pub mod ralph;
pub mod settings;
pub mod state_file;
pub mod tasks;
pub mod text;
pub mod yaml;

pub use git::GitDirs;
pub use locate::Project;
