//! From items to tasks: which of them count, in which order, and under which names.

use super::item::{Found, Item, check_count};
use super::mark::Mark;
use super::names::unique_names;
use super::{Subtasks, needs};
use crate::error::Result;
use crate::model::task::{Task, TaskList};

/// The list, all but its text.
pub fn assemble(found: Found, text: &str, subtasks: Subtasks) -> Result<TaskList> {
    let Found { mut items, ticking } = found;
    check_count(items.len())?;
    items.iter_mut().for_each(|item| item.optional |= item.mark == Mark::Cancelled);
    let mut names = unique_names(&items, text);

    let (mut origins, parents): (Vec<_>, Vec<_>) = match subtasks {
        Subtasks::Decide => {
            let is_parent = let_children_decide(&mut items);
            (0..items.len()).partition(|&index| !is_parent[index])
        }
        Subtasks::AreDetails => ((0..items.len()).filter(|&index| items[index].parent.is_none()).collect(), Vec::new()),
    };
    origins.sort_by_key(|&index| items[index].rank);

    let mut take_name = |index: usize| std::mem::take(&mut names[index]);
    let mut tasks: Vec<_> = origins.iter().map(|&index| task(&mut items[index], take_name(index))).collect();
    group_parallel(&mut tasks, &origins, &items);
    needs::link(&mut tasks, &origins, &items)?;
    for index in (0..tasks.len()).filter(|&index| items[origins[index]].sums_up) {
        tasks[index].done &= tasks[index].needs.iter().all(|&needed| tasks[needed].done || tasks[needed].optional);
    }
    Ok(TaskList { text: String::new(), tasks, parents: parents.into_iter().map(take_name).collect(), ticking })
}

/// Hands being optional or deferred down to children, and says of each item whether its children decide for it.
fn let_children_decide(items: &mut [Item]) -> Vec<bool> {
    let mut is_parent = vec![false; items.len()];
    for index in 0..items.len() {
        let Some(parent) = items[index].parent else { continue };
        // Children that are all optional leave the parent's own box to decide.
        is_parent[parent] |= items[parent].optional || !items[index].optional;
        items[index].optional |= items[parent].optional;
        if items[parent].mark == Mark::Deferred && items[index].mark == Mark::Open {
            items[index].mark = Mark::Deferred;
        }
    }
    is_parent
}

fn task(item: &mut Item, name: String) -> Task {
    Task {
        name,
        done: item.mark == Mark::Done,
        optional: item.optional,
        deferred: item.mark == Mark::Deferred,
        unmarked: item.mark == Mark::Absent,
        line: item.line,
        span: item.span.clone(),
        heading: item.heading.clone(),
        within: std::mem::take(&mut item.within),
        ..Task::default()
    }
}

fn group_parallel(tasks: &mut [Task], origins: &[usize], items: &[Item]) {
    let place = |task: usize| (&items[origins[task]].heading, items[origins[task]].parent);
    for index in (0..tasks.len()).filter(|&index| is_parallel(&items[origins[index]].title)) {
        let neighbour = index.checked_sub(1).filter(|&previous| place(previous) == place(index));
        tasks[index].parallel_group = neighbour.and_then(|previous| tasks[previous].parallel_group).or(Some(index));
    }
}

fn is_parallel(title: &str) -> bool {
    title.split(' ').any(|word| word.eq_ignore_ascii_case("[P]")) || title.contains("[P][") || title.contains("][P]")
}
