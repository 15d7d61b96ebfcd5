//! Tasks as a list declares them.

use std::ops::Range;

use super::run::{Step, StepStatus};
use super::text::shorten;

/// More `[P]` tasks than this would not fit in one reply.
pub const MOST_OFFERED: usize = 8;

/// One box that is not decided by boxes beneath it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Task {
    /// Its first line, with any number. Unique in the list.
    pub name: String,
    pub done: bool,
    pub optional: bool,
    /// The list marks it as blocked or deferred.
    pub deferred: bool,
    /// The indexes of the tasks that must be done before it.
    pub needs: Vec<usize>,
    /// Shared by consecutive `[P]` tasks.
    pub parallel_group: Option<usize>,
    pub line: usize,
    /// Where it stands in the text, with its details.
    pub span: Range<usize>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskList {
    pub text: String,
    pub tasks: Vec<Task>,
    /// The names of the boxes that their children decide.
    pub parents: Vec<String>,
}

/// "1.2 Title" as ("1.2", "Title"). Also knows `1.`, `T001` and `T-001:`.
pub fn split_number(name: &str) -> (Option<&str>, &str) {
    let (first, title) = name.split_once(' ').unwrap_or((name, ""));
    let number = first.trim_end_matches(['.', ':', ')']);
    let digits = number.trim_start_matches(|c: char| c.is_ascii_uppercase()).trim_start_matches('-');
    let digits = digits.strip_suffix(|c: char| c.is_ascii_lowercase()).unwrap_or(digits);
    let numeric = digits.split('.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()));
    if numeric && !title.is_empty() { (Some(number), title) } else { (None, name) }
}

impl TaskList {
    /// The steps of a run that begins now. What is ticked already was done before it, and gets no attempt.
    pub fn steps(&self) -> Vec<Step> {
        let status = |task: &Task| if task.done { StepStatus::Completed } else { StepStatus::Pending };
        self.tasks
            .iter()
            .map(|task| Step { status: status(task), ..Step::pending(&task.name, task.optional) })
            .collect()
    }

    pub fn open(&self) -> impl Iterator<Item = (usize, &Task)> {
        self.tasks.iter().enumerate().filter(|(_, task)| !task.done && !task.optional)
    }

    /// The indexes of what to do next: the first open task that can be done now, with the rest of its `[P]` group.
    /// `is_set_aside` is asked about each open task by its index.
    pub fn next(&self, is_set_aside: impl Fn(usize) -> bool) -> Vec<usize> {
        let is_met = |&needed: &usize| self.tasks[needed].done || self.tasks[needed].optional;
        let mut ready = self.open().filter(|(index, task)| !is_set_aside(*index) && task.needs.iter().all(is_met));
        let Some((first, task)) = ready.next() else { return Vec::new() };
        let group =
            ready.take_while(|(_, other)| task.parallel_group.is_some() && other.parallel_group == task.parallel_group);
        [first].into_iter().chain(group.map(|(index, _)| index)).take(MOST_OFFERED).collect()
    }

    /// How to mark a task as done, to follow "When it is done, ".
    pub fn how_to_tick(&self) -> &'static str {
        "change its `[ ]` to `[x]`"
    }

    /// A task as it is written, cut to about `limit` characters. How to verify it survives the cut.
    pub fn quote(&self, task: &Task, limit: usize) -> String {
        let whole = self.text.get(task.span.clone()).unwrap_or(&task.name).trim();
        let Some((cut, _)) = whole.char_indices().nth(limit) else { return whole.to_owned() };
        let kept = &whole[..whole[..cut].rfind('\n').unwrap_or(cut)];
        let verify = whole[kept.len()..]
            .lines()
            .find(|line| line.trim_start_matches([' ', '\t', '-', '*', '_']).starts_with("Verify"));
        format!("{kept}\n  …{}", verify.map(|line| format!("\n{}", shorten(line, 400))).unwrap_or_default())
    }
}
