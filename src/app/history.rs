//! Where a project's history is kept, and what is kept beside it.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::os;
use crate::store::{self, Store};
use crate::workspace::Project;
use crate::workspace::snapshot::SnapshotStore;

const SNAPSHOTS: &str = "snapshots";
const CHECK_OUTPUT: &str = "output";
/// No store of the size that we allow holds more.
const MOST_SNAPSHOTS: u32 = 20_000;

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
        for part in [SNAPSHOTS, CHECK_OUTPUT] {
            let _ = std::fs::rename(outside_git.with_added_extension(part), proper.with_added_extension(part));
        }
    }
    if outside_git.exists() { outside_git } else { proper }
}

pub(super) fn snapshot_directory(history: &Path) -> PathBuf {
    history.with_added_extension(SNAPSHOTS)
}

pub(super) fn output_directory(history: &Path) -> PathBuf {
    history.with_added_extension(CHECK_OUTPUT)
}

/// The database and all that goes with it, by paths with no link or `..` in them.
pub(super) fn own_files(history: &Path) -> Vec<PathBuf> {
    let beside = |file: &Path| Some(os::real_path(file.parent()?).ok()?.join(file.file_name()?));
    let names = [beside(history), os::real_path(history).ok()];
    let with_suffix = |file: &PathBuf, suffix: &str| {
        let mut name = file.clone().into_os_string();
        name.push(suffix);
        PathBuf::from(name)
    };
    let suffixes = ["", "-wal", "-shm", "-journal", ".lock", ".snapshots", ".output"];
    let backups = (1..store::SCHEMA_VERSION).map(|version| format!(".v{version}.bak"));
    let suffixes: Vec<_> = suffixes.into_iter().map(str::to_owned).chain(backups).collect();
    names.iter().flatten().flat_map(|file| suffixes.iter().map(|suffix| with_suffix(file, suffix))).collect()
}

/// Keeps the snapshots that runs still compare with, and as many of the latest as fit.
/// Returns false if another process is using them, in which case the next to take one does this.
pub(super) fn clean_up_snapshots(snapshots: SnapshotStore, store: &Store, project: &Project) -> Result<bool> {
    snapshots.clean_up(project, || {
        let live = store.all_live()?;
        let needed =
            live.iter().flat_map(|row| row.state.snapshots()).cloned().chain(store.turn_baselines()?).collect();
        Ok((needed, store.recent_snapshots(MOST_SNAPSHOTS)?))
    })
}

/// After a pruning: removes the snapshots and the check output that only the pruned runs had.
pub(super) fn remove_outdated_snapshots(store: &Store, project: &Project) -> Result<bool> {
    let _ = std::fs::remove_dir_all(output_directory(store.path()));
    let directory = snapshot_directory(store.path());
    if directory.exists() { clean_up_snapshots(SnapshotStore::open(&directory)?, store, project) } else { Ok(true) }
}
