//! Rows as a table for people shows them, packed end to end. There may be millions, made on any thread.

use std::fmt::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::Cell;
use crate::model::text::{is_plain_line, one_line};

/// A cell is for a glance. JSON and CSV have the whole text.
pub const LONGEST_TEXT: usize = 1000;

/// Before each cell's text: its length and its width in two bytes each, and its sort.
const HEAD: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub enum Sort {
    Null,
    Number,
    /// What a user wrote, which may be wrapped.
    Text,
    /// One of our own names, which may get a colour.
    Word,
    Other,
}

#[derive(Clone, Copy)]
pub struct Shown<'a> {
    /// UTF-8, printable and on one line.
    pub text: &'a [u8],
    pub width: usize,
    pub sort: Sort,
}

pub fn push_row(buffer: &mut Vec<u8>, cells: &[Cell]) {
    for cell in cells {
        buffer.extend_from_slice(&[0; HEAD]);
        let start = buffer.len();
        let width = match *cell {
            Cell::Text(text) | Cell::Json(text) | Cell::Mark(text) if !is_plain_line(text, LONGEST_TEXT) => {
                let line = one_line(text, LONGEST_TEXT);
                buffer.extend_from_slice(line.as_bytes());
                line.width()
            }
            _ => {
                // Writing to memory cannot fail, and what is left is ASCII.
                let _ = cell.show(&mut Bytes(buffer));
                buffer.len() - start
            }
        };
        let ([a, b], [c, d]) = (((buffer.len() - start) as u16).to_le_bytes(), (width as u16).to_le_bytes());
        buffer[start - HEAD..start].copy_from_slice(&[a, b, c, d, sort_of(cell) as u8]);
    }
}

/// The cells that `push_row` packed.
pub fn cells(mut rows: &[u8]) -> impl Iterator<Item = Shown<'_>> {
    std::iter::from_fn(move || {
        let (&[a, b, c, d, sort], rest) = rows.split_first_chunk::<HEAD>()?;
        let text;
        (text, rows) = rest.split_at_checked(u16::from_le_bytes([a, b]).into())?;
        Some(Shown { text, width: u16::from_le_bytes([c, d]).into(), sort: Sort::from_repr(sort)? })
    })
}

#[inline]
fn sort_of(cell: &Cell) -> Sort {
    use Cell::*;
    match cell {
        Null => Sort::Null,
        Integer(_) | Real(_) | Duration(_) | Average(_) | Rate(_) | Change(_) => Sort::Number,
        Text(_) | Json(_) => Sort::Text,
        Word(_) => Sort::Word,
        Mark(_) | Id(_) | Bool(_) | Time(_) => Sort::Other,
    }
}

struct Bytes<'a>(&'a mut Vec<u8>);

impl Write for Bytes<'_> {
    #[inline(always)]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.extend_from_slice(text.as_bytes());
        Ok(())
    }
}
