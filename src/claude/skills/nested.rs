//! Skills in a subdirectory's own `.claude`, which the client offers once the agent works there.

use std::path::{Component, Path};

use super::shelf::Shelf;
use crate::workspace::Project;

/// Every name that is not a skill's ends up here, so the search is short: it reaches `packages/web`.
const DEPTH: usize = 2;
const ENTRIES_PER_DIRECTORY: usize = 300;

/// The skills of one subdirectory, at any depth.
pub fn shelf(project: &Project, directory: &str) -> Option<Shelf> {
    let is_inside = Path::new(directory).components().all(|part| matches!(part, Component::Normal(_)));
    let path = project.root.join(directory).join(".claude/skills");
    (is_inside && path.is_dir()).then(|| Shelf::skills(Some(directory), path))
}

pub fn shelves(project: &Project) -> Vec<Shelf> {
    let (mut shelves, mut level) = (Vec::new(), vec![String::new()]);
    for _ in 0..DEPTH {
        level = level.iter().flat_map(|parent| subdirectories(&project.root, parent)).collect();
        level.sort_unstable();
        shelves.extend(level.iter().filter_map(|directory| shelf(project, directory)));
    }
    shelves
}

fn subdirectories(root: &Path, parent: &str) -> impl Iterator<Item = String> {
    (root.join(parent).read_dir().into_iter().flatten().flatten().take(ENTRIES_PER_DIRECTORY))
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.') && name != "node_modules")
        .map(move |name| if parent.is_empty() { name } else { format!("{parent}/{name}") })
}
