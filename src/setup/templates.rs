//! The files that `init` writes.

pub struct Template {
    /// From the project root.
    pub path: &'static str,
    pub text: &'static str,
    /// What an earlier `init` wrote there.
    earlier: Option<&'static str>,
}

impl Template {
    /// Whether `bytes` are this file unedited. Git may have changed its line ends.
    pub fn matches(&self, bytes: &[u8]) -> bool {
        has_same_lines(bytes, self.text) || self.is_outdated(bytes)
    }

    /// Whether `bytes` are this file as an earlier `init` wrote it, unedited.
    pub fn is_outdated(&self, bytes: &[u8]) -> bool {
        self.earlier.is_some_and(|earlier| has_same_lines(bytes, earlier))
    }

    /// The closing section, which is all that a skill of the same name needs in order to report.
    pub fn reporting_section(&self) -> Option<&'static str> {
        self.text.find("## Report to pipeline").map(|start| &self.text[start..])
    }
}

fn has_same_lines(bytes: &[u8], text: &str) -> bool {
    str::from_utf8(bytes).is_ok_and(|found| found.lines().eq(text.lines()))
}

pub const CONFIG: Template = Template {
    path: ".claude/pipeline/config.yaml",
    text: include_str!("templates/config.yaml"),
    earlier: Some(include_str!("templates/config.earlier.yaml")),
};

macro_rules! skill {
    ($name:literal) => {
        Template {
            path: concat!(".claude/skills/", $name, "/SKILL.md"),
            text: include_str!(concat!("templates/", $name, ".md")),
            earlier: None,
        }
    };
}

pub const RUN_TASKS: Template =
    Template { earlier: Some(include_str!("templates/run-tasks.earlier.md")), ..skill!("run-tasks") };

pub const APPROVE: Template = skill!("approve");

/// The default pipeline's skills, and the agent that leads through them.
pub fn skills() -> [Template; 5] {
    [
        skill!("validate-requirements"),
        skill!("generate-output"),
        skill!("format-standardize"),
        skill!("quality-verify"),
        Template {
            path: ".claude/agents/quality-orchestrator.md",
            text: include_str!("templates/quality-orchestrator.md"),
            earlier: None,
        },
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude::settings::wiring::ALLOWED_COMMANDS;
    use crate::model::settings::{Pipeline, Settings};
    use crate::workspace::settings::parse;

    #[test]
    fn the_settings_template_shows_the_defaults() {
        assert_eq!(parse(CONFIG.text), Ok(Settings::default()));

        let lines: Vec<_> = CONFIG.text.lines().map(|line| line.strip_prefix("# ").unwrap_or(line)).collect();
        let mut settings = parse(&lines.join("\n")).unwrap();
        assert!(settings.pipelines.remove("release").is_some());
        assert!(settings.tasks.checks.take().is_some());
        assert!(settings.limits.max_iterations.take().is_some());
        assert!(settings.limits.max_cost_usd.take().is_some());
        assert!(settings.limits.max_minutes.take().is_some());
        assert_eq!(settings, Settings::default());
    }

    #[test]
    fn each_default_step_has_a_skill_that_completes_it() {
        for step in Pipeline::built_in().steps {
            let path = format!(".claude/skills/{}/SKILL.md", step.skill.unwrap());
            let template = skills().into_iter().find(|template| template.path == path).unwrap();
            assert!(template.reporting_section().unwrap().contains(&format!("pipeline step complete {}", step.name)));
        }
    }

    #[test]
    fn the_agent_is_only_told_to_run_what_the_allow_rules_match() {
        for template in skills().into_iter().chain([RUN_TASKS]) {
            let code = template.text.split('`').skip(1).step_by(2);
            for command in code.filter_map(|code| code.strip_prefix("pipeline ")) {
                let name = command.split(' ').next().unwrap();
                assert!(ALLOWED_COMMANDS.contains(&name) && !command.contains("$("), "{}: {command}", template.path);
            }
        }
    }
}
