//! Reading the settings file.

pub mod checks;

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use super::yaml::{self, Node};
use super::{Project, text};
use crate::error::Result;
use crate::model::settings::{Limits, Pipeline, Settings, StepSettings, ValidationSettings};

const LIMIT: u64 = 1 << 20;
const MAX_NAME: usize = 200;

/// The project's settings, or the defaults if it has none.
pub fn load(project: &Project) -> Result<Settings> {
    for path in project.settings_paths() {
        if let Some(text) = text::read(&path, LIMIT)? {
            return parse(&text).map_err(|error| error.at(path.display()));
        }
    }
    Ok(Settings::default())
}

pub fn parse(text: &str) -> Result<Settings> {
    let root = yaml::parse(text, 1)?;
    root.allow(&["pipelines", "tasks", "loop", "skills", "stateFile", "expireAfterHours"])?;
    let mut settings = Settings::default();
    for entry in root.read("pipelines", Node::entries)?.unwrap_or_default() {
        let name = name(&entry.key, entry.line)?;
        let built_in = settings.pipelines.remove(&name);
        settings.pipelines.insert(name, pipeline(entry, built_in)?);
    }
    if let Some(tasks) = root.get("tasks") {
        tasks.allow(&["checks"])?;
        settings.tasks.checks = checks::under(tasks, "checks")?;
    }
    if let Some(skills) = root.get("skills") {
        skills.allow(&["validation"])?;
        settings.skills.validation = skills.read("validation", validation)?.unwrap_or_default();
    }
    Ok(Settings {
        limits: root.read("loop", limits)?.unwrap_or_default(),
        state_file: root.read("stateFile", state_file)?.unwrap_or(settings.state_file),
        expire_after_hours: root.read("expireAfterHours", Node::count)?.unwrap_or(settings.expire_after_hours),
        ..settings
    })
}

/// A pipeline's or a step's name, which people type as an argument.
fn name(text: &str, line: usize) -> Result<String> {
    let text = text.trim();
    if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) || text.chars().count() > MAX_NAME {
        let message = format!("a name must be one line of 1 to {MAX_NAME} characters that does not start with `-`");
        return Err(yaml::error_at(line, message));
    }
    Ok(text.to_owned())
}

/// `built_in` lends its steps to an entry that names none, so that `default: {loop: true}` works.
fn pipeline(entry: &yaml::Entry, built_in: Option<Pipeline>) -> Result<Pipeline> {
    let node = &entry.value;
    node.allow(&["loop", "steps"])?;
    let steps = node.read("steps", steps)?.or(built_in.map(|pipeline| pipeline.steps)).unwrap_or_default();
    if steps.iter().all(|step| step.optional) {
        return Err(yaml::error_at(entry.line, format!("the pipeline \"{}\" has no required step", entry.key))
            .hint("list at least one step that is not optional under `steps`"));
    }
    Ok(Pipeline { looping: node.read("loop", Node::flag)?.unwrap_or(false), steps })
}

fn steps(list: &Node) -> Result<Vec<StepSettings>> {
    let mut names = HashSet::new();
    let read = |node: &Node| {
        let step = step(node)?;
        if !names.insert(step.name.clone()) {
            return Err(node.error(format!("there are two steps named \"{}\"", step.name)).hint("rename one"));
        }
        Ok(step)
    };
    list.items()?.iter().map(read).collect()
}

fn step(node: &Node) -> Result<StepSettings> {
    let title = if node.is_scalar() {
        node
    } else {
        node.allow(&["name", "skill", "optional", "checks"])?;
        node.get("name").ok_or_else(|| node.error("this step has no `name`"))?
    };
    Ok(StepSettings {
        name: name(title.text()?, title.line)?,
        skill: node.read("skill", Node::text)?.map(|skill| skill.trim_start_matches('/').to_owned()),
        optional: node.read("optional", Node::flag)?.unwrap_or(false),
        checks: checks::under(node, "checks")?,
    })
}

fn limits(node: &Node) -> Result<Limits> {
    node.allow(&["maxIterations", "maxStalls", "maxAttempts"])?;
    let usual = Limits::default();
    let count = |key, usual| node.read(key, Node::count).map(|count| count.unwrap_or(usual));
    Ok(Limits {
        max_iterations: count("maxIterations", usual.max_iterations)?,
        max_stalls: count("maxStalls", usual.max_stalls)?,
        max_attempts: count("maxAttempts", usual.max_attempts)?,
    })
}

fn validation(node: &Node) -> Result<ValidationSettings> {
    node.allow(&["enabled", "defaultMaxRetries", "requireTestsForCodeGen", "autoFixLint", "blockOnTypeErrors"])?;
    let usual = ValidationSettings::default();
    let flag = |key, usual| node.read(key, Node::flag).map(|flag| flag.unwrap_or(usual));
    Ok(ValidationSettings {
        enabled: flag("enabled", usual.enabled)?,
        default_max_retries: node.read("defaultMaxRetries", Node::count)?.unwrap_or(usual.default_max_retries),
        require_tests_for_code_gen: flag("requireTestsForCodeGen", usual.require_tests_for_code_gen)?,
        auto_fix_lint: flag("autoFixLint", usual.auto_fix_lint)?,
        block_on_type_errors: flag("blockOnTypeErrors", usual.block_on_type_errors)?,
    })
}

/// The hook writes this file unasked, so a cloned project must not be able to aim it elsewhere.
fn state_file(node: &Node) -> Result<PathBuf> {
    let text = node.text()?;
    let path: PathBuf = Path::new(text).components().filter(|part| *part != Component::CurDir).collect();
    let is_inside = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    if path.file_name().is_none() || text.ends_with('/') || text.starts_with('~') || !path.components().all(is_inside) {
        return Err(node
            .expected("a file inside the project and outside .git")
            .hint("give `stateFile` a path from the project root, such as .claude/current-run.json"));
    }
    Ok(path)
}
