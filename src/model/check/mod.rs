//! Checks as skills and settings declare them.

mod files;
mod negation;
mod old_bash;
mod script;
mod values;

use std::ops::Not;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use files::{glob_set, has_extension, is_source};
pub use script::Script;

use super::id::Fingerprint;
#[cfg(test)]
use super::settings::schema;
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
    #[cfg_attr(test, derive(schemars::JsonSchema))]
    Manager {
        Npm = 0,
        Pip = 1,
        Cargo = 2,
    }
}

fn default_timeout() -> f64 {
    300.0
}

// Hashes of declarations are stored. They are taken of the serialized form, so that must not change, and a new key
// must leave no trace in it unless it is used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename = "check")]
pub struct Check {
    #[serde(rename(deserialize = "type"))]
    #[cfg_attr(test, schemars(flatten))]
    pub rule: Rule,
    /// What the history calls this check.
    pub name: Option<String>,
    /// What to tell the agent when it fails.
    pub message: Option<String>,
    /// Seconds.
    #[serde(default = "default_timeout", deserialize_with = "values::timeout")]
    #[cfg_attr(test, schemars(range(max = values::MAX_TIMEOUT), extend("exclusiveMinimum" = 0)))]
    pub timeout: f64,
    /// Globs that narrow the changed files. A leading `!` leaves files out.
    #[serde(default, deserialize_with = "values::patterns")]
    #[cfg_attr(test, schemars(schema_with = "schema::patterns"))]
    pub files: Vec<String>,
    /// The directory that it runs in, from the project root.
    #[serde(default, deserialize_with = "values::directory", skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// It is about a moment, so it need not hold when the run ends.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub once: bool,
    /// It may run at the same time as its neighbours that say so too.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub parallel: bool,
}

/// What a check requires.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(tag = "type"))]
#[serde(rename_all(deserialize = "snake_case"))]
pub enum Rule {
    FileExists {
        /// A path or glob.
        #[serde(deserialize_with = "values::pattern")]
        path: String,
    },
    DependencyInstalled {
        /// A package's name, with no version.
        #[serde(deserialize_with = "values::package")]
        package: String,
        manager: Option<Manager>,
    },
    TestsPass {
        command: Script,
    },
    LintPass {
        command: Script,
        fix: Option<Script>,
    },
    TypeCheck {
        command: Script,
    },
    CoverageThreshold {
        /// Line coverage in percent: 80 or "80%".
        #[serde(rename(deserialize = "threshold"), deserialize_with = "values::percent")]
        #[cfg_attr(test, schemars(schema_with = "schema::percent"))]
        percent: f64,
        /// An lcov, Cobertura, Istanbul summary or coverage.py JSON file.
        #[serde(deserialize_with = "values::path")]
        report: String,
        command: Option<Script>,
    },
    SchemaValid {
        /// A JSON Schema file.
        #[serde(deserialize_with = "values::path")]
        schema: String,
        /// A path or glob. By default, the changed JSON files.
        #[serde(default, deserialize_with = "values::optional_pattern")]
        path: Option<String>,
    },
    CustomCommand {
        command: Script,
    },
}

impl Check {
    pub fn new(rule: Rule) -> Self {
        Self {
            rule,
            name: None,
            message: None,
            timeout: default_timeout(),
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

    /// What the check is known by. Two skills that each call a script of their own by the same words have two checks.
    pub fn hash(&self, skill_directory: Option<&Path>) -> Fingerprint {
        let mut declaration = serde_json::to_string(self).unwrap_or_default();
        if declaration.contains("CLAUDE_SKILL_DIR") {
            declaration.extend(skill_directory.and_then(Path::file_name).map(|name| name.to_string_lossy()));
        }
        Fingerprint::of(declaration.as_bytes())
    }

    /// Whether the outcome can depend on which files have changed.
    pub fn needs_changes(&self) -> bool {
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
    globset::GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build().map_err(|error| {
        Error::new(format!("\"{}\" is not a valid glob: {}", one_line(pattern, 80), error.kind()))
            .hint("write a literal bracket or brace with a backslash before it")
    })
}

/// A skill's `validation` block, as it is written.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ValidationBlock {
    /// Must all pass before the skill loads.
    pre: Vec<Check>,
    /// Must pass before the work counts as done.
    post: Vec<Check>,
    completion: Completion,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Completion {
    /// If false, one passing post check is enough.
    require_all: Option<bool>,
    /// Attempts in all, before a person is asked.
    max_retries: Option<u32>,
}

impl ValidationBlock {
    pub fn of_skill(self, directory: PathBuf) -> Validation {
        let Completion { require_all, max_retries } = self.completion;
        Validation { pre: self.pre, post: self.post, require_all: require_all.unwrap_or(true), max_retries, directory }
    }
}

/// A skill's checks.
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

    /// Whether a change to source files fails it outright, for want of a check that runs tests.
    pub fn lacks_tests(&self) -> bool {
        self.require_tests && self.all_checks().all(|check| check.check_type() != CheckType::TestsPass)
    }

    /// Changes when a declaration does, and not with its layout or comments.
    pub fn digest(&self) -> Fingerprint {
        Fingerprint::of(&serde_json::to_vec(self).unwrap_or_default())
    }
}
