//! Lines that fit the screen. All text goes through here, so nobody's can act on the terminal or pass for a line of ours.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::model::text::{one_line, printable};
use crate::model::wrap::{cut, wrap_within};
use crate::report::table::Screen;

/// A summary is for reading, also through a pipe.
const USUAL_WIDTH: u16 = 80;
const NARROWEST: u16 = 20;
const LONGEST_TEXT: usize = 2000;

pub struct Page {
    pub screen: Screen,
    lines: Vec<String>,
}

impl Page {
    pub fn new(screen: Screen) -> Self {
        let width = Some(screen.width.unwrap_or(USUAL_WIDTH).max(NARROWEST));
        Self { screen: Screen { width, ..screen }, lines: Vec::new() }
    }

    pub fn width(&self) -> usize {
        self.screen.width.unwrap_or(USUAL_WIDTH).into()
    }

    pub fn height(&self) -> usize {
        self.lines.len()
    }

    pub fn gap(&mut self) {
        self.lines.push(String::new());
    }

    pub fn title(&mut self, text: &str) {
        self.lines.push(self.painted(Style::new().bold(), &cut(&one_line(text, LONGEST_TEXT), self.width())));
    }

    /// In at most `most` lines, or none if the text is empty.
    pub fn paragraph(&mut self, indent: &str, text: &str, most: usize) {
        if !text.is_empty() {
            let lines = wrap_within(&one_line(text, LONGEST_TEXT), self.width() - indent.width(), most);
            self.lines.extend(lines.iter().map(|line| format!("{indent}{line}")));
        }
    }

    /// A paragraph with a sign in its margin.
    pub fn marked(&mut self, mark: &str, text: &str, most: usize) {
        let first = self.height();
        self.paragraph("  ", text, most);
        let colour = match mark {
            "✓" => AnsiColor::Green,
            "✗" => AnsiColor::Red,
            "▶" => AnsiColor::Cyan,
            _ => AnsiColor::Yellow,
        };
        let mark = self.painted(colour.on_default(), mark);
        self.lines.iter_mut().skip(first).take(1).for_each(|line| line.replace_range(..1, &mark));
    }

    /// One line of a program's output, with its spacing.
    pub fn quote(&mut self, line: &str) {
        let line = format!("  │ {}", printable(line).replace('\t', "    "));
        self.lines.push(cut(line.trim_end(), self.width()));
    }

    /// A line that a table has already made to fit.
    pub fn row(&mut self, line: &str) {
        self.lines.push(line.to_owned());
    }

    fn painted(&self, style: Style, text: &str) -> String {
        if self.screen.colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn text(self) -> String {
        self.lines.join("\n").trim_end().to_owned() + "\n"
    }
}
