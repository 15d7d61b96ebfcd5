//! Reading what is new in every clone's ref. Nothing in it is trusted.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use uuid::Uuid;

use super::{BATCH_SIZE, LARGEST_BATCH, parse_batch};
use crate::error::{Error, Result};
use crate::model::id::{Fingerprint, RunId};
use crate::model::run::{Run, RunStatus};
use crate::model::sharing::has_failure_missing_from;
use crate::model::snapshot::ObjectId;
use crate::model::text::shorten;
use crate::model::time::Timestamp;
use crate::store::transfer::{Edition, StoredRun};
use crate::store::{Detail, Store, Writer};
use crate::workspace::remote::{Inflation, Objects, Remote, RemoteRef};

/// What became of a run. One that came in several batches counts as the first of these that applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Arrival {
    Added,
    Updated,
    /// This account is later, but the run was recorded here or came from elsewhere.
    LeftAlone,
    Pruned,
    Unchanged,
}

#[derive(Debug, Default)]
pub struct Pulled {
    /// How many the remote has.
    pub refs: usize,
    arrivals: HashMap<RunId, Arrival>,
    /// One for each ref that could not be read to its end.
    pub passed_over: Vec<Error>,
}

impl Pulled {
    pub fn count(&self, arrival: Arrival) -> usize {
        self.arrivals.values().filter(|&&found| found == arrival).count()
    }

    fn pass_over(&mut self, name: &str, mut fault: Error) {
        let hint =
            fault.hint.take().filter(|hint| hint.starts_with("upgrade")).map(|_| "upgrade pipeline, and pull again");
        let otherwise = "if a newer pipeline wrote it, upgrade; else run `git push REMOTE --delete REF`, \
                         and its clone's next push mends it";
        fault.details.clear();
        let fault = fault.at(format_args!("{} was passed over", shorten(name, 200)));
        self.passed_over.push(fault.hint(hint.unwrap_or(otherwise)));
    }
}

struct Batch {
    ref_name: String,
    commit: ObjectId,
    runs: Vec<Run>,
}

struct Pull<'a> {
    database: &'a Path,
    /// None until there is something to keep.
    store: Option<Store>,
    remote: &'a Remote,
    dry_run: bool,
    /// Read, and not yet written.
    waiting: Vec<Batch>,
    waiting_bytes: usize,
    inflation: Inflation,
    pulled: Pulled,
}

/// If it is cut short, the next one goes on from the last batch that was written.
pub fn pull(database: &Path, remote: &Remote, dry_run: bool) -> Result<Pulled> {
    let store = Store::open(database)?;
    let mut pull = Pull {
        database,
        store,
        remote,
        dry_run,
        waiting: Vec::new(),
        waiting_bytes: 0,
        inflation: Inflation::default(),
        pulled: Pulled::default(),
    };
    let changed = pull.fetch()?;
    let mut objects = None;
    for found in changed {
        let mut reader = objects.take().map_or_else(|| Objects::of(remote), Ok)?;
        match pull.read_ref(&mut reader, &found)? {
            None => objects = Some(reader),
            // A damaged object may have ended the git that read it, so the next ref gets a new one.
            Some(fault) => pull.pulled.pass_over(&found.name, fault),
        }
    }
    pull.write_waiting()?;
    Ok(pull.pulled)
}

impl Pull<'_> {
    fn read_before(&self, name: &str) -> Result<HashSet<ObjectId>> {
        self.store.as_ref().map_or_else(|| Ok(HashSet::new()), |store| store.pulled_commits(name))
    }

    /// Fetches the refs that have something new, and returns them.
    fn fetch(&mut self) -> Result<Vec<RemoteRef>> {
        let address = self.remote.fetch_address();
        let mut changed = Vec::new();
        let mut known = Vec::new();
        for found in self.remote.list(address)? {
            self.pulled.refs += 1;
            let read = self.read_before(&found.name)?;
            if !found.has_plain_name() {
                self.pulled.pass_over(&found.name, Error::new("no clone has such a name"));
            } else if !read.contains(&found.tip) {
                changed.push(found);
                known.extend(read);
            }
        }
        if changed.is_empty() {
            return Ok(changed);
        }
        let known = super::present(&mut Objects::of(self.remote)?, &known)?;
        let refused: HashSet<_> =
            self.remote.fetch(address, &changed, &known)?.into_iter().map(|found| found.name.clone()).collect();
        for found in changed.extract_if(.., |found| refused.contains(&found.name)) {
            self.pulled.pass_over(&found.name, Error::new("git could not fetch it"));
        }
        Ok(changed)
    }

    /// Returns the ref's first fault. Nothing after it is read: a pass there could hide a failure in the unread batch.
    fn read_ref(&mut self, objects: &mut Objects, found: &RemoteRef) -> Result<Option<Error>> {
        let commits = match objects.commits_since(&found.tip, &self.read_before(&found.name)?) {
            Ok((commits, _)) => commits,
            Err(fault) => return Ok(Some(fault)),
        };
        for commit in commits {
            let read = objects
                .batch(&commit, LARGEST_BATCH, &mut self.inflation)
                .and_then(|bytes| Ok((parse_batch(&bytes)?, bytes.len())));
            let (runs, size) = match read {
                Ok(read) => read,
                Err(fault) => return Ok(Some(fault.at(format_args!("commit {}", &commit.as_str()[..7])))),
            };
            self.waiting.push(Batch { ref_name: found.name.clone(), commit, runs });
            self.waiting_bytes += size;
            if self.waiting_bytes >= BATCH_SIZE {
                self.write_waiting()?;
            }
        }
        Ok(None)
    }

    /// The runs and the place up to which their refs have been read go in one transaction.
    fn write_waiting(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        if self.store.is_none() && !self.dry_run {
            self.store = Some(Store::create(self.database)?);
        }
        let store = self.store.as_ref();
        store.map(Store::expect_bulk_work).transpose()?;
        let writer = store.filter(|_| !self.dry_run).map(Store::write).transpose()?;
        let pruned_before = store.map(Store::pruned_before).transpose()?.flatten();
        for Batch { ref_name, commit, runs } in self.waiting.drain(..) {
            let sender = Fingerprint::of(ref_name.as_bytes());
            for mut run in runs {
                let (arrival, stored) = match store {
                    Some(store) => place(store, &mut run, sender, pruned_before)?,
                    None => (Arrival::Added, None),
                };
                if let (Some(writer), Arrival::Added | Arrival::Updated) = (&writer, arrival) {
                    keep(writer, &run, stored, sender)?;
                }
                let counted = self.pulled.arrivals.entry(run.run_id).or_insert(arrival);
                *counted = arrival.min(*counted);
            }
            if let Some(writer) = &writer {
                writer.record_pull(&ref_name, self.remote.key(), &commit)?;
            }
        }
        self.waiting_bytes = 0;
        writer.map_or(Ok(()), Writer::commit_and_give_way)
    }
}

/// Decides what becomes of a run, and makes it fit to be stored. Only its own sender can replace a run.
fn place(
    store: &Store,
    run: &mut Run,
    sender: Fingerprint,
    pruned_before: Option<Timestamp>,
) -> Result<(Arrival, Option<StoredRun>)> {
    drop_responses_of_others(store, run, sender)?;
    loop {
        let Some(stored) = store.stored_run(run.run_id)? else {
            let is_pruned = pruned_before.is_some_and(|cutoff| run.updated_at < cutoff);
            return Ok((if is_pruned { Arrival::Pruned } else { Arrival::Added }, None));
        };
        let is_later = Edition::of(run) > stored.edition;
        let may_replace = is_later && stored.sender == Some(sender);
        let earlier = store.load(stored.key, Detail::Whole)?;
        // Two copies of a clone can each go on with one run. Neither may hide a failure that the other saw.
        if may_replace && !has_failure_missing_from(&earlier, run) {
            return Ok((Arrival::Updated, Some(stored)));
        }
        let was_finished_elsewhere = is_later && run.status == RunStatus::Succeeded && earlier.status != run.status;
        if !may_replace && !was_finished_elsewhere && !has_failure_missing_from(run, &earlier) {
            return Ok((if is_later { Arrival::LeftAlone } else { Arrival::Unchanged }, None));
        }
        make_separate(run, sender);
    }
}

/// Turns a second account of a run into a run of its own, with the same id in every clone.
fn make_separate(run: &mut Run, sender: Fingerprint) {
    run.run_id = RunId(Uuid::new_v5(&run.run_id.0, &sender.0.to_be_bytes()));
    // The first account has the cost.
    run.usage = None;
    run.responses.clear();
    run.steps.iter_mut().flat_map(|step| &mut step.attempts).for_each(|attempt| attempt.usage = None);
}

/// Storing a response that is known would take it from its run, or raise its counts.
fn drop_responses_of_others(store: &Store, run: &mut Run, sender: Fingerprint) -> Result<()> {
    for group in &mut run.responses {
        for response in std::mem::take(&mut group.responses) {
            if !store.is_response_of_another(response.id, sender)? {
                group.responses.push(response);
            }
        }
    }
    run.responses.retain(|group| !group.responses.is_empty());
    Ok(())
}

fn keep(writer: &Writer, run: &Run, stored: Option<StoredRun>, sender: Fingerprint) -> Result<()> {
    match stored {
        Some(stored) => writer.replace(stored, run),
        None => writer.set_sender(writer.insert(run)?, sender),
    }
}
