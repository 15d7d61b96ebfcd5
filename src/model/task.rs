//! Tasks as a list declares them, and how a run follows a list that keeps changing.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::conclusion::Claim;
use super::control::{Tick, Tracked};
use super::event::{EventKind, Stamp};
use super::run::{Evidence, Step, StepStatus};
use super::text::shorten;
use super::transition::{Action, Notes};
use super::verdict::Verdict;

/// More `[P]` tasks than this would not fit in one reply.
const MOST_OFFERED: usize = 8;

/// One box that is not decided by boxes beneath it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Task {
    /// Its first line, with any number. Unique in the list.
    pub name: String,
    pub done: bool,
    pub optional: bool,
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

    /// The indexes of what to do next: the first open task, with the rest of its `[P]` group.
    pub fn next(&self) -> Vec<usize> {
        let Some((first, task)) = self.open().next() else { return Vec::new() };
        match task.parallel_group {
            None => vec![first],
            group => self
                .open()
                .take_while(|(_, other)| other.parallel_group == group)
                .map(|(index, _)| index)
                .take(MOST_OFFERED)
                .collect(),
        }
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

    /// For each task, the step that it already is: by its whole name, else its title, else a unique number, else a name that has grown.
    fn identify(&self, steps: &[Step]) -> Vec<Option<usize>> {
        let mut found: Vec<_> = (0..self.tasks.len())
            .map(|index| steps.get(index).filter(|step| step.name == self.tasks[index].name).map(|_| index))
            .collect();
        let mut taken = vec![false; steps.len()];
        found.iter().flatten().for_each(|&position| taken[position] = true);
        let keys: [fn(&str) -> Option<&str>; 3] =
            [|name| Some(name), |name| Some(split_number(name).1), |name| split_number(name).0];
        for (pass, key) in keys.into_iter().enumerate() {
            let mut free: HashMap<&str, VecDeque<usize>> = HashMap::new();
            let mut wanted: HashMap<&str, usize> = HashMap::new();
            for (position, step) in steps.iter().enumerate().filter(|(position, _)| !taken[*position]) {
                key(&step.name).into_iter().for_each(|key| free.entry(key).or_default().push_back(position));
            }
            let unplaced: Vec<_> = (0..found.len())
                .filter(|&index| found[index].is_none())
                .filter_map(|index| Some((index, key(&self.tasks[index].name)?)))
                .collect();
            unplaced.iter().for_each(|(_, key)| *wanted.entry(key).or_default() += 1);
            for (index, key) in unplaced {
                let candidates =
                    free.get_mut(key).filter(|candidates| pass < 2 || (candidates.len() == 1 && wanted[key] == 1));
                found[index] = candidates.and_then(VecDeque::pop_front).inspect(|&position| taken[position] = true);
            }
        }
        // Agents like to add a remark to the line that they tick. Only a task being worked on can have got one.
        let worked_on =
            (0..steps.len()).filter(|&position| !taken[position] && steps[position].status == StepStatus::InProgress);
        for position in worked_on.take(MOST_OFFERED) {
            let grown = |task: &Task| {
                task.name
                    .strip_prefix(&steps[position].name)
                    .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
            };
            if let Some(index) = (0..found.len()).find(|&index| found[index].is_none() && grown(&self.tasks[index])) {
                found[index] = Some(position);
            }
        }
        found
    }
}

impl Tracked {
    /// Brings the steps into line with the list, and returns each task's position among them.
    /// With `gated`, a tick waits for its checks instead of completing the step.
    pub fn follow(&mut self, list: &TaskList, gated: bool, stamp: Stamp) -> Vec<usize> {
        let found = list.identify(&self.run.steps);
        self.drop_missing(list, &found, stamp);
        let positions: Vec<_> =
            list.tasks.iter().zip(found).map(|(task, position)| self.place(task, position, stamp)).collect();

        let mut ticked = Vec::new();
        for (task, &position) in list.tasks.iter().zip(&positions) {
            let status = self.run.steps[position].status;
            if !task.done {
                self.control.ticks.remove(&position);
                match (status, task.optional) {
                    (StepStatus::Completed, _) | (StepStatus::Skipped, false) => {
                        self.run.reset(position, "it is open in the list", stamp)
                    }
                    // Like deleting it, this gets the agent out of a task that the run set out to do.
                    (StepStatus::Pending | StepStatus::InProgress | StepStatus::Failed, true)
                        if !self.run.steps[position].optional =>
                    {
                        self.run.force(
                            position,
                            Action::Skip,
                            Evidence::Claimed,
                            Notes::reason("marked optional"),
                            stamp,
                        )
                    }
                    _ => {}
                }
            } else if status != StepStatus::Completed && !self.control.ticks.contains_key(&position) {
                ticked.push(position);
            }
        }
        for &position in &ticked {
            // Nothing says how the time was shared among tasks that were ticked together.
            let duration = self.run.duration_so_far(position, stamp.at).filter(|_| ticked.len() == 1);
            self.control.ticks.insert(position, Tick::New { at: stamp.at, duration });
            if gated {
                self.run.log(EventKind::TaskTicked, Some(position), None, stamp);
            }
        }
        if !gated && !self.control.ticks.is_empty() {
            let claim = Claim::bare(self.control.ticks.keys().copied().collect());
            self.conclude(&claim, &Verdict { passed: true, results: Vec::new() }, None, stamp);
        }
        self.settle(stamp);
        positions
    }

    /// Starts the steps that are now the agent's to do, unless a failed check comes first.
    pub fn offer(&mut self, positions: impl IntoIterator<Item = usize>, stamp: Stamp) {
        if !self.is_paused() && !self.control.ticks.values().any(|tick| *tick == Tick::Overridden) {
            for position in positions {
                if self.run.steps[position].status != StepStatus::Completed
                    && !self.control.ticks.contains_key(&position)
                {
                    self.begin_attempt(position, stamp);
                }
            }
        }
    }

    /// Offers what comes next in the list. `positions` are from `follow`, and empty if the list was not followed.
    pub fn offer_next(&mut self, list: &TaskList, positions: &[usize], stamp: Stamp) {
        self.offer(list.next().into_iter().filter_map(|index| positions.get(index).copied()), stamp);
    }

    fn drop_missing(&mut self, list: &TaskList, found: &[Option<usize>], stamp: Stamp) {
        let parents: HashSet<_> = list.parents.iter().map(|parent| split_number(parent).1).collect();
        let mut listed = vec![false; self.run.steps.len()];
        found.iter().flatten().for_each(|&position| listed[position] = true);
        for position in (0..listed.len()).filter(|&position| !listed[position]) {
            let step = &mut self.run.steps[position];
            // A tick that was seen still counts, or fails, when its line has since been tidied away.
            if matches!(step.status, StepStatus::Completed | StepStatus::Skipped)
                || self.control.ticks.contains_key(&position)
            {
                continue;
            }
            let split = parents.contains(split_number(&step.name).1);
            step.optional |= split;
            let reason = if split { "split into subtasks" } else { "removed from the list" };
            self.run.force(position, Action::Skip, Evidence::Claimed, Notes::reason(reason), stamp);
        }
    }

    fn place(&mut self, task: &Task, position: Option<usize>, stamp: Stamp) -> usize {
        let Some(position) = position else {
            self.run.steps.push(Step::pending(&task.name, task.optional));
            self.run.log(EventKind::StepAdded, Some(self.run.steps.len() - 1), None, stamp);
            return self.run.steps.len() - 1;
        };
        let step = &mut self.run.steps[position];
        if step.optional && !task.optional {
            step.optional = false;
            self.run.log(EventKind::StepAnnotated, Some(position), Some("now required".to_owned()), stamp);
        }
        if self.run.steps[position].name != task.name {
            let old = std::mem::replace(&mut self.run.steps[position].name, task.name.clone());
            self.run.log(EventKind::StepRenamed, Some(position), Some(format!("was \"{old}\"")), stamp);
        }
        position
    }
}
