//! Finding programs, and handing them arguments.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::os::Shell;

/// `cmd.exe`, which runs npm's programs, allows a command 8,191 characters.
pub const MOST_ARGUMENT_BYTES: usize = 6000;
/// The script names each one too, and Git Bash cuts an argument at about the same length.
pub const MOST_ARGUMENTS: usize = 150;

/// `python3` is often only an advertisement for the Microsoft Store.
pub const PYTHON: &str = "python";
pub const VENV_PYTHON: &str = r"Scripts\python.exe";

/// What programs need even in an environment that is otherwise cleared.
pub const SYSTEM_VARIABLES: &[&str] =
    &["SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP", "ProgramFiles", "LOCALAPPDATA", CHOSEN_BASH];

/// Where people tell Claude Code of a Git Bash that it cannot find.
const CHOSEN_BASH: &str = "CLAUDE_CODE_GIT_BASH_PATH";
/// The endings in `PATHEXT` that `Command` can start.
const STARTABLE: [&str; 4] = [".com", ".exe", ".bat", ".cmd"];

/// A relative entry would let a project's own files stand in for programs.
fn search_path(variable: impl Fn(&str) -> Option<OsString>) -> Vec<PathBuf> {
    std::env::split_paths(&variable("PATH").unwrap_or_default()).filter(|directory| directory.is_absolute()).collect()
}

/// The file with this path and one of the endings in `PATHEXT`.
fn with_ending(path: &Path, variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let listed = variable("PATHEXT").map_or(STARTABLE.join(";"), |list| list.to_string_lossy().to_lowercase());
    let name = path.file_name()?.to_str()?;
    let endings = listed.split(';').filter(|ending| STARTABLE.contains(ending));
    let complete = |ending: &str| match name.to_lowercase().ends_with(ending) {
        true => path.to_owned(),
        false => path.with_file_name(format!("{name}{ending}")),
    };
    endings.map(complete).find(|path| path.is_file())
}

/// The file that Git Bash would run for this name, which may be a script with no ending.
pub fn find_program(name: &str, variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let bash = find_shell(&variable).ok();
    let installation = bash.as_ref().and_then(|bash| bash.path.parent()?.parent());
    let bundled = installation.into_iter().flat_map(|root| [root.join(r"usr\bin"), root.join("bin")]);
    let mut paths = search_path(&variable).into_iter().chain(bundled).map(|directory| directory.join(name));
    paths.find_map(|path| with_ending(&path, &variable).or_else(|| path.is_file().then_some(path)))
}

/// What to give `Command::new` for a name that a person typed. By itself that finds only an `.exe`, and npm is a `.cmd`.
pub fn program_to_start(name: &OsStr, variable: impl Fn(&str) -> Option<OsString>) -> OsString {
    let found = match Path::new(name).components().count() {
        1 => search_path(&variable).iter().find_map(|directory| with_ending(&directory.join(name), &variable)),
        _ => std::path::absolute(name).ok().and_then(|path| with_ending(&path, &variable)),
    };
    found.map_or_else(|| name.to_owned(), PathBuf::into_os_string)
}

/// Git's bash. The `bash.exe` on `PATH` is often WSL's, which would run a check in another system.
pub fn find_shell(variable: impl Fn(&str) -> Option<OsString>) -> io::Result<Shell> {
    let chosen = variable(CHOSEN_BASH).map(PathBuf::from).filter(|path| path.is_absolute() && path.is_file());
    // Git puts `cmd`, `bin`, `usr\bin` or `mingw64\bin` on the search path.
    let with_git = search_path(&variable).into_iter().filter(|directory| directory.join("git.exe").is_file());
    let around_git = with_git.flat_map(|directory| ["..", r"..\.."].map(|up| directory.join(up)));
    let usual = [("ProgramFiles", "Git"), ("LOCALAPPDATA", r"Programs\Git")];
    let usual = usual.into_iter().filter_map(|(name, below)| Some(PathBuf::from(variable(name)?).join(below)));
    let path = chosen.or_else(|| around_git.chain(usual).find_map(|root| bash_in(&root))).ok_or_else(|| {
        let message = format!("Git Bash was not found: install Git for Windows, or set {CHOSEN_BASH} to its bash.exe");
        io::Error::new(io::ErrorKind::NotFound, message)
    })?;
    Ok(Shell { path, is_bash: true, is_bash_3: false })
}

/// The one in `bin` puts Git's own programs on `PATH`, and then starts the other.
fn bash_in(installation: &Path) -> Option<PathBuf> {
    let [launcher, bash] = [r"bin\bash.exe", r"usr\bin\bash.exe"].map(|file| installation.join(file));
    bash.is_file().then(|| std::path::absolute(if launcher.is_file() { launcher } else { bash }).ok())?
}

/// Adds arguments that reach the shell as they are.
pub fn add_shell_arguments(command: &mut Command, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) {
    for argument in arguments {
        command.raw_arg(quoted(&argument.as_ref().to_string_lossy()));
    }
}

/// Git Bash splits its own command line. It expands `*`, `{` and `'` outside quotes, and halves backslashes inside.
fn quoted(argument: &str) -> String {
    format!("\"{}\"", argument.replace('\\', r"\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Empty files, and an environment whose `PATH` has the given directories among them.
    fn machine(files: &[&str], directories: &[&str]) -> (tempfile::TempDir, impl Fn(&str) -> Option<OsString> + use<>) {
        let top = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| top.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let path = std::env::join_paths(directories.iter().map(|directory| top.path().join(directory))).unwrap();
        (top, move |name: &str| (name == "PATH").then(|| path.clone()))
    }

    #[test]
    fn gits_bash_is_found_from_any_of_its_directories_and_wsls_never() {
        let git = ["cmd/git.exe", "mingw64/bin/git.exe", "bin/bash.exe", "usr/bin/bash.exe"];
        for directory in ["cmd", "mingw64/bin"] {
            let (top, variable) = machine(&[&git[..], &["System32/bash.exe"]].concat(), &["System32", directory]);
            assert_eq!(find_shell(variable).unwrap().path, top.path().join("bin/bash.exe"));
        }
        let (_top, variable) = machine(&["System32/bash.exe"], &["System32"]);
        assert!(find_shell(variable).is_err_and(|error| error.to_string().contains("install Git for Windows")));
    }

    #[test]
    fn a_name_is_completed_with_an_ending_that_can_be_started() {
        let (top, variable) = machine(&["node/npm", "node/npm.cmd", "node/script"], &["node"]);
        for name in ["npm", "npm.cmd"] {
            assert_eq!(Path::new(&program_to_start(name.as_ref(), &variable)), top.path().join("node/npm.cmd"));
        }
        assert_eq!(find_program("script", &variable), Some(top.path().join("node/script")));
        assert_eq!(find_program("absent", &variable), None);
    }

    #[test]
    fn every_argument_of_the_shell_is_quoted() {
        assert_eq!(quoted("{a,b}.ts"), r#""{a,b}.ts""#);
        assert_eq!(quoted(r#"grep "\\" x"#), r#""grep \"\\\\\" x""#);
    }
}
