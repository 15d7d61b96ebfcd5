//! Checks as skills and settings declare them.

use serde::{Deserialize, Serialize};

use super::id::Fingerprint;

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

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    #[serde(rename = "type")]
    pub check_type: CheckType,
}

/// A skill's `validation` block.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Validation {
    pub pre: Vec<Check>,
    pub post: Vec<Check>,
    pub require_all: bool,
    /// Attempts in all. Absent means the setting `defaultMaxRetries`.
    pub max_retries: Option<u32>,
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

    /// Changes when a declaration does, and not with its layout or comments.
    pub fn digest(&self) -> Fingerprint {
        Fingerprint::of(&serde_json::to_vec(self).unwrap_or_default())
    }
}
