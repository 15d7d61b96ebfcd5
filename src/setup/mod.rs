//! `init`, `doctor` and the skill templates.

mod add_check;
pub mod doctor;
mod ignore_block;
pub mod init;
mod templates;
pub mod test_command;

use crate::claude::ClientPaths;
use crate::workspace::Project;

/// A project, and the client's own files that also apply to it.
#[derive(Clone, Copy)]
pub struct Installation<'a> {
    pub project: &'a Project,
    pub client: &'a ClientPaths,
}
