//! Whether each skill's checks will run, and can be trusted.

use super::Finding;
use crate::claude::skills::{self, Skill};
use crate::model::settings::Pipeline;
use crate::model::text::count;
use crate::setup::Places;
use crate::workspace::{Project, settings};

pub fn skills(places: Places) -> Vec<Finding> {
    let all = skills::all(places.project, places.claude_config);
    let mut findings: Vec<_> = all.iter().flat_map(|skill| examine(skill, places.project)).collect();
    let checked = all.iter().filter(|skill| matches!(skill.validation, Ok(Some(_)))).count();
    // Settings that cannot be read have a finding of their own.
    let settings = settings::load(places.project).unwrap_or_default();
    if checked > 0 && !settings.skills.validation.enabled {
        findings.push(Finding::warning(
            format!("the checks of {} are turned off", count(checked, "skill")),
            "set skills.validation.enabled to true in .claude/pipeline/config.yaml",
        ));
    }
    // The built-in pipeline is there whether or not the project uses its skills.
    for (name, pipeline) in settings.pipelines.iter().filter(|(_, pipeline)| **pipeline != Pipeline::built_in()) {
        let named = pipeline.steps.iter().filter_map(|step| step.skill.as_ref());
        findings.extend(named.filter(|wanted| !all.iter().any(|skill| skill.aliases.contains(wanted))).map(|wanted| {
            let message = format!("pipeline \"{name}\" names the skill \"{wanted}\", and no file was found for it");
            Finding::warning(message, "add the skill or correct its name, unless it is built into Claude Code")
        }));
    }
    if findings.is_empty() {
        findings.push(Finding::ok(format!("{} found, {checked} with checks", all.len())));
    }
    findings
}

fn examine(skill: &Skill, project: &Project) -> Vec<Finding> {
    let path = project.relative(&skill.path).display();
    let mut findings = Vec::new();
    match &skill.validation {
        Err(error) => findings.push(Finding::of_error(error.clone(), "correct its `validation` block")),
        Ok(Some(_)) if skill.unguarded => findings.push(Finding::warning(
            format!("{path} declares checks, and really lies outside .claude/, where the agent can edit it unasked"),
            "move the file itself under .claude/skills/, or deny edits to it in .claude/settings.json",
        )),
        Ok(_) => {}
    }
    if !skill.ignored_hooks.is_empty() {
        findings.push(Finding::warning(
            format!("{path} has keys under `hooks:` that Claude Code ignores: {}", skill.ignored_hooks.join(", ")),
            "those scripts never run: list them under `validation` as custom_command checks",
        ));
    }
    findings
}
