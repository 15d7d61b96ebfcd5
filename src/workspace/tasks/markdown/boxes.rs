//! List items that start with a box.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;

use super::super::item::{Item, check_count, range_in};
use super::super::mark::{Certainty, read_box};
use super::document::Document;
use crate::error::Result;
use crate::model::task::split_number;

pub fn find<'a>(document: &Document<'a>) -> Result<Vec<Item<'a>>> {
    let list_items = &document.list_items;
    let boxes: Vec<_> = list_items.iter().map(|item| read_box(&document.text[item.title.clone()])).collect();
    let checklists: HashSet<_> = (list_items.iter().zip(&boxes))
        .filter(|(_, found)| found.is_some_and(|found| found.certainty > Certainty::Doubtful))
        .map(|(item, _)| item.list)
        .collect();

    let mut items = Vec::new();
    // For each list item that has a box, its index among `items`.
    let mut indexes = vec![None; list_items.len()];
    for line in &document.lines {
        let Some(own) = line.list_item else { continue };
        let Some(found) = boxes[own].filter(|_| checklists.contains(&list_items[own].list)) else { continue };
        let around = || std::iter::successors(list_items[own].parent, |&outer| list_items[outer].parent);
        let title_of = |outer: usize| match boxes[outer] {
            Some(found) => range_in(document.text, found.title),
            None => list_items[outer].span.start..list_items[outer].title.end,
        };
        let mut within: Vec<Range<usize>> = around().map(title_of).collect();
        within.reverse();
        let span = line.start..list_items[own].span.end;
        items.push(Item {
            title: found.title.into(),
            mark: found.mark,
            optional: found.optional,
            parent: around().find_map(|outer| indexes[outer]),
            within,
            ..document.item_at(line.number, span)
        });
        indexes[own] = Some(items.len() - 1);
        check_count(items.len())?;
    }
    Ok(items)
}

/// Kiro writes "2.1" flush under "2.", with only the numbers to show that it is a subtask.
pub fn adopt_by_number(items: &mut [Item], text: &str) {
    let mut chain: Vec<(usize, String)> = Vec::new();
    for index in 0..items.len() {
        if items[index].parent.is_some() {
            continue;
        }
        let number = number_of(&items[index].title).unwrap_or_default().to_owned();
        let extends = |outer: &str| number.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'));
        while chain
            .pop_if(|(outer, number)| !extends(number) || items[*outer].heading != items[index].heading)
            .is_some()
        {}
        if let Some(&(parent, _)) = chain.last() {
            let Cow::Borrowed(title) = items[parent].title else { continue };
            items[index].within = [&items[parent].within[..], &[range_in(text, title)]].concat();
            items[index].parent = Some(parent);
        }
        chain.push((index, number));
    }
}

/// The number that a title starts with, behind any emphasis, emoji or `[P]`.
pub fn number_of(title: &str) -> Option<&str> {
    let title = title.trim_start_matches("[P]").trim_start_matches(|c: char| !c.is_alphanumeric());
    // Longer ones could nest without end.
    split_number(title).0.filter(|number| number.len() <= 32)
}
