//! Finding the work tree, the project root and the history from any directory.

use std::path::{Path, PathBuf};

use super::git::{self, GitDirs};

const OUR_DIRECTORY: &str = ".claude/pipeline";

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
            .find_map(|ancestor| std::fs::canonicalize(ancestor).ok())
            .unwrap_or_else(|| directory.to_owned());
        let home = home.and_then(|home| std::fs::canonicalize(home).ok());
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

    /// The same root in the main checkout, if this is a linked worktree.
    pub fn main_root(&self) -> Option<PathBuf> {
        let main = self.git.as_ref().filter(|git| git.is_linked())?.main_checkout()?;
        Some(main.join(self.root.strip_prefix(&self.tree).ok()?))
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

    pub fn history_path(&self) -> PathBuf {
        let outside_git = self.main_root().as_ref().unwrap_or(&self.root).join(OUR_DIRECTORY).join("history.db");
        match &self.git {
            // A history begun before `git init` stays in use.
            Some(git) if !outside_git.exists() => git.common.join("pipeline/history.db"),
            _ => outside_git,
        }
    }

    /// The repository's name, the same in every clone and worktree, then the root's place in it.
    pub fn name(&self) -> Option<String> {
        let last = |path: &Path| Some(path.file_name()?.to_string_lossy().trim_end_matches(".git").to_owned());
        let Some(git) = &self.git else {
            return last(&self.root);
        };
        let origin = git::config_value(&[git.common.join("config")], "remote \"origin\"", "url");
        // Only the last segment is kept: the rest of an address may hold a password.
        let remote = origin
            .as_deref()
            .and_then(|url| url.trim_end_matches("/.git").trim_end_matches('/').rsplit(['/', ':']).next())
            .filter(|name| !name.contains(['@', '?']));
        let repository = last(remote.map(Path::new).or(git.main_checkout()).unwrap_or(&git.common))?;
        Some(match self.root.strip_prefix(&self.tree) {
            Ok(inside) if inside != Path::new("") => format!("{repository}/{}", inside.display()),
            _ => repository,
        })
    }

    /// The address that git would put on a commit here, or failing that the name.
    pub fn git_user(&self, home: Option<&Path>) -> Option<String> {
        let personal = home.into_iter().flat_map(|home| [home.join(".gitconfig"), home.join(".config/git/config")]);
        let files: Vec<_> = self.git.iter().map(|git| git.common.join("config")).chain(personal).collect();
        git::config_value(&files, "user", "email").or_else(|| git::config_value(&files, "user", "name"))
    }

    /// A path as people in this project would write it.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}
