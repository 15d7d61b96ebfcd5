//! What the Markdown parser says about a text's structure, line by line.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::super::item::{Item, range_in};
use crate::error::{Error, Result};

const DEEPEST: usize = 64;
/// In bytes. Every task under a heading may look at it, so a huge one would cost its length each time.
const LONGEST_HEADING: usize = 2000;

#[derive(Default)]
pub struct Document<'a> {
    pub text: &'a str,
    /// Those that are not blank.
    pub lines: Vec<Line<'a>>,
    pub list_items: Vec<ListItem>,
    pub headings: Vec<Heading<'a>>,
    pub tables: Vec<Range<usize>>,
    /// Fenced code, code spans and comments, where a box is only an example.
    examples: Vec<Range<usize>>,
    indented_code: Vec<Range<usize>>,
}

pub struct Line<'a> {
    pub number: usize,
    /// Where `content` starts.
    pub start: usize,
    /// Without indentation and quotation marks.
    pub content: &'a str,
    /// The innermost list item that starts on it.
    pub list_item: Option<usize>,
}

pub struct ListItem {
    pub span: Range<usize>,
    /// Its first line, after the bullet.
    pub title: Range<usize>,
    /// The item around it.
    pub parent: Option<usize>,
    /// Where its list starts.
    pub list: usize,
}

pub struct Heading<'a> {
    pub title: &'a str,
    pub level: HeadingLevel,
    /// From the heading to the next one that is not below it.
    pub section: Range<usize>,
    pub parent: Option<usize>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut document = Self { text, ..Self::default() };
        let body = frontmatter_length(text);
        let mut open_items = Vec::new();
        let mut open_lists = Vec::new();
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            let written = &text[range.clone()];
            match event {
                Event::Start(Tag::List(_)) => open_lists.push(range.start),
                Event::End(TagEnd::List(_)) => drop(open_lists.pop()),
                Event::Start(Tag::Item) if open_items.len() == DEEPEST => {
                    return Err(Error::new(format!("lists are nested deeper than the limit of {DEEPEST}"))
                        .hint("flatten the list"));
                }
                Event::Start(Tag::Item) => {
                    let line = unquoted(written).lines().next().unwrap_or(written);
                    let title = range_in(text, after_bullet(line).unwrap_or(line));
                    let list = open_lists.last().copied().unwrap_or_default();
                    document.list_items.push(ListItem { span: range, title, parent: open_items.last().copied(), list });
                    open_items.push(document.list_items.len() - 1);
                }
                Event::End(TagEnd::Item) => drop(open_items.pop()),
                Event::Start(Tag::Heading { level, .. }) if range.start >= body && !is_accidental_heading(written) => {
                    document.add_heading(level, range);
                }
                Event::Start(Tag::Table(_)) => document.tables.push(range),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => document.indented_code.push(range),
                // A fence that never closes would hide every task after it.
                Event::Start(Tag::CodeBlock(_)) if is_closed(written) => document.examples.push(range),
                Event::Code(_) => document.examples.push(range),
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    document.examples.extend(hidden_length(written).map(|length| range.start..range.start + length));
                }
                _ => {}
            }
        }
        document.add_lines();
        Ok(document)
    }

    fn add_heading(&mut self, level: HeadingLevel, range: Range<usize>) {
        let mut parent = self.headings.len().checked_sub(1);
        while let Some(ended) = parent.filter(|&index| self.headings[index].level >= level) {
            self.headings[ended].section.end = range.start;
            parent = self.headings[ended].parent;
        }
        let written = &self.text[range.clone()];
        let title = written.lines().next().unwrap_or(written).trim().trim_start_matches('#').trim_start();
        let title = &title[..title.floor_char_boundary(LONGEST_HEADING)];
        self.headings.push(Heading { title, level, section: range.start..self.text.len(), parent });
    }

    fn add_lines(&mut self) {
        let mut items = self.list_items.iter().enumerate().peekable();
        for (number, whole) in (1..).zip(self.text.split('\n')) {
            let content = unquoted(whole).trim_end();
            if content.is_empty() {
                continue;
            }
            let place = range_in(self.text, content);
            let starting = std::iter::from_fn(|| items.next_if(|(_, item)| item.title.start <= place.end));
            let list_item = starting.last().map(|(index, _)| index);
            self.lines.push(Line { number, start: place.start, content, list_item });
        }
    }

    pub fn is_example(&self, at: usize) -> bool {
        covers(&self.examples, at)
    }

    pub fn is_indented_code(&self, at: usize) -> bool {
        covers(&self.indented_code, at)
    }

    /// The index of the nearest heading at or above a place.
    pub fn heading_at(&self, at: usize) -> Option<usize> {
        self.headings.partition_point(|heading| heading.section.start <= at).checked_sub(1)
    }

    /// The lines that start in a range.
    pub fn lines_in(&self, range: &Range<usize>) -> &[Line<'a>] {
        let index = |at: usize| self.lines.partition_point(|line| line.start < at);
        &self.lines[index(range.start)..index(range.end)]
    }

    /// An open item with no title, at this place.
    pub fn item_at(&self, line: usize, span: Range<usize>) -> Item<'a> {
        let heading = self.title_of(self.heading_at(span.start));
        Item { line, rank: span.start, heading, span, ..Item::default() }
    }

    /// An open item that is a heading's whole section.
    pub fn item_of_heading(&self, heading: &Heading<'a>) -> Item<'a> {
        let line = self.lines_in(&heading.section).first().map_or(1, |line| line.number);
        let item = self.item_at(line, heading.section.clone());
        Item { title: heading.title.into(), heading: self.title_of(heading.parent), ..item }
    }

    fn title_of(&self, heading: Option<usize>) -> Range<usize> {
        heading.map(|index| range_in(self.text, self.headings[index].title)).unwrap_or_default()
    }
}

/// `ranges` are in order, and do not overlap.
pub fn covers(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at))
}

/// The line after its bullet or number.
pub fn after_bullet(line: &str) -> Option<&str> {
    let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if numbered.len() < line.len() {
        numbered.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '–', '—']).filter(|_| !line.starts_with("**"))
    };
    rest.map(str::trim_start)
}

fn unquoted(line: &str) -> &str {
    line.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '>' | '\u{feff}' | '\u{200b}'))
}

fn frontmatter_length(text: &str) -> usize {
    let Some(rest) = text.strip_prefix("---\n") else { return 0 };
    let starts_with_key = rest.lines().next().is_some_and(|line| line.contains(':') && !line.starts_with('#'));
    rest.find("\n---").filter(|_| starts_with_key).map_or(0, |end| end + "---\n".len())
}

/// Markdown makes a heading of `Status: done` when a `---` follows with no blank line between.
fn is_accidental_heading(written: &str) -> bool {
    let is_underlined = !written.trim_start().starts_with('#');
    is_underlined && written.lines().any(|line| super::sections::status_in(line).is_some())
}

fn is_closed(fence: &str) -> bool {
    fence.trim_end().rsplit_once('\n').is_some_and(|(_, last)| last.ends_with("```") || last.ends_with("~~~"))
}

/// How much of some HTML is a comment or preformatted text that is closed.
fn hidden_length(html: &str) -> Option<usize> {
    let (_, end) =
        [("<!--", "-->"), ("<pre", "</pre>")].into_iter().find(|(start, _)| html.trim_start().starts_with(start))?;
    Some(html.rfind(end)? + end.len())
}
