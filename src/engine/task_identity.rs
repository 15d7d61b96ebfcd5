//! Recognising a run's tasks in a list that keeps changing.

use std::collections::{HashMap, VecDeque};

use crate::model::run::{Step, StepStatus};
use crate::model::task::{MOST_OFFERED, Task, TaskList, split_number};

/// For each task, the step that it already is: by its whole name, else its title, else a unique number, else a name that has grown.
pub fn identify(list: &TaskList, steps: &[Step]) -> Vec<Option<usize>> {
    let mut found: Vec<_> = (0..list.tasks.len())
        .map(|index| steps.get(index).filter(|step| step.name == list.tasks[index].name).map(|_| index))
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
            .filter_map(|index| Some((index, key(&list.tasks[index].name)?)))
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
            task.name.strip_prefix(&steps[position].name).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        if let Some(index) = (0..found.len()).find(|&index| found[index].is_none() && grown(&list.tasks[index])) {
            found[index] = Some(position);
        }
    }
    found
}
