//! The little that we need from git's files, read without starting git.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitDirs {
    /// Holds this work tree's `HEAD` and index.
    pub own: PathBuf,
    /// Shared by all work trees of the repository.
    pub common: PathBuf,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Head {
    pub branch: Option<String>,
    pub commit: Option<String>,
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
        let own = fs::canonicalize(directory.join(first_line(&marker)?.strip_prefix("gitdir:")?.trim())).ok()?;
        let common = first_line(&own.join("commondir")).and_then(|relative| fs::canonicalize(own.join(relative)).ok());
        Some(Self { common: common.unwrap_or_else(|| own.clone()), own })
    }

    /// Whether `child`, the top of a work tree inside `top`, is a submodule of it.
    pub fn has_submodule(&self, top: &Path, child: &Path, child_git: &Self) -> bool {
        let declared = || {
            let modules = fs::read_to_string(top.join(".gitmodules")).ok()?;
            let relative = child.strip_prefix(top).ok()?;
            Some(
                modules
                    .lines()
                    .filter_map(|line| line.split_once('='))
                    .any(|(key, value)| key.trim() == "path" && Path::new(value.trim().trim_matches('"')) == relative),
            )
        };
        (!child_git.is_linked() && child_git.own.starts_with(self.own.join("modules"))) || declared() == Some(true)
    }

    pub fn is_linked(&self) -> bool {
        self.own != self.common
    }

    /// The top of the main checkout. A bare repository has none.
    pub fn main_checkout(&self) -> Option<&Path> {
        self.common.parent().filter(|_| self.common.ends_with(".git"))
    }

    pub fn head(&self) -> Head {
        let Some(head) = first_line(&self.own.join("HEAD")) else {
            return Head::default();
        };
        let Some(reference) = head.strip_prefix("ref:").map(str::trim) else {
            return Head { branch: None, commit: Some(head) };
        };
        if reference == "refs/heads/.invalid" {
            // The reftable format leaves this placeholder, and only git reads its tables.
            return Head {
                branch: self.ask(&["symbolic-ref", "--short", "-q", "HEAD"]),
                commit: self.ask(&["rev-parse", "--verify", "-q", "HEAD"]),
            };
        }
        let packed = || {
            let table = fs::read_to_string(self.common.join("packed-refs")).ok()?;
            table.lines().find_map(|line| Some(line.strip_suffix(reference)?.strip_suffix(' ')?.to_owned()))
        };
        let commit = first_line(&self.common.join(reference)).or_else(packed);
        Head { branch: Some(reference.strip_prefix("refs/heads/").unwrap_or(reference).to_owned()), commit }
    }

    fn ask(&self, arguments: &[&str]) -> Option<String> {
        let output =
            Command::new("git").arg("--git-dir").arg(&self.own).args(arguments).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

/// The value of `key` under `[section]` in the first of `files` that sets it. Includes are not followed.
pub fn config_value(files: &[PathBuf], section: &str, key: &str) -> Option<String> {
    files.iter().find_map(|file| {
        let text = fs::read_to_string(file).ok()?;
        let (mut inside, mut found) = (false, None);
        for line in text.lines().map(str::trim) {
            if let Some((header, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
                inside = header.trim().eq_ignore_ascii_case(section);
            } else if let Some((name, value)) = line.split_once('=')
                && inside
                && name.trim().eq_ignore_ascii_case(key)
            {
                found = value.split(['#', ';']).next().map(|value| value.trim().trim_matches('"').to_owned());
            }
        }
        found.filter(|value| !value.is_empty())
    })
}
