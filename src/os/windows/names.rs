//! How files and variables are named.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The first that is set names the home directory. Claude Code goes by `USERPROFILE`, whatever Git Bash makes `HOME`.
pub const HOME_VARIABLES: [&str; 2] = ["USERPROFILE", "HOME"];

/// `PATH` is usually spelled `Path`.
pub fn is_same_variable(one: &OsStr, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
}

/// A path as git prints it. One that is not UTF-8 was committed elsewhere, and names no file here.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("\u{fffd}"))
}

/// A path as git and the shell take it.
pub fn path_to_bytes(path: &Path) -> Cow<'_, [u8]> {
    path.to_string_lossy().replace('\\', "/").into_bytes().into()
}

/// What follows `file://` in the address of an absolute path, before it is percent-encoded.
pub fn url_path(path: &Path) -> Cow<'_, [u8]> {
    [b"/", &*path_to_bytes(path)].concat().into()
}

/// The reverse of `url_path`.
pub fn path_from_url(path: &str) -> PathBuf {
    path.strip_prefix('/').unwrap_or(path).into()
}

/// Without the `\\?\` that git and bash refuse. The standard library puts it back wherever a path is long.
pub fn as_git_spells_it(real: PathBuf) -> PathBuf {
    let Some(rest) = real.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else { return real };
    match rest.strip_prefix(r"UNC\") {
        Some(share) => format!(r"\\{share}").into(),
        None if rest.as_bytes().get(1) == Some(&b':') => rest.into(),
        // A volume with no letter has no other name.
        None => real,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drive_and_a_share_lose_the_verbatim_prefix() {
        for (real, expected) in [
            (r"\\?\C:\my project", r"C:\my project"),
            (r"\\?\UNC\host\share\app", r"\\host\share\app"),
            (r"\\?\Volume{1}\app", r"\\?\Volume{1}\app"),
        ] {
            assert_eq!(as_git_spells_it(real.into()).to_str(), Some(expected));
        }
    }

    #[test]
    fn a_path_comes_back_from_its_address() {
        for path in [r"C:\app\a.json", r"\\host\share\a.json"].map(Path::new) {
            assert_eq!(path_from_url(str::from_utf8(&url_path(path)).unwrap()), path);
        }
    }
}
