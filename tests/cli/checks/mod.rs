//! Checks, the skills and settings that declare them, and the changed files that they see.

mod file_names;
mod kinds;
mod processes;
mod schemas;
mod secrets;
mod settings;
mod skills;

use crate::support::{Call, Finished, Sandbox, assert_has};

const SKILL: &str = ".claude/skills/demo/SKILL.md";

impl Sandbox {
    /// Gives the step `gated` these checks, in YAML's flow style.
    fn gate_with(&self, checks: &str) -> &Self {
        self.configure(&format!("pipelines:\n  p:\n    steps:\n      - name: gated\n        checks: [{checks}]\n"));
        self
    }

    fn gate_with_command(&self, command: &str) -> &Self {
        self.gate_with(&format!("{{type: custom_command, command: {}}}", serde_json::json!(command)))
    }

    fn check_gated(&self) -> Call {
        self.pipeline(&["check", "gated"])
    }
}

impl Finished {
    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert_has(&format!("{}{}", self.stdout, self.stderr), part);
        self
    }
}
