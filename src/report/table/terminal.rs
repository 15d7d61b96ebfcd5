//! Tables for people.

use std::ops::Range;

use comfy_table::{Attribute, CellAlignment, Color, ColumnConstraint, Table, Width, presets};
use unicode_width::UnicodeWidthStr;

use super::Cell;
use crate::model::text::one_line;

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
    cells: Vec<(String, Option<Color>)>,
    width: usize,
    has_values: bool,
    has_numbers: bool,
    has_text: bool,
}

impl Column {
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
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            let text = one_line(&cell.to_string(), LONGEST_TEXT);
            column.width = column.width.max(text.width());
            column.has_values |= *cell != Cell::Null;
            column.has_numbers |= cell.is_number();
            column.has_text |= matches!(cell, Cell::Text(_) | Cell::Json(_));
            column.cells.push((text, colour(cell)));
        }
    }

    /// Every line ends in a line feed. A table with no rows is empty.
    pub fn render(&self, screen: Screen) -> String {
        let columns = self.columns_that_fit(screen);
        let room = screen.width.map_or(usize::MAX, usize::from);
        let wrapped = (NARROWEST..=LONGEST_TEXT * 2).rev().find(|&wrapped| span(&columns, wrapped) <= room);
        let rows = columns.first().map_or(0, |column| column.cells.len());
        // The widths are settled, so a long table can be drawn in pieces, which takes far less memory.
        let pieces = (0..rows).step_by(1000).map(|first| first..rows.min(first + 1000));
        pieces.map(|rows| draw(&columns, rows, wrapped.unwrap_or(NARROWEST), screen) + "\n").collect()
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
        let cells = columns.iter().filter_map(|column| column.cells.get(row));
        table.add_row(
            cells.map(|(text, colour)| colour.iter().fold(comfy_table::Cell::new(text), |cell, &to| cell.fg(to))),
        );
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
