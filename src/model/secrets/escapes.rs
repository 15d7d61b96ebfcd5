//! Colour codes and escaped characters, which end in a letter or digit and so hide where the next word starts.

/// The escape character, as itself, as `printable` leaves it, and as JSON, shells and other languages spell it.
const ESCAPE_SPELLINGS: [&str; 8] = ["\x1b", "\u{fffd}", "\\u001b", "\\u001B", "\\x1b", "\\x1B", "\\033", "\\e"];

/// A text less its colour codes.
pub(super) struct Uncoloured {
    pub text: String,
    /// Where the codes stood, in rising order.
    pub gaps: Vec<usize>,
}

/// `None` if the text has no colour code.
pub(super) fn remove_colours(text: &str) -> Option<Uncoloured> {
    if !text.contains(['\x1b', '\u{fffd}', '\\']) {
        return None;
    }
    let mut kept = String::with_capacity(text.len());
    let mut gaps = Vec::new();
    for piece in text.split_inclusive(['m', 'K', 'B']) {
        kept.push_str(piece);
        if let Some(length) = before_final_code(&kept).map(str::len) {
            kept.truncate(length);
            gaps.truncate(gaps.partition_point(|gap| *gap < length));
            gaps.push(length);
        }
    }
    (!gaps.is_empty()).then_some(Uncoloured { text: kept, gaps })
}

/// What precedes the colour code that ends the text. `grep` adds codes that end in `K`, and `tput` adds `(B`.
fn before_final_code(text: &str) -> Option<&str> {
    let is_parameter = |c: char| c.is_ascii_digit() || c == ';' || c == ':';
    let start = match text.strip_suffix(['m', 'K']) {
        Some(code) => code.trim_end_matches(is_parameter).strip_suffix('[')?,
        None => text.strip_suffix("(B")?,
    };
    ESCAPE_SPELLINGS.iter().find_map(|escape| start.strip_suffix(escape))
}

/// How many bytes from `at` finish an escape such as `\n`, `\u0022` or `%20`, whose first byte is just before `at`.
pub(super) fn escape_length(bytes: &[u8], at: usize) -> Option<usize> {
    let is_hex = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
    match bytes[at.checked_sub(1)?..] {
        [b'\\', b'n' | b'r' | b't' | b'f' | b'v' | b'b', ..] => Some(1),
        [b'\\', b'u', a, b, c, d, ..] if is_hex(&[a, b, c, d]) => Some(5),
        [b'\\', b'x' | b'0', a, b, ..] if is_hex(&[a, b]) => Some(3),
        [b'%', a, b, ..] if is_hex(&[a, b]) => Some(2),
        _ => None,
    }
}
