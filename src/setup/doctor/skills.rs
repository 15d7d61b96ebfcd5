//! Whether each skill's checks will run, and can be trusted.

use super::{Diagnosis, ignored_negations};
use crate::claude::skills::{self, Skill};
use crate::model::settings::Pipeline;
use crate::model::text::count;
use crate::setup::Installation;
use crate::workspace::{Project, settings};

pub fn skills(installation: Installation) -> Vec<Diagnosis> {
    let all = skills::all(installation.project, installation.client);
    let mut diagnoses: Vec<_> = all.iter().flat_map(|skill| examine(skill, installation.project)).collect();
    let checked = all.iter().filter(|skill| matches!(skill.validation, Ok(Some(_)))).count();
    // Settings that cannot be read have a diagnosis of their own.
    let settings = settings::load(installation.project).unwrap_or_default();
    if checked > 0 && !settings.skills.validation.enabled {
        diagnoses.push(Diagnosis::warning(
            format!("the checks of {} are turned off", count(checked, "skill")),
            "set skills.validation.enabled to true in .claude/pipeline/config.yaml",
        ));
    }
    // The built-in pipeline is there whether or not the project uses its skills.
    for (name, pipeline) in settings.pipelines.iter().filter(|(_, pipeline)| **pipeline != Pipeline::built_in()) {
        let named = pipeline.steps.iter().filter_map(|step| step.skill.as_ref());
        diagnoses.extend(named.filter(|wanted| !all.iter().any(|skill| skill.aliases.contains(wanted))).map(
            |wanted| {
                let message = format!("pipeline \"{name}\" names the skill \"{wanted}\", and no file was found for it");
                Diagnosis::warning(message, "add the skill or correct its name, unless it is built into Claude Code")
            },
        ));
    }
    if diagnoses.is_empty() {
        diagnoses.push(Diagnosis::ok(format!("{} found, {checked} with checks", all.len())));
    }
    diagnoses
}

fn examine(skill: &Skill, project: &Project) -> Vec<Diagnosis> {
    let path = project.relative(&skill.path).display();
    let mut diagnoses = Vec::new();
    match &skill.validation {
        Err(error) => diagnoses.push(Diagnosis::of_error(error.clone(), "correct its `validation` block")),
        Ok(Some(_)) if skill.unguarded => diagnoses.push(Diagnosis::warning(
            format!("{path} declares checks, and really lies outside .claude/, where the agent can edit it unasked"),
            "move the file itself under .claude/skills/, or deny edits to it in .claude/settings.json",
        )),
        Ok(_) => {}
    }
    if let Ok(Some(validation)) = &skill.validation {
        diagnoses.extend(ignored_negations(validation.pre.iter().chain(&validation.post), &path));
    }
    if !skill.ignored_hooks.is_empty() {
        diagnoses.push(Diagnosis::warning(
            format!("{path} has keys under `hooks:` that Claude Code ignores: {}", skill.ignored_hooks.join(", ")),
            "those scripts never run: list them under `validation` as custom_command checks",
        ));
    }
    diagnoses
}
