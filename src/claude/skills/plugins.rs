//! Where the installed plugins keep their skills. A file of the client's that cannot be read lists nothing.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::shelf::Shelf;
use crate::workspace::{Project, text};

const LIMIT: u64 = 16 << 20;

fn json(path: &Path) -> Value {
    text::read(path, LIMIT).ok().flatten().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

/// A string, or the strings of a list.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}

pub fn shelves(project: &Project, claude_config: Option<&Path>) -> Vec<Shelf> {
    let Some(config) = claude_config else { return Vec::new() };
    let installed = json(&config.join("plugins/installed_plugins.json"));
    let Some(plugins) = installed["plugins"].as_object() else { return Vec::new() };
    let marketplaces = json(&config.join("plugins/known_marketplaces.json"));
    let directories = super::project_directories(project);
    let settings: Vec<_> = (directories.iter())
        .flat_map(|directory| [".claude/settings.local.json", ".claude/settings.json"].map(|name| directory.join(name)))
        .chain([config.join("settings.json")])
        .map(|path| json(&path))
        .collect();

    let mut shelves = Vec::new();
    for (id, installs) in plugins {
        // Managed settings and flags can enable a plugin too, so only a `false` rules it out.
        if settings.iter().find_map(|settings| settings["enabledPlugins"][id].as_bool()) == Some(false) {
            continue;
        }
        let (name, marketplace) = id.rsplit_once('@').unwrap_or((id, ""));
        let Some(install) = install_here(installs, &directories, project) else { continue };
        let Some(root) = root(install, &marketplaces[marketplace]) else { continue };
        let manifest = json(&root.join(".claude-plugin/plugin.json"));
        let name = manifest["name"].as_str().unwrap_or(name);
        let places = |key: &'static str| {
            let declared = strings(&manifest[key]).chain(strings(&install["entryDeclarations"][key]));
            declared.chain([key]).map(|place| root.join(place).components().collect::<PathBuf>())
        };
        shelves.extend(places("skills").map(|path| Shelf::skills(Some(name), path)));
        shelves.extend(places("commands").map(|path| Shelf::commands(Some(name), path)));
        shelves.push(Shelf::top_of(name, &root));
    }
    shelves
}

/// The installation for this project, else the one for all.
fn install_here<'a>(installs: &'a Value, directories: &[PathBuf], project: &Project) -> Option<&'a Value> {
    let installs = installs.as_array()?;
    let is_here = |path: &str| {
        Path::new(path).canonicalize().is_ok_and(|path| directories.contains(&path) || path.starts_with(&project.root))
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
