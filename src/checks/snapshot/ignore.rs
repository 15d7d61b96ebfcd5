//! Git's ignore rules. They are matched as they stand: compiling them would take longer than a small tree's whole walk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};

use super::config_value;
use crate::workspace::text;

const LIMIT: u64 = 16 << 20;
/// Outside git nobody has had a reason to write these down.
const WITHOUT_GIT: &str = "node_modules/\n.venv/\nvenv/\n__pycache__/\n.*_cache/\n.cache/\n.tox/\ntarget/\n.next/\n\
    coverage/\nhtmlcov/\n.coverage\n.DS_Store\n.hg/\n.svn/\n.jj/\n";

/// One file's rules, and those that apply where it is silent.
#[derive(Default)]
pub struct Rules {
    patterns: Vec<Pattern>,
    /// The length of the path, with its slash, of the directory that they start from.
    base: usize,
    outer: Option<Arc<Rules>>,
}

impl Rules {
    pub fn without_git() -> Arc<Self> {
        Arc::new(Self::default()).with_text(WITHOUT_GIT, 0)
    }

    /// The person's and the repository's own rules, for a work tree whose path is `base` bytes long.
    pub fn of_repository(common_dir: &Path, home: Option<&Path>, base: usize) -> Arc<Self> {
        let in_home = |path: &str| home.map(|home| home.join(path));
        let configs = [Some(common_dir.join("config")), in_home(".gitconfig"), in_home(".config/git/config")];
        let personal = match config_value(&configs.into_iter().flatten().collect::<Vec<_>>(), "core", "excludesfile") {
            Some(path) => path.strip_prefix("~/").map_or_else(|| Some(PathBuf::from(&path)), in_home),
            None => in_home(".config/git/ignore"),
        };
        let files = personal.into_iter().chain([common_dir.join("info/exclude")]);
        files.fold(Arc::default(), |rules, file| rules.with_file(&file, base))
    }

    /// Like git, this passes over a file that cannot be read.
    pub fn with_file(self: Arc<Self>, file: &Path, base: usize) -> Arc<Self> {
        self.with_text(&text::read(file, LIMIT).ok().flatten().unwrap_or_default(), base)
    }

    fn with_text(self: Arc<Self>, text: &str, base: usize) -> Arc<Self> {
        let patterns: Vec<_> = gix_ignore::parse(text.as_bytes(), false).map(|(pattern, ..)| pattern).collect();
        if patterns.is_empty() { self } else { Arc::new(Self { patterns, base, outer: Some(self) }) }
    }

    pub fn ignores(&self, path: &[u8], is_directory: bool) -> bool {
        let inside = &path[self.base..];
        let name = memchr::memrchr(b'/', inside).map(|slash| slash + 1);
        let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
        let matches = |pattern: &&Pattern| {
            pattern.matches_repo_relative_path(inside.into(), name, Some(is_directory), Case::Sensitive, mode)
        };
        match self.patterns.iter().rev().find(matches) {
            Some(pattern) => !pattern.is_negative(),
            None => self.outer.as_ref().is_some_and(|outer| outer.ignores(path, is_directory)),
        }
    }
}
