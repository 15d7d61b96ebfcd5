//! Many renderings of a template in little room.
//!
//! A template writes its fixed parts and its values one by one. Each distinct piece is stored once, and a text is the
//! numbers of its pieces. So the page's script only joins pieces, and all layout and escaping stay in the templates.

use std::fmt;

use askama::Template;
use serde::Serialize;

use super::interner::Interner;
use crate::error::Result;

/// A number is written in base 45, with its last digit from the second half. None needs escaping in JSON or a script.
const DIGITS: &str = "!#$%()*+,-./0123456789:;=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[]^_`abcdefghijklmnopqrstuvwxyz{|}~'";
const BASE: u32 = DIGITS.len() as u32 / 2;

/// A template's output, and where each of its pieces ends.
#[derive(Default)]
pub struct Rendering {
    pub html: String,
    ends: Vec<usize>,
}

impl fmt::Write for Rendering {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        if !piece.is_empty() {
            self.html.push_str(piece);
            self.ends.push(self.html.len());
        }
        Ok(())
    }
}

impl Rendering {
    pub fn of(template: &impl Template) -> Result<Self> {
        let mut rendering = Self::default();
        template.render_into(&mut rendering).map_err(super::layout_failed)?;
        Ok(rendering)
    }
}

#[derive(Default)]
pub struct Library {
    pieces: Interner<String>,
    /// How many of the pieces the texts use. Any others are of a text that did not fit.
    used: usize,
    texts: Vec<String>,
    /// In bytes of the page.
    room: usize,
    size: usize,
    is_full: bool,
}

#[derive(Serialize)]
pub struct Packed<'a> {
    digits: &'static str,
    pieces: &'a [String],
    texts: &'a [String],
}

impl Library {
    pub fn with_room(room: usize) -> Self {
        Self { room, ..Self::default() }
    }

    /// The text's number, unless it does not fit. Then no later one is taken either.
    pub fn add(&mut self, rendering: &Rendering) -> Option<usize> {
        if self.is_full {
            return None;
        }
        let (mut text, mut start) = (String::new(), 0);
        for &end in &rendering.ends {
            write_number(&mut text, self.pieces.id(&rendering.html[start..end]), BASE);
            start = end;
        }
        let new_pieces = &self.pieces.values()[self.used..];
        let size = self.size + size_in_page(&text) + new_pieces.iter().map(|piece| size_in_page(piece)).sum::<usize>();
        self.is_full = size > self.room;
        if self.is_full {
            return None;
        }
        self.size = size;
        self.used = self.pieces.values().len();
        self.texts.push(text);
        Some(self.texts.len() - 1)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn packed(&self) -> Packed<'_> {
        Packed { digits: DIGITS, pieces: &self.pieces.values()[..self.used], texts: &self.texts }
    }
}

fn write_number(text: &mut String, number: u32, first_digit: u32) {
    if number >= BASE {
        write_number(text, number / BASE, 0);
    }
    text.push(DIGITS.as_bytes()[(first_digit + number % BASE) as usize].into());
}

/// At most this, as an item of a list in `script_json`.
fn size_in_page(text: &str) -> usize {
    let size = |byte: u8| match byte {
        b'"' | b'\\' | b'\n' => 2,
        b'<' | ..b' ' => 6,
        _ => 1,
    };
    text.bytes().map(size).sum::<usize>() + 3
}

/// JSON that cannot end the `script` element that holds it.
pub fn script_json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).map_err(super::layout_failed)?.replace('<', "\\u003c"))
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::*;

    /// As the page's script does it.
    fn unpack(packed: &Packed, text: usize) -> String {
        let (mut html, mut number) = (String::new(), 0);
        for digit in packed.texts[text].chars().map(|digit| DIGITS.find(digit).unwrap()) {
            number = number * BASE as usize + digit % BASE as usize;
            if digit >= BASE as usize {
                html += &packed.pieces[std::mem::take(&mut number)];
            }
        }
        html
    }

    #[test]
    fn every_text_that_is_taken_reads_back_and_stays_within_the_room() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut library = Library::with_room(200_000);
        let mut taken = Vec::new();
        for _ in 0..400 {
            let mut rendering = Rendering::default();
            for _ in 0..200 {
                let piece: String = (0..random.usize(0..6))
                    .filter_map(|_| random.choice(b"ab</\"\\\n\t"))
                    .map(|&byte| byte as char)
                    .collect();
                rendering.write_str(&piece).unwrap();
            }
            taken.extend(library.add(&rendering).map(|text| (text, rendering.html)));
        }
        let packed = library.packed();
        assert!((100..400).contains(&taken.len()) && packed.pieces.len() > (BASE * BASE) as usize);
        assert!(taken.iter().all(|(text, html)| unpack(&packed, *text) == *html));
        let json = script_json(&packed).unwrap();
        assert!(json.len() < 200_200 && !json.contains('<'));
    }
}
