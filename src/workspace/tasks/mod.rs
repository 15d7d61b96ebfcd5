//! Reading task lists. Each format turns a file into `Item`s, and `assemble` makes the same kind of list of them all.

mod assemble;
mod item;
mod json;
mod mark;
mod markdown;
mod names;
mod needs;
#[cfg(test)]
mod tests;

use std::path::Path;

use super::text;
use crate::error::{Error, Result};
use crate::model::task::TaskList;
use assemble::assemble;

const LARGEST_FILE: u64 = 8 << 20;
pub const MOST_TASKS: usize = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subtasks {
    /// A parent is done when its children are.
    Decide,
    /// Only `Task 1.1` headings or else the outermost boxes are tasks, which is how smart-ralph counts.
    AreDetails,
}

/// The list at `path`, or `None` if there is no such file. It may hold no tasks.
pub fn read(path: &Path, subtasks: Subtasks) -> Result<Option<TaskList>> {
    text::read(path, LARGEST_FILE)?
        .map(|text| parse(text, path, subtasks).map_err(|error| error.at(path.display())))
        .transpose()
}

/// A list that a loop can run on.
pub fn require(path: &Path) -> Result<TaskList> {
    let Some(list) = read(path, Subtasks::Decide)? else {
        return Err(Error::new(format!("the task list {} does not exist", path.display()))
            .hint("check the path, or put the file back"));
    };
    if list.tasks.is_empty() {
        let hint = match json::is_json(path, &list.text) {
            true => "add a task to its array",
            false => "write each as a list item with a box, like `- [ ] Add the login form`, outside code blocks",
        };
        return Err(Error::new(format!("{} holds no tasks", path.display())).hint(hint));
    }
    Ok(list)
}

/// `path` tells the format, if its extension is known.
pub fn parse(mut text: String, path: &Path, subtasks: Subtasks) -> Result<TaskList> {
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    let found = if json::is_json(path, &text) { json::read(&text, path)? } else { markdown::read(&text, subtasks)? };
    let list = assemble(found, &text, subtasks)?;
    Ok(TaskList { text, ..list })
}
