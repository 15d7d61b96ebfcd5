//! Sections that are tasks: those with a `Status:` line, or with a box in their heading.

use std::ops::Range;

use pulldown_cmark::HeadingLevel;

use super::super::item::Item;
use super::super::mark::{Certainty, Checkbox, EMPTY_BOXES, Mark, read_box};
use super::document::{Document, Line, after_bullet, covers};

/// One thing that a section says about itself.
struct Status {
    heading: usize,
    line: usize,
    /// `None` for a word that is not known.
    mark: Option<Mark>,
    optional: bool,
}

/// Adds the sections that are tasks, each to come after the items in it. Returns the lines that made them so.
pub fn add<'a>(document: &Document<'a>, items: &mut Vec<Item<'a>>) -> Vec<usize> {
    let mut statuses = in_headings(document);
    statuses.extend(in_lines(document, items));
    // `Status: Draft` alone is no task, but it is one among sections that are pending or done.
    let level = |status: &Status| document.headings[status.heading].level as usize;
    let mut is_task_level = [false; 7];
    statuses.iter().for_each(|status| is_task_level[level(status)] |= status.mark.is_some());
    statuses.retain(|status| is_task_level[level(status)]);
    statuses.sort_by_key(|status| status.heading);

    let mut item_of_heading = vec![None; document.headings.len()];
    for own in statuses.chunk_by(|a, b| a.heading == b.heading) {
        let heading = &document.headings[own[0].heading];
        let mut marks = own.iter().map(|status| status.mark.unwrap_or(Mark::Open));
        item_of_heading[own[0].heading] = Some(items.len());
        items.push(Item {
            title: box_in_heading(heading.title).map_or(heading.title, |found| found.title).into(),
            mark: marks.find(|mark| *mark != Mark::Done).unwrap_or(Mark::Done),
            optional: own.iter().all(|status| status.optional),
            sums_up: true,
            // Just before its end, so that a section comes after its last subsection.
            rank: heading.section.end.saturating_sub(heading.level as usize),
            ..document.item_of_heading(heading)
        });
    }
    if !statuses.is_empty() {
        enclose(document, items, &item_of_heading);
    }
    statuses.iter().map(|status| status.line).collect()
}

/// Makes each section need what lies in it, and sets that aside with it.
fn enclose(document: &Document, items: &mut [Item], item_of_heading: &[Option<usize>]) {
    for index in 0..items.len() {
        if items[index].parent.is_some() {
            continue;
        }
        let headings = std::iter::successors(document.heading_at(items[index].span.start), |&inner| {
            document.headings[inner].parent
        });
        for section in headings.filter_map(|heading| item_of_heading[heading]).filter(|&section| section != index) {
            items[section].needs.push(index);
            if items[index].mark == Mark::Open && matches!(items[section].mark, Mark::Deferred | Mark::Cancelled) {
                items[index].mark = items[section].mark;
            }
        }
    }
}

fn in_headings(document: &Document) -> Vec<Status> {
    let has_title = has_title(document);
    let mut statuses = Vec::new();
    for (index, heading) in document.headings.iter().enumerate() {
        let Some(found) = box_in_heading(heading.title) else { continue };
        if index == 0 && has_title && !has_plain_box(heading.title) {
            continue;
        }
        let line = document.item_of_heading(heading).line;
        statuses.push(Status { heading: index, line, mark: Some(found.mark), optional: found.optional });
    }
    statuses
}

fn in_lines(document: &Document, items: &[Item]) -> Vec<Status> {
    let has_title = has_title(document);
    // What a box or a row says in its details is not about the section.
    let mut details: Vec<Range<usize>> =
        items.iter().filter(|item| item.parent.is_none()).map(|item| item.span.clone()).collect();
    details.sort_by_key(|span| span.start);
    let is_detail = |line: &Line| {
        let is_indented = document.text[..line.start].ends_with([' ', '\t']);
        covers(&details, line.start) && (is_indented || line.list_item.is_some())
    };

    let mut statuses = Vec::new();
    for line in &document.lines {
        let Some(value) = status_in(line.content) else { continue };
        let Some(heading) = document.heading_at(line.start) else { continue };
        let is_metadata = heading == 0 && has_title && !has_plain_box(value);
        let is_code = document.is_example(line.start) || document.is_indented_code(line.start);
        let is_http = value.bytes().take_while(u8::is_ascii_digit).count() == 3 && !value.contains('%');
        if is_metadata || is_code || is_http || is_detail(line) || covers(&document.tables, line.start) {
            continue;
        }
        let found = read_box(value).filter(|found| found.certainty > Certainty::Doubtful);
        let mark = found.map(|found| found.mark).or_else(|| Mark::of_status(value));
        statuses.push(Status { heading, line: line.number, mark, optional: found.is_some_and(|found| found.optional) });
    }
    statuses
}

/// Whether the first heading is the document's title.
fn has_title(document: &Document) -> bool {
    let mut are_top = document.headings.iter().map(|heading| heading.level == HeadingLevel::H1);
    are_top.next() == Some(true) && !are_top.any(|is_top| is_top)
}

fn has_plain_box(text: &str) -> bool {
    ["[ ]", "[x]", "[X]"].iter().any(|plain| text.contains(plain))
}

fn box_in_heading(title: &str) -> Option<Checkbox<'_>> {
    let leading = read_box(after_bullet(title).unwrap_or(title)).filter(|found| found.certainty > Certainty::Doubtful);
    leading.or_else(|| {
        let (before, last) = title.split_at(title.rfind(" [")?);
        let found =
            read_box(last.trim_start()).filter(|found| found.certainty == Certainty::Sure && found.title.is_empty())?;
        Some(Checkbox { title: before, ..found })
    })
}

/// What follows a label such as `**Status**:`, at the start of a line or, as in SpecWeave, after a `|`.
pub fn status_in(line: &str) -> Option<&str> {
    let is_emphasis = |c: char| c.is_whitespace() || c == '*' || c == '_';
    let is_emoji = |c: char| !c.is_ascii() && !c.is_alphanumeric() && !EMPTY_BOXES.contains(&c);
    line.split('|').find_map(|field| {
        let field = field.trim_start_matches(|c: char| is_emphasis(c) || is_emoji(c) || c == '-' || c == '+');
        let (label, rest) = field.split_at_checked("status".len())?;
        let rest = label.eq_ignore_ascii_case("status").then(|| rest.trim_start_matches(is_emphasis))?;
        let value = rest.strip_prefix([':', '：']).or(rest.starts_with('[').then_some(rest))?;
        Some(value.trim_start_matches(is_emphasis))
    })
}
