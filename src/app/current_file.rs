//! Keeping the current-run file true, without ever destroying what somebody else put there.

use std::path::PathBuf;

use serde_json::Value;

use super::ledger::text_of;
use super::{Ledger, Site, Slot, Tracker};
use crate::error::{Error, Result};
use crate::model::control::{Control, Role};
use crate::model::event::{Source, Stamp};
use crate::model::id::Fingerprint;
use crate::model::run::{Run, RunStatus};
use crate::model::state_file::StateFile;
use crate::model::text::shell_word;
use crate::model::transition::Action;
use crate::store::{StateFileRecord, Writer};
use crate::workspace::state_file;

/// Whose file is at the current-run path.
#[derive(Debug, Clone, PartialEq)]
pub enum StateFileOwner {
    Nobody,
    /// With its text, which may be stale, edited or damaged.
    Us(String),
    /// The project writes its runs there by hand.
    Project(StateFile),
    AnotherTool,
    /// Not ours, and not readable either.
    Unknown(Error),
}

/// One path's record, as this change has left it.
pub(super) struct FileEntry {
    path: PathBuf,
    /// The path as people in the project write it.
    name: String,
    record: StateFileRecord,
    before: StateFileRecord,
    /// The run to export on commit.
    show: Option<Slot>,
    /// The run that mirrors the file, which may have no key yet.
    observed: Option<Slot>,
    /// `start` has recorded a hand-written file, and may now replace it.
    take_over: bool,
}

impl FileEntry {
    pub fn has_changes(&self) -> bool {
        self.record != self.before || self.show.is_some()
    }
}

pub(super) struct Export {
    path: PathBuf,
    text: String,
    notice: Option<String>,
}

impl Export {
    /// The change is committed by now, so a failure here is only worth a warning.
    pub fn write(self, tracker: &Tracker) {
        match state_file::write(&self.path, &self.text) {
            Ok(()) => self.notice.into_iter().for_each(|notice| tracker.notice(notice)),
            Err(error) => tracker.notice(format!(
                "The run is recorded, but its current-run file could not be written: {}",
                error.message
            )),
        }
    }
}

impl Tracker {
    /// The current-run file's path here, and whose it is.
    pub fn state_file_owner(&self) -> Result<(PathBuf, StateFileOwner)> {
        self.read(|ledger| {
            let index = ledger.file_of(&*self.here()?)?;
            Ok((ledger.files[index].path.clone(), ledger.owner_of(index)))
        })
    }
}

impl Ledger<'_> {
    pub(super) fn file_of(&mut self, site: &Site) -> Result<usize> {
        let path = site.project.root.join(&site.settings.state_file);
        if let Some(index) = self.files.iter().position(|file| file.path == path) {
            return Ok(index);
        }
        let record = self.store.map(|store| store.state_file(&text_of(&path))).transpose()?.unwrap_or_default();
        let name = text_of(&site.settings.state_file);
        self.files.push(FileEntry {
            path,
            name,
            before: record.clone(),
            record,
            show: None,
            observed: None,
            take_over: false,
        });
        Ok(self.files.len() - 1)
    }

    pub(super) fn owner_of(&self, index: usize) -> StateFileOwner {
        let FileEntry { path, record, name, .. } = &self.files[index];
        let text = match state_file::read(path) {
            Ok(Some(text)) => text,
            Ok(None) => return StateFileOwner::Nobody,
            Err(error) => return StateFileOwner::Unknown(error),
        };
        let value: Value = match serde_json::from_str(&text) {
            Ok(value) => value,
            Err(_) if record.written => return StateFileOwner::Us(text),
            Err(error) => {
                return StateFileOwner::Unknown(
                    Error::new(format!("{name} is not valid JSON: {error}")).hint("mend or delete it"),
                );
            }
        };
        // An id that is no longer known, where we wrote last, belongs to a run that has been pruned.
        let known = |id: &str| {
            (record.written && record.shown_run.is_none())
                || (id.len() == 36 && self.store.is_some_and(|store| store.find_run(id).is_ok()))
        };
        if value["currentRun"]["id"].as_str().is_some_and(known) {
            return StateFileOwner::Us(text);
        }
        match StateFile::read(&value, &mut Vec::new()) {
            Ok(Some(file)) => StateFileOwner::Project(file),
            Ok(None) => StateFileOwner::AnotherTool,
            Err(error) => StateFileOwner::Unknown(error.at(name)),
        }
    }

    pub(super) fn show_in_file(&mut self, slot: Slot) -> Result<()> {
        let index = self.file_of(&*self.site(slot)?)?;
        self.files[index].show = Some(slot);
        Ok(())
    }

    /// Records a hand-written file, so that the run being started may replace it.
    pub(super) fn take_over_file(&mut self) -> Result<Option<Slot>> {
        let index = self.file_of(&*self.tracker.here()?)?;
        let StateFileOwner::Project(file) = self.owner_of(index) else { return Ok(None) };
        self.files[index].take_over = true;
        self.mirror(index, &file).map(Some)
    }

    /// What Stop does about the file: restores ours, or records a hand-written one and returns its run.
    /// The inner error says why a file that may be somebody's run cannot be read.
    pub fn observe_file(&mut self) -> Result<Result<Option<Slot>>> {
        let index = self.file_of(&*self.tracker.here()?)?;
        let found = match self.owner_of(index) {
            StateFileOwner::Project(file) => return self.mirror(index, &file).map(|slot| Ok(Some(slot))),
            StateFileOwner::Unknown(error) if !self.files[index].record.warned => return Ok(Err(error)),
            StateFileOwner::Unknown(_) | StateFileOwner::AnotherTool => return Ok(Ok(None)),
            StateFileOwner::Us(text) => Some(text),
            StateFileOwner::Nobody => None,
        };
        if let Some(key) = self.files[index].record.shown_run {
            let slot = self.load(key, None)?;
            // Once its run has closed, the file may be deleted for good.
            if found.map_or(self[slot].is_open(self.now), |text| text != StateFile::of(&self[slot].run).text()) {
                self.files[index].show = Some(slot);
            }
        }
        Ok(Ok(None))
    }

    /// The observed run that a hand-written file describes, brought up to date.
    fn mirror(&mut self, index: usize, file: &StateFile) -> Result<Slot> {
        let (stamp, now) = (Stamp { source: Source::File, ..self.stamp() }, self.now);
        let hash = Fingerprint::of(file.text().as_bytes());
        let previous = self.files[index].record.observed_run.map(|key| self.load(key, None)).transpose()?;
        let record = &mut self.files[index].record;
        record.written = false;
        if let Some(slot) = previous.filter(|_| record.observed_hash == Some(hash)) {
            return Ok(slot);
        }
        record.observed_hash = Some(hash);

        let continues = |run: &Run| {
            let same_start = file.start_time.is_none_or(|start| start == run.started_at);
            let begun_afresh = run.status == RunStatus::Succeeded && file.to_run(now).status != RunStatus::Succeeded;
            same_start && !begun_afresh && run.status != RunStatus::Cancelled
        };
        let slot = match previous.filter(|&slot| continues(&self[slot].run)) {
            Some(slot) => self[slot].reopen(stamp).map(|()| slot)?,
            None => {
                let run = file.begin(Self::new_id(), stamp);
                previous.into_iter().for_each(|slot| self[slot].supersede(&run.run_id.short(), stamp));
                self.add(run, Control { role: Role::HandWritten, ..Control::default() })
            }
        };
        // The file belongs to the tree, not to whichever session happened to see it.
        self[slot].owner = None;
        file.absorb(&mut self[slot].run, stamp, now);
        self.files[index].observed = Some(slot);
        Ok(slot)
    }

    /// Decides under the lock what each file must become, and saves the records.
    pub(super) fn prepare_exports(&mut self, writer: &Writer) -> Result<Vec<Export>> {
        let mut exports = Vec::new();
        for index in 0..self.files.len() {
            if let Some(slot) = self.files[index].observed {
                self.files[index].record.observed_run = self.entry(slot).key;
            }
            if let Some(slot) = self.files[index].show {
                exports.extend(self.prepare_export(index, slot));
                self.files[index].record.shown_run = self.entry(slot).key;
            }
            let FileEntry { path, record, before, .. } = &self.files[index];
            if record != before {
                writer.save_state_file(&text_of(path), record)?;
            }
        }
        Ok(exports)
    }

    fn prepare_export(&mut self, index: usize, slot: Slot) -> Option<Export> {
        let owner = self.owner_of(index);
        let edit = match &owner {
            StateFileOwner::Us(text) => self.loaded_state(slot).and_then(|run| describe_edit(text, run)),
            _ => None,
        };
        let text = StateFile::of(&self[slot].run).text();
        let FileEntry { path, name, record, take_over, .. } = &mut self.files[index];
        let obstacle = match owner {
            StateFileOwner::Nobody | StateFileOwner::Us(_) => None,
            StateFileOwner::Project(_) if *take_over => None,
            StateFileOwner::Project(_) => Some("was written by hand"),
            StateFileOwner::AnotherTool => Some("is another tool's"),
            StateFileOwner::Unknown(_) => Some("cannot be read"),
        };
        if let Some(obstacle) = obstacle.filter(|_| !record.warned) {
            self.tracker.notice(format!(
                "{name} {obstacle}, so it is left alone. Runs are recorded all the same; set `stateFile` in .claude/pipeline/config.yaml to export them elsewhere."
            ));
        }
        (record.written, record.warned) = (obstacle.is_none(), obstacle.is_some());
        obstacle.is_none().then(|| Export {
            path: path.clone(),
            text,
            notice: edit.map(|edit| format!("{name} {edit}")),
        })
    }
}

/// How the file's text departs from the run as the database had it, if it matters.
fn describe_edit(text: &str, run: &Run) -> Option<String> {
    let Ok(value) = serde_json::from_str::<Value>(text) else {
        return Some("was damaged, and has been restored.".to_owned());
    };
    let file = StateFile::read(&value, &mut Vec::new()).ok()?.filter(|file| file.id == Some(run.run_id))?;
    let edited = file
        .steps
        .iter()
        .find(|state| run.position(&state.name).is_some_and(|position| run.steps[position].status != state.status))?;
    let action = Action::leading_to(edited.status).unwrap_or(Action::Start);
    Some(format!(
        "did not match the history, and has been restored: edits to it do not count. Use `pipeline step {action} {}`.",
        shell_word(&edited.name)
    ))
}
