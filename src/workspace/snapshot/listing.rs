//! Reading what git lists, in the formats that it keeps stable for programs.

use std::path::Path;

use crate::model::snapshot::ObjectId;
use crate::os;

pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    // `split` would look at a large index's megabytes one byte at a time.
    let mut next_start = 0;
    let record_before = move |end: usize| &output[std::mem::replace(&mut next_start, end + 1)..end];
    memchr::memchr_iter(0, output).chain([output.len()]).map(record_before).filter(|record| !record.is_empty())
}

/// `None` for git's all-zero id, which stands for no object.
pub(super) fn object_id(text: &[u8]) -> Option<ObjectId> {
    ObjectId::try_from(String::from_utf8_lossy(text).into_owned())
        .ok()
        .filter(|_| text.iter().any(|byte| *byte != b'0'))
}

/// One record of `git ls-files -z -v --stage`.
pub(super) struct IndexEntry<'a> {
    tag: u8,
    /// The mode, id and stage, as `git update-index --index-info` takes them.
    pub fields: &'a [u8],
    pub path: &'a Path,
}

impl<'a> IndexEntry<'a> {
    pub const COMMAND: [&'static str; 4] = ["ls-files", "-z", "-v", "--stage"];

    pub fn all(output: &'a [u8]) -> impl Iterator<Item = Self> {
        records(output).filter_map(|record| {
            let tab = memchr::memchr(b'\t', record)?;
            Some(Self { tag: record[0], fields: record.get(2..tab)?, path: os::path_from_bytes(&record[tab + 1..]) })
        })
    }

    pub fn is_assumed_unchanged(&self) -> bool {
        self.tag.is_ascii_lowercase()
    }

    pub fn skips_work_tree(&self) -> bool {
        self.tag.eq_ignore_ascii_case(&b'S')
    }

    pub fn is_submodule(&self) -> bool {
        self.fields.starts_with(b"160000")
    }
}

/// How the work tree differs from the index at one path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Difference {
    /// It does not: the change is staged.
    None,
    Modified,
    Deleted,
    Untracked,
}

#[derive(Debug, PartialEq)]
pub(super) struct Status<'a> {
    pub head_commit: Option<ObjectId>,
    pub entries: Vec<(&'a Path, Difference)>,
}

impl<'a> Status<'a> {
    pub const COMMAND: [&'static str; 8] = [
        "status",
        "-z",
        "--porcelain=v2",
        "--branch",
        "--no-ahead-behind",
        "--no-renames",
        "--untracked-files=all",
        "--ignore-submodules=dirty",
    ];

    pub fn parse(output: &'a [u8]) -> Self {
        let entry = |record: &'a [u8]| {
            let (fields, difference) = match record {
                [b'?', ..] => (1, Difference::Untracked),
                [b'u', ..] => (10, Difference::Modified),
                [b'1', _, _, b'.', ..] => (8, Difference::None),
                [b'1', _, _, b'D', ..] => (8, Difference::Deleted),
                [b'1', ..] => (8, Difference::Modified),
                _ => return None,
            };
            let path = record.splitn(fields + 1, |byte| *byte == b' ').nth(fields)?;
            Some((os::path_from_bytes(path.strip_suffix(b"/").unwrap_or(path)), difference))
        };
        Self {
            head_commit: records(output).find_map(|record| object_id(record.strip_prefix(b"# branch.oid ")?)),
            entries: records(output).filter_map(entry).collect(),
        }
    }
}
