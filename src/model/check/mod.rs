//! Checks as skills and settings declare them.

mod script;

use std::ops::Not;
use std::path::PathBuf;

use serde::Serialize;

pub use script::Script;

use super::id::Fingerprint;
use super::text::one_line;
use crate::error::{Error, Result};

coded_enum! {
    CheckType {
        FileExists = 0,
        DependencyInstalled = 1,
        TestsPass = 2,
        LintPass = 3,
        TypeCheck = 4,
        CoverageThreshold = 5,
        SchemaValid = 6,
        CustomCommand = 7,
    }
}

coded_enum! {
    Manager {
        Npm = 0,
        Pip = 1,
        Cargo = 2,
    }
}

/// Seconds.
pub const DEFAULT_TIMEOUT: f64 = 300.0;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Check {
    pub rule: Rule,
    pub name: Option<String>,
    /// What to tell the agent when it fails.
    pub message: Option<String>,
    /// Seconds.
    pub timeout: f64,
    /// Globs that narrow the changed files. Empty means all.
    pub files: Vec<String>,
    // Hashes of declarations are stored, so a key that is not used must leave no trace in them.
    /// The directory that it runs in, from the project root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// It is about a moment, so it need not hold when the run ends.
    #[serde(skip_serializing_if = "Not::not")]
    pub once: bool,
    /// It may run at the same time as its neighbours that say so too.
    #[serde(skip_serializing_if = "Not::not")]
    pub parallel: bool,
}

/// What a check requires.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Rule {
    FileExists { path: String },
    DependencyInstalled { package: String, manager: Option<Manager> },
    TestsPass { command: Script },
    LintPass { command: Script, fix: Option<Script> },
    TypeCheck { command: Script },
    CoverageThreshold { percent: f64, report: String, command: Option<Script> },
    SchemaValid { schema: String, path: Option<String> },
    CustomCommand { command: Script },
}

impl Check {
    pub fn new(rule: Rule) -> Self {
        Self {
            rule,
            name: None,
            message: None,
            timeout: DEFAULT_TIMEOUT,
            files: Vec::new(),
            cwd: None,
            once: false,
            parallel: false,
        }
    }

    pub fn check_type(&self) -> CheckType {
        match self.rule {
            Rule::FileExists { .. } => CheckType::FileExists,
            Rule::DependencyInstalled { .. } => CheckType::DependencyInstalled,
            Rule::TestsPass { .. } => CheckType::TestsPass,
            Rule::LintPass { .. } => CheckType::LintPass,
            Rule::TypeCheck { .. } => CheckType::TypeCheck,
            Rule::CoverageThreshold { .. } => CheckType::CoverageThreshold,
            Rule::SchemaValid { .. } => CheckType::SchemaValid,
            Rule::CustomCommand { .. } => CheckType::CustomCommand,
        }
    }

    /// The author's name for it, or else its type and what it is about.
    pub fn title(&self) -> String {
        match (&self.name, &self.rule) {
            (Some(name), _) => name.clone(),
            (None, Rule::FileExists { path: subject } | Rule::DependencyInstalled { package: subject, .. }) => {
                format!("{} {subject}", self.check_type())
            }
            (None, _) => self.check_type().to_string(),
        }
    }

    pub fn command(&self) -> Option<&Script> {
        match &self.rule {
            Rule::TestsPass { command }
            | Rule::LintPass { command, .. }
            | Rule::TypeCheck { command }
            | Rule::CustomCommand { command } => Some(command),
            Rule::CoverageThreshold { command, .. } => command.as_ref(),
            Rule::FileExists { .. } | Rule::DependencyInstalled { .. } | Rule::SchemaValid { .. } => None,
        }
    }

    /// Whether it works on the changed files, and so cannot run without one.
    pub fn takes_files(&self) -> bool {
        matches!(self.rule, Rule::SchemaValid { path: None, .. }) || self.command().is_some_and(Script::takes_files)
    }

    fn needs_changes(&self) -> bool {
        let looks_at_them = match &self.rule {
            Rule::LintPass { fix: Some(fix), .. } => fix.takes_files(),
            Rule::CoverageThreshold { command, .. } => command.is_none(),
            _ => false,
        };
        looks_at_them || self.takes_files() || !self.files.is_empty()
    }
}

/// Compiles a glob in which `*` stays within one directory.
pub fn glob(pattern: &str) -> Result<globset::Glob> {
    globset::GlobBuilder::new(pattern).literal_separator(true).build().map_err(|error| {
        Error::new(format!("\"{}\" is not a valid glob: {}", one_line(pattern, 80), error.kind()))
            .hint("write a literal bracket or brace with a backslash before it")
    })
}

/// A skill's `validation` block.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Validation {
    pub pre: Vec<Check>,
    pub post: Vec<Check>,
    pub require_all: bool,
    /// Attempts in all. Absent means the setting `defaultMaxRetries`.
    pub max_retries: Option<u32>,
    /// Where the skill's own files are. A skill that moves keeps its digest.
    #[serde(skip)]
    pub directory: PathBuf,
}

/// Everything that must pass before one step counts as done.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Gate {
    /// The step's own checks, or `tasks.checks`. All must pass.
    pub checks: Vec<Check>,
    /// The block of the step's skill.
    pub skill: Option<Validation>,
    /// The step is a skill's, and `requireTestsForCodeGen` is on.
    pub require_tests: bool,
}

impl Gate {
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && !self.require_tests && self.skill.as_ref().is_none_or(|skill| skill.post.is_empty())
    }

    /// The step's own checks, then the skill's post checks.
    pub fn all_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().chain(self.skill.iter().flat_map(|skill| &skill.post))
    }

    /// Whether the outcome can depend on which files have changed.
    pub fn needs_changes(&self) -> bool {
        self.require_tests || self.all_checks().any(Check::needs_changes)
    }

    /// Changes when a declaration does, and not with its layout or comments.
    pub fn digest(&self) -> Fingerprint {
        Fingerprint::of(&serde_json::to_vec(self).unwrap_or_default())
    }
}
