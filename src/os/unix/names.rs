//! How files and variables are named.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::os::names::composed;

/// The first that is set names the home directory.
pub const HOME_VARIABLES: [&str; 2] = ["HOME", "USERPROFILE"];

pub fn is_same_variable(one: &OsStr, other: &str) -> bool {
    one == other
}

/// A path as git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A path as git and the shell take it.
pub fn path_to_bytes(path: &Path) -> Cow<'_, [u8]> {
    path.as_os_str().as_bytes().into()
}

/// What follows `file://` in the address of an absolute path, before it is percent-encoded.
pub fn url_path(path: &Path) -> Cow<'_, [u8]> {
    path_to_bytes(path)
}

/// The reverse of `url_path`.
pub fn path_from_url(path: &str) -> PathBuf {
    path.into()
}

/// macOS keeps an accent as it was typed and finds the file by either form. Git there always prints the composed one.
pub fn as_git_spells_it(real: PathBuf) -> PathBuf {
    let Some(text) = real.to_str().filter(|text| cfg!(target_os = "macos") && !text.is_ascii()) else { return real };
    let composed = PathBuf::from(&*composed(text));
    // A network volume may tell the two apart.
    if composed.canonicalize().is_ok_and(|same| same == real) { composed } else { real }
}
