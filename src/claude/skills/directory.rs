//! A directory of skills or of commands.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::text::with_slashes;

const SKILL_FILE: &str = "SKILL.md";
const COMMAND_DEPTH: usize = 8;

pub struct SkillDirectory {
    /// What stands before the colon in its skills' names: a plugin, or a subdirectory of the project.
    prefix: Option<String>,
    /// Its skills are also found first without the prefix.
    has_bare_names: bool,
    path: PathBuf,
    layout: Layout,
}

enum Layout {
    /// `<name>/SKILL.md`.
    Skills,
    /// `<name>.md` or `<name>/SKILL.md`, where each directory on the way adds `<directory>:` to the name.
    Commands,
    /// One file, with this name.
    Single(String),
}

/// A skill's file, not yet read.
pub struct Listing<'a> {
    pub prefix: Option<&'a str>,
    /// The name that its place in the directory gives it.
    pub place: String,
    pub path: PathBuf,
}

impl Listing<'_> {
    pub fn name(&self) -> String {
        self.prefix.map_or_else(|| self.place.clone(), |prefix| format!("{prefix}:{}", self.place))
    }
}

impl SkillDirectory {
    pub fn skills(prefix: Option<&str>, path: PathBuf) -> Self {
        // A plugin may name a skill's own directory.
        if prefix.is_some() && path.join(SKILL_FILE).is_file() {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            return Self::new(prefix, path.join(SKILL_FILE), Layout::Single(name));
        }
        Self::new(prefix, path, Layout::Skills)
    }

    /// The skill that a plugin may have at its very top.
    pub fn top_of(plugin: &str, root: &Path) -> Self {
        Self::new(Some(plugin), root.join(SKILL_FILE), Layout::Single(plugin.to_owned()))
    }

    pub fn commands(prefix: Option<&str>, path: PathBuf) -> Self {
        let single = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md")).map(str::to_owned);
        Self::new(prefix, path, single.map_or(Layout::Commands, Layout::Single))
    }

    fn new(prefix: Option<&str>, path: PathBuf, layout: Layout) -> Self {
        Self { prefix: prefix.map(str::to_owned), has_bare_names: false, path, layout }
    }

    pub fn with_bare_names(self) -> Self {
        Self { has_bare_names: true, ..self }
    }

    /// Whether it is nothing but the skill in that directory.
    pub fn is_skill_at(&self, directory: &Path) -> bool {
        self.path == directory.join(SKILL_FILE)
    }

    fn listing(&self, place: String, path: PathBuf) -> Listing<'_> {
        Listing { prefix: self.prefix.as_deref(), place, path }
    }

    /// The file whose place gives it this full name.
    pub fn get(&self, name: &str) -> Option<Listing<'_>> {
        let place = match &self.prefix {
            Some(_) if self.has_bare_names && !name.contains(':') => name,
            Some(prefix) => name.strip_prefix(prefix.as_str())?.strip_prefix(':')?,
            None => name,
        };
        // The name comes from the model, and must not lead out of the directory.
        if place.contains(std::path::is_separator) || place.split(':').any(|part| matches!(part, "" | "." | "..")) {
            return None;
        }
        let path = match &self.layout {
            Layout::Skills => self.path.join(place).join(SKILL_FILE),
            Layout::Commands => {
                let stem = place.replace(':', "/");
                let as_skill = self.path.join(&stem).join(SKILL_FILE);
                if as_skill.is_file() { as_skill } else { self.path.join(stem + ".md") }
            }
            Layout::Single(only) => (only == place).then(|| self.path.clone())?,
        };
        path.is_file().then(|| self.listing(place.to_owned(), path))
    }

    /// All that it holds, by name. A directory's skill file is not looked at, and may be missing.
    pub fn list(&self) -> Vec<Listing<'_>> {
        let mut listings: Vec<_> = match &self.layout {
            Layout::Skills => {
                let entries = self.path.read_dir().into_iter().flatten().flatten();
                let named = entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())));
                named.map(|(name, path)| self.listing(name, path.join(SKILL_FILE))).collect()
            }
            Layout::Commands => {
                let files = WalkDir::new(&self.path).follow_links(true).max_depth(COMMAND_DEPTH).into_iter().flatten();
                files.filter_map(|file| Some(self.listing(self.command_name(file.path())?, file.into_path()))).collect()
            }
            Layout::Single(name) => vec![self.listing(name.clone(), self.path.clone())],
        };
        listings.sort_unstable_by(|a, b| a.place.cmp(&b.place));
        listings
    }

    fn command_name(&self, file: &Path) -> Option<String> {
        let inside = with_slashes(file.strip_prefix(&self.path).ok()?);
        Some(inside.strip_suffix("/SKILL.md").or_else(|| inside.strip_suffix(".md"))?.replace('/', ":"))
    }
}
