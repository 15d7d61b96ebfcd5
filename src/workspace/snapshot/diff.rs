//! The files in which two snapshots differ.

use super::listing::{object_id, records};
use super::{Exclusions, SnapshotStore, WorkTree, damaged};
use crate::error::Result;
use crate::model::snapshot::{Baseline, FileChange, ObjectId};
use crate::os;
use crate::workspace::Project;
use crate::workspace::git::Git;

impl SnapshotStore {
    pub fn diff(
        &self,
        project: &Project,
        exclusions: &Exclusions,
        from: &Baseline,
        to: &ObjectId,
    ) -> Result<Vec<FileChange>> {
        let tree = WorkTree::of(project);
        let git = || self.git(tree, &self.no_index());
        let from_nothing = || {
            let empty = git().args(["hash-object", "-t", "tree", "--stdin"]).start().line()?;
            diff_tree(git(), &empty, to)
        };
        let changes = match from {
            Baseline::Snapshot(from) => diff_tree(git(), from.as_str(), to),
            Baseline::Commit(commit) => {
                diff_tree(self.git_borrowing(tree, &self.no_index()), commit.as_str(), to).or_else(|_| from_nothing())
            }
            Baseline::Empty => from_nothing(),
        };
        let mut changes = changes.map_err(|error| damaged(&self.directory, &error))?;
        changes.retain(|change| !exclusions.covers(&change.path));
        Ok(changes)
    }
}

pub(super) fn diff_tree(git: Git, from: &str, to: &ObjectId) -> Result<Vec<FileChange>> {
    let options = ["diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
    let output = git.args(options).args([from, to.as_str(), "--"]).output()?;
    let records: Vec<_> = records(&output).collect();
    // Each file is ":old-mode new-mode old-id new-id status", and then its path.
    let change = |[header, path]: &[&[u8]; 2]| {
        let fields: Vec<_> = header.split(|byte| *byte == b' ').collect();
        let [_, mode, before, after, _] = fields[..] else { return None };
        Some(FileChange {
            path: os::path_from_bytes(path).to_owned(),
            before: object_id(before),
            after: object_id(after),
            is_file: mode.starts_with(b"100"),
        })
    };
    Ok(records.as_chunks().0.iter().filter_map(change).collect())
}
