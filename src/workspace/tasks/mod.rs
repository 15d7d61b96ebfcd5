//! Reading Markdown task lists.

mod boxes;
#[cfg(test)]
mod tests;

use std::path::Path;

use foldhash::{HashMap, HashMapExt};

use super::text;
use crate::error::{Error, Result};
use crate::model::secrets::mask_name;
use crate::model::task::{Task, TaskList, split_number};
use crate::model::text::one_line;
use boxes::Checkbox;

const LARGEST_FILE: u64 = 8 << 20;
pub const MOST_TASKS: usize = 20_000;
const LONGEST_NAME: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subtasks {
    /// A parent is done when its children are.
    Decide,
    /// Only the outermost boxes are tasks, which is how smart-ralph counts.
    AreDetails,
}

/// The list at `path`, or `None` if there is no such file. It may hold no tasks.
pub fn read(path: &Path, subtasks: Subtasks) -> Result<Option<TaskList>> {
    text::read(path, LARGEST_FILE)?
        .map(|text| parse(text, subtasks).map_err(|error| error.at(path.display())))
        .transpose()
}

/// A list that a loop can run on.
pub fn require(path: &Path) -> Result<TaskList> {
    match read(path, Subtasks::Decide)? {
        None => Err(Error::new(format!("the task list {} does not exist", path.display())).hint("check the path, or put the file back")),
        Some(list) if list.tasks.is_empty() => Err(Error::new(format!("{} holds no tasks", path.display()))
            .hint("write each as a list item with a box, like `- [ ] Add the login form`, outside code blocks and not indented by four spaces")),
        Some(list) => Ok(list),
    }
}

pub fn parse(mut text: String, subtasks: Subtasks) -> Result<TaskList> {
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let mut boxes = boxes::find(&text)?;
    if boxes.len() > MOST_TASKS {
        return Err(
            Error::new(format!("{} tasks are more than the limit of {MOST_TASKS}", boxes.len())).hint("split the list")
        );
    }
    let names = unique_names(&boxes);
    let mut decided_below = vec![false; boxes.len()];
    if subtasks == Subtasks::Decide {
        adopt_by_number(&mut boxes, &names);
        for index in 0..boxes.len() {
            let Some(parent) = boxes[index].parent else { continue };
            // Children that are all optional leave the parent's own box to decide.
            decided_below[parent] |= boxes[parent].optional || !boxes[index].optional;
            boxes[index].optional |= boxes[parent].optional;
        }
    }

    let (mut tasks, mut parents) = (Vec::<Task>::new(), Vec::new());
    let mut previous: Option<&Checkbox> = None;
    for ((checkbox, name), is_parent) in boxes.iter().zip(names).zip(decided_below) {
        if is_parent {
            parents.push(name);
        } else if subtasks == Subtasks::Decide || checkbox.parent.is_none() {
            let neighbour =
                previous.filter(|previous| (previous.section, previous.parent) == (checkbox.section, checkbox.parent));
            let group = neighbour.and_then(|_| tasks.last()?.parallel_group).unwrap_or(tasks.len());
            let parallel_group = is_parallel(checkbox.title).then_some(group);
            tasks.push(Task {
                name,
                done: checkbox.done,
                optional: checkbox.optional,
                parallel_group,
                line: checkbox.line,
                span: checkbox.span.clone(),
                ..Task::default()
            });
            previous = Some(checkbox);
        }
    }
    Ok(TaskList { text, tasks, parents })
}

fn is_parallel(title: &str) -> bool {
    title.split(' ').any(|word| word.eq_ignore_ascii_case("[P]")) || title.contains("[P][") || title.contains("][P]")
}

/// A title that comes again is told apart by its heading, which moves less than its rank does.
fn unique_names(boxes: &[Checkbox]) -> Vec<String> {
    let plain = |title: &str| one_line(&mask_name(&title.replace("**", "").replace("[P]", "")), LONGEST_NAME);
    let mut seen: HashMap<String, usize> = HashMap::with_capacity(boxes.len());
    let name = |checkbox: &Checkbox| {
        let mut name =
            Some(plain(checkbox.title)).filter(|name| !name.is_empty()).unwrap_or_else(|| "(untitled)".to_owned());
        if seen.contains_key(&name) && !checkbox.section.is_empty() {
            name = format!("{name} ({})", plain(checkbox.section));
        }
        while let Some(repeats) = seen.get_mut(&name) {
            *repeats += 1;
            name = format!("{name} ({repeats})");
        }
        seen.insert(name.clone(), 1);
        name
    };
    boxes.iter().map(name).collect()
}

/// Kiro writes "2.1" flush under "2.", with only the numbers to show that it is a subtask.
fn adopt_by_number(boxes: &mut [Checkbox], names: &[String]) {
    let mut chain: Vec<(usize, &str)> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        if boxes[index].parent.is_some() {
            continue;
        }
        let number = split_number(name).0.unwrap_or("");
        let extends = |outer: &str| number.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'));
        while chain
            .pop_if(|(outer, number)| !extends(number) || boxes[*outer].section != boxes[index].section)
            .is_some()
        {}
        boxes[index].parent = chain.last().map(|(outer, _)| *outer);
        chain.push((index, number));
    }
}
