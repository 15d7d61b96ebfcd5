//! Dependencies between items, as dependencies between tasks.

use super::item::Item;
use crate::error::{Error, Result};
use crate::model::task::Task;
use crate::model::text::listed;

/// Counted after parents have been replaced by their subtasks, which multiplies them.
const MOST_NEEDS: usize = 2_000_000;

/// A task needs what it or a parent of it names, and naming a parent means all of that parent's tasks.
/// `origins` holds the index of each task's item.
pub fn link(tasks: &mut [Task], origins: &[usize], items: &[Item]) -> Result<()> {
    if items.iter().all(|item| item.needs.is_empty()) {
        return Ok(());
    }
    let lineage = |item: usize| std::iter::successors(Some(item), |&item| items[item].parent);
    let mut tasks_in = vec![Vec::new(); items.len()];
    for (task, &origin) in origins.iter().enumerate() {
        lineage(origin).for_each(|item| tasks_in[item].push(task));
    }
    let mut total = 0;
    for (task, &origin) in tasks.iter_mut().zip(origins) {
        for &needed in lineage(origin).flat_map(|item| &items[item].needs) {
            total += tasks_in[needed].len();
            if total > MOST_NEEDS {
                return Err(Error::new(format!("it has more dependencies than the limit of {MOST_NEEDS}"))
                    .hint("split the list"));
            }
            task.needs.extend(&tasks_in[needed]);
        }
        task.needs.sort_unstable();
        task.needs.dedup();
    }
    let Some(cycle) = find_cycle(tasks) else { return Ok(()) };
    let names = listed(cycle.iter().map(|&task| tasks[task].name.clone()), 5);
    Err(Error::new(format!("line {}: these tasks wait for each other: {names}", tasks[cycle[0]].line))
        .hint("remove one of their dependencies"))
}

/// Searches depth first, with a stack of its own because a chain can be as long as the list.
fn find_cycle(tasks: &[Task]) -> Option<Vec<usize>> {
    let mut is_cleared = vec![false; tasks.len()];
    let mut is_on_path = vec![false; tasks.len()];
    for first in 0..tasks.len() {
        let mut path = vec![(first, tasks[first].needs.iter())];
        while let Some((task, needs)) = path.last_mut() {
            is_on_path[*task] = true;
            match needs.find(|&&needed| !is_cleared[needed]) {
                Some(&needed) if is_on_path[needed] => {
                    return Some(path.iter().map(|(task, _)| *task).skip_while(|&task| task != needed).collect());
                }
                Some(&needed) => path.push((needed, tasks[needed].needs.iter())),
                None => {
                    is_cleared[*task] = true;
                    path.pop();
                }
            }
        }
    }
    None
}
