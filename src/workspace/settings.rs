//! Reading the settings file.

use std::collections::HashSet;

use super::yaml::{self, Entry, Node};
use super::{Project, text};
use crate::error::Result;
use crate::model::settings::{Pipeline, Settings, checked_name};

const LIMIT: u64 = 1 << 20;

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
    let mut settings: Settings = root.deserialize()?;
    let mut declared = std::mem::replace(&mut settings.pipelines, Settings::default().pipelines);
    for entry in root.read("pipelines", Node::entries)?.unwrap_or_default() {
        let name = checked_name(&entry.key).map_err(|error| yaml::error_at(entry.line, error.message))?;
        let mut pipeline = declared.remove(&*entry.key).unwrap_or_default();
        // The built-in pipeline lends its steps, so that `default: {loop: true}` works.
        if let Some(built_in) = settings.pipelines.remove(&name).filter(|_| entry.value.get("steps").is_none()) {
            pipeline.steps = built_in.steps;
        }
        check_steps(&pipeline, entry)?;
        settings.pipelines.insert(name, pipeline);
    }
    Ok(settings)
}

fn check_steps(pipeline: &Pipeline, entry: &Entry) -> Result<()> {
    let mut names = HashSet::new();
    let nodes = entry.value.read("steps", Node::items)?.unwrap_or_default();
    if let Some((step, node)) = pipeline.steps.iter().zip(nodes).find(|(step, _)| !names.insert(&step.name)) {
        return Err(node.error(format!("there are two steps named \"{}\"", step.name)).hint("rename one"));
    }
    if pipeline.steps.iter().all(|step| step.optional) {
        return Err(yaml::error_at(entry.line, format!("the pipeline \"{}\" has no required step", entry.key))
            .hint("list at least one step that is not optional under `steps`"));
    }
    Ok(())
}
