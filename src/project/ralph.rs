//! Reading smart-ralph's files. They are never written.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Project, text};
use crate::error::{Error, Result};
use crate::model::ralph::State;

const LIMIT: u64 = 4 << 20;

/// The spec that the pointer names.
#[derive(Debug, Clone)]
pub struct Spec {
    pub name: String,
    pub directory: PathBuf,
    /// `None` without a state file, and the cause if it does not parse.
    pub state: Option<Result<State, String>>,
}

impl Spec {
    /// The current spec, if the project has one and has not turned the loop off.
    /// The plugin works where the client was started, which may be below the root, so the nearest pointer counts.
    pub fn current(project: &Project, cwd: &Path) -> Result<Option<Self>> {
        let cwd = std::fs::canonicalize(cwd).unwrap_or_default();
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

    pub fn is_enabled(project: &Project) -> Result<bool> {
        Ok(specs_directory(&project.root)?.is_some())
    }

    pub fn state_path(&self) -> PathBuf {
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
    let mut lines = text.lines().skip_while(|line| line.trim().is_empty());
    let mut settings = Value::Null;
    if lines.next().is_some_and(|line| line.trim() == "---") {
        let frontmatter: Vec<_> = lines.take_while(|line| line.trim() != "---").collect();
        settings = serde_saphyr::from_str(&frontmatter.join("\n"))
            .map_err(|error| Error::new(error.to_string()).at(path.display()))?;
    }
    if settings["enabled"] == false
        || settings["enabled"].as_str().is_some_and(|text| text.eq_ignore_ascii_case("false"))
    {
        return Ok(None);
    }
    let listed = settings["specs_dirs"].as_array().into_iter().flatten().filter_map(Value::as_str);
    Ok(Some(
        listed
            .map(|directory| base.join(directory))
            .find(|directory| directory.is_dir())
            .unwrap_or_else(|| base.join("specs")),
    ))
}
