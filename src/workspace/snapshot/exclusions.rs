//! What is left out of a snapshot: what tools write about the work, as opposed to the work.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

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

    pub fn covers(&self, path: &Path) -> bool {
        let mut parts = path.as_os_str().as_encoded_bytes().split(|byte| *byte == b'/');
        let is_listed = |part: &Path| {
            self.paths.iter().any(|listed| listed == part) || self.endings.iter().any(|ending| part.ends_with(ending))
        };
        parts.any(|part| self.names.iter().any(|name| name.as_encoded_bytes() == part))
            && path.ancestors().any(is_listed)
    }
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
        ] {
            assert_eq!(exclusions.covers(Path::new(path)), covered, "{path}");
        }
    }
}
