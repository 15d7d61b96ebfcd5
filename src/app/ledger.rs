//! The runs and sessions that one change works on, and saving what it did to them.

use std::ops::{Index, IndexMut};
use std::path::Path;
use std::rc::Rc;

use super::current_file::FileEntry;
use super::{Site, Tracker};
use crate::error::Result;
use crate::model::control::{Control, Role, Session, Tracked};
use crate::model::event::{EventKind, Stamp};
use crate::model::id::RunId;
use crate::model::run::{EXPIRED, Run, RunKind, RunStatus};
use crate::model::secrets::mask_run;
use crate::model::time::Timestamp;
use crate::store::{Detail, Live, RunKey, Store, Writer};

/// A run's place in one ledger.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slot(usize);

pub(super) struct Entry {
    /// None until a new run has been saved.
    pub key: Option<RunKey>,
    pub tree: String,
    pub tracked: Tracked,
    /// As it was loaded.
    before: Option<Tracked>,
    /// New ones, by step; with no step, the run's.
    pub baselines: Vec<(Option<usize>, Vec<u8>)>,
}

struct SessionEntry {
    id: String,
    session: Session,
    before: Session,
}

pub struct Ledger<'t> {
    pub tracker: &'t Tracker,
    pub now: Timestamp,
    pub(super) store: Option<&'t Store>,
    pub(super) entries: Vec<Entry>,
    pub(super) files: Vec<FileEntry>,
    sessions: Vec<SessionEntry>,
    active: Option<Rc<[Live]>>,
}

/// Paths are compared as the text that the database holds.
pub(super) fn text_of(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

impl<'t> Ledger<'t> {
    pub(super) fn new(tracker: &'t Tracker, store: Option<&'t Store>) -> Self {
        Self {
            tracker,
            now: (tracker.caller.clock)(),
            store,
            entries: Vec::new(),
            files: Vec::new(),
            sessions: Vec::new(),
            active: None,
        }
    }

    pub fn stamp(&self) -> Stamp<'t> {
        Stamp { at: self.now, source: self.tracker.caller.source, session: self.caller() }
    }

    /// The calling session's id; none in a plain terminal.
    pub fn caller(&self) -> Option<&'t str> {
        self.tracker.caller.session.as_deref()
    }

    /// The project root that a run was started in.
    pub fn site(&self, slot: Slot) -> Result<Rc<Site>> {
        self.tracker.site(Path::new(&self[slot].control.root))
    }

    /// The working state of the tree's active runs, which is cheaper to look through than the runs.
    pub(super) fn active_rows(&mut self) -> Result<Rc<[Live]>> {
        if let (None, Some(store)) = (&self.active, self.store) {
            self.active = Some(store.active_in(&text_of(&self.tracker.project.tree))?.into());
        }
        Ok(self.active.clone().unwrap_or_default())
    }

    /// The tree's active runs whose owner and working state are `wanted`, oldest first.
    pub fn active(&mut self, wanted: impl Fn(Option<&str>, &Control) -> bool) -> Result<Vec<Slot>> {
        for live in self.active_rows()?.iter().filter(|live| wanted(live.owner.as_deref(), &live.control)) {
            self.load(live.key, Some(live))?;
        }
        let tree = text_of(&self.tracker.project.tree);
        let fits = |entry: &Entry| {
            entry.tree == tree
                && entry.tracked.is_active(self.now)
                && wanted(entry.tracked.owner.as_deref(), &entry.tracked.control)
        };
        let mut slots: Vec<_> = (0..self.entries.len()).filter(|&index| fits(&self.entries[index])).map(Slot).collect();
        slots.sort_by_key(|slot| self.entry(*slot).key.map_or(i64::MAX, |key| key.0));
        Ok(slots)
    }

    /// Like `active`, but only the runs that are open.
    pub fn open(&mut self, wanted: impl Fn(Option<&str>, &Control) -> bool) -> Result<Vec<Slot>> {
        Ok(self.active(wanted)?.into_iter().filter(|&slot| self[slot].is_open(self.now)).collect())
    }

    /// The calling session's open runs in this tree. A plain terminal owns none.
    pub fn own(&mut self) -> Result<Vec<Slot>> {
        let caller = self.caller();
        self.open(|owner, control| owner.is_some() && owner == caller && control.role != Role::LoneExec)
    }

    /// The calling session's open runs in every tree.
    pub fn own_everywhere(&mut self) -> Result<Vec<Slot>> {
        let (Some(store), Some(caller)) = (self.store, self.caller()) else { return Ok(Vec::new()) };
        let slots =
            store.active_of(caller)?.iter().map(|live| self.load(live.key, Some(live))).collect::<Result<Vec<_>>>()?;
        Ok(slots.into_iter().filter(|&slot| self[slot].is_open(self.now)).collect())
    }

    pub(super) fn load(&mut self, key: RunKey, live: Option<&Live>) -> Result<Slot> {
        if let Some(index) = self.entries.iter().position(|entry| entry.key == Some(key)) {
            return Ok(Slot(index));
        }
        let store = self.store.ok_or_else(|| Store::no_such_run(""))?;
        let mut run = store.load(key, Detail::Attempts)?;
        run.lapse(self.now);
        let live = if live.is_some() { live.cloned() } else { store.live(key)? };
        let Live { tree, owner, control, .. } = live.unwrap_or_else(|| self.forgotten(key, &run));
        let tracked = Tracked { run, owner, control };
        self.entries.push(Entry {
            key: Some(key),
            tree,
            before: Some(tracked.clone()),
            tracked,
            baselines: Vec::new(),
        });
        Ok(Slot(self.entries.len() - 1))
    }

    /// Working state for a run that closed so long ago that its own has been swept.
    fn forgotten(&self, key: RunKey, run: &Run) -> Live {
        let role = match run.kind {
            RunKind::Steps | RunKind::Tasks if run.observed => Role::HandWritten,
            RunKind::Steps => Role::Pipeline,
            RunKind::Skill => Role::Skill,
            RunKind::Tasks => Role::Tasks { file: run.label.clone().unwrap_or_default() },
        };
        let project = &self.tracker.project;
        let control = Control {
            root: text_of(&project.root),
            role,
            looping: run.kind == RunKind::Tasks,
            reported: true,
            retired: true,
            ..Control::default()
        };
        Live { key, tree: text_of(&project.tree), owner: None, control }
    }

    /// The run with this id, or a start of it.
    pub fn find(&mut self, id: &str) -> Result<Slot> {
        let key = self.store.ok_or_else(|| Store::no_such_run(id))?.find_run(id)?;
        self.load(key, None)
    }

    /// Adds a new run of the caller's, with who and where filled in.
    pub(super) fn add(&mut self, mut run: Run, control: Control) -> Slot {
        let Tracker { project, caller, .. } = self.tracker;
        let origin = (caller.origin)(project);
        (run.user, run.project, run.branch, run.commit) = (origin.user, origin.project, origin.branch, origin.commit);
        let tracked = Tracked {
            run,
            owner: caller.session.clone(),
            control: Control { root: text_of(&project.root), ..control },
        };
        self.entries.push(Entry {
            key: None,
            tree: text_of(&project.tree),
            tracked,
            before: None,
            baselines: Vec::new(),
        });
        Slot(self.entries.len() - 1)
    }

    pub(super) fn new_id() -> RunId {
        RunId(uuid::Uuid::new_v4())
    }

    pub(super) fn entry(&self, slot: Slot) -> &Entry {
        &self.entries[slot.0]
    }

    pub(super) fn entry_mut(&mut self, slot: Slot) -> &mut Entry {
        &mut self.entries[slot.0]
    }

    /// The run as it was before this change.
    pub(super) fn loaded_state(&self, slot: Slot) -> Option<&Run> {
        self.entry(slot).before.as_ref().map(|before| &before.run)
    }

    pub fn session(&mut self, id: &str) -> Result<&mut Session> {
        let index = match self.sessions.iter().position(|entry| entry.id == id) {
            Some(index) => index,
            None => {
                let session = self.store.map(|store| store.session(id)).transpose()?.unwrap_or_default();
                self.sessions.push(SessionEntry { id: id.to_owned(), before: session.clone(), session });
                self.sessions.len() - 1
            }
        };
        Ok(&mut self.sessions[index].session)
    }

    /// Whether the run belongs to another session that is still going.
    pub fn is_taken(&mut self, slot: Slot) -> Result<bool> {
        match self[slot].owner.clone().filter(|owner| Some(owner.as_str()) != self.caller()) {
            Some(owner) => Ok(!self.session(&owner)?.ended),
            None => Ok(false),
        }
    }

    /// The first session to change a run that is free owns it.
    pub fn claim(&mut self, slot: Slot) -> Result<()> {
        if !self.is_taken(slot)? {
            let stamp = self.stamp();
            self[slot].adopt(stamp);
        }
        Ok(())
    }

    pub(super) fn has_changes(&self) -> bool {
        self.entries.iter().any(|entry| entry.before.as_ref() != Some(&entry.tracked) || !entry.baselines.is_empty())
            || self.sessions.iter().any(|entry| entry.session != entry.before)
            || self.files.iter().any(FileEntry::has_changes)
    }

    pub(super) fn commit(mut self, writer: &Writer) -> Result<()> {
        for slot in (0..self.entries.len()).map(Slot) {
            self.save(slot, writer)?;
        }
        for entry in self.sessions.iter().filter(|entry| entry.session != entry.before) {
            writer.save_session(&entry.id, &entry.session, self.now)?;
        }
        let exports = self.prepare_exports(writer)?;
        writer.commit()?;
        exports.into_iter().for_each(|export| export.write(self.tracker));
        Ok(())
    }

    fn save(&mut self, slot: Slot, writer: &Writer) -> Result<()> {
        let (now, stamp) = (self.now, self.stamp());
        let Entry { tracked, before, baselines, .. } = self.entry(slot);
        if before.as_ref() == Some(tracked) && baselines.is_empty() {
            return Ok(());
        }
        let run_changed = before
            .as_ref()
            .is_none_or(|before| before.run != tracked.run || before.control.retired != tracked.control.retired);
        let moved = before
            .as_ref()
            .is_none_or(|before| before.run.status != tracked.run.status || before.run.steps != tracked.run.steps);
        let expires = tracked.is_open(now) && !tracked.is_paused();
        let expiry = if expires && run_changed {
            Some(tracked.run.updated_at.max(now) + self.site(slot)?.settings.lifetime())
        } else {
            None
        };

        let Entry { key, tree, tracked, before, baselines } = self.entry_mut(slot);
        if run_changed {
            mask_run(&mut tracked.run);
            if tracked.run.status == RunStatus::Abandoned && tracked.run.has_expired(now) {
                // Saving makes the expiry final, so the log must have it too.
                tracked.run.log(EventKind::RunAbandoned, None, Some(EXPIRED.to_owned()), stamp);
            }
            tracked.run.expires_at = expiry;
        }
        let saved = match (*key, &before) {
            (Some(key), Some(before)) if run_changed => {
                writer.update(key, &before.run.steps, &tracked.run).map(|()| key)?
            }
            (Some(key), _) => key,
            (None, _) => *key.insert(writer.insert(&tracked.run)?),
        };
        let live =
            Live { key: saved, tree: tree.clone(), owner: tracked.owner.clone(), control: tracked.control.clone() };
        writer.save_live(&live, tracked.is_active(now))?;
        if tracked.is_open(now) {
            baselines.iter().try_for_each(|(step, files)| writer.save_baseline(saved, *step, files))?;
        } else {
            writer.drop_baselines(saved)?;
        }
        if before.is_none() {
            writer.sweep(saved, now)?;
        }
        if moved && tracked.control.role == Role::Pipeline {
            self.show_in_file(slot)?;
        }
        Ok(())
    }
}

impl Index<Slot> for Ledger<'_> {
    type Output = Tracked;

    fn index(&self, slot: Slot) -> &Tracked {
        &self.entries[slot.0].tracked
    }
}

impl IndexMut<Slot> for Ledger<'_> {
    fn index_mut(&mut self, slot: Slot) -> &mut Tracked {
        &mut self.entries[slot.0].tracked
    }
}
