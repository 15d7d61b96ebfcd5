//! Finding programs, and handing them arguments.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::os::Shell;

/// Linux allows one argument 128 KiB, and `npm run` joins all of its own into one.
pub const MOST_ARGUMENT_BYTES: usize = 48 << 10;
pub const MOST_ARGUMENTS: usize = 1000;

pub const PYTHON: &str = "python3";
pub const VENV_PYTHON: &str = "bin/python";

/// What programs need even in an environment that is otherwise cleared.
pub const SYSTEM_VARIABLES: &[&str] = &[];

/// Where Homebrew puts a bash. Claude Code's `PATH` lacks these when it is started from the Dock.
const HOMEBREW: [&str; 2] = ["/opt/homebrew/bin/bash", "/usr/local/bin/bash"];
const SYSTEM_BASH: &str = "/bin/bash";

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.mode() & 0o100 != 0)
}

/// The file that a shell would run for this name. `variable` looks in the environment.
pub fn find_program(name: &str, variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    std::env::split_paths(&variable("PATH")?).map(|directory| directory.join(name)).find(|path| is_executable(path))
}

/// What to give `Command::new` for a name that a person typed.
pub fn program_to_start(name: &OsStr, _variable: impl Fn(&str) -> Option<OsString>) -> OsString {
    name.to_owned()
}

/// The first `bash` on `PATH`, else the system's own, else `sh`. On macOS any other bash comes before the system's 3.2.
pub fn find_shell(variable: impl Fn(&str) -> Option<OsString>) -> io::Result<Shell> {
    let is_old = |path: &Path| cfg!(target_os = "macos") && path == SYSTEM_BASH;
    let search_path = variable("PATH").unwrap_or_default();
    let directories = std::env::split_paths(&search_path).filter(|directory| directory.is_absolute());
    let on_path = directories.map(|directory| directory.join("bash")).filter(|path| !is_old(path));
    let usual = HOMEBREW.into_iter().filter(|_| cfg!(target_os = "macos")).chain([SYSTEM_BASH]);
    Ok(match on_path.chain(usual.map(PathBuf::from)).find(|path| is_executable(path)) {
        Some(path) => Shell { is_bash: true, is_bash_3: is_old(&path), path },
        None => Shell { path: "/bin/sh".into(), is_bash: false, is_bash_3: false },
    })
}

/// Adds arguments that reach the shell as they are.
pub fn add_shell_arguments(command: &mut Command, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) {
    command.args(arguments);
}
