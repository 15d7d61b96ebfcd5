//! Tasks in Markdown. One file may hold boxes, tables and sections together.

mod boxes;
mod document;
mod numbered_headings;
mod sections;
mod strays;
mod tables;

use super::Subtasks;
use super::item::{Found, Item, check_count};
use super::mark::EMPTY_BOXES;
use crate::error::Result;
use crate::model::task::Ticking;
use document::Document;

pub fn read(text: &str, subtasks: Subtasks) -> Result<Found<'_>> {
    let document = Document::parse(text)?;
    let mut items = boxes::find(&document)?;
    let listed = items.len();
    if subtasks == Subtasks::Decide {
        boxes::adopt_by_number(&mut items, text);
    }
    items.extend(tables::find(&document)?);
    let section_lines = sections::add(&document, &mut items);
    check_count(items.len())?;

    let task_lines = items.iter().map(|item| item.line).chain(section_lines).collect();
    strays::refuse(&document, &task_lines, subtasks)?;
    let ticking = ticking(text, &items, listed);
    if subtasks == Subtasks::AreDetails {
        // smart-ralph's index counts only the listed boxes, so the rest come after them.
        items[listed..].iter_mut().for_each(|item| item.rank += text.len());
        items = numbered_headings::prefer(&document, items);
    }
    Ok(Found { items, ticking })
}

/// The first `listed` of the items are boxes in lists.
fn ticking(text: &str, items: &[Item], listed: usize) -> Ticking {
    let first_line = |item: &Item| text[item.span.clone()].lines().next().unwrap_or_default();
    if items[listed..].iter().any(|item| item.sums_up || !first_line(item).contains('[')) {
        Ticking::BoxOrStatus
    } else if !text.is_ascii() && items.iter().any(|item| first_line(item).contains(EMPTY_BOXES)) {
        Ticking::Symbol
    } else {
        Ticking::Box
    }
}
