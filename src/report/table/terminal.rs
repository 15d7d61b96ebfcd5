//! Tables for people.

use std::io::{self, Write};

use comfy_table::{Attribute, CellAlignment, Color, ColumnConstraint, Table, Width, presets};
use unicode_width::UnicodeWidthStr;

use super::Cell;
use crate::model::text::one_line;
use crate::model::wrap::{widest_word, wrap_within};

/// Where a table will be read. The default is a pipe: any width, no colour.
#[derive(Debug, Clone, Copy, Default)]
pub struct Screen {
    pub width: Option<u16>,
    pub colour: bool,
}

const GAP: usize = 2;
/// Text is wrapped to no less than this, unless the screen leaves no choice.
const READABLE: usize = 20;
const NARROWEST: usize = 8;
/// A column makes room for a word up to this wide, if need be by leaving another column out.
const WIDEST_WORD: usize = 24;
/// A cell is for a glance. JSON and CSV have the whole text.
const LONGEST_TEXT: usize = 1000;
/// A long table is drawn this many rows at a time, as drawing takes far more memory than the text does.
const PAGE_ROWS: usize = 500;

pub struct TerminalTable {
    columns: Vec<Column>,
    /// Indexes of the columns that may go, the least needed first.
    optional: Vec<usize>,
    rows: Vec<Vec<ShownCell>>,
    /// The most that a cell may take.
    lines: usize,
}

#[derive(Default)]
struct Column {
    heading: String,
    width: usize,
    widest_word: usize,
    has_value: bool,
    has_number: bool,
    has_user_text: bool,
}

struct ShownCell {
    text: Box<str>,
    colour: Option<Color>,
}

/// The width of each column, or `None` for one that is left out.
type Widths = Vec<Option<usize>>;

impl TerminalTable {
    pub fn new(headings: &[&str]) -> Self {
        let column = |heading: &&str| {
            let heading = one_line(heading, LONGEST_TEXT);
            Column { width: heading.width(), heading, ..Column::default() }
        };
        Self {
            columns: headings.iter().map(column).collect(),
            optional: Vec::new(),
            rows: Vec::new(),
            lines: usize::MAX,
        }
    }

    /// These columns are left out when they are empty and, in this order, while the screen is too narrow.
    pub fn optional(mut self, headings: &[&str]) -> Self {
        let position = |heading: &&str| self.columns.iter().position(|column| column.heading == *heading);
        self.optional = headings.iter().filter_map(position).collect();
        self
    }

    /// Text that does not fit is cut instead of wrapped.
    pub fn with_single_lines(self) -> Self {
        Self { lines: 1, ..self }
    }

    /// It must have a cell for each column.
    pub fn row(&mut self, cells: &[Cell]) {
        debug_assert_eq!(cells.len(), self.columns.len());
        self.rows.push(self.columns.iter_mut().zip(cells).map(|(column, cell)| column.add(cell)).collect());
    }

    /// A table with no rows writes nothing.
    pub fn write(&self, screen: Screen, mut output: impl Write) -> io::Result<()> {
        self.pages(screen).try_for_each(|page| output.write_all(page.as_bytes()))
    }

    /// For a table that is part of a longer text.
    pub fn text(&self, screen: Screen) -> String {
        self.pages(screen).collect()
    }

    fn pages(&self, screen: Screen) -> impl Iterator<Item = String> {
        let widths = self.fit(screen.width.map_or(usize::MAX, usize::from));
        self.rows.chunks(PAGE_ROWS).enumerate().map(move |(page, rows)| {
            let mut table = self.draw(rows, &widths, page == 0);
            if screen.colour {
                table.enforce_styling().style_text_only();
            }
            table.trim_fmt() + "\n"
        })
    }

    /// Leaves out empty columns, then optional ones, and then wraps text, no more than it takes to fit the room.
    fn fit(&self, room: usize) -> Widths {
        let fits = |widths: &Widths| {
            widths.iter().flatten().map(|width| width + GAP).sum::<usize>() <= room.saturating_add(GAP)
        };
        let wrapped_at = |limit: usize, word: usize, dropped: &[usize]| -> Widths {
            let width = |(index, column): (usize, &Column)| {
                (!dropped.contains(&index)).then(|| column.wrapped_width(limit.max(column.widest_word.min(word))))
            };
            self.columns.iter().enumerate().map(width).collect()
        };
        let is_empty = |index: &usize| !self.columns[*index].has_value;
        let (mut dropped, droppable): (Vec<usize>, Vec<usize>) = self.optional.iter().copied().partition(is_empty);
        // A table with no optional columns is somebody's own query, which gets all that it asked for.
        let other_empty = (0..self.columns.len()).rev().filter(is_empty).filter(|_| !self.optional.is_empty());
        for index in other_empty.chain(droppable) {
            if !fits(&wrapped_at(READABLE, WIDEST_WORD, &dropped)) {
                dropped.push(index);
            }
        }
        let widest = self.columns.iter().map(|column| column.width).max().unwrap_or(0);
        let fitting = |word: usize, least: usize| {
            (least..=widest.max(least)).rev().map(|limit| wrapped_at(limit, word, &dropped)).find(fits)
        };
        (fitting(usize::MAX, READABLE).or_else(|| fitting(WIDEST_WORD, NARROWEST)).or_else(|| fitting(0, NARROWEST)))
            .unwrap_or_else(|| wrapped_at(NARROWEST, WIDEST_WORD, &dropped))
    }

    fn draw(&self, rows: &[Vec<ShownCell>], widths: &Widths, with_headings: bool) -> Table {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).force_no_tty();
        if with_headings {
            let headings = kept(&self.columns, widths).map(|(column, _)| comfy_table::Cell::new(&column.heading));
            table.set_header(headings.map(|heading| heading.add_attribute(Attribute::Bold)));
        }
        for row in rows {
            table.add_row(kept(row, widths).map(|(cell, width)| {
                let text = wrap_within(&cell.text, width, self.lines).join("\n");
                cell.colour.into_iter().fold(comfy_table::Cell::new(text), comfy_table::Cell::fg)
            }));
        }
        for (drawn, (column, width)) in table.column_iter_mut().zip(kept(&self.columns, widths)) {
            let width = Width::Fixed((width.max(1) + GAP) as u16);
            drawn.set_padding((0, GAP as u16)).set_constraint(ColumnConstraint::Absolute(width));
            if column.has_number {
                drawn.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
    }
}

/// Of one item for each column, those whose columns are shown, with their widths.
fn kept<'a, T>(items: &'a [T], widths: &'a Widths) -> impl Iterator<Item = (&'a T, usize)> {
    items.iter().zip(widths).filter_map(|(item, &width)| Some((item, width?)))
}

impl Column {
    /// Makes room for the cell, and gives it as it will be shown.
    fn add(&mut self, cell: &Cell) -> ShownCell {
        use Cell::*;
        let text = match cell {
            Text(text) | Json(text) | Mark(text) => one_line(text, LONGEST_TEXT),
            other => other.to_string(),
        };
        self.width = self.width.max(text.width());
        self.widest_word = self.widest_word.max(widest_word(&text));
        self.has_value |= *cell != Null && !text.is_empty();
        self.has_number |=
            matches!(cell, Integer(_) | Real(_) | Duration(_) | Average(_) | Rate(_) | Change(_) | Cost(_));
        self.has_user_text |= matches!(cell, Text(_) | Json(_));
        ShownCell { text: text.into(), colour: colour(cell) }
    }

    /// Only users' text wraps: an id, a time or a number must stay in one piece.
    fn wrapped_width(&self, limit: usize) -> usize {
        if self.has_user_text { self.width.min(limit.max(self.heading.width())) } else { self.width }
    }
}

fn colour(cell: &Cell) -> Option<Color> {
    let Cell::Word(word) = *cell else { return None };
    match word {
        "succeeded" | "completed" | "passed" | "improved" | "✓" => Some(Color::DarkGreen),
        "failed" | "timeout" | "error" | "blocked" | "denied" | "regressed" | "rejected" | "✗" => {
            Some(Color::DarkRed)
        }
        "paused" | "abandoned" | "stopped" | "warning" | "released" | "deferred" | "!" | "~" | "⏸" => {
            Some(Color::DarkYellow)
        }
        "running" | "in_progress" | "▶" => Some(Color::DarkCyan),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_screen_drops_optional_columns_and_then_wraps_only_text() {
        let mut table = TerminalTable::new(&["STEP", "USER", "NOTE", "COUNT"]).optional(&["NOTE", "USER"]);
        table.row(&["write the login form".into(), "dev".into(), Cell::Null, 1234567.into()]);
        let in_width = |width| table.text(Screen { width, colour: false });
        assert_eq!(in_width(None), "STEP                  USER    COUNT\nwrite the login form  dev   1234567\n");
        assert_eq!(in_width(Some(20)), "STEP           COUNT\nwrite the    1234567\nlogin form\n");
    }

    #[test]
    fn a_long_table_has_one_heading_and_one_set_of_widths() {
        let mut table = TerminalTable::new(&["N"]);
        (0..=2 * PAGE_ROWS).for_each(|number| table.row(&[number.into()]));
        let text = table.text(Screen::default());
        assert_eq!(text.lines().count(), 2 * PAGE_ROWS + 2);
        assert!(text.lines().all(|line| line.len() == 4));
    }
}
