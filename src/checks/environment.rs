//! The variables that a check's process gets, and the secrets among them.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use crate::model::check::Script;
use crate::model::secrets::{self, MASK};
use crate::os;
use crate::workspace::git::REPOSITORY_VARIABLES;

/// Counts checks within checks, so that one that calls `pipeline step complete` cannot do so for ever.
const DEPTH: &str = "PIPELINE_CHECK_DEPTH";
/// A shorter value would turn up in ordinary output by chance.
const SHORTEST_SECRET: usize = 6;

#[derive(Clone, Copy)]
pub struct Environment<'a> {
    /// All of this process's.
    pub variables: &'a [(OsString, OsString)],
    /// Whether a variable is the client's own, and none of a check's business.
    pub is_clients: fn(&str, &[(OsString, OsString)]) -> bool,
}

impl<'a> Environment<'a> {
    pub fn get(self, name: &str) -> Option<&'a OsStr> {
        let found = self.variables.iter().find(|(key, value)| os::is_same_variable(key, name) && !value.is_empty());
        found.map(|(_, value)| value.as_os_str())
    }

    pub fn depth(self) -> u8 {
        self.get(DEPTH).and_then(|depth| depth.to_str()?.parse().ok()).unwrap_or(0)
    }

    /// A command that runs in `root`, the same whether the hook or a person starts it.
    pub fn command(self, program: impl AsRef<OsStr>, root: &Path) -> Command {
        let kept = self.variables.iter().filter(|(name, _)| !self.is_withheld(&name.to_string_lossy()));
        let mut command = Command::new(program);
        command.current_dir(root).env_clear().envs(kept.map(|(name, value)| (name, value)));
        command.env("PWD", root).env(DEPTH, self.depth().saturating_add(1).to_string());
        command
    }

    /// Git's variables would turn a test's git commands towards the repository whose hook called us.
    fn is_withheld(self, name: &str) -> bool {
        name == "PIPELINE_RUN"
            || Script::VARIABLES.contains(&name)
            || REPOSITORY_VARIABLES.contains(&name)
            || (self.is_clients)(name, self.variables)
    }

    /// Masks the values of secret-looking variables, and every secret that shows by its form.
    pub fn mask(self, text: &str) -> String {
        let mut values = Vec::new();
        for (name, value) in self.variables {
            // Line by line, since output is often indented or has other line ends.
            let lines = value.to_str().unwrap_or_default().lines().map(str::trim);
            let mut fitting = lines.filter(|line| (SHORTEST_SECRET..=text.len()).contains(&line.len())).peekable();
            // Most texts are too short for most values, which is quicker to see than what a name means.
            if fitting.peek().is_some() && secrets::is_secret_name(&name.to_string_lossy()) {
                values.extend(fitting.filter(|line| text.contains(line)));
            }
        }
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        let text = values.into_iter().fold(text.to_owned(), |text, value| text.replace(value, MASK));
        secrets::mask(&text).into_owned()
    }
}
