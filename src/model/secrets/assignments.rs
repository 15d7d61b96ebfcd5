//! Secrets that can be told by the name in front of them.

use std::ops::Range;

use super::escapes::escape_length;
use super::names::{ends_with, holds_secret, is_one_of, is_secret_name, is_variable};
use super::word::Word;
use super::{MASK, TextKind, after_blanks, is_name_byte, run_length};

const AUTHORIZATION_SCHEMES: &str = "bearer basic token digest apikey";
/// What follows an option in a sentence about it.
const WORDS_AFTER_OPTIONS: &str =
    "flag flags option options argument parameter is to and or for in with when the as on from must requires";
/// What follows a colon in a type annotation or in a test's result.
const WORDS_AFTER_COLONS: &str = "str string bytes int number bool boolean any unknown ok passed failed skipped error \
    required missing invalid expired unset";

/// A name, with the text around it.
struct Name<'a> {
    before: &'a str,
    text: &'a str,
}

/// The secret that is given to the name whose last run of letters and digits is `part`.
pub(super) fn value(text: &str, part: Range<usize>, kind: TextKind) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let end = part.end;
    if is_name_byte(*bytes.get(end)?) {
        return None;
    }
    if bytes[end] == b' ' && text[part.clone()].eq_ignore_ascii_case("bearer") {
        return Some(Word::at(text, end + 1)).filter(|word| word.text().len() >= 12 && word.is_opaque())?.secret();
    }
    let name = Name::ending_with(text, part);
    let sign = after_blanks(text, end + run_length(&bytes[end..], |byte| b"\\\"']".contains(&byte)));
    let after_sign = |length: usize| Word::at(text, after_blanks(text, sign + length));
    let (word, form) = match &bytes[sign..] {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (after_sign(2), Form::Other),
        [b'=', ..] if sign == end => (Word::at(text, sign + 1), Form::Equals),
        [b'=', ..] => (after_sign(1), Form::SpacedEquals),
        [b':', b' ' | b'\t', ..] => (after_sign(1), Form::Colon),
        // A path and a line number.
        [b':', b'0'..=b'9', ..] if name.before.ends_with('/') => return None,
        [b':', ..] => (after_sign(1), Form::Other),
        [first, ..] if name.is_option() && bytes[end] == b' ' && *first != b'-' => (after_sign(0), Form::Option),
        _ => return None,
    };
    if is_one_of(name.text, "cookie set-cookie") {
        return cookies(text, word);
    }
    if !holds_secret(name.text, &text[word.start..]) {
        return None;
    }
    if ends_with(name.text, "authorization") && is_one_of(word.text(), AUTHORIZATION_SCHEMES) {
        let credentials = Word::at(text, after_blanks(text, word.start + word.text().len()));
        return credentials.secret().filter(|_| kind == TextKind::Text || credentials.is_opaque());
    }
    match form {
        Form::Equals if name.is_for_shell() => name.opening_quote().map_or(word, |quote| word.inside(quote)).secret(),
        _ if word.is_quoted() => word.secret(),
        _ if is_source_code(&name, word, form) => None,
        Form::Equals => word.secret(),
        _ if word.is_opaque() || (kind == TextKind::Text && takes_plain_word(&name, word, form)) => word.secret(),
        _ => None,
    }
}

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `name=value`
    Equals,
    /// `name = value`
    SpacedEquals,
    /// `name: value`
    Colon,
    /// `--name value`
    Option,
    /// `name => value`, `name := value` or `name:value`
    Other,
}

impl<'a> Name<'a> {
    fn ending_with(text: &'a str, part: Range<usize>) -> Self {
        let bytes = text.as_bytes();
        let first = part.start - bytes[..part.start].iter().rev().take_while(|byte| is_name_byte(**byte)).count();
        let start = (first + escape_length(bytes, first).unwrap_or(0)).min(part.start);
        Self { before: &text[..start], text: &text[start..part.end] }
    }

    fn is_option(&self) -> bool {
        self.text.starts_with("--")
    }

    fn is_for_shell(&self) -> bool {
        self.is_option() || is_variable(self.text)
    }

    /// The quote of `"DB_PASSWORD=two words"`. After `sh -c` the quotes hold a whole command instead.
    fn opening_quote(&self) -> Option<&'a str> {
        let outside = self.before.strip_suffix(['"', '\''])?;
        let opens = outside.is_empty() || outside.ends_with([' ', '[', ',']);
        (opens && !outside.ends_with("c ")).then(|| &self.before[outside.len()..])
    }

    fn preceding_text(&self) -> &'a str {
        self.before.trim_end_matches([' ', '\t'])
    }

    fn starts_line(&self) -> bool {
        let before = self.preceding_text();
        before.is_empty() || before.ends_with('\n') || before.ends_with("\\n")
    }
}

/// Whether a value that looks like any word is a secret all the same, as in a file of settings or a header.
fn takes_plain_word(name: &Name, word: Word, form: Form) -> bool {
    let value = word.text().trim_start_matches('&').trim_end_matches(['.', ',', ')', ':']);
    match form {
        Form::Option => !is_one_of(value, WORDS_AFTER_OPTIONS),
        Form::SpacedEquals => name.starts_line(),
        Form::Colon => {
            let rest = word.rest_of_line().trim_start();
            let is_last = rest.is_empty() || rest.starts_with(['#', '"', '\'', '}']) || word.text().ends_with(',');
            let is_key = if name.text.contains(['_', '-']) {
                name.starts_line() || name.preceding_text().ends_with(['"', '\'', '{', ',', '>', '-', ':'])
            } else {
                name.starts_line() && name.text.starts_with(char::is_lowercase)
            };
            is_key && is_last && !name.text.starts_with("test") && !is_one_of(value, WORDS_AFTER_COLONS)
        }
        Form::Equals | Form::Other => false,
    }
}

/// Whether the value is an expression, such as `get_token(user)`, `self.token` or `Option<String>`.
fn is_source_code(name: &Name, word: Word, form: Form) -> bool {
    let value = word.text();
    let length = run_length(value.as_bytes(), |byte| byte.is_ascii_alphabetic() || b"_.:".contains(&byte));
    let (path, rest) = value.split_at(length);
    let closes = |bracket: char| rest.contains(bracket) || word.rest_of_line().contains(bracket);
    let is_call = match rest.as_bytes() {
        [b'(' | b'['] => true,
        [b'(', ..] | [b'!', b'(', ..] => closes(')'),
        [b'[', ..] => !rest.starts_with(MASK) && closes(']'),
        [b'<', ..] => closes('>'),
        _ => false,
    };
    let is_whole = matches!(rest, "" | "," | ")" | "),");
    let is_attribute = path.split_once('.').is_some_and(|(owner, field)| {
        is_one_of(owner, "self this process os config settings") || is_secret_name(field)
    });
    let is_namesake = (path.contains('_') && is_secret_name(path)) || name.text == path || path == "token";
    let is_reference = !path.is_empty() && (is_attribute || is_namesake);
    let is_indented = name.before.ends_with("  ") || name.before.ends_with('\t');
    let is_argument = is_whole && !rest.is_empty();
    match form {
        Form::Option => false,
        Form::Equals if value == name.text && name.text.contains('_') => true,
        Form::Equals => !path.is_empty() && (is_call || (is_argument && is_reference)),
        Form::SpacedEquals if is_indented && is_whole && path.contains('.') => true,
        Form::Colon if is_argument && path.starts_with(char::is_uppercase) && ends_with(path, "Token") => true,
        _ => is_call || (is_whole && is_reference) || is_one_of(value, "await new"),
    }
}

/// All that a `Cookie` header holds.
fn cookies(text: &str, first: Word) -> Option<Range<usize>> {
    let has_pairs = first.text().contains('=') && !first.text().starts_with(MASK);
    let length = || run_length(&text.as_bytes()[first.start..], |byte| !b"\r\n\"'".contains(&byte));
    has_pairs.then(|| first.start..first.start + length()).filter(|cookies| !cookies.is_empty())
}
