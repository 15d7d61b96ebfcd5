//! Bringing a copy of git's index into line with the work tree.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::listing::{Difference, IndexEntry, Status, records};
use super::{Exclusions, SnapshotStore, WorkTree};
use crate::error::{Error, Result};
use crate::model::snapshot::ObjectId;
use crate::os;
use crate::workspace::GitDirs;

const MOST_UNTRACKED: usize = 200_000;
/// Uncommitted files are copied into the store up to these sizes. The rest are known by their size and times.
const LARGEST_STORED: u64 = 16 << 20;
const MOST_STORED: u64 = 64 << 20;

/// The digits of an id in a repository that uses SHA-1.
const SHA1_DIGITS: usize = 40;
/// The fields of an index entry, less its id.
const MODE_AND_STAGE: &str = "100644  0";

/// A copy of the index, and how the work tree differs from it. Its sets of paths start from the top of the outermost tree.
pub(super) struct Staged {
    directory: TempDir,
    pub head_commit: Option<ObjectId>,
    pub uncommitted: BTreeSet<PathBuf>,
    pub untracked: BTreeSet<PathBuf>,
    /// Not on disk: left out by a sparse checkout, or a submodule that is not checked out.
    pub absent: Vec<PathBuf>,
    pub stored_bytes: u64,
    /// What the index still lacks. `apply` adds it.
    edits: Edits,
    /// The hash of the index's entries before that.
    base: blake3::Hash,
}

impl Staged {
    pub fn index(&self) -> PathBuf {
        self.directory.path().join("index")
    }

    pub fn apply(&self, store: &SnapshotStore, tree: WorkTree) -> Result<()> {
        Index { store, tree, path: self.index() }.apply(&self.edits)
    }

    /// The hash of all that the snapshot is made from. `None` if a file has gone meanwhile.
    pub fn cache_key(&self, top: &Path) -> Option<blake3::Hash> {
        let mut key = blake3::Hasher::new();
        for part in [&self.base.as_bytes()[..], &self.edits.entries, &self.edits.files] {
            key.update(blake3::hash(part).as_bytes());
        }
        for path in records(&self.edits.files).map(|path| top.join(os::path_from_bytes(path))) {
            let metadata = fs::symlink_metadata(&path).ok()?;
            key.update(format!("{:?}", os::FileStamp::of(&metadata)).as_bytes());
            // Two writes within one tick of the clock leave the same stamp.
            match metadata.is_file() {
                true => key.update_reader(File::open(path).ok()?).ok()?,
                false => key.update(fs::read_link(path).ok()?.as_os_str().as_encoded_bytes()),
            };
        }
        Some(key.finalize())
    }
}

/// `prefix` is the way to this tree from the outermost one.
pub(super) fn stage(store: &SnapshotStore, tree: WorkTree, exclusions: &Exclusions, prefix: &Path) -> Result<Staged> {
    let mut staged = Staged {
        directory: store.scratch_directory()?,
        head_commit: None,
        uncommitted: BTreeSet::new(),
        untracked: BTreeSet::new(),
        absent: Vec::new(),
        stored_bytes: 0,
        edits: Edits::new(SHA1_DIGITS),
        base: blake3::hash(b""),
    };
    let index = Index { store, tree, path: staged.index() };
    index.copy_from_repository()?;
    let (listing, status) = index.read().map_err(|error| index.name_original(error))?;
    let status = Status::parse(&status);
    refuse_if_huge(&status, tree.top)?;

    let is_left_out = |path: &Path| match prefix.as_os_str().is_empty() {
        true => exclusions.covers(path),
        false => exclusions.covers(&prefix.join(path)),
    };
    let mut edits = Edits::new(index.id_digits(&listing)?);
    let mut directories = BTreeSet::new();
    for entry in IndexEntry::all(&listing) {
        edits.is_sparse |= entry.skips_work_tree();
        if is_left_out(entry.path) {
            edits.remove(entry.path);
        } else if entry.skips_work_tree() && fs::symlink_metadata(tree.top.join(entry.path)).is_err() {
            staged.absent.push(prefix.join(entry.path));
        } else if entry.is_submodule() {
            let is_checked_out = GitDirs::of(&tree.top.join(entry.path)).is_some();
            staged.absent.extend((!is_checked_out).then(|| prefix.join(entry.path)));
            directories.insert(entry.path);
        }
    }

    let mut files = Vec::new();
    for &(path, difference) in status.entries.iter().filter(|(path, _)| !is_left_out(path)) {
        match (difference, fs::symlink_metadata(tree.top.join(path))) {
            (Difference::None, _) => {}
            (Difference::Deleted, _) | (_, Err(_)) => edits.remove(path),
            (Difference::Untracked, Ok(metadata)) if metadata.is_dir() => {
                directories.insert(path);
                continue;
            }
            (_, Ok(metadata)) if metadata.is_dir() => drop(directories.insert(path)),
            (_, Ok(metadata)) if metadata.is_file() || metadata.is_symlink() => files.push((path, metadata)),
            (_, Ok(_)) => edits.remove(path),
        }
        staged.uncommitted.insert(prefix.join(path));
        if difference == Difference::Untracked {
            staged.untracked.insert(prefix.join(path));
        }
    }
    staged.stored_bytes = edits.add_files(files, tree.top);

    // Git would record only the commit of a nested repository, and so miss every edit in it.
    for path in directories {
        let top = tree.top.join(path);
        let Some(git) = GitDirs::of(&top).filter(|git| !git.is_linked()) else { continue };
        let nested_tree = WorkTree { top: &top, git: Some(&git) };
        let nested = stage(store, nested_tree, exclusions, &prefix.join(path))?;
        nested.apply(store, nested_tree)?;
        let listing = store.git_borrowing(nested_tree, &nested.index()).args(IndexEntry::COMMAND).output()?;
        edits.remove(path);
        IndexEntry::all(&listing).for_each(|entry| edits.add_nested(entry.fields, &path.join(entry.path)));
        if status.entries.contains(&(path, Difference::Untracked)) {
            staged.uncommitted.insert(prefix.join(path));
        }
        staged.uncommitted.extend(nested.uncommitted);
        staged.untracked.extend(nested.untracked);
        staged.absent.extend(nested.absent);
        staged.stored_bytes += nested.stored_bytes;
    }
    Ok(Staged { head_commit: status.head_commit, edits, base: blake3::hash(&listing), ..staged })
}

fn refuse_if_huge(status: &Status, top: &Path) -> Result<()> {
    let untracked = status.entries.iter().filter(|(_, difference)| *difference == Difference::Untracked);
    if untracked.count() <= MOST_UNTRACKED {
        return Ok(());
    }
    Err(Error::new(format!(
        "{} holds more than {MOST_UNTRACKED} files that git neither tracks nor ignores",
        top.display()
    ))
    .hint("list generated directories in .gitignore, or work in the project's own directory"))
}

/// Our copy of a work tree's index.
struct Index<'a> {
    store: &'a SnapshotStore,
    tree: WorkTree<'a>,
    path: PathBuf,
}

impl Index<'_> {
    fn git(&self) -> crate::workspace::git::Git {
        self.store.git_borrowing(self.tree, &self.path)
    }

    /// Afresh each time: a lasting copy would keep files that are ignored later, and miss `git add -f`.
    fn copy_from_repository(&self) -> Result<()> {
        let Some(git) = self.tree.git else { return Ok(()) };
        let mut original = match fs_err::File::open(git.own.join("index")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened?.into_file(),
        };
        let mut copy = File::create(&self.path)?;
        io::copy(&mut original, &mut copy)?;
        // By the index's time git knows which files may have been written again within the same clock tick.
        Ok(copy.set_modified(original.metadata()?.modified()?)?)
    }

    /// What git says of our copy is true of the original, which is the one to repair.
    fn name_original(&self, mut error: Error) -> Error {
        if let Some(git) = self.tree.git {
            let (copy, original) = (self.path.to_string_lossy(), git.own.join("index"));
            error.message = error.message.replace(&*copy, &original.to_string_lossy());
        }
        error
    }

    /// The index's entries, and the status of the work tree against them.
    fn read(&self) -> Result<(Vec<u8>, Vec<u8>)> {
        let status = self.git().args(Status::COMMAND).start();
        let listing = self.git().args(IndexEntry::COMMAND).output();
        let status = status.output()?;
        let listing = listing?;

        // These two flags make git overlook edits. A file that a sparse checkout leaves out keeps its flag.
        let assumed = self.clear_flag("--no-assume-unchanged", &listing, |entry| entry.is_assumed_unchanged())?;
        let may_be_sparse = self.tree.git.is_some_and(|git| git.own.join("info/sparse-checkout").exists());
        let skipped = self.clear_flag("--no-skip-worktree", &listing, |entry| {
            entry.skips_work_tree() && (!may_be_sparse || self.tree.top.join(entry.path).is_file())
        })?;
        let status = if assumed || skipped { self.git().args(Status::COMMAND).output()? } else { status };
        Ok((listing, status))
    }

    /// Returns whether any entry had the flag.
    fn clear_flag(&self, option: &str, listing: &[u8], has_flag: impl Fn(&IndexEntry) -> bool) -> Result<bool> {
        let mut paths = Vec::new();
        IndexEntry::all(listing).filter(has_flag).for_each(|entry| push_path(&mut paths, entry.path));
        if !paths.is_empty() {
            self.git().args(["update-index", option, "-z", "--stdin"]).output_given(&paths)?;
        }
        Ok(!paths.is_empty())
    }

    fn id_digits(&self, listing: &[u8]) -> Result<usize> {
        match IndexEntry::all(listing).next() {
            Some(entry) => Ok(entry.fields.len() - MODE_AND_STAGE.len()),
            None if self.tree.git.is_none() => Ok(SHA1_DIGITS),
            None => Ok(self.git().args(["hash-object", "--stdin"]).start().line()?.len()),
        }
    }

    fn apply(&self, edits: &Edits) -> Result<()> {
        // A sparse index must be written out in full while the repository's trees can still be read.
        if !edits.entries.is_empty() || edits.is_sparse {
            let command = ["update-index", "--force-write-index", "-z", "--index-info"];
            self.git().args(command).output_given(&edits.entries)?;
        }
        if !edits.files.is_empty() {
            let command = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            self.git().args(command).output_given(&edits.files)?;
        }
        Ok(())
    }
}

/// Changes to an index, as input for `git update-index`.
struct Edits {
    id_digits: usize,
    is_sparse: bool,
    /// Entries that are given outright.
    entries: Vec<u8>,
    /// Files for git to read.
    files: Vec<u8>,
}

impl Edits {
    fn new(id_digits: usize) -> Self {
        Self { id_digits, is_sparse: false, entries: Vec::new(), files: Vec::new() }
    }

    fn set(&mut self, fields: &[u8], path: &Path) {
        self.entries.extend(fields);
        self.entries.push(b'\t');
        push_path(&mut self.entries, path);
    }

    /// An id of another length cannot stand in this index, so one that is derived from it does.
    fn add_nested(&mut self, fields: &[u8], path: &Path) {
        if fields.len() == self.id_digits + MODE_AND_STAGE.len() {
            return self.set(fields, path);
        }
        let mode = String::from_utf8_lossy(&fields[..6]);
        self.set(format!("{mode} {} 0", &blake3::hash(fields).to_hex()[..self.id_digits]).as_bytes(), path);
    }

    fn remove(&mut self, path: &Path) {
        self.set(format!("0 {} 0", "0".repeat(self.id_digits)).as_bytes(), path);
    }

    /// Returns how many bytes git is given to store.
    fn add_files(&mut self, mut files: Vec<(&Path, Metadata)>, top: &Path) -> u64 {
        files.sort_by_key(|(_, metadata)| metadata.len());
        let mut stored = 0;
        for (path, metadata) in files {
            let fits = metadata.len() <= LARGEST_STORED && stored + metadata.len() <= MOST_STORED;
            if metadata.is_symlink() || (fits && os::is_readable(&top.join(path))) {
                stored += metadata.len();
                push_path(&mut self.files, path);
            } else {
                self.add_unread(path, &metadata);
            }
        }
        stored
    }

    /// Gives the file an id that no content has, and that changes whenever the file is written.
    fn add_unread(&mut self, path: &Path, metadata: &Metadata) {
        let id = blake3::hash(format!("{:?}", os::FileStamp::of(metadata)).as_bytes()).to_hex();
        self.remove(path);
        self.set(format!("100644 {} 0", &id[..self.id_digits]).as_bytes(), path);
    }
}

fn push_path(input: &mut Vec<u8>, path: &Path) {
    input.extend_from_slice(&os::path_to_bytes(path));
    input.push(0);
}
