//! Recognising a run's tasks in a list that keeps changing.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::model::run::{Step, StepStatus};
use crate::model::task::{DONE_WORDS, Task, TaskList, split_number, without_remarks};

/// Words that titles share without being about the same thing.
const COMMON_WORDS: [&str; 16] = [
    "a",
    "add",
    "an",
    "and",
    "create",
    "fix",
    "for",
    "implement",
    "in",
    "of",
    "on",
    "the",
    "to",
    "update",
    "with",
    "write",
];

/// For each task, the step that it already is. The surest ways of telling are tried first.
pub fn identify(list: &TaskList, steps: &[Step]) -> Vec<Option<usize>> {
    let mut matching = Matching::by_position(list, steps);
    matching.pair(|step| Some(step.name.clone()), |task| vec![task.name.clone()]);
    matching.pair(|step| key(&step.name).filter(|_| step.name.ends_with(')')), |task| keys_with_heading(list, task));
    matching.pair(|step| key(&step.name), |task| Vec::from_iter(key(&task.name)));
    matching.pair(|step| key(&step.name), |task| without_remarks(&task.name).rev().filter_map(key).collect());
    matching.pair_by_number();
    // With no punctuation to set it off, an addition may make it another task, unless this one is being worked on.
    matching.pair(|step| key(&step.name).filter(|_| step.status == StepStatus::InProgress), keys_of_first_words);
    // The step's name took on a remark with an earlier tick, and now that remark has changed or gone.
    let was_ticked = |step: &Step| matches!(step.status, StepStatus::Completed | StepStatus::Failed);
    matching.pair(
        |step| key(without_last_remark(&step.name)).filter(|_| was_ticked(step)),
        |task| [&task.name, without_last_remark(&task.name)].into_iter().filter_map(key).collect(),
    );
    matching.found
}

struct Matching<'a> {
    tasks: &'a [Task],
    steps: &'a [Step],
    /// For each task, its step.
    found: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Matching<'a> {
    fn by_position(list: &'a TaskList, steps: &'a [Step]) -> Self {
        let tasks = &list.tasks[..];
        let mut matching = Self { tasks, steps, found: vec![None; tasks.len()], is_taken: vec![false; steps.len()] };
        for index in (0..tasks.len().min(steps.len())).filter(|&index| tasks[index].name == steps[index].name) {
            matching.join(index, index);
        }
        matching
    }

    fn join(&mut self, task: usize, step: usize) {
        self.found[task] = Some(step);
        self.is_taken[step] = true;
    }

    fn free_tasks(&self) -> Vec<usize> {
        (0..self.tasks.len()).filter(|&task| self.found[task].is_none()).collect()
    }

    fn free_steps(&self) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(|&step| !self.is_taken[step])
    }

    /// Gives each free task the first free step that has one of its keys, the best of which comes first.
    fn pair(&mut self, step_key: impl Fn(&Step) -> Option<String>, task_keys: impl Fn(&Task) -> Vec<String>) {
        let mut free: HashMap<String, VecDeque<usize>> = HashMap::new();
        for step in self.free_steps() {
            step_key(&self.steps[step]).into_iter().for_each(|key| free.entry(key).or_default().push_back(step));
        }
        if free.is_empty() {
            return;
        }
        for task in self.free_tasks() {
            if let Some(step) = task_keys(&self.tasks[task]).iter().find_map(|key| free.get_mut(key)?.pop_front()) {
                self.join(task, step);
            }
        }
    }

    /// Every list has a task 1, so a number alone never lets a tick count for a step.
    fn pair_by_number(&mut self) {
        let mut holders: HashMap<&str, (Vec<usize>, Vec<usize>)> = HashMap::new();
        let (tasks, steps) = (self.tasks, self.steps);
        for task in self.free_tasks() {
            number(&tasks[task].name).into_iter().for_each(|number| holders.entry(number).or_default().0.push(task));
        }
        for step in self.free_steps() {
            number(&steps[step].name).into_iter().for_each(|number| holders.entry(number).or_default().1.push(step));
        }
        for (its_tasks, its_steps) in holders.into_values() {
            let (&[task], &[step]) = (&its_tasks[..], &its_steps[..]) else { continue };
            if !tasks[task].done || are_related(&tasks[task].name, &steps[step].name) {
                self.join(task, step);
            }
        }
    }
}

/// A name without the emoji or the "Done:" that a tick puts in front.
fn undecorated(name: &str) -> &str {
    let is_decoration = |c: char| !c.is_alphanumeric();
    let name = name.trim_start_matches(is_decoration);
    let (first, rest) = name.split_at(name.find(is_decoration).unwrap_or(0));
    let is_label = DONE_WORDS.iter().any(|word| first.eq_ignore_ascii_case(word))
        && !rest.trim_start().starts_with(char::is_alphanumeric);
    if is_label { rest.trim_start_matches(is_decoration) } else { name }
}

fn number(name: &str) -> Option<&str> {
    split_number(undecorated(name)).0
}

/// The words of a title in lower case, without its number, or the `(2)` of a repeat.
fn words(name: &str) -> Vec<String> {
    let title = undecorated(split_number(undecorated(name)).1);
    let repeat = title.strip_suffix(')').and_then(|open| open.rsplit_once(" ("));
    let title = repeat.filter(|(_, count)| count.parse::<usize>().is_ok()).map_or(title, |(title, _)| title);
    title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn key(name: &str) -> Option<String> {
    Some(words(name).join(" ")).filter(|key| !key.is_empty())
}

/// The name of a step whose title comes more than once ends with its heading.
fn keys_with_heading(list: &TaskList, task: &Task) -> Vec<String> {
    let heading = list.text.get(task.heading.clone()).unwrap_or_default();
    let names = [&task.name[..]].into_iter().chain(without_remarks(&task.name).rev());
    names.filter_map(|name| key(&format!("{name} ({heading})"))).collect()
}

fn keys_of_first_words(task: &Task) -> Vec<String> {
    let words = words(&task.name);
    (1..words.len()).rev().map(|count| words[..count].join(" ")).collect()
}

fn without_last_remark(name: &str) -> &str {
    let start = [" (", " — ", " – ", " - "].iter().filter_map(|opening| name.rfind(opening)).max();
    &name[..start.unwrap_or(name.len())]
}

/// Whether the longer title has most of the telling words of the shorter.
fn are_related(one: &str, other: &str) -> bool {
    let telling =
        |name| words(name).into_iter().filter(|word| !COMMON_WORDS.contains(&&**word)).collect::<HashSet<_>>();
    let (one, other) = (telling(one), telling(other));
    one.intersection(&other).count() * 2 > one.len().min(other.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A task whose name starts with `x ` is ticked.
    fn identified(steps: &[&str], tasks: &[&str]) -> Vec<Option<usize>> {
        let steps: Vec<_> = steps.iter().map(|name| Step::pending(*name, false)).collect();
        let task = |name: &&str| Task {
            name: name.trim_start_matches("x ").to_owned(),
            done: name.starts_with("x "),
            ..Task::default()
        };
        identify(&TaskList { tasks: tasks.iter().map(task).collect(), ..TaskList::default() }, &steps)
    }

    #[test]
    fn a_tick_may_bring_a_remark_or_an_emoji() {
        for ticked in [
            "x Add the form ✅",
            "x ✅ Add the form",
            "x DONE: Add the form",
            "x Add the form (see a1b2c3)",
            "x Add the form — works now",
            "x Add the form: works, mostly",
            "x Add the form done",
            "x add the `form`.",
        ] {
            assert_eq!(identified(&["Add", "Add the form"], &[ticked]), [Some(1)], "{ticked}");
        }
    }

    #[test]
    fn a_longer_title_is_another_task() {
        assert_eq!(identified(&["Add the form"], &["x Add the form tests", "x Add the formatter"]), [None, None]);
    }

    #[test]
    fn a_number_is_enough_only_for_a_task_that_is_open_or_much_the_same() {
        let steps = ["T001 Add the login form"];
        assert_eq!(identified(&steps, &["T001 Let people sign in"]), [Some(0)]);
        assert_eq!(identified(&steps, &["x T001 Built a form for login"]), [Some(0)]);
        assert_eq!(identified(&steps, &["x T001 Add the payment form"]), [None]);
        assert_eq!(identified(&steps, &["x T001 Add the"]), [None]);
    }
}
