//! The refs under `refs/pipeline/` on a git remote.
//!
//! Git runs in the person's own repository, so that its settings for credentials and transports apply. The refs that it
//! needs there last only as long as the command: lasting ones would show in `git log --all`, and go out with `--mirror`.

mod inflation;
mod objects;
mod write;

use std::fs::File;
use std::path::PathBuf;

pub use inflation::Inflation;
pub use objects::{BatchCommit, Objects};
pub use write::BatchWriter;

use super::Project;
use super::git::Git;
use crate::error::{Error, Result};
use crate::model::id::Fingerprint;
use crate::model::secrets::mask;
use crate::model::snapshot::ObjectId;

/// Set for git's hooks, one of which may call `push` or `pull` in turn.
pub const SHARING_VARIABLE: &str = "PIPELINE_SHARING";

pub const PREFIX: &str = "refs/pipeline/";
const TEMPORARY: &str = "refs/pipeline/tmp/";

/// A commit's tree has these two files.
const FORMAT_FILE: &str = "format";
const RUNS_FILE: &str = "runs.jsonl";
const FORMAT: u32 = 1;

#[derive(Debug, Clone)]
pub struct RemoteRef {
    pub name: String,
    pub tip: ObjectId,
}

/// While it exists, no other `push` or `pull` runs in the repository.
pub struct Remote {
    directory: PathBuf,
    /// A remote's name, or an address.
    name: String,
    _lock: File,
}

impl Remote {
    /// With no name, `origin` or else the only remote. `on_wait` is called if another command has to finish first.
    pub fn open(project: &Project, name: Option<&str>, on_wait: impl FnOnce()) -> Result<Self> {
        let git = project.git.as_ref().ok_or_else(|| {
            Error::new("this project is not in a git repository, so it has no remote")
                .hint("run this in a clone, or pass files with `pipeline export history` and `pipeline import`")
        })?;
        let name = match name {
            Some(name) if name.is_empty() || name.starts_with('-') => {
                return Err(Error::usage(format!("\"{name}\" is no remote")).hint("`git remote` lists them"));
            }
            Some(name) => name.to_owned(),
            None => default_name(project)?,
        };
        let directory = git.common.join("pipeline");
        fs_err::create_dir_all(&directory)?;
        let lock =
            fs_err::OpenOptions::new().write(true).create(true).open(directory.join("sharing.lock"))?.into_file();
        // Where the file system has no locks, git still refuses whichever push comes second.
        if let Err(std::fs::TryLockError::WouldBlock) = lock.try_lock() {
            on_wait();
            lock.lock()?;
        }
        Ok(Self { directory: project.tree.clone(), name, _lock: lock })
    }

    /// Its name, less any password.
    pub fn shown(&self) -> String {
        mask(&self.name).into_owned()
    }

    pub fn key(&self) -> Fingerprint {
        Fingerprint::of(self.name.as_bytes())
    }

    fn git(&self) -> Git {
        Git::within(&self.directory).env(SHARING_VARIABLE, "1")
    }

    /// For reading objects that are here. A partial clone would otherwise fetch each one that is not.
    fn local_git(&self) -> Git {
        self.git().env("GIT_NO_LAZY_FETCH", "1").env("GIT_NO_REPLACE_OBJECTS", "1")
    }

    /// A remote with a `pushurl` is read where it is written.
    pub fn push_address(&self) -> String {
        let ask = |flags: &[&str]| self.git().args(["remote", "get-url"]).args(flags).args([&self.name]).start();
        match [ask(&[]), ask(&["--push"])].map(|git| git.line()) {
            [Ok(fetch), Ok(push)] if fetch != push => push,
            _ => self.name.clone(),
        }
    }

    pub fn fetch_address(&self) -> &str {
        &self.name
    }

    pub fn list(&self, address: &str) -> Result<Vec<RemoteRef>> {
        let git = self.git().args(["ls-remote", "--refs", "--", address, &format!("{PREFIX}*")]).showing_messages();
        let listed = git.output().map_err(|error| {
            Error::new(format!("{} could not be read", self.shown()))
                .detail(error.message)
                .hint("check the remote and your access with `git ls-remote`, and try again")
        })?;
        let read = |line: &str| {
            let (tip, name) = line.split_once('\t')?;
            // The pattern also matches the end of a longer name. A remote that is a clone may be sharing just now.
            let is_ours = name.starts_with(PREFIX) && !name.starts_with(TEMPORARY);
            Some(RemoteRef { name: name.to_owned(), tip: tip.to_owned().try_into().ok()? }).filter(|_| is_ours)
        };
        Ok(String::from_utf8_lossy(&listed).lines().filter_map(read).collect())
    }

    /// Brings the refs' commits, less those up to `known`, which must be here. Returns the refs that git refused.
    pub fn fetch<'a>(&self, address: &str, refs: &'a [RemoteRef], known: &[ObjectId]) -> Result<Vec<&'a RemoteRef>> {
        self.remove_temporary_refs()?;
        // Git tells the remote only of commits that refs lead to.
        let commands: String =
            known.iter().map(|commit| format!("update {TEMPORARY}known/{commit} {commit}\n")).collect();
        if !known.is_empty() {
            self.local_git().args(["update-ref", "--stdin"]).output_given(commands.as_bytes())?;
        }
        let mut refused = Vec::new();
        let mut groups = vec![refs];
        // One damaged ref fails a whole fetch, so it is found by halving.
        while let Some(group) = groups.pop() {
            if self.fetch_all(address, group, !known.is_empty()).is_ok() {
                continue;
            }
            // It is no fault of the refs if the remote has gone away.
            self.list(address)?;
            match group {
                [one] => refused.push(one),
                _ => groups.extend(group.chunks(group.len().div_ceil(2))),
            }
        }
        Ok(refused)
    }

    fn fetch_all(&self, address: &str, refs: &[RemoteRef], has_known: bool) -> Result<()> {
        // Given no refspec, git would fetch the branches.
        if refs.is_empty() {
            return Ok(());
        }
        let refspec = |RemoteRef { name, .. }: &RemoteRef| {
            format!("+{name}:{TEMPORARY}new/{}\n", Fingerprint::of(name.as_bytes()))
        };
        let git = self.git().args(["-c", "fetch.writeCommitGraph=false", "fetch", "--quiet", "--stdin", "--refmap="]);
        git.args(["--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"])
            .args(["--no-filter"])
            .args(has_known.then(|| format!("--negotiation-tip={TEMPORARY}known/*")))
            .args(["--", address])
            .showing_messages()
            .output_given(refs.iter().map(refspec).collect::<String>().as_bytes())
            .map(drop)
    }

    /// Sets the remote's ref to what a `BatchWriter` has written. It is never forced.
    pub fn push(&self, name: &str) -> Result<()> {
        // A mirror refuses to be given a refspec.
        let is_address = self.name.starts_with('/') || self.name.contains([':', '=']);
        let no_mirror = ["-c".to_owned(), format!("remote.{}.mirror=false", self.name)];
        let git = self.git().args(no_mirror.into_iter().filter(|_| !is_address));
        git.args(["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--", &self.name])
            .args([format!("{}:{name}", write::outgoing_ref())])
            .showing_everything()
            .output()
            .map(drop)
    }

    fn remove_temporary_refs(&self) -> Result<()> {
        let commands = self.local_git().args(["for-each-ref", "--format=delete %(refname)", TEMPORARY]).output()?;
        if !commands.is_empty() {
            self.local_git().args(["update-ref", "--stdin"]).output_given(&commands)?;
        }
        Ok(())
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        // What is left now, or after a kill, goes with the next command.
        let _ = self.remove_temporary_refs();
    }
}

impl RemoteRef {
    /// The name comes from the remote, and goes into a refspec.
    pub fn has_plain_name(&self) -> bool {
        self.name.len() <= 200 && self.name.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.".contains(c))
    }
}

fn default_name(project: &Project) -> Result<String> {
    let listed = Git::within(&project.tree).args(["remote"]).start().line()?;
    let names: Vec<_> = listed.lines().collect();
    match names[..] {
        _ if names.contains(&"origin") => Ok("origin".to_owned()),
        [only] => Ok(only.to_owned()),
        [] => {
            Err(Error::new("this repository has no remote").hint("add one with `git remote add`, or give an address"))
        }
        _ => Err(Error::new("this repository has several remotes, and none is called origin")
            .hint(format!("name one of: {}", names.join(", ")))),
    }
}
