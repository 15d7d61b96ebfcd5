//! Finding a skill by any name that Claude Code accepts for it, and reading its checks.

mod directory;
mod frontmatter;
mod nested;
mod plugins;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use directory::{Listing, SkillDirectory};
use frontmatter::{Frontmatter, Head};

use super::{ClientPaths, transcript};
use crate::engine::facts::{SkillFacts, SkillQuery};
use crate::error::{Error, Result};
use crate::model::check::Validation;
use crate::os;
use crate::workspace::Project;
use crate::workspace::commit::Commit;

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

impl Skill {
    pub fn facts(&self) -> SkillFacts {
        let file = os::real_path(&self.path).unwrap_or_else(|_| self.path.clone());
        SkillFacts { file, validation: self.validation.clone() }
    }
}

/// What the engine asks about a skill. One that has been loaded is read from that file, for as long as it is there.
pub fn facts(query: &SkillQuery, project: &Project, client: &ClientPaths) -> Result<Option<SkillFacts>> {
    let skill = match query.file.as_ref().map(PathBuf::from).filter(|file| file.is_file()) {
        Some(path) => Some(Listing { prefix: None, place: query.name.clone(), path }.read()?),
        None => find(&query.name, project, client)?,
    };
    Ok(skill.as_ref().map(Skill::facts))
}

/// The checks of a skill or command that a commit has in the project at `root`.
pub fn checks_in_commit(commit: &Commit, root: &str, name: &str) -> Result<Option<Validation>> {
    const LARGEST_FILE: u64 = 16 << 20;
    for file in [format!("skills/{name}/SKILL.md"), format!("commands/{name}.md")] {
        let path = format!("{root}/.claude/{file}");
        let path = path.trim_start_matches('/');
        if let Some(bytes) = commit.read(path, LARGEST_FILE)? {
            let directory = Path::new(path).parent().unwrap_or(Path::new(""));
            let checks = Frontmatter::of(&Head::of(&bytes)).validation(directory);
            return checks.map_err(|error| error.at(format!("{}:{path}", commit.short())));
        }
    }
    Ok(None)
}

/// The skill or command that the client would load for `name`. Built-in ones have no file, and are not found.
pub fn find(name: &str, project: &Project, client: &ClientPaths) -> Result<Option<Skill>> {
    let mut directories = own_directories(project, client);
    if let Some(listing) = by_place(&directories, name) {
        return listing.read().map(Some);
    }
    directories.extend(plugins::directories(project, client));
    if let Some(listing) = by_place(&directories, name) {
        return listing.read().map(Some);
    }
    Ok(by_alias(&directories, name).next().or_else(|| find_elsewhere(name, project, client)))
}

/// Among the skills that the client comes upon during a session, or is given on its command line.
fn find_elsewhere(name: &str, project: &Project, client: &ClientPaths) -> Option<Skill> {
    let seen = client.transcript.as_deref().map(transcript::skill_paths).unwrap_or_default();
    let mut likely =
        Vec::from_iter(name.split_once(':').and_then(|(place, _)| nested::of_subdirectory(project, place)));
    likely.extend(seen.discovered.iter().chain(&client.cwd).flat_map(|place| nested::above(project, place)));
    likely.extend(seen.loaded.iter().filter_map(|directory| plugins::of_loaded_skill(directory)));
    if let Some(skill) = by_alias(&likely, name).next() {
        return Some(skill);
    }
    let candidates: Vec<_> = by_alias(&nested::all(project), name).collect();
    if candidates.len() > 1 && candidates.iter().any(|skill| skill.validation != Ok(None)) {
        // A guess could run another package's checks, and pass.
        let names: Vec<_> = candidates.iter().map(|skill| skill.name.as_str()).collect();
        let error = Error::new(format!("several skills are named \"{name}\": {}", names.join(", ")))
            .hint("`cd` to the directory whose skill you mean, and try again");
        return Some(Skill { validation: Err(error), ..candidates[0].clone() });
    }
    candidates.into_iter().next()
}

/// By its frontmatter `name`, or by its name without the prefix. A skill that another one hides does not count.
fn by_alias(directories: &[SkillDirectory], name: &str) -> impl Iterator<Item = Skill> {
    let last_part = name.rsplit(':').next().unwrap_or(name);
    let listings = directories.iter().flat_map(SkillDirectory::list);
    listings
        .filter(move |listing| listing.place == last_part || frontmatter::may_mention(&listing.path, last_part))
        .filter_map(|listing| listing.read().ok())
        .filter(move |skill| skill.aliases.iter().any(|alias| alias == name))
        .filter(|skill| by_place(directories, &skill.name).is_some_and(|winner| winner.path == skill.path))
}

fn by_place<'a>(directories: &'a [SkillDirectory], name: &str) -> Option<Listing<'a>> {
    directories.iter().find_map(|directory| directory.get(name))
}

/// Every skill and command that the client would offer here. One that cannot be read has that as its `validation`.
pub fn all(project: &Project, client: &ClientPaths) -> Vec<Skill> {
    let mut directories = own_directories(project, client);
    directories.extend(plugins::directories(project, client));
    directories.extend(nested::all(project));
    let mut names = HashSet::new();
    let read = |listing: Listing| {
        let skill = listing.read().unwrap_or_else(|error| Skill { validation: Err(error), ..listing.plain() });
        Skill { unguarded: is_unguarded(&skill.path, project), ..skill }
    };
    let listings = directories.iter().flat_map(SkillDirectory::list);
    listings.filter(|listing| listing.path.is_file() && names.insert(listing.name())).map(read).collect()
}

fn is_unguarded(path: &Path, project: &Project) -> bool {
    let Ok(real) = os::real_path(path) else { return false };
    real.strip_prefix(&project.tree).is_ok_and(|inside| !inside.iter().any(|part| part == ".claude"))
}

/// The project's directories that may hold a `.claude`, nearest first, then the same ones in the main checkout.
fn project_directories(project: &Project) -> Vec<PathBuf> {
    let levels = project.root.strip_prefix(&project.tree).map_or(0, |inside| inside.iter().count()) + 1;
    let roots = [Some(project.root.clone()), project.main_root()];
    roots.iter().flatten().flat_map(|root| root.ancestors().take(levels)).map(Path::to_owned).collect()
}

/// The personal `.claude` directory, then the project's.
fn claude_directories(project: &Project, client: &ClientPaths) -> Vec<PathBuf> {
    let in_project = project_directories(project).into_iter().map(|directory| directory.join(".claude"));
    client.config.clone().into_iter().chain(in_project).collect()
}

/// In the client's order: personal skills, those from where it was started up to the top, and then commands.
fn own_directories(project: &Project, client: &ClientPaths) -> Vec<SkillDirectory> {
    let homes = claude_directories(project, client);
    let mut directories: Vec<_> = homes.iter().map(|home| SkillDirectory::skills(None, home.join("skills"))).collect();
    let start = client.start.as_ref().or(client.cwd.as_ref());
    let on_the_way = start.map(|start| nested::above(project, start)).unwrap_or_default();
    let after_personal = usize::from(client.config.is_some());
    directories.splice(after_personal..after_personal, on_the_way.into_iter().map(SkillDirectory::with_bare_names));
    directories.extend(homes.iter().map(|home| SkillDirectory::commands(None, home.join("commands"))));
    directories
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
