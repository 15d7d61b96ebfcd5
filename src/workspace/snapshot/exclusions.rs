//! What is left out of a snapshot: what tools write about the work, as opposed to the work.

use std::ffi::OsString;
use std::path::{Path, PathBuf, is_separator};

use crate::model::live::Place;
use crate::os;

/// Each entry leaves out a file, or a directory with all that is in it.
pub struct Exclusions {
    /// From the top of the work tree.
    paths: Vec<PathBuf>,
    /// These apply in any directory, and are in lower case.
    endings: Vec<&'static str>,
    /// The last part of each. Nearly every path is cleared by having none of these.
    names: Vec<OsString>,
    /// Git keeps the case that a file had when it was added, which need not be its case on disk.
    ignores_case: bool,
}

impl Exclusions {
    pub fn new(paths: Vec<PathBuf>, endings: Vec<&'static str>) -> Self {
        let all = paths.iter().map(PathBuf::as_path).chain(endings.iter().map(Path::new));
        let names = all.filter_map(Path::file_name).map(OsString::from).collect();
        Self { paths, endings, names, ignores_case: false }
    }

    fn ignoring_case(self) -> Self {
        let paths = self.paths.iter().map(|path| os::folded(path)).collect();
        Self { ignores_case: true, ..Self::new(paths, self.endings) }
    }

    /// Also leaves each out under the name that git knows it by, where a directory such as `.claude` is a link.
    pub fn through_links(place: &Place, mut paths: Vec<PathBuf>, endings: Vec<&'static str>) -> Self {
        let real = |path: PathBuf| {
            let path = place.tree.join(path);
            let path = os::real_path(path.parent()?).ok()?.join(path.file_name()?);
            Some(path.strip_prefix(&place.tree).ok()?.to_owned())
        };
        let in_root = endings.iter().map(|ending| place.root.join(ending));
        paths.extend(paths.iter().cloned().chain(in_root).filter_map(real).collect::<Vec<_>>());
        paths.sort_unstable();
        paths.dedup();
        let exact = Self::new(paths, endings);
        if os::ignores_case(&place.tree) { exact.ignoring_case() } else { exact }
    }

    pub fn covers(&self, path: &Path) -> bool {
        let folded = self.ignores_case.then(|| os::folded(path));
        let path = folded.as_deref().unwrap_or(path);
        let mut parts = path.as_os_str().as_encoded_bytes().split(|byte| is_separator(char::from(*byte)));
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

    #[test]
    fn another_spelling_is_covered_only_where_it_is_the_same_file() {
        let exact = || Exclusions::new(vec!["Docs/T\u{e2}ches.md".into()], vec![".claude/pipeline"]);
        for path in ["docs/ta\u{302}ches.md", "api/.Claude/pipeline/history.db"].map(Path::new) {
            assert!(exact().ignoring_case().covers(path) && !exact().covers(path), "{path:?}");
        }
        assert!(!exact().ignoring_case().covers(Path::new("docs/taches.md")));
    }
}
