//! The project's own files: its root, settings, skills, task lists and current-run file.

pub mod commit;
pub mod git;
mod locate;
pub mod origin;
pub mod remote;
#[cfg(test)]
mod schemas;
pub mod settings;
pub mod snapshot;
pub mod state_file;
pub mod tasks;
pub mod text;
pub mod yaml;

pub use git::GitDirs;
pub use locate::{OUR_DIRECTORY, Project};
