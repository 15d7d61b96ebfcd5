//! Private keys in PEM's format.

use std::ops::Range;

use super::run_length;

const DASHES: &str = "-----";
const FIELDS: [&str; 4] = ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"];

/// The key that starts at `at`. A header with no key after it is only a mention, as in source code or an error.
pub(super) fn find(text: &str, at: usize) -> Option<Range<usize>> {
    let start = at + marker_length(&text[at..], "-----BEGIN ")?;
    // Looking no further than the next marker keeps a text of many headers linear.
    let rest = &text[start..];
    let body = &rest[..rest.find(DASHES).unwrap_or(rest.len())];
    // A diff puts one more dash in front.
    let footer = body.len() + usize::from(rest[body.len()..].starts_with("------"));
    let end = marker_length(&rest[footer..], "-----END ").map(|length| start + footer + length);

    let mut key_length = None;
    let mut other_lines = 0;
    let mut has_short_line = false;
    for (offset, line) in lines(body) {
        let content = line.trim_matches(|c: char| !is_base64(c));
        if is_key_line(content) {
            key_length = Some(offset + line.trim_end_matches(|c| !is_base64(c)).len());
            other_lines = 0;
        } else if content.contains(char::is_alphanumeric) && !FIELDS.iter().any(|field| line.contains(field)) {
            has_short_line |= content.chars().all(is_base64);
            other_lines += 1;
        }
        // A log puts its own words in front of the key's short last line, and of the footer.
        if other_lines > 2 {
            return key_length.map(|length| at..start + length);
        }
    }
    let whole = end.filter(|_| key_length.is_some() || has_short_line);
    whole.or(key_length.map(|length| start + length)).map(|end| at..end)
}

/// The length of the header or footer that the text starts with.
fn marker_length(text: &str, opening: &str) -> Option<usize> {
    let rest = text.strip_prefix(opening)?;
    let (label, rest) = rest.split_at(run_length(rest.as_bytes(), |byte| byte.is_ascii_alphanumeric() || byte == b' '));
    (label.contains("PRIVATE KEY") && rest.starts_with(DASHES)).then(|| opening.len() + label.len() + DASHES.len())
}

/// Each line with its offset. In JSON a line ends in a literal `\n`.
fn lines(body: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = body.split('\n').flat_map(|line| line.split("\\n")).map(|line| line.trim_end_matches("\\r"));
    lines.map(|line| (line.as_ptr().addr() - body.as_ptr().addr(), line))
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/=".contains(c)
}

fn is_key_line(content: &str) -> bool {
    let shortest = if content.chars().all(is_base64) { 16 } else { 40 };
    content.split(|c| !is_base64(c)).any(|run| run.len() >= shortest && run.contains(char::is_uppercase))
}
