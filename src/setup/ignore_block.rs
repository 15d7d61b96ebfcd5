//! Our marked lines in one of git's ignore files. These are bytes, as they are to git.

use std::ops::Range;
use std::path::Path;

use memchr::memmem::find;

const END: &str = "# end of pipeline";

pub struct IgnoreBlock {
    /// The project root as seen from where the file's patterns start: empty, or ending in a slash.
    prefix: String,
}

impl IgnoreBlock {
    pub fn for_root(root: &Path) -> Self {
        Self { prefix: root.iter().map(|part| format!("{}/", literal(&part.to_string_lossy()))).collect() }
    }

    /// The pattern for exactly this path below the root.
    pub fn pattern(&self, path: &str) -> String {
        format!("/{}{}", self.prefix, literal(path))
    }

    /// Several projects in one repository share its exclude file, so each block names its own.
    fn heading(&self) -> String {
        format!("# Added by `pipeline init` for ./{}.claude", self.prefix)
    }

    pub fn find(&self, file: &[u8]) -> Option<Range<usize>> {
        let start = find(file, self.heading().as_bytes())?;
        Some(start..start + find(&file[start..], END.as_bytes())? + END.len())
    }

    /// The file with the block holding `patterns`: in its old place, or else at the end.
    pub fn put(&self, file: &[u8], patterns: &[String]) -> Vec<u8> {
        let newline = if find(file, b"\r\n").is_some() { "\r\n" } else { "\n" };
        let block = [self.heading(), patterns.join(newline), END.to_owned()].join(newline);
        match self.find(file) {
            Some(old) => [&file[..old.start], block.as_bytes(), &file[old.end..]].concat(),
            None if file.is_empty() || file.ends_with(b"\n") => [file, block.as_bytes(), newline.as_bytes()].concat(),
            // Left without a final line end too, so that `take` can tell.
            None => [file, newline.as_bytes(), block.as_bytes()].concat(),
        }
    }

    /// The file as it was before `put`.
    pub fn take(&self, file: &[u8]) -> Vec<u8> {
        let Some(block) = self.find(file) else { return file.to_vec() };
        let (before, after) = (&file[..block.start], &file[block.end..]);
        match after.strip_prefix(b"\r\n").or_else(|| after.strip_prefix(b"\n")) {
            Some(after) => [before, after].concat(),
            None => {
                [before.strip_suffix(b"\r\n").or_else(|| before.strip_suffix(b"\n")).unwrap_or(before), after].concat()
            }
        }
    }
}

/// Escapes what git would take for a wildcard.
fn literal(name: &str) -> String {
    name.chars().flat_map(|c| "\\*?[".contains(c).then_some('\\').into_iter().chain([c])).collect()
}
