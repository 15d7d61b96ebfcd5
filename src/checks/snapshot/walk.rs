//! Listing the files that count: tracked or not ignored, and not ours.

use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::File;
use super::ignore::Rules;
use super::index::Index;
use crate::error::{Error, Result};
use crate::os::{self, FileStamp};
use crate::workspace::GitDirs;

const MAX_UNTRACKED: usize = 200_000;
/// Fewer tracked files than this are done before threads would have started.
const WORTH_THREADS: usize = 2000;
const MAX_THREADS: usize = 8;

/// What tools write about the work, as opposed to the work.
pub struct Ours(Vec<Vec<u8>>);

impl Ours {
    pub fn new(tree: &Path, paths: &[PathBuf]) -> Self {
        let inside = paths.iter().filter_map(|path| path.strip_prefix(tree).ok());
        Self(inside.map(|path| path.components().collect::<PathBuf>().into_os_string().into_encoded_bytes()).collect())
    }

    fn has(&self, path: &[u8], name: &[u8]) -> bool {
        let is_in_claude = || path[..path.len() - name.len()].ends_with(b".claude/");
        match name {
            b".git" | b".ralph-state.json" | b".current-spec" | b".progress.md" => true,
            b"worktrees" | b"settings.local.json" if is_in_claude() => true,
            _ => name.starts_with(b".pipeline-") || self.0.iter().any(|ours| ours == path),
        }
    }

    /// Whether the path, or a directory above it, is ours.
    pub fn covers(&self, path: &[u8]) -> bool {
        let mut start = 0;
        path.split(|byte| *byte == b'/').any(|name| {
            start += name.len() + 1;
            self.has(&path[..start - 1], name)
        })
    }
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<File>,
    pub lacks_tracked: bool,
}

/// A directory that is yet to be listed.
struct Directory {
    /// From the top of the tree, with a slash at the end. Empty for the top.
    path: OsString,
    /// Of the nearest repository, whose own path is `base` bytes long.
    index: Arc<Index>,
    base: usize,
    /// The index's entries under this directory.
    tracked: Range<usize>,
    /// `None` inside an ignored directory, where only tracked files count.
    rules: Option<Arc<Rules>>,
}

struct Walk<'a> {
    tree: &'a Path,
    home: Option<&'a Path>,
    ours: &'a Ours,
    untracked: AtomicUsize,
}

/// What listing some directories gave.
#[derive(Default)]
struct Harvest {
    found: Found,
    directories: Vec<Directory>,
}

/// `git` is the tree's own git directory and the common one.
pub fn walk(tree: &Path, git: Option<(&Path, &Path)>, home: Option<&Path>, ours: &Ours) -> Result<Found> {
    let walk = Walk { tree, home, ours, untracked: AtomicUsize::new(0) };
    let top = match git {
        Some((own, common)) => walk.repository(OsString::new(), own, common)?,
        None => Directory {
            path: OsString::new(),
            index: Arc::default(),
            base: 0,
            tracked: 0..0,
            rules: Some(Rules::without_git()),
        },
    };
    let is_large = top.tracked.len() >= WORTH_THREADS;
    let threads =
        if is_large { std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS) } else { 1 };
    let found = Found { files: Vec::with_capacity(top.tracked.len() + 64), lacks_tracked: false };
    let mut all = Harvest { found, directories: vec![top] };
    while !all.directories.is_empty() {
        walk.level(&mut all, threads)?;
    }
    Ok(all.found)
}

impl Walk<'_> {
    /// Lists the directories in `all`, and leaves theirs in their place.
    fn level(&self, all: &mut Harvest, threads: usize) -> Result<()> {
        let helpers = threads.min(all.directories.len()) - 1;
        let queue = Mutex::new(std::mem::take(&mut all.directories));
        let work = |harvest: &mut Harvest| {
            std::iter::from_fn(|| queue.lock().ok()?.pop()).try_for_each(|directory| self.list(&directory, harvest))
        };
        let help = || {
            let mut harvest = Harvest::default();
            work(&mut harvest).map(|()| harvest)
        };
        std::thread::scope(|scope| {
            // A thread that cannot be started leaves its share to the others.
            let helpers: Vec<_> =
                (0..helpers).flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, help)).collect();
            work(all)?;
            for helper in helpers {
                let Harvest { found, directories } =
                    helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                all.found.files.extend(found.files);
                all.found.lacks_tracked |= found.lacks_tracked;
                all.directories.extend(directories);
            }
            Ok(())
        })
    }

    fn repository(&self, path: OsString, own: &Path, common: &Path) -> Result<Directory> {
        let (index, base) = (Arc::new(Index::read(own, common)?), path.len());
        let rules = Some(Rules::of_repository(common, self.home, base));
        Ok(Directory { path, tracked: 0..index.entries.len(), index, base, rules })
    }

    fn list(&self, directory: &Directory, harvest: &mut Harvest) -> Result<()> {
        let Directory { index, base, tracked, .. } = directory;
        let place = self.tree.join(&directory.path);
        // Like git, this passes over a directory that it may not read.
        let listing = fs::read_dir(&place).into_iter().flatten().flatten();
        let entries: Vec<_> =
            listing.take(MAX_UNTRACKED + tracked.len() + 2).map(|entry| (entry.file_name(), entry)).collect();
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);

        if directory.path.len() > *base
            && has(".git")
            && let Some(git) = GitDirs::of(&place)
        {
            if !git.is_linked() {
                harvest.directories.push(self.repository(directory.path.clone(), &git.own, &git.common)?);
            }
            return Ok(());
        }
        let mut rules = directory.rules.clone();
        if has(".gitignore") {
            rules = rules.map(|rules| rules.with_file(&place.join(".gitignore"), directory.path.len()));
        }

        let mut seen = vec![false; tracked.len()];
        let mut mark = |range: Range<usize>| seen[range.start - tracked.start..range.end - tracked.start].fill(true);
        for (name, entry) in &entries {
            let mut path = OsString::with_capacity(directory.path.len() + name.len() + 1);
            path.extend([directory.path.as_os_str(), name]);
            if self.ours.has(path.as_encoded_bytes(), name.as_encoded_bytes()) {
                continue;
            }
            let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let position = index.find(tracked.clone(), &path.as_encoded_bytes()[*base..]);
            let is_ignored = position.is_none()
                && rules.as_ref().is_none_or(|rules| rules.ignores(path.as_encoded_bytes(), is_directory));
            if is_directory {
                path.push("/");
                let below = index.under(tracked.clone(), &path.as_encoded_bytes()[*base..]);
                if below.is_empty() {
                    if is_ignored {
                        continue;
                    }
                    self.count_untracked()?;
                }
                mark(below.clone());
                let rules = rules.clone().filter(|_| !is_ignored);
                harvest.directories.push(Directory { path, index: index.clone(), base: *base, tracked: below, rules });
            } else if !is_ignored {
                match position {
                    Some(position) => mark(position..position + 1),
                    None => self.count_untracked()?,
                }
                harvest.found.files.extend(file(entry, path, index, position));
            }
        }
        let mut unseen =
            index.entries[tracked.clone()].iter().zip(seen).filter(|(entry, seen)| !seen && entry.is_expected);
        let top = &directory.path.as_encoded_bytes()[..*base];
        harvest.found.lacks_tracked |= unseen.any(|(entry, _)| !self.ours.covers(&[top, index.path(entry)].concat()));
        Ok(())
    }

    fn count_untracked(&self) -> Result<()> {
        if self.untracked.fetch_add(1, Relaxed) < MAX_UNTRACKED {
            return Ok(());
        }
        Err(Error::new(format!(
            "{} holds more than {MAX_UNTRACKED} files that git neither tracks nor ignores",
            self.tree.display()
        ))
        .hint("list generated directories in .gitignore, or work in the project's own directory"))
    }
}

/// `None` for a socket, a pipe or a device, and for a file that has just gone.
fn file(entry: &DirEntry, path: OsString, index: &Index, position: Option<usize>) -> Option<File> {
    let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file() || metadata.is_symlink())?;
    let (stamp, indexed) = (FileStamp::of(&metadata), position.map(|position| &index.entries[position]));
    let content = indexed.filter(|entry| entry.stamp == Some(stamp)).map(|entry| entry.id);
    Some(File {
        seed: xxh3_64_with_seed(path.as_encoded_bytes(), u64::from(os::is_executable(&metadata))),
        path: path.into(),
        stamp,
        size: metadata.len(),
        is_link: metadata.is_symlink(),
        format: index.format,
        content,
        is_vouched_for: content.is_some(),
        indexed: indexed.map(|entry| entry.id),
    })
}
