//! Task Master's `tasks.json`.

use std::path::Path;

use foldhash::{HashMap, HashMapExt};
use serde_json::Value;

use super::super::item::{Item, check_count};
use super::super::mark::Mark;
use super::node::{Node, Object};
use crate::error::{Error, Result};
use crate::model::text::{listed, one_line};
use crate::workspace::text;

const DEFAULT_TAG: &str = "master";
const DEEPEST: usize = 8;

/// The array of tasks, at the top or under the current tag. `None` if the file is not Task Master's.
pub fn tasks_in<'a>(top: &Object<'a>, path: &Path) -> Result<Option<Node<'a>>> {
    let under = |tag: &str| top.get(tag)?.object().ok()?.get("tasks");
    let tags: Vec<_> = top.keys().filter(|key| under(key).is_some()).map(str::to_owned).collect();
    let untagged = top.get("tasks");
    if tags.is_empty() || untagged.is_some_and(Node::is_array) {
        return Ok(untagged);
    }
    let tag = current_tag(path)?;
    under(&tag).map(Some).ok_or_else(|| {
        Error::new(format!("it has no tasks under the current tag \"{}\"", one_line(&tag, 60)))
            .detail(format!("its tags: {}", listed(tags, 10)))
            .hint("set \"currentTag\" in .taskmaster/state.json")
    })
}

fn current_tag(list: &Path) -> Result<String> {
    let mut directories = list.ancestors().skip(1).map(|directory| directory.join(".taskmaster"));
    let Some(directory) = directories.find(|directory| directory.is_dir()) else { return Ok(DEFAULT_TAG.to_owned()) };
    let path = directory.join("state.json");
    let Some(text) = text::read(&path, 1 << 20)? else { return Ok(DEFAULT_TAG.to_owned()) };
    let state: Value = serde_json::from_str(&text).map_err(|error| {
        Error::new(format!("its current tag is unknown, as {} is not valid JSON: {error}", path.display()))
            .hint("correct that file")
    })?;
    Ok(state["currentTag"].as_str().unwrap_or(DEFAULT_TAG).to_owned())
}

pub fn items(array: Node) -> Result<Vec<Item<'static>>> {
    let mut reader = Reader { items: Vec::new(), links: Vec::new(), by_id: HashMap::new() };
    for (place, task) in (1..).zip(array.elements()?) {
        reader.add(&task.object()?, place, None)?;
    }
    for index in 0..reader.items.len() {
        reader.items[index].needs = reader.needs_of(index)?;
    }
    Ok(reader.items)
}

struct Reader<'a> {
    items: Vec<Item<'static>>,
    /// One for each item.
    links: Vec<Links<'a>>,
    by_id: HashMap<String, Vec<usize>>,
}

struct Links<'a> {
    /// With its parent's, as in `3.1`.
    id: String,
    title: Node<'a>,
    dependencies: Vec<Node<'a>>,
}

impl<'a> Reader<'a> {
    /// `place` counts from 1 among its siblings, and stands in for a missing id.
    fn add(&mut self, task: &Object<'a>, place: usize, parent: Option<usize>) -> Result<()> {
        let title = task.first_of(&["title", "name", "description"]).ok_or_else(|| {
            let hint = "write each task like {\"id\": 1, \"title\": \"Add the form\", \"status\": \"pending\"}";
            task.node.error("this task has no \"title\"").hint(hint)
        })?;
        let own_id = task.get("id").map_or(Ok(place.to_string()), Node::text)?;
        let id = match parent {
            Some(parent) if !own_id.contains('.') => format!("{}.{}", self.links[parent].id, one_line(&own_id, 60)),
            _ => one_line(&own_id, 60),
        };
        let within = parent.map(|parent| [&self.items[parent].within[..], &[self.links[parent].title.span()]].concat());
        let within = within.unwrap_or_default();
        if within.len() > DEEPEST {
            return Err(task.node.error(format!("subtasks are nested deeper than the limit of {DEEPEST}")));
        }
        let status = task.get("status").map(Node::text).transpose()?;
        let mark = status.and_then(|status| Mark::of_word(&status)).unwrap_or(Mark::Open);

        let index = self.items.len();
        check_count(index + 1)?;
        self.items.push(Item { mark, parent, within, ..task.item(Some(&id), &title.text()?) });
        self.by_id.entry(id.clone()).or_default().push(index);
        self.links.push(Links { id, title, dependencies: task.elements_of("dependencies")? });
        for (place, subtask) in (1..).zip(task.elements_of("subtasks")?) {
            self.add(&subtask.object()?, place, Some(index))?;
        }
        Ok(())
    }

    /// In a subtask a bare number means a sibling if there is one, and else a task.
    fn needs_of(&self, index: usize) -> Result<Vec<usize>> {
        let Item { parent, mark, .. } = self.items[index];
        let mut needs = Vec::new();
        for &dependency in &self.links[index].dependencies {
            let id = dependency.text()?;
            let sibling = parent.and_then(|parent| self.by_id.get(&format!("{}.{id}", self.links[parent].id)));
            let found = sibling.filter(|found| **found != [index]).or_else(|| self.by_id.get(&id));
            let refusal = |holders: &str| {
                let message =
                    format!("task {} depends on {}, and {holders} that id", self.links[index].id, one_line(&id, 60));
                dependency.error(message).hint("correct the ids, or remove the dependency")
            };
            match found.map(Vec::as_slice) {
                Some(&[needed]) => needs.extend(Some(needed).filter(|_| Some(needed) != parent)),
                // What a finished task once waited for no longer matters.
                _ if matches!(mark, Mark::Done | Mark::Cancelled) => {}
                Some(_) => return Err(refusal("several tasks have")),
                None => return Err(refusal("no task has")),
            }
        }
        Ok(needs)
    }
}
