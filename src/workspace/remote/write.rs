//! Writing batches of runs as commits. `git fast-import` needs no identity, index or work tree, and signs nothing.

use std::io::{self, Write};

use super::{BatchCommit, FORMAT, FORMAT_FILE, RUNS_FILE, Remote, TEMPORARY};
use crate::error::{Error, Result};
use crate::model::snapshot::ObjectId;
use crate::model::time::Timestamp;
use crate::workspace::git::PipedGit;

/// A later time than this in a parent is no time that we wrote.
const YEAR_2100: i64 = 4_102_444_800;

pub(super) fn outgoing_ref() -> String {
    format!("{TEMPORARY}out")
}

pub struct BatchWriter {
    git: PipedGit,
    /// Of the first commit, until that is written.
    parent: Option<ObjectId>,
    /// Of the next commit, in seconds. Each is later than its parent: among equal times, git walks a whole history to
    /// find what is new.
    time: i64,
}

impl BatchWriter {
    pub fn new(remote: &Remote, parent: Option<&BatchCommit>, now: Timestamp) -> Result<Self> {
        let git = remote.local_git().args(["fast-import", "--quiet", "--force", "--done"]).piped()?;
        let after_parent = parent.filter(|parent| parent.time < YEAR_2100).map_or(0, |parent| parent.time + 1);
        Ok(Self { git, parent: parent.map(|parent| parent.id.clone()), time: after_parent.max(now.0 / 1000) })
    }

    /// A failure shows in `finish`, with git's reason.
    pub fn add(&mut self, lines: &[u8]) {
        let _ = self.write_commit(lines);
        self.time += 1;
    }

    fn write_commit(&mut self, lines: &[u8]) -> io::Result<()> {
        let input = &mut self.git.input;
        writeln!(input, "commit {}\nmark :1", outgoing_ref())?;
        writeln!(input, "committer pipeline <pipeline@invalid> {} +0000", self.time)?;
        write_data(input, b"Share runs\n")?;
        if let Some(parent) = self.parent.take() {
            writeln!(input, "from {parent}\ndeleteall")?;
        }
        for (name, content) in [(FORMAT_FILE, format!("{FORMAT}\n").as_bytes()), (RUNS_FILE, lines)] {
            writeln!(input, "M 100644 inline {name}")?;
            write_data(input, content)?;
        }
        Ok(())
    }

    /// The last commit. Call it only after `add`.
    pub fn finish(mut self) -> Result<ObjectId> {
        let _ = writeln!(self.git.input, "get-mark :1\ndone");
        self.git.finish()?.trim().to_owned().try_into().map_err(Error::new)
    }
}

fn write_data(input: &mut impl Write, data: &[u8]) -> io::Result<()> {
    writeln!(input, "data {}", data.len())?;
    input.write_all(data)
}
