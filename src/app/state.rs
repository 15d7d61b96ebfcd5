//! Loading the state that a rule works on, and saving what the rule did to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Tracker;
use super::current_file::{CurrentFile, Export, StateFileOwner};
use super::places::respell_list;
use super::places::text_of;
use crate::engine::State;
use crate::engine::facts::Facts;
use crate::engine::hand_written::HandWrittenFile;
use crate::error::{Error, Result};
use crate::model::live::{LiveRun, Mode, Place, RunState, TaskLoop};
use crate::model::run::{Run, RunKind};
use crate::model::secrets::mask_run;
use crate::model::session::Session;
use crate::model::time::Timestamp;
use crate::os;
use crate::store::{Detail, LiveRow, RunKey, Store, Writer};

/// What a rule needs, besides the caller's own active runs and the tree's that have no owner.
#[derive(Debug, Clone, Copy, Default)]
pub struct Query<'a> {
    /// Other sessions' active runs in the tree.
    pub others: bool,
    /// The step that a command is about. A session that has it in an open run of its own needs no others.
    pub step: Option<&'a str>,
    /// The failed runs of lone `exec` commands.
    pub execs: bool,
    /// The tree's most recently changed run, even if it has closed.
    pub latest: bool,
    /// The start of a run's id.
    pub named: Option<&'a str>,
    /// The active runs that follow this task list, in any tree.
    pub list: Option<&'a Path>,
    pub file: FileUse,
}

/// What is done about the current-run file, besides writing a changed run to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FileUse {
    #[default]
    Nothing,
    /// One that is written by hand is read. A change may then replace it.
    TakeOver,
    /// One that is written by hand is read, and one of ours is restored if it is wrong.
    Watch,
}

pub(super) struct Loaded {
    pub state: State,
    /// Of each run in the state.
    keys: Vec<RunKey>,
    pub task_lists: Vec<PathBuf>,
    /// `None` if there was no database.
    pub generation: Option<i64>,
    file_use: FileUse,
    pub file: Option<CurrentFile>,
    /// The run that the current-run file should show and does not.
    to_restore: Option<(RunKey, Run)>,
}

impl Loaded {
    pub fn differs_from(&self, after: &State) -> bool {
        let is_changed = |(id, session): (&String, &Session)| self.state.sessions.get(id) != Some(session);
        after.runs != self.state.runs
            || after.hand_written != self.state.hand_written
            || after.sessions.iter().any(is_changed)
            || self.to_restore.is_some()
    }

    /// Like `unreadable_file`, for a file that is watched and that the person has not been told is left alone.
    pub fn file_to_report(&self) -> Option<&Error> {
        let is_news = self.file_use == FileUse::Watch && self.file.as_ref().is_some_and(|file| !file.record.warned);
        self.unreadable_file().filter(|_| is_news)
    }

    /// Why a file that may be somebody's run cannot be read.
    pub fn unreadable_file(&self) -> Option<&Error> {
        match &self.file.as_ref()?.owner {
            StateFileOwner::Unknown(error) => Some(error),
            _ => None,
        }
    }
}

impl Tracker {
    pub(super) fn load(&self, query: &Query, facts: &mut Facts) -> Result<Loaded> {
        facts.failed_files.clear();
        let mut read = || self.read_state(query, facts);
        match &self.store {
            Some(store) => store.snapshot(read),
            None => read(),
        }
    }

    fn read_state(&self, query: &Query, facts: &mut Facts) -> Result<Loaded> {
        let now = (self.caller.clock)();
        let file = match query.file {
            FileUse::Nothing => None,
            _ => Some(self.current_file(&self.place(), facts)?),
        };
        let mut loaded = Loaded {
            state: State::default(),
            keys: Vec::new(),
            task_lists: Vec::new(),
            generation: self.store.as_ref().map(Store::generation).transpose()?,
            file_use: query.file,
            file,
            to_restore: None,
        };
        if let Some(StateFileOwner::Project(content)) = loaded.file.as_ref().map(|file| &file.owner) {
            loaded.state.hand_written = Some(HandWrittenFile { content: content.clone(), mirror: None });
        }
        loaded.state.sessions.extend(self.caller.session.clone().map(|id| (id, Session::default())));
        match (&self.store, query.named) {
            (Some(store), _) => self.read_runs(store, query, facts, now, &mut loaded).map(|()| loaded),
            (None, Some(id)) => Err(super::no_such_run(id)),
            (None, None) => Ok(loaded),
        }
    }

    fn read_runs(
        &self,
        store: &Store,
        query: &Query,
        facts: &Facts,
        now: Timestamp,
        loaded: &mut Loaded,
    ) -> Result<()> {
        let session = self.caller.session.as_deref();
        let tree = self.tree_names();
        let active = store.active_runs(&tree, session, now)?;
        let is_own_step = query.step.map_or(Ok(false), |step| self.has_own_step(store, &active, step, now))?;
        let wants_others = (query.others && !is_own_step) || loaded.state.hand_written.is_some();
        let mut rows = BTreeMap::new();
        for row in active {
            loaded.task_lists.extend(self.list_of(&row));
            let is_ours = row.owner.is_none() || row.owner.as_deref() == session;
            let is_wanted = if row.state.mode == Mode::LoneExec { query.execs } else { is_ours || wants_others };
            if is_wanted {
                rows.insert(row.key, Some(row));
            }
        }

        if query.list.is_some() {
            let follows_it = |row: &LiveRow| self.list_of(row).as_deref() == query.list;
            rows.extend(store.active_task_runs()?.into_iter().filter(follows_it).map(|row| (row.key, Some(row))));
        }
        let named = query.named.map(|name| self.find_run(store, name)).transpose()?;
        let latest = if query.latest { store.latest_in(&tree, session)? } else { None };
        let record = loaded.file.as_ref().map(|file| file.record.clone()).unwrap_or_default();
        let mirror = record.observed_run.filter(|_| loaded.state.hand_written.is_some());
        // A run may close while its checks run.
        let checked = facts.checked_runs().filter_map(|id| store.find_run(&id.to_string()).ok());
        for key in [named, latest, mirror].into_iter().flatten().chain(checked) {
            rows.entry(key).or_insert(None);
        }
        for (key, row) in rows {
            let row = if row.is_some() { row } else { store.live(key)? };
            loaded.state.runs.push(self.live_run(store.load(key, Detail::Attempts)?, row, now));
            loaded.keys.push(key);
        }

        let state = &mut loaded.state;
        let index_of = |key: Option<RunKey>| loaded.keys.iter().position(|known| Some(*known) == key);
        state.named = index_of(named);
        state.latest = index_of(latest);
        if let Some(file) = &mut state.hand_written {
            file.mirror = index_of(mirror).map(|index| state.runs[index].run.run_id).zip(record.observed_hash);
        }
        for id in state.runs.iter().filter_map(|live| live.owner.as_deref()).chain(session) {
            state.sessions.insert(id.to_owned(), store.session(id)?);
        }
        if let (FileUse::Watch, Some(file), Some(key)) = (query.file, &loaded.file, record.shown_run) {
            let shown = match index_of(Some(key)) {
                Some(index) => state.runs[index].clone(),
                None => self.live_run(store.load(key, Detail::Attempts)?, store.live(key)?, now),
            };
            loaded.to_restore = file.misrepresents(&shown, now).then_some((key, shown.run));
        }
        Ok(())
    }

    /// Other sessions' runs may be loaded a second time under the lock, which holds up every writer.
    fn has_own_step(&self, store: &Store, active: &[LiveRow], step: &str, now: Timestamp) -> Result<bool> {
        let is_own = |row: &&LiveRow| row.owner.is_some() && row.owner == self.caller.session;
        for row in active.iter().filter(is_own).filter(|row| row.state.mode.is_pipeline()) {
            let live = self.live_run(store.load(row.key, Detail::Steps)?, Some(row.clone()), now);
            if live.is_open(now) && live.place.tree == self.project.tree && live.run.position(step).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn list_of(&self, row: &LiveRow) -> Option<PathBuf> {
        let list = self.place_of(row).directory().join(row.state.mode.task_file()?);
        Some(os::spelling_on_disk(&list).unwrap_or(list))
    }

    fn place_of(&self, row: &LiveRow) -> Place {
        Place { tree: self.tree_named(&row.tree), root: row.root.clone().into() }
    }

    pub(super) fn live_run(&self, mut run: Run, row: Option<LiveRow>, now: Timestamp) -> LiveRun {
        run.apply_expiry(now);
        let place = row.as_ref().map_or_else(|| self.place(), |row| self.place_of(row));
        let (owner, mut state) = row.map_or_else(|| (None, forgotten_state(&run)), |row| (row.owner, row.state));
        respell_list(&mut state.mode, &place);
        LiveRun { run, owner, location: self.location_of(&place.tree), place, state, failed_files: BTreeMap::new() }
    }

    /// Commits the change, and then brings the current-run files into line. Returns what the person should hear of.
    pub(super) fn save(
        &self,
        writer: &Writer,
        loaded: Loaded,
        mut after: State,
        facts: &mut Facts,
    ) -> Result<Vec<String>> {
        let now = (self.caller.clock)();
        let mut keys = loaded.keys.clone();
        let mut shown = BTreeMap::new();
        for (index, live) in after.runs.iter_mut().enumerate() {
            let before = loaded.state.runs.get(index);
            if before == Some(live) {
                continue;
            }
            let key = self.save_run(writer, keys.get(index).copied().zip(before), live, now)?;
            keys.extend(before.is_none().then_some(key));
            let has_moved =
                before.is_none_or(|old| old.run.status != live.run.status || old.run.steps != live.run.steps);
            if has_moved && live.state.mode.is_pipeline() {
                shown.insert(live.place.directory(), index);
            }
        }
        for (id, session) in after.sessions.iter().filter(|(id, new)| loaded.state.sessions.get(*id) != Some(new)) {
            writer.save_session(id, session, now)?;
        }

        let mut exports: Vec<Export> = Vec::new();
        let here = self.project.root.clone();
        if let Some(mut file) = loaded.file {
            if let Some((id, hash)) = after.hand_written.as_ref().and_then(|file| file.mirror) {
                file.note_mirror(after.position_of(id).map(|index| keys[index]), hash, writer)?;
            }
            if let Some((key, run)) = loaded.to_restore.filter(|_| !shown.contains_key(&here)) {
                exports.push(file.show(key, &run, Some(&run), false, writer)?);
            }
        }
        for index in shown.into_values() {
            let before = loaded.state.runs.get(index).map(|old| &old.run);
            let take_over = loaded.file_use == FileUse::TakeOver && after.hand_written.is_some();
            let file = self.current_file(&after[index].place, facts)?;
            exports.push(file.show(keys[index], &after[index].run, before, take_over, writer)?);
        }
        writer.commit()?;
        Ok(exports.into_iter().filter_map(Export::write).collect())
    }

    fn save_run(
        &self,
        writer: &Writer,
        before: Option<(RunKey, &LiveRun)>,
        live: &mut LiveRun,
        now: Timestamp,
    ) -> Result<RunKey> {
        let key = match before {
            Some((key, before)) if before.run == live.run => key,
            _ => {
                mask_run(&mut live.run);
                match before {
                    Some((key, before)) => writer.update(key, &before.run.steps, &live.run).map(|()| key)?,
                    None => writer.insert(&live.run)?,
                }
            }
        };
        let row = LiveRow {
            key,
            tree: self.stored_name(&live.place.tree),
            root: text_of(&live.place.root),
            owner: live.owner.clone(),
            state: live.state.clone(),
        };
        writer.save_live(&row, live.is_active(now))?;
        for (check, files) in &live.failed_files {
            writer.save_failed_files(*check, files, now)?;
        }
        if before.is_none() {
            writer.sweep(key, now)?;
        }
        Ok(key)
    }
}

/// Working state for a run that closed so long ago that its own has been swept.
fn forgotten_state(run: &Run) -> RunState {
    let mode = match run.kind {
        RunKind::Steps | RunKind::Tasks if run.observed => Mode::HandWritten,
        RunKind::Steps => Mode::Pipeline { looping: false },
        RunKind::Skill => Mode::Skill,
        RunKind::Turn => Mode::Turn,
        RunKind::Tasks => Mode::Tasks(TaskLoop { file: run.label.clone().unwrap_or_default(), ..TaskLoop::default() }),
    };
    RunState { mode, reported: true, retired: true, ..RunState::default() }
}
