//! Finding files by a path or glob.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::Result;
use crate::model::check::glob_set;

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
