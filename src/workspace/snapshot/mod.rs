//! Snapshots of the work tree, kept as git trees in a private object store.
//!
//! Git decides what is tracked and ignored. It works on a copy of the index, so the user's index, objects and refs
//! stay as they are. Every tree is written to our store, where `git gc` cannot remove it. The content of a committed
//! file is only borrowed from the repository.

mod committed;
mod diff;
mod exclusions;
mod listing;
mod patch;
mod retention;
mod stage;

use std::cell::Cell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use committed::CommittedFiles;
pub use exclusions::Exclusions;
pub use patch::{Patch, PatchForm};
use stage::Staged;

use super::git::Git;
use super::{GitDirs, Project};
use crate::error::{Error, Result};
use crate::model::snapshot::{Extent, ObjectId, Snapshot};
use crate::model::text::shorten;
use crate::os;

/// Outside git nobody has had a reason to write these down.
const IGNORED_WITHOUT_GIT: &str = "node_modules/\n.venv/\nvenv/\n__pycache__/\n.*_cache/\n.cache/\n.tox/\ntarget/\n\
    .next/\ncoverage/\nhtmlcov/\n.coverage\n.DS_Store\n.hg/\n.svn/\n.jj/\n";

/// Settings with which git would write outside our store, start a program, fetch, or refuse a file.
const OVERRIDES: [&str; 8] = [
    "core.splitIndex=false",
    "index.sparse=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "index.skipHash=true",
    "protocol.allow=never",
];

/// How long to wait for a clean-up of the store to end.
const LOCK_WAIT: Duration = Duration::from_secs(5);

pub struct SnapshotStore {
    directory: PathBuf,
    /// Shared by every process that uses the store, so that none removes what another has not recorded yet.
    lock: File,
    /// A cache of the last snapshot, by its key. Checks seldom change a file, so the one after them is mostly the same.
    latest: Cell<Option<(blake3::Hash, ObjectId)>>,
}

/// A work tree, with its git directories if it has any.
#[derive(Clone, Copy)]
struct WorkTree<'a> {
    top: &'a Path,
    git: Option<&'a GitDirs>,
}

impl<'a> WorkTree<'a> {
    fn of(project: &'a Project) -> Self {
        Self { top: &project.tree, git: project.git.as_ref() }
    }
}

/// Git repeats its complaint for every object that it tries, so only its last line is kept.
fn damaged(directory: &Path, cause: &Error) -> Error {
    let cause = cause.message.lines().next_back().unwrap_or_default();
    Error::new(format!("the snapshots in {} are damaged or gone: {}", directory.display(), shorten(cause, 120)))
        .hint("delete that directory (the history is not in it), then run `pipeline resume` or start again")
}

impl SnapshotStore {
    /// Makes the store if need be. It is laid out as a bare repository, which serves a project that has no git.
    pub fn open(directory: &Path) -> Result<Self> {
        if !directory.join("HEAD").exists() {
            os::create_private_directory(directory)?;
            for part in ["objects", "refs", "info"] {
                fs_err::create_dir_all(directory.join(part))?;
            }
            fs_err::write(directory.join(".gitignore"), "*\n")?;
            fs_err::write(directory.join("info/exclude"), IGNORED_WITHOUT_GIT)?;
            super::text::replace(&directory.join("HEAD"), |file| Ok(file.write_all(b"ref: refs/heads/main\n")?))?;
        }
        // Git would only say that the project is no repository.
        if !directory.join("objects").is_dir() {
            return Err(damaged(directory, &Error::new("there is no directory `objects`")));
        }
        let mut options = fs_err::OpenOptions::new();
        let lock = options.read(true).write(true).create(true).open(directory.join("lock"))?.into_file();
        let began = Instant::now();
        while matches!(lock.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)) && began.elapsed() < LOCK_WAIT {
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(Self { directory: directory.to_owned(), lock, latest: Cell::default() })
    }

    pub fn take(&self, project: &Project, exclusions: &Exclusions, scope: Extent) -> Result<Snapshot> {
        let tree = WorkTree::of(project);
        let staged = stage::stage(self, tree, exclusions, Path::new(""))?;
        let key = staged.cache_key(tree.top);
        let cached = self.latest.take().filter(|(earlier, _)| Some(*earlier) == key);
        let id = cached.map_or_else(|| self.write(tree, &staged), |(_, id)| Ok(id))?;
        self.latest.set(key.map(|key| (key, id.clone())));
        let sparse = staged.absent.iter().any(|path| path.starts_with(&scope.root));
        Ok(Snapshot {
            id,
            head_commit: staged.head_commit,
            uncommitted: staged.uncommitted,
            untracked: staged.untracked,
            scope: Extent { sparse, ..scope },
        })
    }

    fn write(&self, tree: WorkTree, staged: &Staged) -> Result<ObjectId> {
        staged.apply(self, tree)?;
        // Without sight of the repository's objects, git writes every tree that our store lacks.
        let id = self.git(tree, &staged.index()).args(["write-tree", "--missing-ok"]).start().line()?;
        self.note_growth(staged.stored_bytes);
        ObjectId::try_from(id).map_err(Error::new)
    }

    fn objects(&self) -> PathBuf {
        self.directory.join("objects")
    }

    /// Git, with our objects alone and this index.
    fn git(&self, tree: WorkTree, index: &Path) -> Git {
        let git = Git::within(tree.top)
            .env("GIT_INDEX_FILE", index)
            .env("GIT_OBJECT_DIRECTORY", self.objects())
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .args(OVERRIDES.into_iter().flat_map(|setting| ["-c", setting]));
        match tree.git {
            Some(_) => git,
            None => git.env("GIT_DIR", &self.directory).env("GIT_WORK_TREE", tree.top),
        }
    }

    /// Like `git`, and able to read the repository's own objects.
    fn git_borrowing(&self, tree: WorkTree, index: &Path) -> Git {
        self.git_borrowing_from(tree, index, tree.git)
    }

    fn git_borrowing_from<'a>(
        &self,
        tree: WorkTree,
        index: &Path,
        lenders: impl IntoIterator<Item = &'a GitDirs>,
    ) -> Git {
        // Unquoted, a colon in the path would make it two.
        let quoted = |dirs: &GitDirs| {
            let path = dirs.common.join("objects").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
            format!("\"{path}\"")
        };
        let paths: Vec<_> = lenders.into_iter().map(quoted).collect();
        self.git(tree, index).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", paths.join(if cfg!(windows) { ";" } else { ":" }))
    }

    /// For a command that needs no index, and is quicker without reading one.
    fn no_index(&self) -> PathBuf {
        self.directory.join("no-index")
    }
}
