//! Sending the runs that have changed since the last push.

use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::{BATCH_SIZE, LARGEST_BATCH, parse_batch};
use crate::app::history_path;
use crate::app::import::{history_line, sanity};
use crate::error::{Error, Result};
use crate::model::run::Run;
use crate::model::sharing::{MachinePaths, Policy, outgoing};
use crate::model::snapshot::ObjectId;
use crate::model::time::Timestamp;
use crate::os;
use crate::store::transfer::Epoch;
use crate::store::{Detail, Store};
use crate::workspace::remote::{BatchCommit, BatchWriter, Inflation, Objects, PREFIX, Remote, RemoteRef};
use crate::workspace::{GitDirs, Project, origin};

/// Only a copy of the clone on another machine can get in between, so more would hardly help.
const MOST_TRIES: usize = 5;

#[derive(Debug, Default)]
pub struct Pushed {
    pub runs: usize,
    /// Runs that `pull` would refuse, and why.
    pub held_back: Vec<Error>,
}

pub struct Push<'a> {
    store: &'a Store,
    remote: &'a Remote,
    address: String,
    policy: Policy,
    clone: ThisClone,
    /// Set for a database that other repositories may record in too. Their runs must not go to this remote.
    repository: Option<String>,
}

struct ThisClone {
    id: Uuid,
    place: String,
    inherited: Epoch,
}

/// Where the ref stands on the remote.
struct Base {
    tip: Option<BatchCommit>,
    /// The runs up to this are there.
    epoch: Epoch,
}

impl<'a> Push<'a> {
    /// `private` are the person's directories, such as their home.
    pub fn new(
        store: &'a Store,
        project: &Project,
        remote: &'a Remote,
        private: Vec<PathBuf>,
        with_output: bool,
    ) -> Result<Self> {
        let place = os::real_path(store.path())?;
        let is_own = os::real_path(history_path(project)).is_ok_and(|own| own == place);
        let repository = || {
            let name = origin::from_git(project).project.unwrap_or_default();
            name.split('/').next().unwrap_or_default().to_owned()
        };
        Ok(Self {
            store,
            remote,
            address: remote.push_address(),
            policy: Policy { with_output, paths: machine_paths(project, private) },
            clone: this_clone(store, &place)?,
            repository: (!is_own).then(repository),
        })
    }

    pub fn ref_name(&self) -> String {
        let id = self.repository.as_ref().map_or(self.clone.id, |name| Uuid::new_v5(&self.clone.id, name.as_bytes()));
        format!("{PREFIX}{}", id.simple())
    }

    /// Gives `show` exactly the lines that `send` would send.
    pub fn preview(&self, show: impl FnMut(&[u8]) -> Result<()>) -> Result<Pushed> {
        self.in_batches(self.base(self.remote_tip()?)?.epoch, show)
    }

    pub fn send(&self, now: Timestamp) -> Result<Pushed> {
        let mut tip = self.remote_tip()?;
        let mut tries = 1;
        loop {
            let refusal = match self.send_after(&self.base(tip.clone())?, now)? {
                Ok(pushed) => return Ok(pushed),
                Err(refusal) => refusal,
            };
            match self.remote_tip() {
                Ok(moved) if moved != tip && tries < MOST_TRIES => (tip, tries) = (moved, tries + 1),
                _ => {
                    return Err(Error::new(format!("{} did not take {}", self.remote.shown(), self.ref_name()))
                        .detail(refusal.message)
                        .detail("nothing is lost: the next push sends these runs")
                        .hint(format!("the remote and any pre-push hook must let refs under {PREFIX} through")));
                }
            }
        }
    }

    /// The inner error is git's refusal.
    fn send_after(&self, base: &Base, now: Timestamp) -> Result<Result<Pushed>> {
        if self.store.changed_after(base.epoch, self.repository.as_deref())?.is_empty() {
            return Ok(Ok(Pushed::default()));
        }
        let writer = self.store.write()?;
        let epoch = writer.begin_push(&self.clone.id.to_string(), &self.clone.place, self.clone.inherited)?;
        writer.commit()?;
        drop(writer);

        let mut batches = BatchWriter::new(self.remote, base.tip.as_ref(), now)?;
        let pushed = self.in_batches(base.epoch, |lines| {
            batches.add(lines);
            Ok(())
        })?;
        if pushed.runs == 0 {
            return Ok(Ok(pushed));
        }
        let commit = batches.finish()?;
        let name = self.ref_name();
        if let Err(refusal) = self.remote.push(&name) {
            return Ok(Err(refusal));
        }

        let writer = self.store.write()?;
        writer.record_push(&name, self.remote.key(), &commit, epoch)?;
        // `pull` need not read what we wrote, unless somebody else's commits lie before it.
        let pulled = writer.pulled_commits(&name)?;
        if base.tip.as_ref().is_none_or(|tip| pulled.contains(&tip.id)) {
            writer.record_pull(&name, self.remote.key(), &commit)?;
        }
        writer.commit()?;
        Ok(Ok(pushed))
    }

    fn remote_tip(&self) -> Result<Option<ObjectId>> {
        let name = self.ref_name();
        Ok(self.remote.list(&self.address)?.into_iter().find(|found| found.name == name).map(|found| found.tip))
    }

    /// The remote decides what it has: its ref may have been deleted or set back, or be ahead of a restored database.
    fn base(&self, tip: Option<ObjectId>) -> Result<Base> {
        let Some(tip) = tip else { return Ok(Base { tip: None, epoch: self.clone.inherited }) };
        let name = self.ref_name();
        let damaged = |error: Error| {
            let remote = self.remote.shown();
            error.at(format_args!("{name} on {remote} is damaged")).hint(format!(
                "delete it with `git push {remote} --delete {name}`; the next push sends every run again"
            ))
        };
        let pushed = self.store.pushed_commits(&name)?;
        let mut objects = Objects::of(self.remote)?;
        if !(pushed.contains_key(&tip) && objects.has_commit(&tip)?) {
            let wanted = [RemoteRef { name: name.clone(), tip: tip.clone() }];
            let known = super::present(&mut objects, pushed.keys())?;
            if !self.remote.fetch(&self.address, &wanted, &known)?.is_empty() {
                return Err(damaged(Error::new("git could not fetch it")));
            }
        }
        let (others, last_ours) = objects.commits_since(&tip, &pushed.keys().cloned().collect()).map_err(damaged)?;
        // A pull stops at the first fault, so nobody could read what went after one.
        let mut inflation = Inflation::default();
        for commit in others {
            objects
                .batch(&commit, LARGEST_BATCH, &mut inflation)
                .and_then(|bytes| parse_batch(&bytes))
                .map_err(damaged)?;
        }
        let epoch = last_ours.map_or(0, |commit| pushed[&commit]).max(self.clone.inherited);
        Ok(Base { tip: Some(objects.commit(&tip).map_err(damaged)?), epoch })
    }

    fn in_batches(&self, after: Epoch, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<Pushed> {
        // In one state of the database, as the key of a pruned run may be given to an imported one.
        self.store.snapshot(|| {
            let mut pushed = Pushed::default();
            let mut batch = Vec::new();
            for key in self.store.changed_after(after, self.repository.as_deref())? {
                let line = match self.line(self.store.load(key, Detail::Whole)?) {
                    Ok(line) => line,
                    Err(fault) => {
                        pushed.held_back.push(fault);
                        continue;
                    }
                };
                if !batch.is_empty() && batch.len() + line.len() > BATCH_SIZE {
                    take(&std::mem::take(&mut batch))?;
                }
                batch.extend(line);
                pushed.runs += 1;
            }
            if !batch.is_empty() {
                take(&batch)?;
            }
            Ok(pushed)
        })
    }

    /// One run that `pull` refuses would stop everybody from reading the ref any further.
    fn line(&self, run: Run) -> Result<Vec<u8>> {
        let run = outgoing(run, &self.policy);
        sanity::check(&run)?;
        let mut line = Vec::new();
        history_line::push(&mut line, &run);
        if line.len() > LARGEST_BATCH {
            let limit = LARGEST_BATCH >> 20;
            return Err(Error::new(format!("run {}: it is larger than the limit of {limit} MiB", run.run_id.short())));
        }
        Ok(line)
    }
}

/// A database that has moved keeps its id. One that lies in a new place and still in the old is a copy, and gets its own.
fn this_clone(store: &Store, place: &Path) -> Result<ThisClone> {
    let record = store.clone_record()?;
    let is_copy = record.place.is_some_and(|old| os::real_path(old).is_ok_and(|old| old != place));
    let id = record.id.filter(|_| !is_copy).and_then(|id| id.parse().ok());
    Ok(ThisClone {
        id: id.unwrap_or_else(Uuid::new_v4),
        place: place.to_string_lossy().into_owned(),
        inherited: if is_copy { record.pushed } else { record.inherited },
    })
}

fn machine_paths(project: &Project, private: Vec<PathBuf>) -> MachinePaths {
    let text = |path: PathBuf| path.to_string_lossy().into_owned();
    let trees = project.git.iter().flat_map(GitDirs::work_trees).chain([project.tree.clone()]);
    let resolved: Vec<_> = private.iter().filter_map(|path| os::real_path(path).ok()).collect();
    let top = std::fs::read_dir("/").into_iter().flatten().flatten();
    MachinePaths::new(
        trees.map(text).collect(),
        private.into_iter().chain(resolved).map(text).collect(),
        top.map(|entry| text(entry.file_name().into())).collect(),
    )
}
