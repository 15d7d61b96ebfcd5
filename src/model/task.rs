//! Tasks as a list declares them.

use std::ops::Range;

use super::run::{Step, StepStatus};
use super::text::{one_line, shorten};

/// More `[P]` tasks than this would not fit in one reply.
const MOST_OFFERED: usize = 8;

pub const DONE_WORDS: [&str; 4] = ["done", "complete", "completed", "finished"];

/// One piece of work, which is not decided by subtasks.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Task {
    /// Its first line, with any number. Unique in the list.
    pub name: String,
    pub done: bool,
    pub optional: bool,
    /// The list marks it as blocked or deferred.
    pub deferred: bool,
    /// It has no box or status, so only smart-ralph's index can say that it is done.
    pub unmarked: bool,
    /// The indexes of the tasks that must be done before it.
    pub needs: Vec<usize>,
    /// Shared by consecutive `[P]` tasks.
    pub parallel_group: Option<usize>,
    pub line: usize,
    /// Where it stands in the text, with its details.
    pub span: Range<usize>,
    /// Where the title of the heading above it stands. Empty if there is none.
    pub heading: Range<usize>,
    /// Where the titles of its parents stand, the outermost first.
    pub within: Vec<Range<usize>>,
}

/// How a list says that a task is done.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Ticking {
    #[default]
    Box,
    Symbol,
    BoxOrStatus,
    Status,
    Passes,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskList {
    pub text: String,
    pub tasks: Vec<Task>,
    /// The names of the boxes that their children decide.
    pub parents: Vec<String>,
    pub ticking: Ticking,
}

/// "1.2 Title" as ("1.2", "Title"). Also knows `1.`, `T001` and `T-001:`.
pub fn split_number(name: &str) -> (Option<&str>, &str) {
    let (first, title) = name.split_once(' ').unwrap_or((name, ""));
    let number = first.trim_end_matches(['.', ':', ')', '*']);
    let digits = number.trim_start_matches(|c: char| c.is_ascii_uppercase()).trim_start_matches('-');
    let digits = digits.strip_suffix(|c: char| c.is_ascii_lowercase()).unwrap_or(digits);
    let numeric = digits.split('.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()));
    if numeric && !title.is_empty() { (Some(number), title) } else { (None, name) }
}

/// What a name may have been before a remark was added to it, from the shortest up.
/// A remark is set off by punctuation or an emoji, or starts with a word for done.
pub fn without_remarks(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.char_indices().filter_map(move |(at, c)| {
        let (before, rest) = (&name[..at], &name[at + c.len_utf8()..]);
        let starts_remark = match c {
            ' ' => {
                let next_word = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
                next_word.is_empty() || DONE_WORDS.iter().any(|word| next_word.eq_ignore_ascii_case(word))
            }
            ':' | ',' | ';' | '.' => rest.starts_with(' '),
            _ => !c.is_ascii() && !c.is_alphanumeric(),
        };
        starts_remark.then_some(before)
    })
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
        match self.ticking {
            Ticking::Box => "change its `[ ]` to `[x]`",
            Ticking::Symbol => "change its `☐` to `☑`, or its `[ ]` to `[x]`",
            Ticking::BoxOrStatus => "change its box to `[x]`, or its status to `done` if it has no box",
            Ticking::Status => "set its `\"status\"` to `\"done\"`",
            Ticking::Passes => "set its `\"passes\"` to `true`",
        }
    }

    /// A task as it is written, after its heading and parents, cut to about `limit` characters.
    pub fn quote(&self, task: &Task, limit: usize) -> String {
        let places = [&task.heading].into_iter().chain(&task.within).filter(|place| !place.is_empty());
        let titles: Vec<_> = places.filter_map(|place| self.text.get(place.clone())).collect();
        if titles.is_empty() {
            return self.excerpt(task, limit);
        }
        let share = (limit / 3 / titles.len()).clamp(10, 200);
        let path = titles.iter().map(|title| one_line(title, share)).collect::<Vec<_>>().join(" > ");
        format!("Under: {path}\n{}", self.excerpt(task, limit.saturating_sub(path.chars().count())))
    }

    /// How to verify a task survives the cut.
    fn excerpt(&self, task: &Task, limit: usize) -> String {
        let whole = self.text.get(task.span.clone()).unwrap_or(&task.name).trim();
        let Some((cut, _)) = whole.char_indices().nth(limit) else { return whole.to_owned() };
        let kept = &whole[..whole[..cut].rfind('\n').filter(|end| *end > cut / 2).unwrap_or(cut)];
        let verify = whole[kept.len()..].lines().find(|line| {
            ["Verify", "\"testStrategy"]
                .iter()
                .any(|label| line.trim_start_matches([' ', '\t', '-', '*', '_']).starts_with(label))
        });
        format!("{kept}\n  …{}", verify.map(|line| format!("\n{}", shorten(line, 400))).unwrap_or_default())
    }
}
