//! Work trees as the history names them, and as they are found now.

use std::path::{Path, PathBuf};

use super::Tracker;
use crate::engine::Situation;
use crate::model::live::{Location, Mode, Place};
use crate::model::text::with_slashes;
use crate::os;
use crate::store::TreeNames;
use crate::workspace::{GitDirs, Project};

/// Paths are compared as the text that the database holds.
pub(super) fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Follows a list that has been renamed only in case. Its old name still opens it, but would pass for another list's.
pub(super) fn respell_list(mode: &mut Mode, place: &Place) {
    if let Mode::Tasks(tasks) = mode
        && let Some(list) = os::spelling_on_disk(&place.directory().join(&tasks.file))
    {
        tasks.file = with_slashes(list.strip_prefix(place.directory()).unwrap_or(&list));
    }
}

impl Tracker {
    /// The directory that moves, or is copied, together with the history.
    fn anchor(&self) -> Option<&Path> {
        let anchor = self.project.git.as_ref().map_or(Some(&*self.project.tree), GitDirs::main_checkout);
        anchor.filter(|_| !self.is_history_shared)
    }

    pub(super) fn stored_name(&self, tree: &Path) -> String {
        text_of(self.anchor().and_then(|anchor| tree.strip_prefix(anchor).ok()).unwrap_or(tree))
    }

    pub(super) fn tree_named(&self, stored: &str) -> PathBuf {
        self.anchor().unwrap_or(&self.project.tree).join(stored).components().collect()
    }

    pub fn tree_names(&self) -> TreeNames {
        TreeNames { absolute: text_of(&self.project.tree), stored: self.stored_name(&self.project.tree) }
    }

    pub(super) fn location_of(&self, tree: &Path) -> Location {
        if tree == self.project.tree {
            return Location::SameRepository;
        }
        match (GitDirs::of(tree), &self.project.git) {
            (Some(theirs), Some(ours)) if theirs.common == ours.common => Location::SameRepository,
            _ if self.is_history_shared && tree.is_dir() => Location::OtherRepository,
            _ => Location::Gone,
        }
    }

    pub(super) fn place(&self) -> Place {
        let Project { tree, root, .. } = &self.project;
        Place { tree: tree.clone(), root: root.strip_prefix(tree).unwrap_or(Path::new("")).to_owned() }
    }

    pub(super) fn project_at(&self, place: &Place) -> Project {
        let git = if place.tree == self.project.tree { self.project.git.clone() } else { GitDirs::of(&place.tree) };
        Project { tree: place.tree.clone(), root: place.directory(), git }
    }

    pub(super) fn situation(&self) -> Situation {
        let linked = self.project.git.as_ref().filter(|git| git.is_linked());
        Situation {
            place: self.place(),
            main_checkout: linked.and_then(GitDirs::main_checkout).map(Path::to_owned),
            is_main_agent_here: self.caller.is_main_agent,
            may_run_checks: self.caller.may_run_checks,
        }
    }
}
