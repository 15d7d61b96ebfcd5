//! Choosing files: among the changed ones, and by a path or glob.

use std::path::{Path, PathBuf};

use globset::{GlobSet, GlobSetBuilder};
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::model::check::glob;

const SOURCE_EXTENSIONS: &str = "c cc cjs clj cpp cs cts cxx dart erl ex exs fs go groovy h hpp hs java jl js jsx kt kts \
    lua m mjs ml mm mts php pl py r rb rs scala svelte swift ts tsx vue zig";

pub fn has_extension(path: &Path, list: &str) -> bool {
    path.extension().is_some_and(|extension| list.split(' ').any(|listed| extension.eq_ignore_ascii_case(listed)))
}

pub fn is_source(path: &Path) -> bool {
    has_extension(path, SOURCE_EXTENSIONS)
}

/// The way to `path` from `root`, both absolute.
pub fn relative(path: &Path, root: &Path) -> PathBuf {
    let found = root.ancestors().enumerate().find_map(|(up, ancestor)| Some((up, path.strip_prefix(ancestor).ok()?)));
    found.map_or_else(|| path.to_owned(), |(up, rest)| Path::new(&"../".repeat(up)).join(rest))
}

/// The paths that a check's `files` take. As in `.gitignore`, a glob with no slash applies at any depth, a directory
/// takes all that is in it, and `!` leaves out.
pub fn narrow(mut paths: Vec<PathBuf>, globs: &[String]) -> Result<Vec<PathBuf>> {
    if paths.is_empty() || globs.is_empty() {
        return Ok(paths);
    }
    let wanted = glob_set(globs.iter().map(String::as_str).filter(|glob| !glob.starts_with('!')))?;
    let unwanted = glob_set(globs.iter().filter_map(|glob| glob.strip_prefix('!')))?;
    let is_in =
        |set: &GlobSet, path: &Path| path.ancestors().any(|part| !part.as_os_str().is_empty() && set.is_match(part));
    paths.retain(|path| (wanted.is_empty() || is_in(&wanted, path)) && !is_in(&unwanted, path));
    Ok(paths)
}

fn glob_set<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns.map(|pattern| pattern.trim_end_matches('/')) {
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        set.add(glob(&format!("{anywhere}{}", pattern.trim_start_matches("./").trim_start_matches('/')))?);
    }
    set.build().map_err(|error| Error::new(error.to_string()))
}

/// What a path or glob names, from `root`. Wildcards do not lead into `.git` or `node_modules`.
pub fn matching(root: &Path, pattern: &str) -> Result<Box<dyn Iterator<Item = PathBuf>>> {
    // Tried as it stands first, because `app/[id]/page.tsx` is a real name.
    let literal = root.join(pattern);
    let Some(wildcard) = pattern.find(['*', '?', '[', '{', '\\']).filter(|_| !literal.exists()) else {
        return Ok(Box::new(Some(literal).filter(|path| path.exists()).into_iter()));
    };
    let (directory, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    let (start, set) = (root.join(directory), glob_set([format!("/{rest}").as_str()].into_iter())?);
    let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
    let walk = WalkDir::new(&start).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
    let entries = walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules");
    let is_match =
        move |path: &PathBuf| path.strip_prefix(&start).is_ok_and(|inside| set.is_match(inside)) && path.exists();
    Ok(Box::new(entries.flatten().map(walkdir::DirEntry::into_path).filter(is_match)))
}
