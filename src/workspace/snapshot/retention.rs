//! Keeping the snapshot store within its size.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::{SnapshotStore, WorkTree};
use crate::error::Result;
use crate::model::snapshot::ObjectId;
use crate::workspace::Project;

/// What a clean-up leaves, besides the snapshots that open runs need.
const KEPT_BYTES: u64 = 256 << 20;
/// How much may be added between two clean-ups.
const GROWTH_BYTES: u64 = 32 << 20;
/// The least room that a file takes on disk.
const BLOCK_BYTES: u64 = 4096;
/// A guess at what the trees of one snapshot add.
const TREE_BYTES: u64 = 16 * BLOCK_BYTES;

struct LooseObject {
    path: PathBuf,
    bytes: u64,
}

impl SnapshotStore {
    pub(super) fn scratch_directory(&self) -> Result<TempDir> {
        let parent = self.directory.join("scratch");
        fs_err::create_dir_all(&parent)?;
        Ok(tempfile::tempdir_in(parent)?)
    }

    fn growth_file(&self) -> PathBuf {
        self.directory.join("growth")
    }

    /// An estimate of the bytes added since the last clean-up. Measuring would take longer than a snapshot does.
    fn growth(&self) -> u64 {
        fs::read_to_string(self.growth_file()).ok().and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    pub(super) fn note_growth(&self, file_bytes: u64) {
        // A lost update only delays the next clean-up.
        let _ = fs::write(self.growth_file(), (self.growth() + file_bytes + TREE_BYTES).to_string());
    }

    pub fn is_due_for_clean_up(&self) -> bool {
        self.growth() >= GROWTH_BYTES
    }

    /// Keeps the `needed` snapshots, then as many of the `recent` ones as fit, and removes every other object.
    /// `wanted` gives the two lists once no other process can add to them. If one is using the store, this is left
    /// to the next to take a snapshot, and the answer is false.
    pub fn clean_up(
        self,
        project: &Project,
        wanted: impl FnOnce() -> Result<(Vec<ObjectId>, Vec<ObjectId>)>,
    ) -> Result<bool> {
        self.lock.unlock()?;
        if self.lock.try_lock().is_err() {
            self.note_growth(GROWTH_BYTES);
            return Ok(false);
        }
        let (needed, recent) = wanted()?;
        let mut doomed = self.loose_objects()?;
        let roots: Vec<_> = needed.iter().chain(&recent).map(ObjectId::as_str).collect();
        let roots: Vec<_> = roots.into_iter().filter(|root| doomed.contains_key(*root)).collect();
        let reachable = self.reachable(project, &roots)?;

        let optional: HashSet<_> = recent.iter().filter(|id| !needed.contains(id)).map(ObjectId::as_str).collect();
        let mut kept_bytes = 0;
        for id in reachable.lines() {
            if kept_bytes > KEPT_BYTES && optional.contains(id) {
                break;
            }
            kept_bytes += doomed.remove(id).map_or(0, |object| object.bytes);
        }
        doomed.values().try_for_each(|object| fs_err::remove_file(&object.path))?;
        // Whatever is there was left by a process that was killed.
        let _ = fs::remove_dir_all(self.directory.join("scratch"));
        fs_err::write(self.growth_file(), "0")?;
        Ok(true)
    }

    /// The ids of the roots and of all that they hold, one to a line, each under the first root that holds it.
    fn reachable(&self, project: &Project, roots: &[&str]) -> Result<String> {
        let input: String = roots.iter().flat_map(|root| [root, "\n"]).collect();
        let command = ["rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"];
        let output = self.git(WorkTree::of(project), &self.no_index()).args(command).output_given(input.as_bytes())?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// By id. Nothing packs this store, so these are all of its objects.
    fn loose_objects(&self) -> Result<HashMap<String, LooseObject>> {
        let mut objects = HashMap::new();
        for entry in walkdir::WalkDir::new(self.objects()).min_depth(2).max_depth(2).into_iter().flatten() {
            let path = entry.into_path();
            let parts = path.strip_prefix(self.objects()).unwrap_or(&path).iter();
            let id = parts.map(|part| part.to_string_lossy()).collect();
            let bytes = fs_err::metadata(&path)?.len().next_multiple_of(BLOCK_BYTES);
            objects.insert(id, LooseObject { path, bytes });
        }
        Ok(objects)
    }
}
