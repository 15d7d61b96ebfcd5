//! What every format makes of a file.

use std::borrow::Cow;
use std::ops::Range;

use super::MOST_TASKS;
use super::mark::Mark;
use crate::error::{Error, Result};
use crate::model::task::Ticking;

pub struct Found<'a> {
    /// A parent comes before its children.
    pub items: Vec<Item<'a>>,
    pub ticking: Ticking,
}

/// A task or a parent of tasks. Ranges are of the file's text, and indexes are of `Found::items`.
#[derive(Clone, Default)]
pub struct Item<'a> {
    pub title: Cow<'a, str>,
    pub mark: Mark,
    pub optional: bool,
    pub parent: Option<usize>,
    pub needs: Vec<usize>,
    /// It is done only when what it needs is done too, whatever its mark says.
    pub sums_up: bool,
    /// Tasks are offered from the lowest rank up.
    pub rank: usize,
    pub line: usize,
    pub span: Range<usize>,
    /// Empty if there is none above it.
    pub heading: Range<usize>,
    /// The titles of what it lies in below that heading, the outermost first.
    pub within: Vec<Range<usize>>,
}

/// Where `part`, which is a slice of `text`, lies in it.
pub fn range_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

pub fn check_count(count: usize) -> Result<()> {
    if count > MOST_TASKS {
        return Err(Error::new(format!("it has more tasks than the limit of {MOST_TASKS}")).hint("split the list"));
    }
    Ok(())
}
