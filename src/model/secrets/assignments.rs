//! Secrets that can be told by the name in front of them.

use std::ops::Range;

use super::{MASK, run_length};

fn ends_with(name: &str, suffix: &str) -> bool {
    name.len()
        .checked_sub(suffix.len())
        .is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(suffix.as_bytes()))
}

fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether a variable, option or key of this name holds a secret: `apiKey` and `DB_PASS` do, `tokens` does not.
pub fn is_secret_name(name: &str) -> bool {
    let ends_with_any = |name: &str, list: &str| list.split(' ').any(|suffix| ends_with(name, suffix));
    let is_variable = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    if ends_with(name, "key") {
        let kind = name[..name.len() - "key".len()].trim_end_matches(['_', '-', '.']);
        return ends_with_any(kind, "api access private secret signing encryption auth license master account")
            || (is_variable && name.ends_with("_KEY"));
    }
    ends_with_any(name, "password passwd passphrase secret token credential credentials authorization secret_key_base")
        || (is_variable && ends_with_any(name, "_PASS _PWD _AUTH _PAT"))
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn after_blanks(text: &str, at: usize) -> usize {
    at + run_length(&text.as_bytes()[at..], |byte| byte == b' ' || byte == b'\t')
}

/// A word is judged by this much of it. Reading all of each one that is then passed over would take quadratic time.
const GLANCE: usize = 200;

/// The start of a word or quoted string, without its quotes.
struct Word<'a> {
    text: &'a str,
    start: usize,
    quoted: bool,
    /// The whole text, and where in it the word or its quote stands.
    origin: (&'a str, usize),
}

impl<'a> Word<'a> {
    fn at(text: &'a str, at: usize) -> Self {
        Self { origin: (text, at), ..Self::whole(&text[..text.floor_char_boundary(at + GLANCE)], at) }
    }

    fn whole(text: &'a str, at: usize) -> Self {
        let rest = &text.as_bytes()[at..];
        let (start, length) = match rest {
            [quote @ (b'"' | b'\'' | b'`'), inside @ ..] => {
                let mut escaped = false;
                let end = inside.iter().position(|byte| {
                    let ends = *byte == b'\n' || (byte == quote && !escaped);
                    escaped = *byte == b'\\' && !escaped;
                    ends
                });
                (at + 1, end.unwrap_or(inside.len()))
            }
            // JSON inside a JSON string.
            [b'\\', b'"', inside @ ..] => (at + 2, run_length(inside, |byte| !b"\\\"\n".contains(&byte))),
            _ => (at, run_length(rest, |byte| !byte.is_ascii_whitespace() && !b"\"'`&;".contains(&byte))),
        };
        Self { text: &text[start..start + length], start, quoted: start != at, origin: (text, at) }
    }

    fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Where it is, unless it only stands for a secret.
    fn secret(&self) -> Option<Range<usize>> {
        let is_variable = self.text.strip_prefix('$').is_some_and(|name| {
            name.starts_with(['{', '(']) || name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        });
        let is_placeholder = is_variable
            || self.text.starts_with(MASK)
            || !self.text.contains(char::is_alphanumeric)
            || is_one_of(self.text, "true false null none undefined");
        (!is_placeholder).then(|| self.start..Self::whole(self.origin.0, self.origin.1).end())
    }

    /// Whether it is unlike a word of a sentence, or a call in source code.
    fn is_opaque(&self) -> bool {
        if self.text.contains('(') {
            return false;
        }
        let word = self.text.trim_end_matches(['.', ',', ')', ':', '!', '?']);
        word.len() >= 20 || (word.len() >= 6 && word.contains(|c: char| c.is_ascii_digit() || "!@#$%^*+=:".contains(c)))
    }
}

/// The secret that the name starting at `at` is given.
pub fn value(text: &str, at: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let end = at + run_length(&bytes[at..], |byte| byte.is_ascii_alphanumeric());
    // Nearly every word leaves here: it is in the middle of a name, or is a plain word before another.
    let next = *bytes.get(end)?;
    let is_lone = at == 0 || !is_name_byte(bytes[at - 1]);
    let is_bearer = text[at..end].eq_ignore_ascii_case("bearer");
    if is_name_byte(next) || (next == b' ' && is_lone && !is_bearer && !matches!(bytes.get(end + 1), Some(b'=' | b':')))
    {
        return None;
    }
    let start = at - bytes[..at].iter().rev().take_while(|byte| is_name_byte(**byte)).count();
    let name = &text[start..end];
    if is_bearer && next == b' ' {
        return Some(Word::at(text, end + 1)).filter(|word| word.text.len() >= 12 && word.is_opaque())?.secret();
    }
    let is_cookie = is_one_of(name, "cookie set-cookie");
    if !is_cookie && !is_secret_name(name) {
        return None;
    }

    let sign = after_blanks(text, end + run_length(&bytes[end..], |byte| b"\\\"']".contains(&byte)));
    let (word, is_certain) = match &bytes[sign..] {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (Word::at(text, after_blanks(text, sign + 2)), false),
        [b'=', ..] => {
            let word = Word::at(text, if sign == end { sign + 1 } else { after_blanks(text, sign + 1) });
            (word, sign == end || starts_line(text, start))
        }
        // A path and a line number.
        [b':', b'0'..=b'9', ..] if start > 0 && bytes[start - 1] == b'/' => return None,
        [b':', ..] => {
            let word = Word::at(text, after_blanks(text, sign + 1));
            let ends_line = matches!(bytes.get(word.end()), None | Some(b'\n' | b'\r'));
            let is_yaml = ends_line && starts_line(text, start) && bytes[start].is_ascii_lowercase();
            (word, is_yaml || name.contains(['_', '-']))
        }
        [first, ..] if name.starts_with("--") && next == b' ' && *first != b'-' => {
            let word = Word::at(text, sign);
            let prose = "flag flags option options argument parameter is to and or for in with when the as on from";
            let is_prose = is_one_of(word.text.trim_end_matches(['.', ',']), prose);
            (word, !is_prose)
        }
        _ => return None,
    };
    if is_cookie {
        let length = || run_length(&bytes[word.start..], |byte| !b"\r\n\"'".contains(&byte));
        return (word.text.contains('=') && !word.text.starts_with(MASK))
            .then(|| word.start..word.start + length())
            .filter(|cookies| !cookies.is_empty());
    }
    if ends_with(name, "authorization") && !word.quoted && is_one_of(word.text, "bearer basic token digest apikey") {
        return Word::at(text, after_blanks(text, word.end())).secret();
    }
    (is_certain || word.quoted || word.is_opaque()).then(|| word.secret())?
}

fn starts_line(text: &str, at: usize) -> bool {
    let before = text[..at].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

/// The password in `-u name:password`, as curl takes it.
pub fn user_option(text: &str, at: usize) -> Option<Range<usize>> {
    let option = ["-u ", "--user "].into_iter().find(|option| text[at..].starts_with(option))?;
    let word = Word::at(text, at + option.len());
    let (user, password) = word.text.split_once(':')?;
    // Containers take `-u 1000:1000`, `date -u +%H:%M` a format, and many tools an address.
    let is_other = user.starts_with(|c: char| !c.is_ascii_alphabetic()) || password.starts_with("//");
    (!is_other).then(|| Word { text: password, start: word.start + user.len() + 1, ..word }.secret())?
}
