//! Where a project's history is kept.

use std::path::PathBuf;

use crate::store;
use crate::workspace::Project;

/// The project's history. One that was begun before `git init` moves into git's directory.
/// If it cannot move now, it stays in use where it is.
pub fn history_path(project: &Project) -> PathBuf {
    let proper = project.history_path();
    let outside_git = project.history_path_outside_git();
    if proper == outside_git || !outside_git.exists() {
        return proper;
    }
    if !proper.exists() && store::relocate(&outside_git, &proper).is_ok() {
        let _ = std::fs::remove_file(outside_git.with_added_extension("lock"));
    }
    if outside_git.exists() { outside_git } else { proper }
}
