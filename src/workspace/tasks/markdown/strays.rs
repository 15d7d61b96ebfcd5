//! Lines that look like a task and were not read as one. Passing over them would let a run succeed with work undone.

use foldhash::HashSet;

use super::super::Subtasks;
use super::super::mark::{Certainty, EMPTY_BOXES, Mark, read_box};
use super::document::{Document, Line, after_bullet};
use crate::error::{Error, Result};
use crate::model::secrets::mask;
use crate::model::text::one_line;

const AS_LIST_ITEM: &str = "start it with `- [ ] `, indent it two spaces per level, leave a blank line after any HTML tag, \
    and close every code fence and comment above it";
const OR_AS_CODE: &str =
    "give each task a line of its own that starts with `- [ ] `; if this is no task, put the box in backticks";

pub fn refuse(document: &Document, task_lines: &HashSet<usize>, subtasks: Subtasks) -> Result<()> {
    for line in &document.lines {
        let is_task = task_lines.contains(&line.number);
        let refusal = |cause: &str, hint: &str| {
            let message = format!("line {} looks like a task, but {cause}", line.number);
            Err(Error::new(message).detail(one_line(&mask(line.content), 100)).hint(hint))
        };
        if !is_task && !document.is_example(line.start) {
            // Neither can be seen in an editor.
            if line.content.starts_with('\x1b') && line.content.contains(']') {
                return refusal("starts with a terminal's colour code", "remove the escape sequences");
            }
            if starts_with_box(line) && line.content.contains('\u{a0}') {
                return refusal("holds a no-break space (U+00A0)", "replace it with a plain space");
            }
            if starts_with_box(line) {
                return refusal("Markdown does not read it as a list item", AS_LIST_ITEM);
            }
            if after_bullet(line.content).is_some_and(is_unclosed_box) {
                return refusal("its box is not closed", "write it as `- [ ] Title`");
            }
        }
        // smart-ralph's lists quote boxes in their instructions, and the plugin counts none of those.
        if subtasks == Subtasks::Decide && has_loose_box(document, line, is_task) {
            return refusal("has an open box where no task starts", OR_AS_CODE);
        }
    }
    Ok(())
}

fn starts_with_box(line: &Line) -> bool {
    match after_bullet(line.content) {
        Some(rest) => read_box(rest).is_some_and(|found| found.certainty > Certainty::Doubtful),
        None => read_box(line.content).is_some_and(|found| {
            let is_box = found.certainty == Certainty::Sure
                || ["[-]", "[~]", "[/]", "[!]"].iter().any(|mark| line.content.starts_with(mark));
            let defines_link = found.title.starts_with(':');
            is_box && found.mark != Mark::Done && !defines_link
        }),
    }
}

/// As when a write was cut short.
fn is_unclosed_box(text: &str) -> bool {
    let Some(inside) = text.strip_prefix('[').filter(|inside| !inside.contains(']')) else { return false };
    matches!(inside.split(' ').next(), Some("" | "x" | "X"))
}

/// On a task's own line only a second bullet and box counts, as when two lines were joined: a title may mention `[ ]`.
fn has_loose_box(document: &Document, line: &Line, is_task: bool) -> bool {
    let could_start = |c: char| c == '[' || c == '<' || EMPTY_BOXES.contains(&c);
    let mut open_boxes = line.content.match_indices(could_start).map(|(at, _)| at).filter(|&at| {
        let (before, rest) = line.content.split_at(at);
        is_open_box(before, rest) && !document.is_example(line.start + at)
    });
    if !is_task {
        return open_boxes.next().is_some();
    }
    let follows_words = |before: &str| before.contains(|c: char| c.is_alphabetic() || c == ']');
    let follows_bullet = |at: usize| line.content[..at].strip_suffix("- ").is_some_and(follows_words);
    line.list_item.is_some() && open_boxes.any(follows_bullet)
}

fn is_open_box(before: &str, rest: &str) -> bool {
    if let Some(tag) = rest.strip_prefix("<input") {
        let tag = tag.split(['>', '<']).next().unwrap_or_default();
        return tag.contains("checkbox") && !tag.contains("checked");
    }
    let Some(inside) = rest.strip_prefix('[') else { return rest.starts_with(EMPTY_BOXES) };
    let is_blank =
        inside.starts_with(char::is_whitespace) && inside.trim_start().trim_start_matches('\\').starts_with(']');
    // The shell's `[[ ]]` is none.
    is_blank && !before.ends_with('[')
}
