//! The id that a snapshot of a commit's files would have.
//!
//! A snapshot is not simply the commit's tree: it leaves some files out, and holds the files of submodules. A history
//! can have hundreds of different task lists left out, so only the directories above an edit are made again, and
//! `git mktree` makes those of all variants at once, a level at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::Exclusions;
use super::listing::{object_id, records};
use crate::error::{Error, Result};
use crate::model::snapshot::ObjectId;
use crate::os;
use crate::workspace::GitDirs;
use crate::workspace::commit::Commit;

const TREE: &str = "040000 tree";
const SUBMODULE: &[u8] = b"160000 commit ";

/// By path: the mode, type and id that it gets, or `None` to remove it.
type Edits = BTreeMap<PathBuf, Option<Vec<u8>>>;

/// All that a commit holds, with its submodules' files.
pub struct CommittedFiles<'a> {
    commit: &'a Commit,
    /// By directory and then by path: the mode, type and id, as `git ls-tree` prints them.
    directories: HashMap<PathBuf, BTreeMap<PathBuf, Vec<u8>>>,
    /// What every variant needs.
    edits: Edits,
    pub missing_submodules: Vec<String>,
}

impl<'a> CommittedFiles<'a> {
    pub fn read(commit: &'a Commit, exclusions: &Exclusions) -> Result<Self> {
        let mut files =
            Self { commit, directories: HashMap::new(), edits: Edits::new(), missing_submodules: Vec::new() };
        files.add(commit, Path::new(""), exclusions)?;
        Ok(files)
    }

    fn add(&mut self, commit: &Commit, prefix: &Path, exclusions: &Exclusions) -> Result<()> {
        let listing = commit.git().args(["ls-tree", "-r", "-t", "-z", "--full-tree", commit.id.as_str()]).output()?;
        for record in records(&listing) {
            let Some(tab) = memchr::memchr(b'\t', record) else { continue };
            let (fields, path) = (&record[..tab], prefix.join(os::path_from_bytes(&record[tab + 1..])));
            if exclusions.covers(&path) {
                self.edits.insert(path.clone(), None);
            } else if let Some(id) = fields.strip_prefix(SUBMODULE).and_then(object_id) {
                self.add_submodule(id, &path, exclusions)?;
            }
            self.directories.entry(parent(&path).to_owned()).or_default().insert(path, fields.to_owned());
        }
        Ok(())
    }

    fn add_submodule(&mut self, id: ObjectId, path: &Path, exclusions: &Exclusions) -> Result<()> {
        let commit = Commit { id, top: self.commit.top.join(path) };
        let tree = || commit.git().args(["rev-parse", "--verify", &format!("{}^{{tree}}", commit.id)]).start().line();
        let Some(Ok(tree)) = GitDirs::of(&commit.top).map(|_| tree()) else {
            self.missing_submodules.push(path.display().to_string());
            return Ok(());
        };
        self.add(&commit, path, exclusions)?;
        let has_files = self.directories.contains_key(path);
        self.edits.insert(path.to_owned(), has_files.then(|| format!("{TREE} {tree}").into_bytes()));
        Ok(())
    }

    pub fn has(&self, path: &str) -> bool {
        let path = Path::new(path);
        self.directories.get(parent(path)).is_some_and(|entries| entries.contains_key(path))
    }

    /// For each set of paths, the id of a snapshot that leaves them out.
    pub fn snapshots_without(&self, variants: &[BTreeSet<String>]) -> Result<Vec<ObjectId>> {
        let with_removals = |left_out: &BTreeSet<String>| {
            let mut edits = self.edits.clone();
            edits.extend(left_out.iter().map(|path| (PathBuf::from(path), None)));
            edits
        };
        let mut variants: Vec<_> = variants.iter().map(with_removals).collect();
        let deepest = variants.iter().flat_map(Edits::keys).map(|path| depth(path)).max().unwrap_or(0);
        for level in (2..=deepest).rev() {
            self.remake_parents(&mut variants, level)?;
        }
        let tops: Vec<_> = variants.iter().map(|edits| self.listing(Path::new(""), edits)).collect();
        self.make_trees(&tops)
    }

    /// Turns the edits at one depth into edits of their directories.
    fn remake_parents(&self, variants: &mut [Edits], level: usize) -> Result<()> {
        let mut remade = Vec::new();
        let mut listings = Vec::new();
        for (variant, edits) in variants.iter_mut().enumerate() {
            let edited = edits.keys().filter(|path| depth(path) == level);
            for directory in edited.map(|path| parent(path).to_owned()).collect::<BTreeSet<_>>() {
                let listing = self.listing(&directory, edits);
                // Git has no empty directories.
                if listing.is_empty() || edits.get(&directory) == Some(&None) {
                    edits.insert(directory, None);
                } else {
                    remade.push((variant, directory));
                    listings.push(listing);
                }
            }
        }
        for ((variant, directory), id) in remade.into_iter().zip(self.make_trees(&listings)?) {
            variants[variant].insert(directory, Some(format!("{TREE} {id}").into_bytes()));
        }
        Ok(())
    }

    /// A directory's entries after the edits, as `git mktree -z` takes them.
    fn listing(&self, directory: &Path, edits: &Edits) -> Vec<u8> {
        let mut listing = Vec::new();
        for (path, fields) in self.directories.get(directory).into_iter().flatten() {
            let Some(fields) = edits.get(path).map_or(Some(fields), Option::as_ref) else { continue };
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            listing.extend([fields, &b"\t"[..], name, b"\0"].concat());
        }
        listing
    }

    fn make_trees(&self, listings: &[Vec<u8>]) -> Result<Vec<ObjectId>> {
        if listings.is_empty() {
            return Ok(Vec::new());
        }
        // Only the ids are wanted, so the trees are kept out of the repository.
        let objects = tempfile::tempdir()?;
        let git = self.commit.git().env("GIT_OBJECT_DIRECTORY", objects.path()).env("GIT_NO_LAZY_FETCH", "1");
        let input: Vec<_> = listings.iter().flat_map(|listing| listing.iter().chain(b"\0")).copied().collect();
        let ids = git.args(["mktree", "-z", "--missing", "--batch"]).output_given(&input)?;
        String::from_utf8_lossy(&ids).lines().map(|id| ObjectId::try_from(id.to_owned()).map_err(Error::new)).collect()
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn depth(path: &Path) -> usize {
    path.iter().count()
}
