//! Running git, and finding its directories without it.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};

use crate::error::{Error, Result};
use crate::model::text::shorten;
use crate::os;

/// What `git rev-parse --local-env-vars` lists, less those that carry settings. Git exports them to its hooks, and they
/// would turn every git command below towards that one repository.
pub const REPOSITORY_VARIABLES: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// A git command that is being put together.
pub struct Git(Command);

/// A git command that has started. Several can run at once.
pub struct RunningGit(io::Result<Child>);

/// A git command that is fed and read piece by piece. Dropping it ends it.
pub struct PipedGit {
    pub input: BufWriter<ChildStdin>,
    pub output: BufReader<ChildStdout>,
    child: Child,
    /// A file, as git would stall on a pipe that nobody reads.
    messages: fs::File,
}

impl Git {
    pub fn within(directory: &Path) -> Self {
        let mut command = Command::new("git");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        command.current_dir(directory).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self(command)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.0.args(arguments);
        self
    }

    /// Lets git speak to the person itself. A credential helper may tell them what to do, and wait for that.
    pub fn showing_messages(mut self) -> Self {
        self.0.stderr(Stdio::inherit());
        self
    }

    /// Also shows what its hooks print, among the messages.
    pub fn showing_everything(mut self) -> Self {
        self.0.stdout(io::stderr());
        self.showing_messages()
    }

    pub fn piped(mut self) -> Result<PipedGit> {
        let messages = tempfile::tempfile()?;
        let mut child = self.0.stdin(Stdio::piped()).stderr(messages.try_clone()?).spawn().map_err(cannot_run)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or_else(|| cannot_run(io::ErrorKind::BrokenPipe.into()))?;
        Ok(PipedGit { input: BufWriter::new(input), output: BufReader::new(output), child, messages })
    }

    pub fn start(mut self) -> RunningGit {
        RunningGit(self.0.spawn())
    }

    pub fn output(self) -> Result<Vec<u8>> {
        self.start().output()
    }

    pub fn output_given(mut self, input: &[u8]) -> Result<Vec<u8>> {
        let mut child = self.0.stdin(Stdio::piped()).spawn();
        let stdin = child.as_mut().ok().and_then(|child| child.stdin.take());
        std::thread::scope(|scope| {
            // Git may fill a pipe before it has read everything. If it stops reading, its status says why.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            RunningGit(child).output()
        })
    }
}

impl RunningGit {
    /// What it printed, or its own message if it failed.
    pub fn output(self) -> Result<Vec<u8>> {
        let output = self.0.and_then(Child::wait_with_output).map_err(cannot_run)?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(output.status, &output.stderr)) }
    }

    /// Its one line of output.
    pub fn line(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output()?).trim().to_owned())
    }
}

impl PipedGit {
    /// For a command that has been told to end: the rest of what it prints, or its own message if it failed.
    pub fn finish(&mut self) -> Result<String> {
        // If it has stopped reading, its status says why.
        let _ = self.input.flush();
        let printed = io::read_to_string(&mut self.output)?;
        let status = self.child.wait()?;
        let mut said = Vec::new();
        self.messages.rewind()?;
        self.messages.read_to_end(&mut said)?;
        if status.success() { Ok(printed) } else { Err(failure(status, &said)) }
    }
}

impl Drop for PipedGit {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn cannot_run(error: io::Error) -> Error {
    Error::new(format!("git could not be run: {error}")).hint("install git, and put it on the PATH")
}

fn failure(status: ExitStatus, said: &[u8]) -> Error {
    Error::new(match String::from_utf8_lossy(said).trim() {
        "" => format!("git failed ({status})"),
        said => format!("git failed ({status}): {}", shorten(said, 600)),
    })
}

/// A work tree's git directories. Every hook event needs them, so they are found without starting a process.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitDirs {
    /// Holds this work tree's `HEAD` and index.
    pub own: PathBuf,
    /// Shared by all work trees of the repository.
    pub common: PathBuf,
}

fn first_line(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.lines().next()?.trim().to_owned())
}

impl GitDirs {
    /// The directories of the work tree whose top is `directory`, if it is one.
    pub fn of(directory: &Path) -> Option<Self> {
        let marker = directory.join(".git");
        if fs::metadata(&marker).ok()?.is_dir() {
            return Some(Self { own: marker.clone(), common: marker });
        }
        let own = os::real_path(directory.join(first_line(&marker)?.strip_prefix("gitdir:")?.trim())).ok()?;
        let common = first_line(&own.join("commondir")).and_then(|relative| os::real_path(own.join(relative)).ok());
        Some(Self { common: common.unwrap_or_else(|| own.clone()), own })
    }

    /// Whether `child`, the top of a work tree inside `top`, is a submodule of it.
    pub fn has_submodule(&self, top: &Path, child: &Path, child_git: &Self) -> bool {
        if child_git.is_linked() {
            return false;
        }
        // A repository that was there before `git submodule add` keeps its own git directory.
        let is_declared = || {
            let paths = Git::within(top).args(["config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$"]);
            config_entries(paths.start()).iter().any(|(_, path)| top.join(path) == child)
        };
        child_git.own.starts_with(self.own.join("modules")) || (top.join(".gitmodules").exists() && is_declared())
    }

    pub fn is_linked(&self) -> bool {
        self.own != self.common
    }

    /// The tops of the main checkout and of the linked work trees.
    pub fn work_trees(&self) -> Vec<PathBuf> {
        let top = |own: PathBuf| os::real_path(own.join(first_line(&own.join("gitdir"))?).parent()?).ok();
        let linked = fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten();
        let linked = linked.filter_map(|entry| top(entry.path()));
        self.main_checkout().map(Path::to_owned).into_iter().chain(linked).collect()
    }

    /// The top of the main checkout. A bare repository has none.
    pub fn main_checkout(&self) -> Option<&Path> {
        self.common.parent().filter(|_| self.common.ends_with(".git"))
    }
}

/// The keys and values that `git config -z --get-regexp` prints. It fails when there are none.
pub(super) fn config_entries(git: RunningGit) -> Vec<(String, String)> {
    let listed = git.output().unwrap_or_default();
    String::from_utf8_lossy(&listed)
        .split('\0')
        .filter_map(|entry| entry.split_once('\n'))
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}
