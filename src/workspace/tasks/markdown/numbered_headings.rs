//! smart-ralph lists whose tasks are headings such as `### Task 1.1: Title`, with their criteria as boxes.

use super::super::item::Item;
use super::super::mark::Mark;
use super::boxes::number_of;
use super::document::Document;

/// The headings as tasks, and after them whatever lies under none. `items` if the list is not of this kind.
pub fn prefer<'a>(document: &Document<'a>, mut items: Vec<Item<'a>>) -> Vec<Item<'a>> {
    let is_listed_task =
        |item: &Item| !item.sums_up && item.parent.is_none() && number_of(&item.title).is_some_and(is_task_number);
    let mut headings: Vec<_> = document.headings.iter().filter(|heading| names_a_task(heading.title)).collect();
    if headings.is_empty() || items.iter().any(is_listed_task) {
        return items;
    }
    // Of `Task 1` and `Task 1.1` below it, only the inner one counts.
    headings.reverse();
    headings.dedup_by(|outer, inner| outer.section.contains(&inner.section.start));
    headings.reverse();

    let unmarked = |heading| Item { mark: Mark::Absent, ..document.item_of_heading(heading) };
    let mut tasks: Vec<_> = headings.into_iter().map(unmarked).collect();
    let mut others = Vec::new();
    items.sort_by_key(|item| item.span.start);
    for item in items {
        let index = tasks.partition_point(|task| task.span.end <= item.span.start);
        match tasks.get_mut(index).filter(|task| task.span.contains(&item.span.start)) {
            Some(task) => take_in(task, item),
            None if item.parent.is_some() => {}
            None => others.push(Item { needs: Vec::new(), rank: item.span.start + document.text.len(), ..item }),
        }
    }
    tasks.extend(others);
    tasks
}

/// A task is done when every box and status in it is.
fn take_in<'a>(task: &mut Item<'a>, part: Item<'a>) {
    if matches!(task.mark, Mark::Absent | Mark::Done) && !part.optional {
        task.mark = if part.mark == Mark::Cancelled && !part.sums_up { task.mark } else { part.mark };
    }
    // The heading has a box of its own, which is no part of the name.
    if part.span == task.span {
        task.title = part.title;
    }
}

fn names_a_task(title: &str) -> bool {
    let title = title.trim_start_matches("[x]").trim_start_matches(|c: char| !c.is_alphanumeric());
    match title.split_at_checked("task ".len()) {
        Some((word, rest)) if word.eq_ignore_ascii_case("task ") => rest.starts_with(|c: char| c.is_ascii_digit()),
        // `## 1. Setup` is a phase.
        _ => number_of(title).is_some_and(|number| is_task_number(number) && number.contains(['.', 'T'])),
    }
}

/// `1.2` or `T001`, and not a criterion's `AC-1`.
fn is_task_number(number: &str) -> bool {
    number.trim_start_matches(['T', '-']).starts_with(|c: char| c.is_ascii_digit())
}
