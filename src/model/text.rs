//! Making users' text fit a line, and safe to print.

use std::borrow::Cow;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

/// At most `limit` characters, ending in an ellipsis if some were cut.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    match text.chars().nth(limit) {
        None => Cow::Borrowed(text),
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// At most `limit` characters. A message starts at one end of a long text, and a stream finishes at the other.
pub fn both_ends(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit || text.chars().nth(limit).is_none() {
        return text.into();
    }
    let end = text.char_indices().rev().take(limit / 2).last().map_or(text.len(), |(at, _)| at);
    format!("{}{}", shorten(text, limit / 2), &text[end..]).into()
}

/// Replaces whatever a terminal would act on rather than show. Line ends and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(acts) {
        Cow::Owned(text.replace("\r\n", "\n").replace(acts, "\u{fffd}"))
    } else {
        Cow::Borrowed(text)
    }
}

/// Printable, on one line, and at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    if is_plain_line(text, limit) {
        return text.to_owned();
    }
    let words: Vec<_> = text.split_whitespace().take(limit).collect();
    printable(&shorten(&words.join(" "), limit)).into_owned()
}

/// Whether it is ASCII that `one_line` would leave as it is, as most text is.
fn is_plain_line(text: &str, limit: usize) -> bool {
    let follows = |last: u8, byte: u8| (byte.is_ascii_graphic() || (byte == b' ' && last != b' ')).then_some(byte);
    text.len() <= limit && text.bytes().try_fold(b' ', follows).is_some_and(|last| last != b' ')
}

/// "1 run", "2 runs".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and 3 more". Empty if there are no names.
pub fn listed(names: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(most).map(|name| one_line(&name, 100)).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The way to `path` from `directory`. Both start from the same place.
pub fn relative_path(path: &Path, directory: &Path) -> PathBuf {
    let found = directory.ancestors().enumerate().find_map(|(up, above)| Some((up, path.strip_prefix(above).ok()?)));
    found.map_or_else(|| path.to_owned(), |(up, rest)| Path::new(&"../".repeat(up)).join(rest))
}

/// A path as it is stored and shown: with `/` between its parts on every system, so that bash takes it too.
pub fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

/// One literal shell word, quoted only if it has to be.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    if !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./:=@%+,".contains(c)) {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_line_is_one_that_tidying_would_not_change() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String = (0..random.usize(1..7))
                .filter_map(|_| random.choice(b"aaa~  \t\n\x7f").map(|&byte| byte as char))
                .collect();
            let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
            assert_eq!(is_plain_line(&text, 4), printable(&shorten(&words, 4)) == text, "{text:?}");
        }
    }
}
