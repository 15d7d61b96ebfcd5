//! Finding the checkboxes in Markdown.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::error::{Error, Result};

const DEEPEST: usize = 64;
/// In bytes. Every task under a heading may look at it, so a huge one would cost its length each time.
const LONGEST_HEADING: usize = 2000;

pub struct Checkbox<'a> {
    /// The rest of its line, or for a status line its heading.
    pub title: &'a str,
    /// The heading above it.
    pub section: &'a str,
    pub done: bool,
    pub optional: bool,
    /// The index of the box that it is nested in.
    pub parent: Option<usize>,
    pub line: usize,
    pub span: Range<usize>,
}

/// What the Markdown parser says about the text's structure.
#[derive(Default)]
struct Outline {
    /// Each list item, with the index of the item around it.
    items: Vec<(Range<usize>, Option<usize>)>,
    headings: Vec<Range<usize>>,
    /// Code and comments, where a box is only an example.
    examples: Vec<Range<usize>>,
}

impl Outline {
    fn of(text: &str) -> Result<Self> {
        let (mut outline, mut around) = (Self::default(), Vec::new());
        for (event, range) in Parser::new(text).into_offset_iter() {
            match event {
                Event::Start(Tag::Item) => {
                    outline.items.push((range, around.last().copied()));
                    around.push(outline.items.len() - 1);
                    if around.len() > DEEPEST {
                        return Err(Error::new(format!("lists are nested deeper than the limit of {DEEPEST}"))
                            .hint("flatten the list"));
                    }
                }
                Event::End(TagEnd::Item) => drop(around.pop()),
                Event::Start(Tag::Heading { .. }) => outline.headings.push(range),
                // A fence that never closes would hide every task after it.
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_)))
                    if around.is_empty() && !is_closed(&text[range.clone()]) => {}
                Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => outline.examples.push(range),
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    let html = text[range.clone()].trim_start();
                    if html.starts_with("<pre") || (html.starts_with("<!--") && html.contains("-->")) {
                        outline.examples.push(range);
                    }
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}

fn is_closed(fence: &str) -> bool {
    fence.trim_end().rsplit_once('\n').is_some_and(|(_, last)| last.ends_with("```") || last.ends_with("~~~"))
}

/// Whether the box at the start of `text` is ticked, whether it is optional, and what follows it.
fn read_box(text: &str) -> Option<(bool, bool, &str)> {
    let (mark, rest) = text.strip_prefix('[')?.split_once(']')?;
    let done = match mark.trim().trim_end_matches('\u{fe0f}') {
        "x" | "X" | "✓" | "✔" | "✅" => true,
        "" | "-" | "~" | "/" | ">" | "!" | "?" => false,
        _ => return None,
    };
    if rest.starts_with('(') {
        return None;
    }
    let optional = rest
        .strip_prefix("\\*")
        .or_else(|| rest.strip_prefix('*'))
        .filter(|title| title.starts_with(char::is_whitespace));
    Some((done, optional.is_some(), optional.unwrap_or(rest).trim()))
}

/// The line after its bullet or number.
fn after_bullet(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '–'])
    };
    rest.map(str::trim_start)
}

/// The line after a label such as `**Status**:`, which is how SpecWeave marks a task that is a heading.
fn after_status_label(line: &str) -> Option<&str> {
    let (label, rest) = line.trim_start_matches(['*', '-', ' ']).split_at_checked("status".len())?;
    label.eq_ignore_ascii_case("status").then(|| rest.trim_start_matches(['*', ':', ' ']))
}

pub fn find(text: &str) -> Result<Vec<Checkbox<'_>>> {
    let outline = Outline::of(text)?;
    let mut boxes: Vec<Checkbox> = Vec::new();
    // For each item, the box that it is or lies in.
    let mut box_of_item: Vec<Option<usize>> = Vec::with_capacity(outline.items.len());
    let (mut headings, mut examples) = (outline.headings.iter().peekable(), outline.examples.iter().peekable());
    let (mut section, mut section_start, mut end) = ("", 0, 0);

    for (line, whole) in (1..).zip(text.split_inclusive('\n')) {
        let content = whole.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
        end += whole.len();
        let start = end - content.len();
        let mut item = None;
        while let Some((span, around)) = outline.items.get(box_of_item.len()).filter(|(span, _)| span.start < end) {
            box_of_item.push(around.and_then(|around| box_of_item[around]));
            item = Some(span.clone());
        }
        while examples.next_if(|example| example.end <= start).is_some() {}
        let is_heading = headings.next_if(|heading| heading.start < end).is_some();
        if is_heading {
            let heading = content.trim_start_matches('#').trim();
            (section, section_start) = (&heading[..heading.floor_char_boundary(LONGEST_HEADING)], start);
        }
        if examples.peek().is_some_and(|example| example.contains(&start)) {
            continue;
        }
        let whole_section = section_start..headings.peek().map_or(text.len(), |heading| heading.start);

        let (found, span, parent) = if is_heading {
            (read_box(after_bullet(section).unwrap_or(section)), whole_section, None)
        } else if let Some((done, optional, _)) =
            after_status_label(content).and_then(read_box).filter(|_| !section.is_empty())
        {
            (Some((done, optional, section)), whole_section, None)
        } else if let Some(found) = after_bullet(content).and_then(read_box) {
            // Passing over it would let the run succeed with this task undone.
            let span = item.ok_or_else(|| {
                Error::new(format!("line {line} looks like a task, but Markdown does not read it as a list item"))
                    .hint("start it with `- [ ] `, indent it two spaces per level, leave a blank line after any HTML tag, and close every code fence and comment above it")
            })?;
            (Some(found), span, box_of_item.last_mut().and_then(|own| own.replace(boxes.len())))
        } else {
            continue;
        };
        if let Some((done, optional, title)) = found {
            boxes.push(Checkbox { title, section, done, optional, parent, line, span });
        }
    }
    Ok(boxes)
}
