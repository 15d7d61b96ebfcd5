//! Finding a skill by any name that Claude Code accepts for it, and reading its checks.

mod frontmatter;
mod nested;
mod plugins;
mod shelf;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use frontmatter::Frontmatter;
use shelf::{Listing, Shelf};

use crate::error::Result;
use crate::model::check::Validation;
use crate::workspace::Project;

#[derive(Debug, Clone)]
pub struct Skill {
    /// Its directory; `plugin:directory` in a plugin; `apps/web:directory` in that subdirectory of the project.
    pub name: String,
    /// Every name that the client accepts for it, `name` included.
    pub aliases: Vec<String>,
    pub path: PathBuf,
    /// It runs in a subagent of its own (`context: fork`).
    pub forked: bool,
    /// The error names the file and line of a block that cannot be read.
    pub validation: Result<Option<Validation>>,
    /// Keys under `hooks:` that the client ignores, such as `pre_tool_use`.
    pub ignored_hooks: Vec<String>,
    /// The file lies in the work tree but outside `.claude/`, so the agent can edit it unasked. Only [`all`] sets this.
    pub unguarded: bool,
}

/// The skill or command that the client would load for `name`. Built-in ones have no file, and are not found.
pub fn find(name: &str, project: &Project, claude_config: Option<&Path>) -> Result<Option<Skill>> {
    let mut shelves = own_shelves(project, claude_config);
    if let Some(listing) = by_place(&shelves, name) {
        return listing.read().map(Some);
    }
    shelves.extend(plugins::shelves(project, claude_config));
    if let Some(listing) = by_place(&shelves, name) {
        return listing.read().map(Some);
    }
    if let Some(skill) = by_alias(&shelves, name) {
        return Ok(Some(skill));
    }
    let nested = match name.split_once(':') {
        Some((directory, _)) => nested::shelf(project, directory).into_iter().collect(),
        None => nested::shelves(project),
    };
    Ok(by_alias(&nested, name))
}

/// By its frontmatter `name`, or by its name without the prefix. A skill that another one hides does not count.
fn by_alias(shelves: &[Shelf], name: &str) -> Option<Skill> {
    let last_part = name.rsplit(':').next().unwrap_or(name);
    (shelves.iter().flat_map(Shelf::list))
        .filter(|listing| listing.place == last_part || frontmatter::may_mention(&listing.path, last_part))
        .filter_map(|listing| listing.read().ok())
        .filter(|skill| skill.aliases.iter().any(|alias| alias == name))
        .find(|skill| by_place(shelves, &skill.name).is_some_and(|winner| winner.path == skill.path))
}

fn by_place<'a>(shelves: &'a [Shelf], name: &str) -> Option<Listing<'a>> {
    shelves.iter().find_map(|shelf| shelf.get(name))
}

/// Every skill and command that the client would offer here. One that cannot be read has that as its `validation`.
pub fn all(project: &Project, claude_config: Option<&Path>) -> Vec<Skill> {
    let mut shelves = own_shelves(project, claude_config);
    shelves.extend(plugins::shelves(project, claude_config));
    shelves.extend(nested::shelves(project));
    let mut names = HashSet::new();
    let read = |listing: Listing| {
        let skill = listing.read().unwrap_or_else(|error| Skill { validation: Err(error), ..listing.plain() });
        Skill { unguarded: is_unguarded(&skill.path, project), ..skill }
    };
    shelves
        .iter()
        .flat_map(Shelf::list)
        .filter(|listing| listing.path.is_file() && names.insert(listing.name()))
        .map(read)
        .collect()
}

fn is_unguarded(path: &Path, project: &Project) -> bool {
    let Ok(real) = path.canonicalize() else { return false };
    real.strip_prefix(&project.tree).is_ok_and(|inside| !inside.iter().any(|part| part == ".claude"))
}

/// The project's directories that may hold a `.claude`, nearest first, then the same ones in the main checkout.
fn project_directories(project: &Project) -> Vec<PathBuf> {
    let levels = project.root.strip_prefix(&project.tree).map_or(0, |inside| inside.iter().count()) + 1;
    let roots = [Some(project.root.clone()), project.main_root()];
    roots.iter().flatten().flat_map(|root| root.ancestors().take(levels)).map(Path::to_owned).collect()
}

/// In the client's order: personal before the project's, and skills before commands.
fn own_shelves(project: &Project, claude_config: Option<&Path>) -> Vec<Shelf> {
    let in_project = project_directories(project).into_iter().map(|directory| directory.join(".claude"));
    let homes: Vec<_> = claude_config.map(Path::to_owned).into_iter().chain(in_project).collect();
    let skills = homes.iter().map(|home| Shelf::skills(None, home.join("skills")));
    skills.chain(homes.iter().map(|home| Shelf::commands(None, home.join("commands")))).collect()
}

impl Listing<'_> {
    fn plain(&self) -> Skill {
        Skill {
            name: self.name(),
            aliases: Vec::new(),
            path: self.path.clone(),
            forked: false,
            validation: Ok(None),
            ignored_hooks: Vec::new(),
            unguarded: false,
        }
    }

    fn read(&self) -> Result<Skill> {
        let head = frontmatter::head(&self.path)?;
        let frontmatter = Frontmatter::of(&head);
        let mut aliases = Vec::new();
        for bare in [Some(self.place.clone()), frontmatter.text("name")].into_iter().flatten() {
            for alias in self.prefix.map(|prefix| format!("{prefix}:{bare}")).into_iter().chain([bare]) {
                if !aliases.contains(&alias) {
                    aliases.push(alias);
                }
            }
        }
        let directory = self.path.parent().unwrap_or(&self.path);
        Ok(Skill {
            aliases,
            forked: frontmatter.text("context").is_some_and(|context| context == "fork"),
            validation: frontmatter.validation(directory).map_err(|error| error.at(self.path.display())),
            ignored_hooks: frontmatter.ignored_hooks(),
            ..self.plain()
        })
    }
}
