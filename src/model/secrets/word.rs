//! The value that follows a name or an option, and what it looks like.

use std::ops::Range;

use super::names::{ends_with, is_one_of};
use super::{MASK, is_name_byte, run_length};

/// A word is judged by this much of it. Reading all of each one that is then passed over would take quadratic time.
const SAMPLE_LENGTH: usize = 200;
/// A quote inside quotes, as JSON and shells write it.
const ESCAPED_QUOTES: [&str; 3] = ["\\\"", r"'\''", r#"'"'"'"#];

/// A word or quoted string.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    source: &'a str,
    /// Where it starts in `source`, after any quote.
    pub start: usize,
    quote: Option<&'a str>,
}

impl<'a> Word<'a> {
    pub fn at(source: &'a str, at: usize) -> Self {
        let mut quotes = ESCAPED_QUOTES.into_iter().chain(["\"", "'", "`"]);
        let quote = quotes.find(|quote| source[at..].starts_with(quote));
        Self { source, start: at + quote.map_or(0, str::len), quote }
    }

    /// The rest of a string whose opening quote came earlier.
    pub fn inside(self, quote: &'a str) -> Self {
        Self { quote: self.quote.or(Some(quote)), ..self }
    }

    pub fn without_first(self, bytes: usize) -> Self {
        Self { start: self.start + bytes, ..self }
    }

    pub fn is_quoted(self) -> bool {
        self.quote.is_some()
    }

    /// Its start, without quotes.
    pub fn text(self) -> &'a str {
        let sample = self.sample();
        &sample[..self.length_in(sample)]
    }

    /// The start of what follows it on its line.
    pub fn rest_of_line(self) -> &'a str {
        let sample = self.sample();
        sample[self.length_in(sample)..].split(['\r', '\n']).next().unwrap_or_default()
    }

    fn sample(self) -> &'a str {
        &self.source[self.start..self.source.floor_char_boundary(self.start + SAMPLE_LENGTH)]
    }

    fn length_in(self, text: &str) -> usize {
        let bytes = text.as_bytes();
        let Some(quote) = self.quote else {
            return (0..bytes.len()).find(|at| ends_bare_word(&bytes[*at..])).unwrap_or(bytes.len());
        };
        let mut at = 0;
        while at < bytes.len() && bytes[at] != b'\n' && !bytes[at..].starts_with(quote.as_bytes()) {
            at += if matches!(bytes[at..], [b'\\', b'\\' | b'"' | b'\'', ..]) { 2 } else { 1 };
        }
        at
    }

    /// Where all of it is, unless it only stands for a secret.
    pub fn secret(self) -> Option<Range<usize>> {
        (!is_placeholder(self.text())).then(|| self.start..self.start + self.length_in(&self.source[self.start..]))
    }

    /// Whether it is unlike a word of a sentence or of source code.
    pub fn is_opaque(self) -> bool {
        let word = self.text().trim_end_matches(['.', ',', ')', ':', '!', '?']);
        let is_unusual = |c: char| c.is_ascii_digit() || "!@#$%^*+=:".contains(c);
        let is_code = word.contains(['(', '<', '[']) || word.contains("::");
        let is_exception = ends_with(word, "Error") || ends_with(word, "Exception");
        !is_code && !is_exception && (word.len() >= 20 || (word.len() >= 6 && word.contains(is_unusual)))
    }
}

/// `&` and `;` can be part of a password, so they end it only before a blank or the next `name=`.
fn ends_bare_word(bytes: &[u8]) -> bool {
    match bytes {
        [b'&', b'&', ..] | [b'\\', b'"', ..] => true,
        [b'&' | b';', rest @ ..] => {
            let name = run_length(rest, is_name_byte);
            let is_next_pair = name > 0 && rest.get(name) == Some(&b'=');
            is_next_pair || rest.first().is_none_or(|next| next.is_ascii_whitespace() || b"\"'`".contains(next))
        }
        _ => bytes.first().is_some_and(|byte| byte.is_ascii_whitespace() || b"\"'`".contains(byte)),
    }
}

/// Whether it only stands for a secret, as `$TOKEN` and `null` do.
pub(super) fn is_placeholder(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    });
    is_variable
        || value.starts_with(MASK)
        || value.ends_with(MASK)
        || !value.contains(char::is_alphanumeric)
        || is_one_of(value.trim_end_matches([',', ')', '}', ':']), "true false null nil none undefined")
}
