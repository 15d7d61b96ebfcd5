//! Reading the commits of a shared ref. Anybody may have written them, so no object is read before its size is known.

use std::collections::HashSet;
use std::io::{BufRead, Read, Write};

use super::{FORMAT, FORMAT_FILE, Inflation, RUNS_FILE, Remote};
use crate::error::{Error, Result};
use crate::model::snapshot::ObjectId;
use crate::workspace::git::PipedGit;

/// Of a commit, a tree or the format's number. Ours are under 300 bytes.
const LARGEST_SMALL_OBJECT: usize = 64 << 10;

#[derive(Debug, Clone)]
pub struct BatchCommit {
    pub id: ObjectId,
    pub parent: Option<ObjectId>,
    /// In seconds.
    pub time: i64,
}

/// Two processes, however many objects are read.
pub struct Objects {
    sizes: PipedGit,
    contents: PipedGit,
}

struct Header {
    id: ObjectId,
    kind: String,
    size: usize,
    /// On disk, compressed or as a delta.
    stored: usize,
}

impl Objects {
    pub fn of(remote: &Remote) -> Result<Self> {
        let header = "%(objectname) %(objecttype) %(objectsize) %(objectsize:disk)";
        let start = |mode| remote.local_git().args(["cat-file", &format!("{mode}={header}")]).piped();
        Ok(Self { sizes: start("--batch-check")?, contents: start("--batch")? })
    }

    pub fn has_commit(&mut self, id: &ObjectId) -> Result<bool> {
        Ok(ask(&mut self.sizes, id.as_str())?.is_some_and(|header| header.kind == "commit"))
    }

    pub fn commit(&mut self, id: &ObjectId) -> Result<BatchCommit> {
        let header = self.find(id.as_str(), "commit", LARGEST_SMALL_OBJECT)?;
        let content = self.read(&header)?;
        let text = String::from_utf8_lossy(&content);
        let field =
            |name| text.lines().take_while(|line| !line.is_empty()).filter_map(move |line| line.strip_prefix(name));
        let parents: Vec<_> = field("parent ").filter_map(|id| id.to_owned().try_into().ok()).collect();
        if parents.len() > 1 {
            return Err(Error::new("it has a merge commit"));
        }
        let time = field("committer ").find_map(|line| line.rsplit(' ').nth(1)?.parse().ok());
        Ok(BatchCommit { id: header.id, parent: parents.into_iter().next(), time: time.unwrap_or(0) })
    }

    /// The commits from `tip` back to the first that is known, oldest first; and that one, if there is one.
    pub fn commits_since(
        &mut self,
        tip: &ObjectId,
        known: &HashSet<ObjectId>,
    ) -> Result<(Vec<ObjectId>, Option<ObjectId>)> {
        let mut commits = Vec::new();
        let mut next = Some(tip.clone());
        while let Some(id) = next.take_if(|id| !known.contains(id)) {
            next = self.commit(&id)?.parent;
            commits.push(id);
        }
        commits.reverse();
        Ok((commits, next))
    }

    /// The commit's runs, as lines.
    pub fn batch(&mut self, commit: &ObjectId, largest: usize, inflation: &mut Inflation) -> Result<Vec<u8>> {
        let tree = self.find(&format!("{commit}^{{tree}}"), "tree", LARGEST_SMALL_OBJECT)?.id;
        let format = self.file(&tree, FORMAT_FILE, LARGEST_SMALL_OBJECT)?;
        match String::from_utf8_lossy(&self.read(&format)?).trim().parse() {
            Ok(FORMAT) => {
                let runs = self.file(&tree, RUNS_FILE, largest)?;
                inflation.admit(&runs.id, runs.size, runs.stored)?;
                self.read(&runs)
            }
            Ok(newer @ 1..) => {
                Err(Error::new(format!("a newer pipeline wrote it (format {newer}; this one reads up to {FORMAT})"))
                    .hint("upgrade pipeline, and pull again"))
            }
            _ => Err(Error::new(format!("its file \"{FORMAT_FILE}\" holds no format's number"))),
        }
    }

    fn file(&mut self, tree: &ObjectId, name: &str, largest: usize) -> Result<Header> {
        self.find(&format!("{tree}:{name}"), "blob", largest).map_err(|error| error.at(name))
    }

    fn find(&mut self, name: &str, kind: &str, largest: usize) -> Result<Header> {
        match ask(&mut self.sizes, name)? {
            None => Err(Error::new(format!("a {kind} is missing"))),
            Some(header) if header.kind != kind => {
                Err(Error::new(format!("a {} stands in the place of a {kind}", header.kind)))
            }
            Some(header) if header.size > largest => {
                let limit =
                    if largest < 1 << 20 { format!("{} KiB", largest >> 10) } else { format!("{} MiB", largest >> 20) };
                Err(Error::new(format!("a {kind} is larger than the limit of {limit}")))
            }
            Some(header) => Ok(header),
        }
    }

    fn read(&mut self, header: &Header) -> Result<Vec<u8>> {
        ask(&mut self.contents, header.id.as_str())?.ok_or_else(stopped)?;
        // A line end follows the content.
        let mut content = vec![0; header.size + 1];
        self.contents.output.read_exact(&mut content).map_err(|_| stopped())?;
        content.pop();
        Ok(content)
    }
}

/// `None` if there is no such object.
fn ask(git: &mut PipedGit, name: &str) -> Result<Option<Header>> {
    let mut line = String::new();
    let answered =
        writeln!(git.input, "{name}").and_then(|()| git.input.flush()).and_then(|()| git.output.read_line(&mut line));
    if !matches!(answered, Ok(1..)) {
        return Err(stopped());
    }
    let mut words = line.split_whitespace().map(str::to_owned);
    let mut header = || {
        Some(Header {
            id: words.next()?.try_into().ok()?,
            kind: words.next()?,
            size: words.next()?.parse().ok()?,
            stored: words.next()?.parse().ok()?,
        })
    };
    Ok(header())
}

fn stopped() -> Error {
    Error::new("git could not read an object").hint("check the repository with `git fsck`")
}
