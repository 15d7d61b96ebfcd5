//! Deleting old runs, together with the copies of them that we made.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::Result;
use crate::store::transfer::{PruneOrder, PrunePlan};
use crate::store::{RunKey, Store};
use crate::workspace::{self, Project, state_file};

/// Returns how many runs were deleted. `report` is told how many more have been looked at.
pub fn prune(
    store: &Store,
    project: Option<&Project>,
    order: &PruneOrder,
    plan: &PrunePlan,
    report: impl Fn(usize),
) -> Result<usize> {
    // The copies go first: after an interruption, nothing would say which runs they had held.
    remove_current_run_files(store, project, plan)?;
    plan.backups.iter().try_for_each(fs_err::remove_file)?;
    let deleted = store.prune(order, plan, report)?;
    if let Some(project) = project {
        super::history::remove_outdated_snapshots(store, project)?;
    }
    Ok(deleted)
}

fn remove_current_run_files(store: &Store, project: Option<&Project>, plan: &PrunePlan) -> Result<()> {
    // The files are only ever replaced under this lock.
    let _writer = store.write()?;
    // A project that has been moved has its file at a path that the database does not know.
    for path in store.written_state_files()?.into_iter().chain(project.and_then(current_run_file)) {
        if run_shown(store, &path).is_some_and(|key| plan.includes(key)) {
            fs_err::remove_file(path)?;
        }
    }
    Ok(())
}

fn current_run_file(project: &Project) -> Option<PathBuf> {
    Some(project.root.join(workspace::settings::load(project).ok()?.state_file))
}

/// `None` for a file that is missing or somebody else's.
fn run_shown(store: &Store, path: &Path) -> Option<RunKey> {
    let file: Value = serde_json::from_str(&state_file::read(path).ok()??).ok()?;
    let id: uuid::Uuid = file["currentRun"]["id"].as_str()?.parse().ok()?;
    store.find_run(&id.to_string()).ok()
}
