//! The content of a work tree at one moment, and how two such moments differ.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::id::Fingerprint;
use super::text::with_slashes;

/// Git's name for a tree or for a file's content.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);

impl ObjectId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(u64::from_str_radix(&self.0[..16], 16).unwrap_or_default())
    }
}

impl TryFrom<String> for ObjectId {
    type Error = &'static str;

    /// Ids become arguments of git, and can come from an import.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_hex = text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        if is_hex && matches!(text.len(), 40 | 64) { Ok(Self(text)) } else { Err("a git id is 40 or 64 hex digits") }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The code that a check ran on, or that an attempt ended on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TreeState {
    pub snapshot: ObjectId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head_commit: Option<ObjectId>,
    /// Whether the files differed from that commit.
    pub dirty: bool,
    #[serde(default, skip_serializing_if = "Extent::is_whole")]
    pub scope: Extent,
}

/// Which project a snapshot was taken for, and what it left out besides our own files.
/// Its paths start from the top of the work tree, and have `/` between their parts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Extent {
    /// Two projects in one repository can declare the same check, and mean different things by it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub root: String,
    /// Task lists, and files that the checks write.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub left_out: BTreeSet<String>,
    /// Some of the project's files or submodules were not checked out. The snapshot names them, but no check saw them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sparse: bool,
}

impl Extent {
    /// Every result stores the list. A file that does not fit only makes `verify` stricter.
    const MOST_LEFT_OUT: usize = 50;

    pub fn new<'a>(root: &Path, left_out: impl IntoIterator<Item = &'a String>) -> Self {
        let mut left_out: Vec<_> = left_out.into_iter().map(|path| with_slashes(Path::new(path))).collect();
        // Task lists come before whatever the checks write.
        left_out.sort_by_key(|path| (!path.ends_with(".md"), path.len()));
        left_out.truncate(Self::MOST_LEFT_OUT);
        Self { root: with_slashes(root), left_out: left_out.into_iter().collect(), sparse: false }
    }

    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }
}

/// A snapshot that has just been taken. Its paths start from the top of the work tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub id: ObjectId,
    pub head_commit: Option<ObjectId>,
    /// Added, changed or deleted since that commit.
    pub uncommitted: BTreeSet<PathBuf>,
    pub untracked: BTreeSet<PathBuf>,
    pub scope: Extent,
}

impl Snapshot {
    pub fn state(&self) -> TreeState {
        TreeState {
            snapshot: self.id.clone(),
            head_commit: self.head_commit.clone(),
            dirty: !self.uncommitted.is_empty(),
            scope: self.scope.clone(),
        }
    }
}

/// What a snapshot is compared with.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Baseline {
    Snapshot(ObjectId),
    /// Stands in for a snapshot that was never taken. If git no longer has the commit, every file differs.
    Commit(ObjectId),
    Empty,
}

/// One file that differs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    /// From the top of the work tree.
    pub path: PathBuf,
    pub before: Option<ObjectId>,
    pub after: Option<ObjectId>,
    /// It is now a regular file: neither deleted nor a symbolic link.
    pub is_file: bool,
}

/// A file on which a check has failed. It is remembered across runs, so that starting again forgets no failure.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct FailedFile {
    /// From the top of the work tree.
    pub path: String,
    /// The content that failed. `None` if the file had been deleted.
    pub content: Option<ObjectId>,
    /// Its content before the run that broke it.
    pub original: Option<ObjectId>,
    /// The check has since passed on other content.
    pub fixed: bool,
}
