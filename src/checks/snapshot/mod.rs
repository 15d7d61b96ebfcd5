//! What is in the work tree at one moment, and what has changed since another.
//!
//! A file is known by its git blob id, which git's index already holds for every file that nobody has touched. So a
//! snapshot costs one `stat` a file, and neither a touch nor a commit changes it.

mod ignore;
mod index;
mod walk;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use foldhash::HashSet;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::error::Result;
use crate::model::id::Fingerprint;
use crate::os::{self, FileStamp};
use index::ObjectFormat;

/// A larger file is known by its size and times, unless git's index vouches for it.
const LARGEST_READ: u64 = 16 << 20;
/// How many untracked files are read, newest first. The others are known by their size and times.
const UNTRACKED_FILES_READ: usize = 2000;
const UNTRACKED_BYTES_READ: u64 = 32 << 20;
/// File systems round times, so a younger file could be written again and keep its stamp.
const SETTLED: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    /// Absolute, existing and sorted.
    pub files: Vec<PathBuf>,
    /// Whether anything changed, deletions included.
    pub any: bool,
    /// Whether a file may be gone. A baseline holds no names, so nobody knows which.
    pub deletions: bool,
}

pub struct Snapshot {
    tree: PathBuf,
    git_dir: Option<PathBuf>,
    ours: walk::Ours,
    files: Vec<File>,
    /// Whether a file that git's index lists is gone.
    lacks_tracked: bool,
}

struct File {
    /// From the top of the tree.
    path: PathBuf,
    /// Of the path and the executable bit; the seed of the file's keys.
    seed: u64,
    stamp: FileStamp,
    size: u64,
    is_link: bool,
    format: ObjectFormat,
    /// The start of its blob id, if that is known.
    content: Option<u64>,
    /// Whether the id came from the index, and the file was not read.
    is_vouched_for: bool,
    /// The start of its blob id in git's index.
    indexed: Option<u64>,
}

impl File {
    fn content_key(&self) -> Option<u64> {
        self.content.map(|content| xxh3_64_with_seed(&content.to_le_bytes(), self.seed))
    }

    fn stamp_key(&self) -> u64 {
        let FileStamp { modified, changed, inode, size } = self.stamp;
        let fields = [modified[0], modified[1], changed[0], changed[1], inode, size].map(u32::to_le_bytes);
        xxh3_64_with_seed(fields.as_flattened(), self.seed)
    }

    fn key(&self) -> u64 {
        self.content_key().unwrap_or_else(|| self.stamp_key())
    }

    fn read(&mut self, tree: &Path, buffer: &mut Vec<u8>) {
        let path = tree.join(&self.path);
        buffer.clear();
        let read = if self.is_link {
            fs::read_link(path).map(|target| buffer.extend(target.as_os_str().as_encoded_bytes()))
        } else {
            os::open_without_waiting(&path).and_then(|file| file.take(LARGEST_READ).read_to_end(buffer)).map(drop)
        };
        self.content = read.ok().map(|()| self.format.blob_id(buffer));
    }
}

impl Snapshot {
    /// `ours` are absolute files and directories that never count.
    pub fn take(
        tree: &Path,
        git_dir: Option<&Path>,
        git_common_dir: Option<&Path>,
        home: Option<&Path>,
        ours: &[PathBuf],
    ) -> Result<Self> {
        let ours = walk::Ours::new(tree, ours);
        let git = git_dir.map(|own| (own, git_common_dir.unwrap_or(own)));
        let walk::Found { mut files, lacks_tracked } = walk::walk(tree, git, home, &ours)?;

        let (tracked, mut untracked): (Vec<_>, Vec<_>) = files
            .iter_mut()
            .filter(|file| file.content.is_none() && file.size <= LARGEST_READ)
            .partition(|file| file.indexed.is_some());
        untracked.sort_unstable_by_key(|file| std::cmp::Reverse((file.stamp.modified, file.seed)));
        let mut bytes = 0;
        let affordable = untracked.into_iter().take(UNTRACKED_FILES_READ).take_while(|file| {
            bytes += file.size;
            bytes <= UNTRACKED_BYTES_READ
        });
        let mut buffer = Vec::new();
        tracked.into_iter().chain(affordable).for_each(|file| file.read(tree, &mut buffer));
        Ok(Self { tree: tree.to_owned(), git_dir: git_dir.map(Path::to_owned), ours, files, lacks_tracked })
    }

    /// Equal for equal files, whatever has been touched, staged or committed in between.
    pub fn fingerprint(&self) -> Fingerprint {
        let sum = self.files.iter().fold(0, |sum: u64, file| sum.wrapping_add(file.key()));
        Fingerprint(xxh3_64(&sum.to_le_bytes()))
    }

    /// The number of files, and for each a key of its path and one of its content. It holds no names and no content.
    pub fn baseline(&self) -> Vec<u8> {
        let settled =
            (SystemTime::now() - SETTLED).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        // A file that was read now may go unread next time, or get another id when git commits it through a filter.
        let was_read = |file: &&File| file.content.is_some() && !file.is_vouched_for;
        let stamps = self.files.iter().filter(was_read).filter(|file| u64::from(file.stamp.changed[0]) < settled);
        let keys = self.files.iter().flat_map(|file| [file.seed, file.key()]).chain(stamps.map(File::stamp_key));
        std::iter::once(self.files.len() as u64).chain(keys).flat_map(u64::to_le_bytes).collect()
    }

    /// What differs from the baseline. Without one: what is not committed, or everything outside git.
    pub fn changes_since(&self, baseline: Option<&[u8]>) -> Changes {
        let Some((count, keys)) = baseline.and_then(|bytes| bytes.as_chunks().0.split_first()) else {
            return self.uncommitted();
        };
        let keys: HashSet<u64> = keys.iter().copied().map(u64::from_le_bytes).collect();
        let remaining = self.files.iter().filter(|file| keys.contains(&file.seed)).count();
        let lacks_some = u64::from_le_bytes(*count) > remaining as u64;
        self.changes(lacks_some, |file| !keys.contains(&file.key()) && !keys.contains(&file.stamp_key()))
    }

    fn uncommitted(&self) -> Changes {
        let staged = self.staged().unwrap_or_default();
        let staged: HashSet<_> =
            staged.split(|byte| *byte == 0).filter(|path| !path.is_empty() && !self.ours.covers(path)).collect();
        let present = self.files.iter().filter(|file| staged.contains(file.path.as_os_str().as_encoded_bytes()));
        self.changes(self.lacks_tracked || present.count() < staged.len(), |file| {
            file.indexed.is_none()
                || file.indexed != file.content
                || staged.contains(file.path.as_os_str().as_encoded_bytes())
        })
    }

    /// The paths in which the index differs from `HEAD`. Only git reads its packs; without it, the index must serve.
    fn staged(&self) -> Option<Vec<u8>> {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(self.git_dir.as_ref()?).current_dir(&self.tree);
        git.args(["diff", "--cached", "--name-only", "-z", "--no-renames"]).env_remove("GIT_INDEX_FILE");
        git.stdin(Stdio::null()).output().ok().map(|output| output.stdout)
    }

    fn changes(&self, deletions: bool, is_changed: impl Fn(&File) -> bool) -> Changes {
        let changed = self.files.iter().filter(|file| is_changed(file));
        let (mut files, mut any) = (Vec::new(), deletions);
        for file in changed {
            any = true;
            // A link to a directory or to nothing is no file to check.
            files.extend(Some(self.tree.join(&file.path)).filter(|path| !file.is_link || path.is_file()));
        }
        files.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Changes { files, any, deletions }
    }
}
/// The value of `key` under `[section]` in the first of `files` that sets it. Includes are not followed.
fn config_value(files: &[PathBuf], section: &str, key: &str) -> Option<String> {
    files.iter().find_map(|file| {
        let text = fs::read_to_string(file).ok()?;
        let (mut inside, mut found) = (false, None);
        for line in text.lines().map(str::trim) {
            if let Some((header, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                inside = header.trim().eq_ignore_ascii_case(section);
            } else if let Some((name, value)) = line.split_once('=')
                && inside
                && name.trim().eq_ignore_ascii_case(key)
            {
                found = value.split(['#', ';']).next().map(|value| value.trim().trim_matches('"').to_owned());
            }
        }
        found.filter(|value| !value.is_empty())
    })
}
