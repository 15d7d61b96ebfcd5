//! Finding the work tree, the project root and the history from any directory.

use std::path::{Path, PathBuf};

use super::git::GitDirs;
use crate::os;

pub const OUR_DIRECTORY: &str = ".claude/pipeline";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    /// The top of the work tree; outside git, the root.
    pub tree: PathBuf,
    /// Where settings are read and checks run.
    pub root: PathBuf,
    pub git: Option<GitDirs>,
}

impl Project {
    /// The project that `directory`, an absolute path, lies in. It need not exist any more.
    pub fn locate(directory: &Path, home: Option<&Path>) -> Self {
        let start = directory
            .ancestors()
            .find_map(|ancestor| os::real_path(ancestor).ok())
            .unwrap_or_else(|| directory.to_owned());
        let home = home.and_then(|home| os::real_path(home).ok());
        // Dotfile repositories and personal settings would otherwise swallow every project below the home directory.
        let candidates =
            || start.ancestors().take_while(|ancestor| *ancestor == start || Some(*ancestor) != home.as_deref());
        let marked = |directory: &&Path| directory.join(OUR_DIRECTORY).is_dir();

        let mut trees = candidates().filter_map(|ancestor| Some((ancestor, GitDirs::of(ancestor)?)));
        let Some((mut tree, mut git)) = trees.next() else {
            let root = candidates()
                .find(marked)
                .or_else(|| candidates().find(|ancestor| ancestor.join(".claude").is_dir()))
                .unwrap_or(&start);
            return Self { tree: root.to_owned(), root: root.to_owned(), git: None };
        };
        for (outer, outer_git) in trees {
            if !outer_git.has_submodule(outer, tree, &git) {
                break;
            }
            (tree, git) = (outer, outer_git);
        }
        let root = start.ancestors().take_while(|ancestor| *ancestor != tree).find(marked).unwrap_or(tree);
        Self { tree: tree.to_owned(), root: root.to_owned(), git: Some(git) }
    }

    /// The projects whose directories hold this one, nearest first.
    pub fn around(&self, home: Option<&Path>) -> impl Iterator<Item = Self> {
        let real_home = home.and_then(|home| os::real_path(home).ok());
        let outer = move |inner: &Self| {
            let parent = inner.tree.parent().filter(|parent| Some(*parent) != real_home.as_deref())?;
            Some(Self::locate(parent, home)).filter(|outer| outer.git.is_some() || outer.our_directory().is_dir())
        };
        std::iter::successors(outer(self), outer)
    }

    pub fn has_settings(&self) -> bool {
        self.settings_paths().any(|path| path.exists())
    }

    /// The same root in the main checkout, if this is a linked worktree.
    pub fn main_root(&self) -> Option<PathBuf> {
        let main = self.git.as_ref().filter(|git| git.is_linked())?.main_checkout()?;
        Some(main.join(self.root.strip_prefix(&self.tree).ok()?))
    }

    /// The root in each work tree of the repository.
    pub fn roots(&self) -> Vec<PathBuf> {
        let trees = self.git.iter().flat_map(GitDirs::work_trees);
        let others = trees.filter(|tree| *tree != self.tree).map(|tree| tree.join(self.root_in_tree()));
        // Joining an empty path leaves a slash at the end.
        others.map(|root| root.components().collect()).chain([self.root.clone()]).collect()
    }

    /// Whether both are one project, perhaps in different work trees.
    pub fn is(&self, other: &Self) -> bool {
        self.history_path() == other.history_path() && self.root_in_tree() == other.root_in_tree()
    }

    fn root_in_tree(&self) -> &Path {
        self.root.strip_prefix(&self.tree).unwrap_or(Path::new(""))
    }

    pub fn our_directory(&self) -> PathBuf {
        self.root.join(OUR_DIRECTORY)
    }

    /// Where the settings may be; the first that exists counts.
    pub fn settings_paths(&self) -> impl Iterator<Item = PathBuf> {
        [Some(self.root.clone()), self.main_root()]
            .into_iter()
            .flatten()
            .map(|root| root.join(OUR_DIRECTORY).join("config.yaml"))
    }

    /// Where the history belongs. In git's directory it is safe from `git clean` and from being committed.
    pub fn history_path(&self) -> PathBuf {
        self.git.as_ref().map_or_else(|| self.history_path_outside_git(), |git| git.common.join("pipeline/history.db"))
    }

    /// Where the history is, or was, while the project has no git.
    pub fn history_path_outside_git(&self) -> PathBuf {
        self.main_root().as_ref().unwrap_or(&self.root).join(OUR_DIRECTORY).join("history.db")
    }

    /// A path as people in this project would write it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}
