//! What a box or a status word says.

use crate::model::task::DONE_WORDS;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    Open,
    Done,
    Deferred,
    Cancelled,
    /// The task has no box or status at all.
    Absent,
}

const WORDS: [(Mark, &[&str]); 4] = [
    (Mark::Done, &DONE_WORDS),
    (Mark::Deferred, &["blocked", "deferred", "on hold", "postponed"]),
    (Mark::Cancelled, &["cancelled", "canceled"]),
    (
        Mark::Open,
        &["todo", "to do", "open", "pending", "planned", "not started", "not done", "not complete", "incomplete"],
    ),
];
const UNDER_WAY: [&str; 9] =
    ["wip", "in progress", "doing", "started", "partial", "review", "in review", "failed", "skipped"];

const CHECK_MARKS: [char; 7] = ['✓', '✔', '✅', '☑', '☒', '√', '🗹'];
pub const EMPTY_BOXES: [char; 5] = ['☐', '□', '⬜', '🔲', '◻'];
/// Beside boxes these say that a task is unfinished. Elsewhere they are decoration.
const PICTURES: [char; 9] = ['❌', '✗', '🔄', '⏳', '🚧', '⏸', '🟡', '🔴', '⭕'];
/// Asks for the emoji form of the character before it.
const AS_EMOJI: char = '\u{fe0f}';
const LONGEST_WORD: usize = 24;

impl Mark {
    /// The mark of a status such as `in_progress` or `Done (see below)`, by the words that it starts with.
    pub fn of_status(status: &str) -> Option<Self> {
        let words = words(status);
        let starts =
            |phrase: &str| words.strip_prefix(phrase).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
        let by_word = Self::of_phrase(starts);
        // "Done: no" and an unfilled "done / pending" are no claim that it is done.
        let is_doubtful = words.split(' ').any(|word| matches!(word, "no" | "not" | "false" | "pending" | "except"));
        match by_word {
            Some(Self::Done) if is_doubtful => Some(Self::Open),
            Some(mark) => Some(mark),
            None => read_symbol(status.trim_start_matches(['*', '_', '`', ' '])).map(|found| found.mark),
        }
    }

    /// The mark of a text that is a status word and nothing else.
    pub fn of_word(text: &str) -> Option<Self> {
        let words = words(text);
        Self::of_phrase(|phrase| phrase == words)
    }

    fn of_phrase(fits: impl Fn(&str) -> bool) -> Option<Self> {
        let mut known = WORDS.into_iter().chain([(Self::Open, &UNDER_WAY[..])]);
        known.find(|(_, phrases)| phrases.iter().any(|phrase| fits(phrase))).map(|(mark, _)| mark)
    }
}

/// The first few words in lower case, with single spaces between them.
fn words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.take(3).collect::<Vec<_>>().join(" ").to_lowercase()
}

/// How sure it is that something is a box.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// An unknown word or an emoji, which is a box only beside real ones.
    Doubtful,
    /// A short mark, which is a box at the start of a list item.
    Likely,
    /// `[ ]`, `[x]`, `☐` or a status word.
    Sure,
}

#[derive(Debug, Clone, Copy)]
pub struct Checkbox<'a> {
    pub mark: Mark,
    pub certainty: Certainty,
    /// Kiro's `[ ]*`.
    pub optional: bool,
    /// What follows it.
    pub title: &'a str,
}

/// The box at the start of `text`, which may be bold or struck through.
pub fn read_box(text: &str) -> Option<Checkbox<'_>> {
    let text = text.trim_start_matches(['*', '_', '~', '\\']);
    let Some(inside) = text.strip_prefix(['[', '［']) else { return read_symbol(text) };
    let (inside, rest) = inside.split_once([']', '］'])?;
    let (mark, certainty) = read_mark(inside.trim_end_matches('\\'))?;
    let is_link = match certainty {
        Certainty::Doubtful => rest.starts_with(['(', '[', ']']),
        _ => rest.starts_with('(') && !inside.trim().is_empty(),
    };
    let optional = rest.strip_prefix("\\*").or_else(|| rest.strip_prefix('*'));
    let optional = optional.filter(|title| title.starts_with(char::is_whitespace));
    (!is_link).then(|| Checkbox {
        mark,
        certainty,
        optional: optional.is_some(),
        title: optional.unwrap_or(rest).trim(),
    })
}

fn read_symbol(text: &str) -> Option<Checkbox<'_>> {
    let symbol = text.chars().next()?;
    let (mark, certainty) = match symbol {
        '☑' | '☒' => (Mark::Done, Certainty::Sure),
        _ if EMPTY_BOXES.contains(&symbol) => (Mark::Open, Certainty::Sure),
        _ if CHECK_MARKS.contains(&symbol) => (Mark::Done, Certainty::Doubtful),
        _ if PICTURES.contains(&symbol) => (Mark::Open, Certainty::Doubtful),
        _ => return None,
    };
    let title = text[symbol.len_utf8()..].trim_start_matches(AS_EMOJI).trim();
    Some(Checkbox { mark, certainty, optional: false, title })
}

fn read_mark(inside: &str) -> Option<(Mark, Certainty)> {
    let mark = inside.trim().trim_end_matches(AS_EMOJI);
    match mark {
        "" if inside.is_empty() => return Some((Mark::Open, Certainty::Likely)),
        "" => return Some((Mark::Open, Certainty::Sure)),
        "x" | "X" | "ｘ" => return Some((Mark::Done, Certainty::Sure)),
        "!" => return Some((Mark::Deferred, Certainty::Likely)),
        // spec-kit's sign for "parallel".
        "P" | "P?" => return None,
        _ if mark.strip_prefix(CHECK_MARKS) == Some("") => return Some((Mark::Done, Certainty::Sure)),
        _ => {}
    }
    let length = mark.chars().take(LONGEST_WORD + 1).count();
    if length > LONGEST_WORD || mark.starts_with(['[', '^']) {
        return None;
    }
    if let Some(exact) = Mark::of_word(mark) {
        return Some((exact, Certainty::Sure));
    }
    // Dates, citations and ids are no boxes, unless a status comes first as in `[blocked by 3]`.
    if mark.contains(|c: char| c.is_ascii_digit()) {
        return Mark::of_status(mark).map(|status| (status, Certainty::Doubtful));
    }
    let by_start = Mark::of_status(mark).filter(|status| *status != Mark::Done);
    let is_short = length == 1 || (length <= 3 && !mark.contains(char::is_alphanumeric));
    Some((by_start.unwrap_or(Mark::Open), if is_short { Certainty::Likely } else { Certainty::Doubtful }))
}
