//! Reading smart-ralph's files. They are never written.

use std::path::{Path, PathBuf};

use super::state::{Situation, State};
use crate::error::{Error, Result};
use crate::model::task::TaskList;
use crate::model::text::with_slashes;
use crate::os;
use crate::workspace::tasks::{self, Subtasks};
use crate::workspace::yaml::{self, Node};
use crate::workspace::{Project, text};

const LIMIT: u64 = 4 << 20;

/// What the plugin writes about the work, which is no part of it.
pub const TOOL_FILES: [&str; 3] = [".ralph-state.json", ".current-spec", ".progress.md"];

/// The plugin's files, as one event found them.
pub struct Loop {
    pub(super) spec: Spec,
    pub(super) list: Result<Option<TaskList>>,
    /// The spec's directory as the agent should write it.
    pub(super) place: String,
    /// The agent's last message says that every task is done.
    pub has_token: bool,
    /// The plugin's own callers name no event, and expect its guard against a second continuation.
    pub is_guarded: bool,
}

/// What the files call for. The first that applies wins.
pub(super) enum Row<'a> {
    NoState,
    Token,
    Corrupt(&'a str),
    State(Situation, &'a State),
}

impl Loop {
    /// `None` if the project has no current spec, or has turned the loop off.
    pub fn read(project: &Project, cwd: &Path) -> Result<Option<Self>> {
        let Some(mut spec) = Spec::current(project, cwd)? else { return Ok(None) };
        let list = tasks::read(&spec.tasks_path(), Subtasks::AreDetails);
        let mut list = list.map(|list| list.filter(|list| !list.tasks.is_empty()));
        if let (Some(Ok(state)), Ok(Some(list))) = (&mut spec.state, &mut list) {
            state.reconcile(list);
        }
        Ok(Some(Self {
            place: with_slashes(project.relative(&spec.directory)),
            list,
            spec,
            has_token: false,
            is_guarded: false,
        }))
    }

    pub fn has_state(&self) -> bool {
        self.spec.state.is_some()
    }

    pub(super) fn list(&self) -> Option<&TaskList> {
        self.list.as_ref().ok()?.as_ref()
    }

    pub(super) fn row(&self) -> Row<'_> {
        match &self.spec.state {
            None => Row::NoState,
            Some(_) if self.has_token => Row::Token,
            Some(Err(cause)) => Row::Corrupt(cause),
            Some(Ok(state)) => Row::State(state.situation(), state),
        }
    }
}

pub fn is_enabled(project: &Project) -> Result<bool> {
    Ok(specs_directory(&project.root)?.is_some())
}

/// The spec that the pointer names.
#[derive(Debug, Clone)]
pub(super) struct Spec {
    pub name: String,
    pub directory: PathBuf,
    /// `None` without a state file, and the cause if it does not parse.
    pub state: Option<Result<State, String>>,
}

impl Spec {
    /// The current spec, if the project has one and has not turned the loop off.
    /// The plugin works where the client was started, which may be below the root, so the nearest pointer counts.
    pub fn current(project: &Project, cwd: &Path) -> Result<Option<Self>> {
        let cwd = os::real_path(cwd).unwrap_or_default();
        for base in cwd
            .ancestors()
            .take_while(|base| base.starts_with(&project.root) && *base != project.root)
            .chain([&*project.root])
        {
            let Some(specs) = specs_directory(base)? else { return Ok(None) };
            let Some(pointer) = text::read(&specs.join(".current-spec"), LIMIT)? else { continue };
            let Some(pointer) = pointer.lines().map(str::trim).find(|line| !line.is_empty()) else { continue };
            let under = if pointer.starts_with("./") { base } else { &specs };
            let directory: PathBuf = under.join(pointer).components().collect();
            let name = directory.file_name().map_or(pointer.into(), |name| name.to_string_lossy()).into_owned();
            let mut spec = Self { name, directory, state: None };
            spec.state = match text::read(&spec.state_path(), LIMIT) {
                Ok(text) => text.map(|text| State::parse(&text)),
                Err(error) => Some(Err(error.message)),
            };
            return Ok(Some(spec));
        }
        Ok(None)
    }

    fn state_path(&self) -> PathBuf {
        self.directory.join(".ralph-state.json")
    }

    pub fn tasks_path(&self) -> PathBuf {
        self.directory.join("tasks.md")
    }

    pub fn parsed_state(&self) -> Option<&State> {
        self.state.as_ref()?.as_ref().ok()
    }
}

/// `None` if the plugin's settings turn the loop off.
fn specs_directory(base: &Path) -> Result<Option<PathBuf>> {
    let path = base.join(".claude/ralph-specum.local.md");
    let text = text::read(&path, LIMIT)?.unwrap_or_default();
    let mut lines = text.lines().enumerate().skip_while(|(_, line)| line.trim() != "---");
    let first_line = lines.next().map_or(1, |(index, _)| index + 2);
    let frontmatter: Vec<_> = lines.map(|(_, line)| line).take_while(|line| line.trim() != "---").collect();
    let read = || {
        let settings = yaml::parse(&frontmatter.join("\n"), first_line)?;
        let listed = settings.get("specs_dirs").map(Node::one_or_many).unwrap_or_default().iter();
        let existing = listed.filter_map(|entry| Some(base.join(entry.text().ok()?))).find(|entry| entry.is_dir());
        let enabled = settings.read("enabled", Node::flag)?.unwrap_or(true);
        Ok(enabled.then(|| existing.unwrap_or_else(|| base.join("specs"))))
    };
    if frontmatter.is_empty() {
        Ok(Some(base.join("specs")))
    } else {
        read().map_err(|error: Error| error.at(path.display()))
    }
}
