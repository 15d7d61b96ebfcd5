//! The content of a work tree at one moment, and how two such moments differ.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::id::Fingerprint;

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
}

/// A snapshot that has just been taken. Its paths start from the top of the work tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Snapshot {
    pub id: ObjectId,
    pub head_commit: Option<ObjectId>,
    /// Added, changed or deleted since that commit.
    pub uncommitted: BTreeSet<PathBuf>,
    pub untracked: BTreeSet<PathBuf>,
}

impl Snapshot {
    pub fn state(&self) -> TreeState {
        TreeState {
            snapshot: self.id.clone(),
            head_commit: self.head_commit.clone(),
            dirty: !self.uncommitted.is_empty(),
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
