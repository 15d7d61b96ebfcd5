//! `init`, `doctor` and the skill templates.

pub mod doctor;
mod ignore_block;
pub mod init;
mod templates;

use crate::claude::ClientPaths;
use crate::workspace::Project;

/// A project, and the client's own files that also apply to it.
#[derive(Clone, Copy)]
pub struct Installation<'a> {
    pub project: &'a Project,
    pub client: &'a ClientPaths,
}
