//! Which changed files a check applies to.

use std::path::{Path, PathBuf};

use globset::{GlobSet, GlobSetBuilder};

use super::{Check, Rule, glob};
use crate::error::{Error, Result};
use crate::model::snapshot::FileChange;
use crate::model::text::relative_path;

const SOURCE_EXTENSIONS: &str = "c cc cjs clj cpp cs cts cxx dart erl ex exs fs go groovy h hpp hs java jl js jsx kt kts \
    lua m mjs ml mm mts php pl py r rb rs scala svelte swift ts tsx vue zig";

pub fn has_extension(path: &Path, list: &str) -> bool {
    path.extension().is_some_and(|extension| list.split(' ').any(|listed| extension.eq_ignore_ascii_case(listed)))
}

pub fn is_source(path: &Path) -> bool {
    has_extension(path, SOURCE_EXTENSIONS)
}

/// As in `.gitignore`, a glob with no slash applies at any depth.
pub fn glob_set<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns.map(|pattern| pattern.trim_end_matches('/')) {
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        set.add(glob(&format!("{anywhere}{}", pattern.trim_start_matches("./").trim_start_matches('/')))?);
    }
    set.build().map_err(|error| Error::new(error.to_string()))
}

impl Check {
    /// Where it runs, given the project root.
    pub fn directory(&self, root: &Path) -> PathBuf {
        root.join(self.cwd.as_deref().unwrap_or_default()).components().collect()
    }

    /// The changes that it applies to. `root` starts from the top of the work tree, as their paths do.
    /// A glob that names a directory takes all that is in it, and one that starts with `!` leaves files out.
    pub fn narrow(&self, mut changes: Vec<FileChange>, root: &Path) -> Result<Vec<FileChange>> {
        let directory = self.directory(root);
        if self.cwd.is_some() {
            changes.retain(|change| change.path.starts_with(&directory));
        }
        if matches!(self.rule, Rule::SchemaValid { path: None, .. }) && self.files.is_empty() {
            changes.retain(|change| has_extension(&change.path, "json"));
        }
        if changes.is_empty() || self.files.is_empty() {
            return Ok(changes);
        }
        let wanted = glob_set(self.files.iter().map(String::as_str).filter(|glob| !glob.starts_with('!')))?;
        let unwanted = glob_set(self.files.iter().filter_map(|glob| glob.strip_prefix('!')))?;
        changes.retain(|change| {
            let path = relative_path(&change.path, &directory);
            let is_in = |set: &GlobSet| path.ancestors().any(|part| !part.as_os_str().is_empty() && set.is_match(part));
            (wanted.is_empty() || is_in(&wanted)) && !is_in(&unwanted)
        });
        Ok(changes)
    }
}
