//! What is left out of a snapshot: what tools write about the work, as opposed to the work.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::model::live::Place;

/// Each entry leaves out a file, or a directory with all that is in it.
pub struct Exclusions {
    /// From the top of the work tree.
    paths: Vec<PathBuf>,
    /// These apply in any directory.
    endings: Vec<&'static str>,
    /// The last part of each. Nearly every path is cleared by having none of these.
    names: Vec<OsString>,
}

impl Exclusions {
    pub fn new(paths: Vec<PathBuf>, endings: Vec<&'static str>) -> Self {
        let all = paths.iter().map(PathBuf::as_path).chain(endings.iter().map(Path::new));
        let names = all.filter_map(Path::file_name).map(OsString::from).collect();
        Self { paths, endings, names }
    }

    /// Also leaves each out under the name that git knows it by, where a directory such as `.claude` is a link.
    pub fn through_links(place: &Place, mut paths: Vec<PathBuf>, endings: Vec<&'static str>) -> Self {
        let real = |path: PathBuf| {
            let path = place.tree.join(path);
            let path = std::fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?);
            Some(path.strip_prefix(&place.tree).ok()?.to_owned())
        };
        let in_root = endings.iter().map(|ending| place.root.join(ending));
        paths.extend(paths.iter().cloned().chain(in_root).filter_map(real).collect::<Vec<_>>());
        paths.sort_unstable();
        paths.dedup();
        Self::new(paths, endings)
    }

    pub fn covers(&self, path: &Path) -> bool {
        let mut parts = path.as_os_str().as_encoded_bytes().split(|byte| *byte == b'/');
        let is_listed = |part: &Path| {
            self.paths.iter().any(|listed| listed == part) || self.endings.iter().any(|ending| part.ends_with(ending))
        };
        let has_listed_name = |part| self.names.iter().any(|name| name.as_encoded_bytes() == part);
        is_temporary(path) || (parts.any(has_listed_name) && path.ancestors().any(is_listed))
    }
}

/// Ours, which another process may be writing or a killed one may have left. `.pipeline-ci.yml` is the project's.
fn is_temporary(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".tmp")
        && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".pipeline-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_applies_from_the_top_and_an_ending_anywhere() {
        let exclusions = Exclusions::new(vec!["tasks.md".into()], vec![".claude/pipeline"]);
        for (path, covered) in [
            ("tasks.md", true),
            ("docs/tasks.md", false),
            ("api/.claude/pipeline/history.db", true),
            ("pipeline/main.rs", false),
            (".claude/pipeline-notes.md", false),
            ("web/.pipeline-a1B2c3.tmp", true),
            (".pipeline-ci.yml", false),
            (".pipeline-cache/a.tmp", false),
        ] {
            assert_eq!(exclusions.covers(Path::new(path)), covered, "{path}");
        }
    }
}
