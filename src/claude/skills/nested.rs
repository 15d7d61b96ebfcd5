//! Skills in a subdirectory's own `.claude`. The client offers those on the way to where it was started, and others
//! once the agent has read a file beside them.

use std::path::{Component, Path};

use super::directory::SkillDirectory;
use crate::os;
use crate::workspace::Project;

/// Every name that is not a skill's ends up here, so the search is short: it reaches `packages/web`.
const DEPTH: usize = 2;
const ENTRIES_PER_DIRECTORY: usize = 300;

/// The skills of one subdirectory, at any depth.
pub fn of_subdirectory(project: &Project, subdirectory: &str) -> Option<SkillDirectory> {
    let is_inside = Path::new(subdirectory).components().all(|part| matches!(part, Component::Normal(_)));
    let path = project.root.join(subdirectory).join(".claude/skills");
    (is_inside && !subdirectory.is_empty() && path.is_dir()).then(|| SkillDirectory::skills(Some(subdirectory), path))
}

/// Those from `place` up to the project root, nearest first.
pub fn above(project: &Project, place: &Path) -> Vec<SkillDirectory> {
    let Ok(place) = os::real_path(place) else { return Vec::new() };
    let inside = place.strip_prefix(&project.root).into_iter().flat_map(Path::ancestors);
    inside.filter_map(|subdirectory| of_subdirectory(project, subdirectory.to_str()?)).collect()
}

pub fn all(project: &Project) -> Vec<SkillDirectory> {
    let mut found = Vec::new();
    let mut level = vec![String::new()];
    for _ in 0..DEPTH {
        level = level.iter().flat_map(|parent| subdirectories(&project.root, parent)).collect();
        level.sort_unstable();
        found.extend(level.iter().filter_map(|subdirectory| of_subdirectory(project, subdirectory)));
    }
    found
}

fn subdirectories(root: &Path, parent: &str) -> impl Iterator<Item = String> {
    let entries = root.join(parent).read_dir().into_iter().flatten().flatten();
    entries
        .take(ENTRIES_PER_DIRECTORY)
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.') && name != "node_modules")
        .map(move |name| if parent.is_empty() { name } else { format!("{parent}/{name}") })
}
