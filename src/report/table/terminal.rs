//! Tables for people.

use std::fmt::Write;
use std::ops::Range;

use comfy_table::{Attribute, CellAlignment, Color, ColumnConstraint, Table, Width, presets};
use unicode_width::UnicodeWidthStr;

use super::Cell;
use crate::model::text::{is_plain_line, one_line};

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
/// A cell is for a glance. JSON and CSV have the whole text.
const LONGEST_TEXT: usize = 1000;

pub struct TerminalTable {
    columns: Vec<Column>,
    /// Indexes of the columns that may go, the least needed first.
    optional: Vec<usize>,
}

#[derive(Default)]
struct Column {
    heading: String,
    /// The cells, end to end: there may be millions.
    text: String,
    ends: Vec<usize>,
    /// By row, for the cells that have one.
    colours: Vec<(usize, Color)>,
    width: usize,
    has_values: bool,
    has_numbers: bool,
    has_text: bool,
}

impl Column {
    fn push(&mut self, cell: &Cell) {
        let start = self.text.len();
        let _ = write!(self.text, "{cell}");
        if !is_plain_line(&self.text[start..], LONGEST_TEXT) {
            let line = one_line(&self.text[start..], LONGEST_TEXT);
            self.text.replace_range(start.., &line);
        }
        self.width = self.width.max(width(&self.text[start..]));
        self.has_values |= *cell != Cell::Null;
        self.has_numbers |= cell.is_number();
        self.has_text |= matches!(cell, Cell::Text(_) | Cell::Json(_));
        self.colours.extend(colour(cell).map(|colour| (self.ends.len(), colour)));
        self.ends.push(self.text.len());
    }

    fn cell(&self, row: usize) -> &str {
        let start = row.checked_sub(1).and_then(|above| self.ends.get(above)).copied().unwrap_or(0);
        self.ends.get(row).map_or("", |&end| &self.text[start..end])
    }

    fn coloured(&self, row: usize) -> comfy_table::Cell {
        let place = self.colours.binary_search_by_key(&row, |&(row, _)| row);
        place.iter().fold(comfy_table::Cell::new(self.cell(row)), |cell, &place| cell.fg(self.colours[place].1))
    }

    /// Only users' text wraps: an id, a time or a number must stay in one piece.
    fn least_width(&self, wrapped: usize) -> usize {
        if self.has_text { self.width.min(wrapped.max(self.heading.width())) } else { self.width }
    }
}

impl TerminalTable {
    pub fn new(headings: &[&str]) -> Self {
        let column = |heading: &&str| {
            let heading = one_line(heading, LONGEST_TEXT);
            Column { width: heading.width(), heading, ..Column::default() }
        };
        Self { columns: headings.iter().map(column).collect(), optional: Vec::new() }
    }

    /// These columns are left out when they are empty and, in this order, while the screen is too narrow.
    pub fn optional(mut self, headings: &[&str]) -> Self {
        let position = |heading: &&str| self.columns.iter().position(|column| column.heading == *heading);
        self.optional = headings.iter().filter_map(position).collect();
        self
    }

    pub fn row(&mut self, cells: &[Cell]) {
        self.columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(cell));
    }

    /// Every line ends in a line feed. A table with no rows is empty.
    pub fn render(&self, screen: Screen) -> impl Iterator<Item = String> {
        let columns = self.columns_that_fit(screen);
        let room = screen.width.map_or(usize::MAX, usize::from);
        let wrapped = (NARROWEST..=LONGEST_TEXT * 2).rev().find(|&wrapped| span(&columns, wrapped) <= room);
        let wrapped = wrapped.unwrap_or(NARROWEST);
        let is_plain = !screen.colour && columns.iter().all(|column| column.least_width(wrapped) == column.width);
        let rows = columns.first().map_or(0, |column| column.ends.len());
        // The widths are settled, so a long table can be drawn in pieces, which takes far less memory.
        (0..rows).step_by(1000).map(move |first| {
            let rows = first..rows.min(first + 1000);
            if is_plain { pad(&columns, rows) } else { draw(&columns, rows, wrapped, screen) + "\n" }
        })
    }

    fn columns_that_fit(&self, screen: Screen) -> Vec<&Column> {
        let (mut dropped, spare): (Vec<usize>, Vec<usize>) =
            self.optional.iter().partition(|&&index| !self.columns[index].has_values);
        let mut spare = spare.into_iter();
        loop {
            let kept = self.columns.iter().enumerate().filter(|(index, _)| !dropped.contains(index));
            let kept: Vec<_> = kept.map(|(_, column)| column).collect();
            match spare.next() {
                Some(index) if screen.width.is_some_and(|width| span(&kept, READABLE) > width.into()) => {
                    dropped.push(index);
                }
                _ => return kept,
            }
        }
    }
}

fn draw(columns: &[&Column], rows: Range<usize>, wrapped: usize, screen: Screen) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).force_no_tty();
    if screen.colour {
        table.enforce_styling().style_text_only();
    }
    if rows.start == 0 {
        let bold = |column: &&Column| comfy_table::Cell::new(&column.heading).add_attribute(Attribute::Bold);
        table.set_header(columns.iter().map(bold));
    }
    for row in rows {
        table.add_row(columns.iter().map(|column| column.coloured(row)));
    }
    for (drawn, column) in table.column_iter_mut().zip(columns) {
        let width = Width::Fixed((column.least_width(wrapped).max(1) + GAP) as u16);
        drawn.set_padding((0, GAP as u16)).set_constraint(ColumnConstraint::Absolute(width));
        if column.has_numbers {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// The same as `draw` where nothing wraps or has a colour, as in a pipe, and many times quicker.
fn pad(columns: &[&Column], rows: Range<usize>) -> String {
    let mut text = String::new();
    for row in (rows.start == 0).then_some(None).into_iter().chain(rows.map(Some)) {
        let mut owed = 0;
        for column in columns {
            let cell = row.map_or(&*column.heading, |row| column.cell(row));
            let spare = column.width.max(1) - width(cell);
            let before = if column.has_numbers { spare } else { 0 };
            text.extend(std::iter::repeat_n(' ', owed + before));
            text.push_str(cell);
            owed = spare - before + GAP;
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// Of printable text.
fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// The width of the table when text wraps at `wrapped`.
fn span(columns: &[&Column], wrapped: usize) -> usize {
    columns.iter().map(|column| column.least_width(wrapped) + GAP).sum::<usize>().saturating_sub(GAP)
}

fn colour(cell: &Cell) -> Option<Color> {
    match cell {
        Cell::Word("succeeded" | "completed" | "passed" | "improved") => Some(Color::DarkGreen),
        Cell::Word("failed" | "timeout" | "error" | "blocked" | "denied" | "regressed") => Some(Color::DarkRed),
        Cell::Word("paused" | "abandoned" | "warning" | "released") => Some(Color::DarkYellow),
        Cell::Word("running" | "in_progress") => Some(Color::DarkCyan),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_gives_what_drawing_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        let texts = ["", " ", "a", "two  words ", "résumé", "日本語", "e\u{301}", "a\tb\nc", "\u{1b}[31m", "🙂"];
        for _ in 0..300 {
            let (mut table, rows) = (TerminalTable::new(&["A", "", "Δ LONGER"]), random.usize(1..5));
            let mut cell = || match random.u8(0..8) {
                0 => Cell::Null,
                1 => Cell::Integer(random.i64(-9..99_999)),
                _ => Cell::Text(texts[random.usize(0..texts.len())]),
            };
            (0..rows).for_each(|_| table.row(&[cell(), cell(), cell()]));
            let columns: Vec<_> = table.columns.iter().collect();
            for rows in [0..rows, rows - 1..rows] {
                assert_eq!(pad(&columns, rows.clone()), draw(&columns, rows, LONGEST_TEXT, Screen::default()) + "\n");
            }
        }
    }
}
