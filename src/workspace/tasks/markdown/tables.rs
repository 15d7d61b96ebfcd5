//! Table rows with a box, and the rows of a table with the columns Task and Status.

use super::super::item::{Item, check_count, range_in};
use super::super::mark::{Certainty, Checkbox, Mark, read_box};
use super::document::{Document, Line, after_bullet};
use crate::error::Result;

pub fn find<'a>(document: &Document<'a>) -> Result<Vec<Item<'a>>> {
    let mut items = Vec::new();
    for table in &document.tables {
        let [header, _rule, rows @ ..] = document.lines_in(table) else { continue };
        let boxes = |row: &Line<'a>| cells(row).map(box_in).collect::<Vec<_>>();
        let is_sure = |found: &Option<Checkbox>| found.is_some_and(|found| found.certainty == Certainty::Sure);
        let box_column = rows.iter().find_map(|row| boxes(row).iter().position(is_sure));
        let Some(column) = box_column.or_else(|| status_column(header)) else { continue };
        for row in rows {
            let Some(mark) = mark_of(row, column) else { continue };
            let span = range_in(document.text, row.content);
            let within = vec![range_in(document.text, header.content)];
            items.push(Item {
                title: title_of(row, column).into(),
                mark,
                within,
                ..document.item_at(row.number, span)
            });
            check_count(items.len())?;
        }
    }
    Ok(items)
}

fn cells<'a>(row: &Line<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let mut is_escaped = false;
    let is_border = move |c: char| !std::mem::replace(&mut is_escaped, c == '\\') && c == '|';
    row.content.strip_prefix('|').unwrap_or(row.content).split(is_border).map(str::trim)
}

fn box_in(cell: &str) -> Option<Checkbox<'_>> {
    read_box(after_bullet(cell).unwrap_or(cell))
}

fn status_column(header: &Line) -> Option<usize> {
    let column = |name: &str| cells(header).position(|cell| cell.trim_matches('*').eq_ignore_ascii_case(name));
    column("task").and(column("status"))
}

/// A row is done when all of its boxes are. With none, the cell where other rows have one decides.
fn mark_of(row: &Line, column: usize) -> Option<Mark> {
    let counts = |(index, found): &(usize, Checkbox)| *index == column || found.certainty == Certainty::Sure;
    let boxes = cells(row).enumerate().filter_map(|(index, cell)| Some((index, box_in(cell)?))).filter(counts);
    let by_boxes =
        boxes.map(|(_, found)| found.mark).reduce(|first, next| if first == Mark::Done { next } else { first });
    // A row with one cell filled in is a subheading.
    let is_task = || cells(row).filter(|cell| !cell.is_empty()).count() > 1;
    by_boxes.or_else(|| is_task().then(|| cells(row).nth(column).and_then(Mark::of_status).unwrap_or(Mark::Open)))
}

/// The first cell with words in it, after the row's number. Later cells take remarks, and are no part of the name.
fn title_of(row: &Line, column: usize) -> String {
    let mut title = Vec::new();
    for (index, cell) in cells(row).enumerate() {
        let found = box_in(cell).filter(|found| index == column || found.certainty == Certainty::Sure);
        let text = found.map_or(cell, |found| found.title);
        let is_status = index == column && (found.is_none() || Mark::of_word(text).is_some());
        if text.is_empty() || is_status {
            continue;
        }
        title.push(text);
        let is_number = !text.contains(' ') && text.contains(|c: char| c.is_ascii_digit());
        if !is_number {
            break;
        }
    }
    title.join(" ")
}
