//! Keeping the current-run file true, without ever destroying what somebody else put there.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Tracker;
use super::places::text_of;
use crate::engine::facts::Facts;
use crate::engine::transition::Action;
use crate::error::{Error, Result};
use crate::model::id::Fingerprint;
use crate::model::live::{LiveRun, Place};
use crate::model::run::Run;
use crate::model::state_file::StateFile;
use crate::model::text::shell_word;
use crate::model::time::Timestamp;
use crate::store::{RunKey, StateFileRecord, Store, Writer};
use crate::workspace::{settings, state_file};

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

/// The file at one path, as it was found.
pub(super) struct CurrentFile {
    path: PathBuf,
    /// The path as people in the project write it.
    name: String,
    pub record: StateFileRecord,
    pub owner: StateFileOwner,
}

/// What is to be written once the change is committed.
pub(super) struct Export {
    path: PathBuf,
    /// `None` if the file is somebody else's.
    text: Option<String>,
    notice: Option<String>,
}

impl Export {
    /// Returns what the person should hear of. The run is recorded by now, so a failure is only worth a warning.
    pub fn write(self) -> Option<String> {
        match self.text.map(|text| state_file::write(&self.path, &text)) {
            Some(Err(error)) => {
                Some(format!("The run is recorded, but its current-run file could not be written: {}", error.message))
            }
            _ => self.notice,
        }
    }
}

impl Tracker {
    /// The current-run file's path here, and whose it is.
    pub fn state_file_owner(&self) -> Result<(PathBuf, StateFileOwner)> {
        let name = settings::load(&self.project)?.state_file;
        let file = CurrentFile::read(&self.project.root, &name, Store::open(&self.history)?.as_ref())?;
        Ok((file.path, file.owner))
    }

    pub(super) fn current_file(&self, place: &Place, facts: &mut Facts) -> Result<CurrentFile> {
        CurrentFile::read(&place.directory(), &self.settings(place, facts)?.state_file, self.store.as_ref())
    }
}

impl CurrentFile {
    fn read(root: &Path, name: &Path, store: Option<&Store>) -> Result<Self> {
        let path = root.join(name);
        let name = text_of(name);
        let record = store.map(|store| store.state_file(&text_of(&path))).transpose()?.unwrap_or_default();
        let owner = match state_file::read(&path) {
            Ok(Some(text)) => owner_of(text, &name, &record, store),
            Ok(None) => StateFileOwner::Nobody,
            Err(error) => StateFileOwner::Unknown(error),
        };
        Ok(Self { path, name, record, owner })
    }

    /// Whether it is ours and does not show this run as it is. Once the run has closed, it may be deleted for good.
    pub fn misrepresents(&self, shown: &LiveRun, now: Timestamp) -> bool {
        match &self.owner {
            StateFileOwner::Us(text) => *text != StateFile::of(&shown.run).text(),
            StateFileOwner::Nobody => shown.is_open(now),
            _ => false,
        }
    }

    /// Records which run mirrors the hand-written file, and as of which content.
    pub fn note_mirror(&mut self, run: Option<RunKey>, hash: Fingerprint, writer: &Writer) -> Result<()> {
        self.save(
            StateFileRecord { observed_run: run, observed_hash: Some(hash), written: false, ..self.record },
            writer,
        )
    }

    /// Makes this the run that the file shows. `before` is the run as it was, and `take_over` lets a hand-written
    /// file be replaced.
    pub fn show(
        mut self,
        key: RunKey,
        run: &Run,
        before: Option<&Run>,
        take_over: bool,
        writer: &Writer,
    ) -> Result<Export> {
        let name = &self.name;
        let obstacle = match self.owner {
            StateFileOwner::Nobody | StateFileOwner::Us(_) => None,
            StateFileOwner::Project(_) => (!take_over).then_some("was written by hand"),
            StateFileOwner::AnotherTool => Some("is another tool's"),
            StateFileOwner::Unknown(_) => Some("cannot be read"),
        };
        let notice = match (obstacle, &self.owner, before) {
            (Some(obstacle), ..) if !self.record.warned => Some(format!(
                "{name} {obstacle}, so it is left alone. Runs are recorded all the same; \
                 set `stateFile` in .claude/pipeline/config.yaml to export them elsewhere."
            )),
            (_, StateFileOwner::Us(text), Some(before)) => {
                describe_edit(text, before).map(|edit| format!("{name} {edit}"))
            }
            _ => None,
        };
        let written = obstacle.is_none();
        self.save(StateFileRecord { shown_run: Some(key), written, warned: !written, ..self.record }, writer)?;
        Ok(Export { path: self.path, text: written.then(|| StateFile::of(run).text()), notice })
    }

    fn save(&mut self, record: StateFileRecord, writer: &Writer) -> Result<()> {
        if record != self.record {
            writer.save_state_file(&text_of(&self.path), &record)?;
        }
        self.record = record;
        Ok(())
    }
}

fn owner_of(text: String, name: &str, record: &StateFileRecord, store: Option<&Store>) -> StateFileOwner {
    let value: Value = match serde_json::from_str(&text) {
        Ok(value) => value,
        Err(_) if record.written => return StateFileOwner::Us(text),
        Err(error) => {
            let error = Error::new(format!("{name} is not valid JSON: {error}"));
            return StateFileOwner::Unknown(error.hint("mend or delete it"));
        }
    };
    // An id that is no longer known, where we wrote last, belongs to a run that has been pruned.
    let was_pruned = record.written && record.shown_run.is_none();
    let is_known = |id: &str| was_pruned || (id.len() == 36 && store.is_some_and(|store| store.find_run(id).is_ok()));
    if value["currentRun"]["id"].as_str().is_some_and(is_known) {
        return StateFileOwner::Us(text);
    }
    match StateFile::read(&value, &mut Vec::new()) {
        Ok(Some(file)) => StateFileOwner::Project(file),
        Ok(None) => StateFileOwner::AnotherTool,
        Err(error) => StateFileOwner::Unknown(error.at(name)),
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
