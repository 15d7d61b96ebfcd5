//! Tables for people.

use comfy_table::{Attribute, CellAlignment, Color, ColumnConstraint, Table, Width, presets};
use unicode_width::UnicodeWidthStr;

use super::Cell;
use super::shown::{self, LONGEST_TEXT, Shown, Sort};
use crate::error::Result;
use crate::model::text::one_line;
use crate::threads;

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
/// Once its widths are settled a long table is drawn in pages of about this many bytes, on several threads.
const PAGE: usize = 1 << 18;

pub struct TerminalTable {
    columns: Vec<Column>,
    /// Indexes of the columns that may go, the least needed first.
    optional: Vec<usize>,
    /// Whole rows from `shown::push_row`, and their number.
    pages: Vec<(Vec<u8>, usize)>,
}

struct Column {
    heading: String,
    width: usize,
    /// A bit for each sort of cell that it has.
    sorts: u8,
}

impl Column {
    fn has(&self, sort: Sort) -> bool {
        self.sorts & 1 << sort as u8 != 0
    }

    fn is_empty(&self) -> bool {
        self.sorts & !(1 << Sort::Null as u8) == 0
    }

    /// Only users' text wraps: an id, a time or a number must stay in one piece.
    fn least_width(&self, wrapped: usize) -> usize {
        if self.has(Sort::Text) { self.width.min(wrapped.max(self.heading.width())) } else { self.width }
    }
}

impl TerminalTable {
    pub fn new(headings: &[&str]) -> Self {
        let column = |heading: &&str| {
            let heading = one_line(heading, LONGEST_TEXT);
            Column { width: heading.width(), heading, sorts: 0 }
        };
        Self { columns: headings.iter().map(column).collect(), optional: Vec::new(), pages: Vec::new() }
    }

    /// These columns are left out when they are empty and, in this order, while the screen is too narrow.
    pub fn optional(mut self, headings: &[&str]) -> Self {
        let position = |heading: &&str| self.columns.iter().position(|column| column.heading == *heading);
        self.optional = headings.iter().filter_map(position).collect();
        self
    }

    /// It must have a cell for each column.
    pub fn row(&mut self, cells: &[Cell]) {
        debug_assert_eq!(cells.len(), self.columns.len());
        let mut row = Vec::with_capacity(256);
        shown::push_row(&mut row, cells);
        self.append(&row);
    }

    /// Adds whole rows from `shown::push_row`.
    pub(super) fn append(&mut self, rows: &[u8]) {
        let (mut count, mut index) = (0, 0);
        for cell in shown::cells(rows) {
            let column = &mut self.columns[index];
            column.width = column.width.max(cell.width);
            column.sorts |= 1 << cell.sort as u8;
            (count, index) = if index + 1 < self.columns.len() { (count, index + 1) } else { (count + 1, 0) };
        }
        match self.pages.last_mut() {
            Some((page, held)) if page.len() + rows.len() <= PAGE => {
                page.extend_from_slice(rows);
                *held += count;
            }
            _ if count > 0 => {
                // Only a long table has a second page.
                let mut page = Vec::with_capacity(if self.pages.is_empty() { 0 } else { PAGE.max(rows.len()) });
                page.extend_from_slice(rows);
                self.pages.push((page, count));
            }
            _ => {}
        }
    }

    /// Gives `write` whole lines. A table with no rows has none.
    pub fn render(&self, screen: Screen, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let layout = self.layout(screen);
        let is_plain = !screen.colour && layout.kept().all(|(column, width)| column.width == width);
        let lines = |page: usize| {
            let (rows, count) = &self.pages[page];
            if is_plain {
                layout.pad(page == 0, rows, *count)
            } else {
                layout.draw(page == 0, rows, *count, screen.colour)
            }
        };
        threads::map_in_order(self.pages.len(), lines, |lines| write(&lines))
    }

    /// For a table that is part of a longer text.
    pub fn text(&self, screen: Screen) -> String {
        let mut text = String::new();
        // Nothing here can fail.
        let _ = self.render(screen, |lines| {
            text += &String::from_utf8_lossy(lines);
            Ok(())
        });
        text
    }

    fn layout(&self, screen: Screen) -> Layout<'_> {
        let (mut dropped, spare): (Vec<usize>, Vec<usize>) =
            self.optional.iter().partition(|&&index| self.columns[index].is_empty());
        let room = screen.width.map_or(usize::MAX, usize::from);
        let wrapped_at = |wrapped, dropped: &[usize]| {
            let width =
                |(index, column): (usize, &Column)| (!dropped.contains(&index)).then(|| column.least_width(wrapped));
            Layout { columns: &self.columns, widths: self.columns.iter().enumerate().map(width).collect() }
        };
        for index in spare {
            if wrapped_at(READABLE, &dropped).span() > room {
                dropped.push(index);
            }
        }
        let fitting = (NARROWEST..=LONGEST_TEXT * 2)
            .rev()
            .map(|wrapped| wrapped_at(wrapped, &dropped))
            .find(|layout| layout.span() <= room);
        fitting.unwrap_or_else(|| wrapped_at(NARROWEST, &dropped))
    }
}

struct Layout<'a> {
    columns: &'a [Column],
    /// `None` for a column that is left out.
    widths: Vec<Option<usize>>,
}

impl Layout<'_> {
    fn kept(&self) -> impl Iterator<Item = (&Column, usize)> {
        self.columns.iter().zip(&self.widths).filter_map(|(column, &width)| Some((column, width?)))
    }

    fn span(&self) -> usize {
        self.kept().map(|(_, width)| width + GAP).sum::<usize>().saturating_sub(GAP)
    }

    /// Takes a row off `cells`, and gives those that are kept.
    fn row<'c>(&self, cells: &mut impl Iterator<Item = Shown<'c>>) -> impl Iterator<Item = Shown<'c>> {
        self.widths.iter().zip(cells).filter_map(|(width, cell)| width.map(|_| cell))
    }

    fn draw(&self, with_headings: bool, rows: &[u8], count: usize, in_colour: bool) -> Vec<u8> {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).force_no_tty();
        if in_colour {
            table.enforce_styling().style_text_only();
        }
        if with_headings {
            let bold = |column: &Column| comfy_table::Cell::new(&column.heading).add_attribute(Attribute::Bold);
            table.set_header(self.kept().map(|(column, _)| bold(column)));
        }
        let mut cells = shown::cells(rows);
        for _ in 0..count {
            table.add_row(self.row(&mut cells).map(|cell| {
                let drawn = comfy_table::Cell::new(String::from_utf8_lossy(cell.text));
                colour(cell).into_iter().fold(drawn, comfy_table::Cell::fg)
            }));
        }
        for (drawn, (column, width)) in table.column_iter_mut().zip(self.kept()) {
            let width = Width::Fixed((width.max(1) + GAP) as u16);
            drawn.set_padding((0, GAP as u16)).set_constraint(ColumnConstraint::Absolute(width));
            if column.has(Sort::Number) {
                drawn.set_cell_alignment(CellAlignment::Right);
            }
        }
        (table.trim_fmt() + "\n").into_bytes()
    }

    /// The same as `draw` where nothing wraps or has a colour, as in a pipe, and many times quicker.
    fn pad(&self, with_headings: bool, rows: &[u8], count: usize) -> Vec<u8> {
        let places: Vec<_> = self.kept().map(|(column, width)| (width.max(1), column.has(Sort::Number))).collect();
        let blank: usize = places.iter().map(|(width, _)| width + GAP).sum();
        let mut headings = Vec::new();
        if with_headings {
            shown::push_row(
                &mut headings,
                &Vec::from_iter(self.columns.iter().map(|column| Cell::Mark(&column.heading))),
            );
        }
        // Cells are laid over spaces. A character may take more bytes than places, so there is room for both.
        let mut text = vec![b' '; (count + 1) * (blank + 1) + headings.len() + rows.len()];
        let mut end = 0;
        for (rows, count) in [(&headings[..], with_headings.into()), (rows, count)] {
            let mut cells = shown::cells(rows);
            for _ in 0..count {
                let (mut at, mut place) = (end, places.iter());
                for cell in self.row(&mut cells) {
                    let Some(&(width, to_the_right)) = place.next() else { break };
                    let start = if to_the_right { at + width - cell.width } else { at };
                    text[start..][..cell.text.len()].copy_from_slice(cell.text);
                    if !cell.text.is_empty() {
                        end = start + cell.text.len();
                    }
                    at += width - cell.width + cell.text.len() + GAP;
                }
                text[end] = b'\n';
                end += 1;
            }
        }
        text.truncate(end);
        text
    }
}

fn colour(cell: Shown) -> Option<Color> {
    match cell.text {
        _ if cell.sort != Sort::Word => None,
        b"succeeded" | b"completed" | b"passed" | b"improved" => Some(Color::DarkGreen),
        b"failed" | b"timeout" | b"error" | b"blocked" | b"denied" | b"regressed" => Some(Color::DarkRed),
        b"paused" | b"abandoned" | b"warning" | b"released" => Some(Color::DarkYellow),
        b"running" | b"in_progress" => Some(Color::DarkCyan),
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
            let (mut table, rows) = (TerminalTable::new(&["A", "", "Δ LONGER"]).optional(&["A"]), random.usize(1..5));
            let mut cell = || match random.u8(0..8) {
                0 | 1 => Cell::Null,
                2 => Cell::Integer(random.i64(-9..99_999)),
                _ => Cell::Text(texts[random.usize(0..texts.len())]),
            };
            (0..rows).for_each(|_| table.row(&[cell(), cell(), cell()]));
            let (layout, page) = (table.layout(Screen::default()), &table.pages[0].0);
            for with_headings in [true, false] {
                assert_eq!(layout.pad(with_headings, page, rows), layout.draw(with_headings, page, rows, false));
            }
        }
    }
}
