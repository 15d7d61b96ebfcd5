//! Reading the settings file.

use std::collections::HashSet;

use super::commit::Commit;
use super::yaml::{self, Entry, Node};
use super::{Project, text};
use crate::error::Result;
use crate::model::order;
use crate::model::settings::{Pipeline, Settings, StepSettings, checked_name};
use crate::model::text::{listed, shorten};

/// From the project root.
pub const PATH: &str = ".claude/pipeline/config.yaml";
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

/// The settings that a commit has for the project at `root`, if any.
pub fn of_commit(commit: &Commit, root: &str) -> Result<Option<Settings>> {
    let path = format!("{root}/{PATH}");
    let path = path.trim_start_matches('/');
    let read = |bytes: Vec<u8>| parse(&encoding_rs::UTF_8.decode(&bytes).0);
    commit.read(path, LIMIT)?.map(read).transpose().map_err(|error| error.at(format!("{}:{path}", commit.short())))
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
    check_needs(&pipeline.steps, nodes)?;
    let is_mixed = |step: &StepSettings| step.approval && (step.skill.is_some() || !step.checks.is_empty());
    if let Some((step, node)) = pipeline.steps.iter().zip(nodes).find(|(step, _)| is_mixed(step)) {
        return Err(node
            .error(format!("the approval step \"{}\" cannot have checks or a skill", step.name))
            .hint("give them a step of their own, and name that in `needs`"));
    }
    if pipeline.steps.iter().all(|step| step.optional) {
        return Err(yaml::error_at(entry.line, format!("the pipeline \"{}\" has no required step", entry.key))
            .hint("list at least one step that is not optional under `steps`"));
    }
    Ok(())
}

fn check_needs(steps: &[StepSettings], nodes: &[Node]) -> Result<()> {
    let Err(fault) = order::of(steps) else { return Ok(()) };
    let at_need = |step: usize, need: usize, message: String| {
        let needs = nodes[step].get("needs").map(Node::one_or_many).unwrap_or_default();
        needs.get(need).unwrap_or(&nodes[step]).error(message)
    };
    let names = || steps.iter().map(|step| step.name.as_str());
    Err(match fault {
        order::Fault::Unknown { step, need } => {
            let StepSettings { name, needs, .. } = &steps[step];
            at_need(step, need, format!("step \"{name}\" needs \"{}\", which is no step of its pipeline", needs[need]))
                .hint(format!("name one of: {}", listed(names().map(str::to_owned), 20)))
                .suggest(&needs[need], names())
        }
        order::Fault::Cycle(cycle) => {
            let path = cycle.iter().chain(&cycle[..1]).map(|&step| steps[step].name.as_str()).collect::<Vec<_>>();
            let need = steps[cycle[0]].needs.iter().position(|need| need == path[1]).unwrap_or(0);
            at_need(cycle[0], need, format!("these steps need each other: {}", shorten(&path.join(" → "), 400)))
                .hint("remove one of those `needs`, since none of the steps could ever start")
        }
    })
}
