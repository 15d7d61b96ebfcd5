//! Reading a commit, without checking it out.

use std::path::{Path, PathBuf};

use super::Project;
use super::git::Git;
use crate::error::{Error, Result};
use crate::model::snapshot::ObjectId;
use crate::model::text::one_line;

pub struct Commit {
    pub id: ObjectId,
    /// The top of a work tree of its repository.
    pub top: PathBuf,
}

impl Commit {
    /// `revision` is whatever git resolves: a hash, a branch, a tag, `HEAD~2`.
    pub fn resolve(project: &Project, revision: &str) -> Result<Self> {
        if project.git.is_none() {
            return Err(Error::new(format!(
                "{} is in no git repository, so it has no commits",
                project.root.display()
            ))
            .hint("run this in the project's repository"));
        }
        let resolve = |revision: &str| {
            git(&project.tree).args(["rev-parse", "--verify", "--end-of-options", revision]).start().line()
        };
        // In one call, the suffix would become part of a search such as `:/fix`.
        let id = resolve(revision).and_then(|object| resolve(&format!("{object}^{{commit}}")));
        let id = id.and_then(|id| ObjectId::try_from(id).map_err(Error::new)).map_err(|cause| {
            Error::new(format!("\"{}\" names no commit here", one_line(revision, 100)))
                .detail(cause.message)
                .hint("name a commit, a branch or a tag; one that is only on the remote needs `git fetch` first")
        })?;
        Ok(Self { id, top: project.tree.clone() })
    }

    pub fn short(&self) -> &str {
        &self.id.as_str()[..8]
    }

    pub(super) fn git(&self) -> Git {
        git(&self.top)
    }

    /// The content of a file of at most `limit` bytes, or `None` if the commit has no such file.
    /// `path` starts from the top, with `/` between its parts.
    pub fn read(&self, path: &str, limit: u64) -> Result<Option<Vec<u8>>> {
        let request = format!("{}:{path}\n", self.id);
        let command = ["cat-file", "--batch-check", "--follow-symlinks"];
        let found = String::from_utf8_lossy(&self.git().args(command).output_given(request.as_bytes())?).into_owned();
        let [id, "blob", size] = found.split_whitespace().collect::<Vec<_>>()[..] else { return Ok(None) };
        if size.parse::<u64>().is_ok_and(|size| size > limit) {
            return Err(Error::new(format!("{}:{path} is larger than the limit of {} KiB", self.short(), limit >> 10)));
        }
        self.git().args(["cat-file", "blob", id]).output().map(Some)
    }
}

/// `git replace` could put other content in a commit's place.
fn git(top: &Path) -> Git {
    Git::within(top).env("GIT_NO_REPLACE_OBJECTS", "1")
}
