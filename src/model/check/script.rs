//! A check's shell command, and where it takes the changed files.
//!
//! File names never become part of the command's text. They reach the shell as variables, and all that is done here is
//! to quote those, so no name can be split or run.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A shell command. `$OUTPUT_PATH` is the changed files; with `$OUTPUT_FILE` it runs once for each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Script(pub String);

/// One use of `$OUTPUT_PATH` or `$OUTPUT_FILE`.
struct Mention {
    /// Its place in the command, with its quotes if it is a word of its own.
    span: Range<usize>,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `$OUTPUT_PATH` as a word of its own, where several words can stand.
    List,
    /// `$OUTPUT_FILE` as a word of its own.
    Word,
    /// Part of a word, or the target of a redirection, and outside quotes.
    Bare,
    /// Part of a quoted text or a here-document, where the shell's own rules serve.
    Enclosed,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Parentheses,
    Backticks,
    DoubleQuotes,
    SingleQuotes,
}

impl Script {
    pub const VARIABLES: [&str; 2] = ["OUTPUT_PATH", "OUTPUT_FILE"];

    pub fn takes_files(&self) -> bool {
        !self.mentions().is_empty()
    }

    /// Whether a `!` stands where a command could start. In `[ ! -e file ]` it does not.
    pub fn negates(&self) -> bool {
        let starts_command = |before: &str| {
            let before = before.trim_end_matches([' ', '\t']);
            let last_word = before.rsplit([' ', '\t', '\n', ';']).next();
            before.is_empty()
                || before.ends_with(['\n', ';', '&', '|', '(', '{'])
                || matches!(last_word, Some("if" | "elif" | "then" | "else" | "while" | "until" | "do"))
        };
        let is_word = |at: usize| self.0[at + 1..].starts_with([' ', '\t', '(']);
        self.0.match_indices('!').any(|(at, _)| is_word(at) && starts_command(&self.0[..at]))
    }

    /// Whether one run can take several files. Otherwise it runs once for each.
    pub fn takes_many(&self) -> bool {
        self.mentions().iter().all(|mention| mention.form == Form::List)
    }

    /// The text for a run on one file, which both variables hold.
    pub fn for_one(&self) -> String {
        self.rewritten("\"$OUTPUT_FILE\"")
    }

    /// The text for a run on `count` files, which are the shell's arguments.
    pub fn for_many(&self, count: usize) -> String {
        // They are copied to variables because "$@" means something else inside a function or after `set`.
        let copies: String = (1..=count).map(|number| format!("_f{number}=${{{number}}} ")).collect();
        let words: Vec<_> = (1..=count).map(|number| format!("\"$_f{number}\"")).collect();
        format!("{copies}; set --; {}", self.rewritten(&words.join(" ")))
    }

    /// The script with `replacement` in place of the files, in each command whose words so far `picks` accepts.
    /// `None` if there is no such command.
    pub fn replace_files(&self, picks: impl Fn(&[&str]) -> bool, replacement: &str) -> Option<Self> {
        let mut text = self.0.clone();
        let whole_words = self.mentions().into_iter().filter(|mention| matches!(mention.form, Form::List | Form::Word));
        for Mention { span, .. } in whole_words.rev() {
            let before = self.0[..span.start].replace("\\\n", " ");
            let command = before.rsplit([';', '&', '|', '(', '\n']).next().unwrap_or_default();
            if picks(&command.split_whitespace().collect::<Vec<_>>()) {
                text.replace_range(span, replacement);
            }
        }
        (text != self.0).then_some(Self(text))
    }

    fn rewritten(&self, words: &str) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for Mention { span, form } in self.mentions() {
            text.push_str(&self.0[copied..span.start]);
            copied = span.end;
            match form {
                Form::List | Form::Word => text.push_str(words),
                Form::Bare => text.extend(["\"", &self.0[span], "\""]),
                Form::Enclosed => text.push_str(&self.0[span]),
            }
        }
        text + &self.0[copied..]
    }

    fn mentions(&self) -> Vec<Mention> {
        let text = self.0.as_str();
        let bytes = text.as_bytes();
        let mut mentions = Vec::new();
        let mut stack = Vec::new();
        let mut at = 0;
        let mut document_end = None;
        while at < bytes.len() {
            let within = stack.last().copied();
            let is_quoted = matches!(within, Some(Within::DoubleQuotes | Within::SingleQuotes));
            let starts_word = !is_quoted && (at == 0 || b" \t\n;&|(`<>".contains(&bytes[at - 1]));
            let mention = starts_word.then(|| whole_word(text, at)).flatten().or_else(|| {
                let span = at..at + variable_length(&bytes[at..])?;
                Some(Mention { span, form: if is_quoted { Form::Enclosed } else { Form::Bare } })
            });
            if let Some(mention) = mention {
                at = mention.span.end;
                mentions.push(mention);
                continue;
            }
            match (within, &bytes[at..]) {
                (Some(Within::SingleQuotes), [b'\'', ..])
                | (Some(Within::DoubleQuotes), [b'"', ..])
                | (Some(Within::Backticks), [b'`', ..])
                | (Some(Within::Parentheses), [b')', ..]) => drop(stack.pop()),
                (Some(Within::SingleQuotes), _) => {}
                // `sh -c "lint \$OUTPUT_FILE"` leaves the variable to the inner shell.
                (_, [b'\\', rest @ ..]) => {
                    at += 1;
                    mentions.extend(variable_length(rest).map(|_| Mention { span: at..at, form: Form::Enclosed }));
                }
                (_, [b'`', ..]) => stack.push(Within::Backticks),
                (Some(Within::DoubleQuotes), [b'$', b'(', ..]) => {
                    stack.push(Within::Parentheses);
                    at += 1;
                }
                (Some(Within::DoubleQuotes), _) => {}
                (_, [b'(', ..]) => stack.push(Within::Parentheses),
                (_, [b'"', ..]) => stack.push(Within::DoubleQuotes),
                (_, [b'\'', ..]) => stack.push(Within::SingleQuotes),
                (_, [b'#', ..]) if starts_word => at += text[at..].find('\n').unwrap_or(text.len() - at) - 1,
                (_, [b'<', b'<', ..]) => {
                    at += 1;
                    let word = text[at + 1..].trim_start_matches(['-', ' ', '\'', '"', '\\']);
                    let word = word.split(|c: char| !c.is_alphanumeric() && c != '_').next();
                    document_end = word.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
                }
                (_, [b'\n', ..]) if document_end.is_some() => {
                    let end = document_end.take();
                    let body = text[at + 1..].split_inclusive('\n').take_while(|line| Some(line.trim()) != end);
                    let length: usize = body.map(str::len).sum();
                    if (at..=at + length).any(|place| variable_length(&bytes[place..]).is_some()) {
                        mentions.push(Mention { span: at..at, form: Form::Enclosed });
                    }
                    at += length;
                }
                _ => {}
            }
            at += 1;
        }
        mentions
    }
}

/// The length of the `$OUTPUT_…` or `${OUTPUT_…}` that `bytes` starts with.
fn variable_length(bytes: &[u8]) -> Option<usize> {
    let name = bytes.strip_prefix(b"${").or_else(|| bytes.strip_prefix(b"$"))?;
    let rest = Script::VARIABLES.iter().find_map(|variable| name.strip_prefix(variable.as_bytes()))?;
    if rest.first().is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_') {
        return None;
    }
    let mut depth = usize::from(bytes[1] == b'{');
    let inside = rest.iter().take_while(|byte| {
        let is_open = depth > 0;
        depth = (depth + usize::from(**byte == b'{')).saturating_sub(usize::from(**byte == b'}'));
        is_open
    });
    Some(bytes.len() - rest.len() + inside.count())
}

/// The mention at `at`, if the word there is nothing but one of the variables, bare or quoted.
fn whole_word(text: &str, at: usize) -> Option<Mention> {
    let rest = &text.as_bytes()[at..];
    let quotes = usize::from(matches!(rest[0], b'"' | b'\''));
    let length = variable_length(&rest[quotes..])?;
    let name = text[at + quotes..at + quotes + length].trim_matches(['$', '{', '}']);
    let end = length + 2 * quotes;
    let is_whole = Script::VARIABLES.contains(&name)
        && (quotes == 0 || rest.get(end - 1) == rest.first())
        && rest.get(end).is_none_or(|byte| b" \t\n;&|)`<>".contains(byte));
    let takes_one = name == "OUTPUT_FILE" || text[..at].trim_end().ends_with(['<', '>']);
    is_whole.then(|| Mention { span: at..at + end, form: if takes_one { Form::Word } else { Form::List } })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_of_its_own_takes_all_the_files() {
        for word in ["$OUTPUT_PATH", "${OUTPUT_PATH}", "\"$OUTPUT_PATH\"", "'$OUTPUT_PATH'"] {
            let script = Script(format!("# it's\necho \"$(lint {word})\""));
            assert!(script.takes_many(), "{word}");
            assert_eq!(script.rewritten("A B"), "# it's\necho \"$(lint A B)\"");
        }
    }

    #[test]
    fn any_other_use_takes_one_file_and_is_quoted() {
        for (given, expected) in [
            ("a $OUTPUT_FILE", "a \"$OUTPUT_FILE\""),
            ("a --x=$OUTPUT_PATH", "a --x=\"$OUTPUT_PATH\""),
            ("a --x=\"$OUTPUT_PATH\"", "a --x=\"$OUTPUT_PATH\""),
            ("a < $OUTPUT_PATH", "a < \"$OUTPUT_FILE\""),
            ("a ${OUTPUT_FILE%.ts}.js", "a \"${OUTPUT_FILE%.ts}\".js"),
            ("sh -c 'a \"$OUTPUT_PATH\"'", "sh -c 'a \"$OUTPUT_PATH\"'"),
            ("a <<E\nit's $OUTPUT_PATH\nE\nb $OUTPUT_PATH", "a <<E\nit's $OUTPUT_PATH\nE\nb \"$OUTPUT_FILE\""),
        ] {
            let script = Script(given.to_owned());
            assert!(script.takes_files() && !script.takes_many(), "{given}");
            assert_eq!(script.for_one(), expected);
        }
    }

    #[test]
    fn other_variables_and_comments_take_no_files() {
        assert!(!Script("a $OUTPUT_PATHS $OUTPUT_FILE_2 # $OUTPUT_PATH".to_owned()).takes_files());
    }

    #[test]
    fn no_command_upsets_the_scanner() {
        let pieces = "$OUTPUT_PATH|${OUTPUT_FILE|}|'|\"|`|$(|)|\\|\n| |#|<<|E|é|<".split('|').collect::<Vec<_>>();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let script = Script((0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect());
            assert!(script.takes_files() || script.for_one() == script.0);
        }
    }
}
