//! Where plugins keep their skills. A file of the client's that cannot be read lists nothing.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::directory::SkillDirectory;
use crate::claude::{ClientPaths, settings};
use crate::os;
use crate::workspace::{Project, text};

const LIMIT: u64 = 16 << 20;
const MANIFEST: &str = ".claude-plugin/plugin.json";

fn json(path: &Path) -> Value {
    text::read(path, LIMIT).ok().flatten().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// A string, or the strings of a list.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}

/// Those of the installed plugins, and of the plugins that lie among the personal and the project's skills.
pub fn directories(project: &Project, client: &ClientPaths) -> Vec<SkillDirectory> {
    let mut plugins = installed(project, client);
    plugins.extend(among_skills(project, client));
    if plugins.is_empty() {
        return Vec::new();
    }
    let files = super::project_directories(project).into_iter().flat_map(|root| settings::of_project(&root));
    let settings: Vec<_> = files.chain(settings::personal(client)).map(|path| json(&path)).collect();
    // Managed settings and flags can enable a plugin too, so only a `false` rules it out.
    let is_enabled = |id: &str| settings.iter().find_map(|file| file["enabledPlugins"][id].as_bool()) != Some(false);
    plugins.into_iter().filter(|plugin| is_enabled(&plugin.id)).flat_map(|plugin| plugin.directories).collect()
}

struct Plugin {
    /// `name@marketplace`
    id: String,
    directories: Vec<SkillDirectory>,
}

fn installed(project: &Project, client: &ClientPaths) -> Vec<Plugin> {
    let home = client.plugin_cache.clone().or_else(|| Some(client.config.as_ref()?.join("plugins")));
    let Some(home) = home else { return Vec::new() };
    let installed = json(&home.join("installed_plugins.json"));
    let marketplaces = json(&home.join("known_marketplaces.json"));
    let project_directories = super::project_directories(project);
    let plugin = |(id, installs): (&String, &Value)| {
        let (name, marketplace) = id.rsplit_once('@').unwrap_or((id, ""));
        let install = install_here(installs, &project_directories, project)?;
        let root = root(install, &marketplaces[marketplace])?;
        let manifest = json(&root.join(MANIFEST));
        let name = manifest["name"].as_str().unwrap_or(name);
        let mut directories = declared(name, &root, &[&manifest, &install["entryDeclarations"]]);
        directories.push(SkillDirectory::top_of(name, &root));
        Some(Plugin { id: id.clone(), directories })
    };
    installed["plugins"].as_object().into_iter().flatten().filter_map(plugin).collect()
}

/// What `claude plugin init` makes. The skill at the top of such a plugin is an ordinary one.
fn among_skills(project: &Project, client: &ClientPaths) -> Vec<Plugin> {
    let homes = super::claude_directories(project, client);
    let entries = homes.iter().filter_map(|home| home.join("skills").read_dir().ok()).flatten().flatten();
    let plugin = |root: PathBuf| {
        let manifest = json(&root.join(MANIFEST));
        let name = manifest["name"].as_str()?;
        let mut directories = declared(name, &root, &[&manifest]);
        directories.retain(|directory| !directory.is_skill_at(&root));
        Some(Plugin { id: format!("{name}@skills-dir"), directories })
    };
    entries.map(|entry| entry.path()).filter_map(plugin).collect()
}

/// The directories that a plugin's declarations name, and the usual ones.
fn declared(name: &str, root: &Path, declarations: &[&Value]) -> Vec<SkillDirectory> {
    let paths = |key: &'static str| {
        let named = declarations.iter().flat_map(move |declaration| strings(&declaration[key]));
        named.chain([key]).map(|path| root.join(path).components().collect::<PathBuf>())
    };
    let skills = paths("skills").map(|path| SkillDirectory::skills(Some(name), path));
    skills.chain(paths("commands").map(|path| SkillDirectory::commands(Some(name), path))).collect()
}

/// A skill that is known only by its directory, as one from `--plugin-dir` is.
pub fn of_loaded_skill(directory: &Path) -> Option<SkillDirectory> {
    let in_manifest = |root: &Path| json(&root.join(MANIFEST))["name"].as_str().map(str::to_owned);
    // A plugin with no manifest is named for its directory.
    let by_layout = || directory.parent()?.parent()?.file_name()?.to_str().map(str::to_owned);
    let name = directory.ancestors().find_map(in_manifest).or_else(by_layout)?;
    Some(SkillDirectory::skills(Some(&name), directory.to_owned()))
}

/// The installation for this project, else the one for all.
fn install_here<'a>(installs: &'a Value, directories: &[PathBuf], project: &Project) -> Option<&'a Value> {
    let installs = installs.as_array()?;
    let is_here = |path: &str| {
        os::real_path(path).is_ok_and(|path| directories.contains(&path) || path.starts_with(&project.root))
    };
    let for_project = installs.iter().find(|install| install["projectPath"].as_str().is_some_and(is_here));
    for_project
        .or_else(|| installs.iter().find(|install| !matches!(install["scope"].as_str(), Some("project" | "local"))))
}

/// A plugin from a directory marketplace loads from its source, not from the installed copy.
fn root(install: &Value, marketplace: &Value) -> Option<PathBuf> {
    let live = || {
        let location =
            marketplace["installLocation"].as_str().filter(|_| marketplace["source"]["source"] == "directory")?;
        Some(Path::new(location).join(install["entryDeclarations"]["relativeSource"].as_str()?))
    };
    live().filter(|root| root.is_dir()).or_else(|| install["installPath"].as_str().map(PathBuf::from))
}
