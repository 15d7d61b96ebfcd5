//! Git's index, versions 2 to 4, as a list of paths with their blob ids and stamps.

use std::fs;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use sha1::Digest;

use super::config_value;
use crate::error::{Error, Result};
use crate::os::FileStamp;

const SUBMODULE: u32 = 0o160_000;
const EXTENDED: u16 = 0x4000;
const SKIP_WORKTREE: u16 = 0x4000;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum ObjectFormat {
    #[default]
    Sha1,
    Sha256,
}

impl ObjectFormat {
    fn width(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
        }
    }

    /// The first eight bytes of the id that git gives this content.
    pub fn blob_id(self, content: &[u8]) -> u64 {
        fn id<D: Digest>(content: &[u8]) -> u64 {
            let digest = D::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize();
            u64::from_be_bytes(std::array::from_fn(|index| digest[index]))
        }
        match self {
            Self::Sha1 => id::<sha1::Sha1>(content),
            Self::Sha256 => id::<sha2::Sha256>(content),
        }
    }
}

pub struct Entry {
    path: Range<usize>,
    pub id: u64,
    /// `None` if the file may have been written again within the clock tick in which git looked at it.
    pub stamp: Option<FileStamp>,
    /// Whether the work tree should have it, which a sparse checkout or a submodule changes.
    pub is_expected: bool,
}

#[derive(Default)]
pub struct Index {
    pub format: ObjectFormat,
    /// Sorted by path, as bytes.
    pub entries: Vec<Entry>,
    paths: Vec<u8>,
}

impl Index {
    pub fn read(git_dir: &Path, common_dir: &Path) -> Result<Self> {
        let format = config_value(&[common_dir.join("config")], "extensions", "objectformat");
        let format = if format.as_deref() == Some("sha256") { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 };
        let mut index = Self { format, ..Self::default() };
        if let Some(shared) = index.add(&git_dir.join("index"))? {
            // A split index. What it replaces in the shared one has a stale stamp there, so is read from the tree.
            index.add(&git_dir.join(format!("sharedindex.{shared}")))?;
            let Self { entries, paths, .. } = &mut index;
            entries.retain(|entry| !entry.path.is_empty());
            entries.sort_by_key(|entry| &paths[entry.path.clone()]);
        }
        // A conflict lists its path up to three times.
        index.entries.dedup_by_key(|entry| &index.paths[entry.path.clone()]);
        Ok(index)
    }

    pub fn path(&self, entry: &Entry) -> &[u8] {
        &self.paths[entry.path.clone()]
    }

    /// The entry for `path`, among those in `range`.
    pub fn find(&self, range: Range<usize>, path: &[u8]) -> Option<usize> {
        Some(range.start + self.entries[range].binary_search_by(|entry| self.path(entry).cmp(path)).ok()?)
    }

    /// The entries in `range` that start with `prefix`.
    pub fn under(&self, range: Range<usize>, prefix: &[u8]) -> Range<usize> {
        let start = range.start + self.entries[range.clone()].partition_point(|entry| self.path(entry) < prefix);
        start..start + self.entries[start..range.end].partition_point(|entry| self.path(entry).starts_with(prefix))
    }

    /// Adds one file's entries, and gives the id of the shared index that it builds on.
    fn add(&mut self, path: &Path) -> Result<Option<String>> {
        let mut file = match fs::File::open(path) {
            Ok(file) => file,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(Error::from(error).at(path.display())),
        };
        let (written, mut bytes) = (FileStamp::of(&file.metadata()?).modified, Vec::new());
        file.read_to_end(&mut bytes)?;
        let mut rest = self.add_entries(&bytes, written).ok_or_else(|| {
            Error::new(format!("{} is damaged, or in a format that this version does not know", path.display()))
                .hint("see whether `git status` can read it")
        })?;
        while let (Some(name), Some(length)) = (take::<4>(&mut rest), word(&mut rest)) {
            let Some(data) = rest.split_off(..length as usize) else { break };
            if &name == b"link" {
                return Ok(Some(data.iter().take(self.format.width()).map(|byte| format!("{byte:02x}")).collect()));
            }
        }
        Ok(None)
    }

    /// Gives what follows the entries.
    fn add_entries<'a>(&mut self, mut rest: &'a [u8], written: [u32; 2]) -> Option<&'a [u8]> {
        let bytes = &mut rest;
        let (b"DIRC", version @ 2..=4) = (&take(bytes)?, word(bytes)?) else { return None };
        let count = word(bytes)? as usize;
        self.entries.reserve(count.min(bytes.len() / 62));
        let mut previous = 0..0;
        for _ in 0..count {
            let length_before = bytes.len();
            let fields = take::<40>(bytes)?;
            let field = |number: usize| u32::from_be_bytes(fields.as_chunks().0[number]);
            let id = u64::from_be_bytes(*bytes.split_off(..self.format.width())?.first_chunk()?);
            let has_more_flags = u16::from_be_bytes(take(bytes)?) & EXTENDED != 0;
            let is_skipped = has_more_flags && u16::from_be_bytes(take(bytes)?) & SKIP_WORKTREE != 0;

            let start = self.paths.len();
            if version == 4 {
                let kept = previous.len().checked_sub(varint(bytes)?)?;
                self.paths.extend_from_within(previous.start..previous.start + kept);
            }
            self.paths.extend_from_slice(bytes.split_off(..memchr::memchr(0, bytes)?)?);
            let padding = if version == 4 { 1 } else { 8 - (length_before - bytes.len()) % 8 };
            bytes.split_off(..padding)?;
            previous = start..self.paths.len();

            let stamp = FileStamp {
                changed: [field(0), field(1)],
                modified: [field(2), field(3)],
                inode: field(5),
                size: field(9),
            };
            let stamp = (stamp.modified < written).then_some(stamp);
            self.entries.push(Entry {
                path: previous.clone(),
                id,
                stamp,
                is_expected: !is_skipped && field(6) != SUBMODULE,
            });
        }
        Some(rest)
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

fn word(bytes: &mut &[u8]) -> Option<u32> {
    take(bytes).map(u32::from_be_bytes)
}

/// Git's own encoding, in which each further byte also adds one.
fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value: usize = 0;
    loop {
        let [byte] = take(bytes)?;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
