//! Adding a check to the text of a settings file, whose comments and layout stay.
//!
//! No YAML library keeps those. So each place where the check could belong is tried, and the first edit is taken that
//! reads back as the old settings with that one check more.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::model::check::{Check, Rule, Script};
use crate::model::text::one_line;
use crate::workspace::{settings, yaml};

/// How the template shows the setting.
const PLACEHOLDER: &str = "# checks: []";
/// Each try parses the whole file.
const MOST_BRACKETS: usize = 100;

/// The text with `command` among the project's checks. `None` if it is there already.
pub fn add_check(text: &str, command: &str) -> Result<Option<String>> {
    let mut wanted = settings::parse(text)?;
    if wanted.checks.iter().filter_map(Check::command).any(|script| script.0 == command) {
        return Ok(None);
    }
    // Without a name the history would call every one of them `tests_pass`.
    let name = (!wanted.checks.is_empty()).then(|| one_line(command, 60));
    let named = name.as_deref().map(|name| format!(", name: {}", scalar(name))).unwrap_or_default();
    let item = format!("{{ type: tests_pass, command: {}{named} }}", scalar(command));
    wanted.checks.push(Check { name, ..Check::new(Rule::TestsPass { command: Script(command.to_owned()) }) });

    let root = yaml::parse(text, 1)?;
    let keys = root.entries()?;
    let lines = Lines::of(text);
    let edits = match keys.iter().find(|key| &*key.key == "checks") {
        None => with_new_key(&lines, keys.first().map(|first| first.line), &item),
        Some(key) => {
            let next_key = keys.iter().map(|other| other.line).filter(|line| *line > key.line).min();
            with_new_item(&lines, key.line, next_key, &item)
        }
    };
    let found = edits.into_iter().find(|edit| settings::parse(edit).is_ok_and(|settings| settings == wanted));
    found.map(Some).ok_or_else(|| {
        Error::new("the check cannot be added without changing other settings")
            .hint(format!("add it under `checks:` by hand: - {item}"))
    })
}

/// Quoted unless YAML is sure to read it as it stands.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '.')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " ./_-=".contains(c))
        && !text.eq_ignore_ascii_case("null");
    if is_plain { text.to_owned() } else { Value::from(text).to_string() }
}

fn with_new_key(lines: &Lines, first_key: Option<usize>, item: &str) -> Vec<String> {
    let indent = first_key.map_or("", |line| indent_of(lines.get(line)));
    let block = [format!("{indent}checks:"), format!("{indent}  - {item}")];
    let placeholder = lines.lines.iter().position(|line| line.trim_end() == PLACEHOLDER);
    let in_braces = |(at, _): (usize, &str)| inserted(lines.text, at + 1, &format!(" checks: [{item}], "));

    let mut edits = Vec::from_iter(placeholder.map(|index| lines.spliced(index, index + 1, &block)));
    edits.push(lines.spliced(lines.lines.len(), lines.lines.len(), &block));
    edits.extend(first_key.map(|line| lines.spliced(line - 1, line - 1, &block)));
    edits.extend(lines.text.match_indices('{').take(MOST_BRACKETS).map(in_braces));
    edits
}

fn with_new_item(lines: &Lines, key: usize, next_key: Option<usize>, item: &str) -> Vec<String> {
    let below = key + 1..next_key.unwrap_or(lines.lines.len() + 1);
    let is_content = |line: &usize| {
        let content = lines.get(*line).trim();
        !matches!(content, "" | "..." | "---") && !content.starts_with('#')
    };
    let indent = match below.clone().find(is_content) {
        Some(first) => indent_of(lines.get(first)).to_owned(),
        None => format!("{}  ", indent_of(lines.get(key))),
    };
    let last = below.into_iter().rfind(is_content).unwrap_or(key);
    let entry = format!("{indent}- {item}");
    let emptied = lines.get(key).trim_end().replacen(" []", "", 1);

    let mut edits = vec![lines.spliced(last, last, std::slice::from_ref(&entry))];
    edits.push(lines.spliced(key - 1, key, &[emptied, entry]));
    let start = lines.lines[..key - 1].concat().len();
    for (at, _) in lines.text[start..].match_indices(']').take(MOST_BRACKETS) {
        edits.extend([", ", ""].map(|comma| inserted(lines.text, start + at, &format!("{comma}{item}"))));
    }
    edits
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(' ').len()]
}

fn inserted(text: &str, at: usize, addition: &str) -> String {
    [&text[..at], addition, &text[at..]].concat()
}

struct Lines<'a> {
    text: &'a str,
    /// With their line ends.
    lines: Vec<&'a str>,
    newline: &'static str,
}

impl<'a> Lines<'a> {
    fn of(text: &'a str) -> Self {
        let newline = ["\r\n", "\r"].into_iter().find(|newline| text.contains(newline)).unwrap_or("\n");
        let last_character = if newline == "\r" { '\r' } else { '\n' };
        Self { text, lines: text.split_inclusive(last_character).collect(), newline }
    }

    /// Counted from 1.
    fn get(&self, line: usize) -> &'a str {
        self.lines.get(line - 1).unwrap_or(&"")
    }

    /// The text with `new` in place of the lines from index `start` up to `end`.
    fn spliced(&self, start: usize, end: usize, new: &[String]) -> String {
        let mut text: String = self.lines.iter().take(start).copied().collect();
        if !text.is_empty() && !text.ends_with(['\n', '\r']) {
            text += self.newline;
        }
        text.extend(new.iter().flat_map(|line| [line, self.newline]));
        text.extend(self.lines.iter().skip(end).copied());
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW: &str = "{ type: tests_pass, command: npm test }";
    const NAMED: &str = "{ type: tests_pass, command: npm test, name: npm test }";
    const OLD: &str = "{ type: lint_pass, command: x }";

    #[test]
    fn the_check_goes_where_a_person_would_write_it() {
        for (before, after) in [
            ("", "checks:\n  - NEW\n"),
            ("# a\n# checks: []\n# b\n", "# a\nchecks:\n  - NEW\n# b\n"),
            ("loop: {} # a", "loop: {} # a\nchecks:\n  - NEW\n"),
            ("  loop: {}\r\n", "  loop: {}\r\n  checks:\r\n    - NEW\r\n"),
            ("---\nloop: {}\n...\n", "---\nchecks:\n  - NEW\nloop: {}\n...\n"),
            ("{\"loop\": {}}", "{ checks: [NEW], \"loop\": {}}"),
            ("checks: [] # none\nloop: {}\n", "checks: # none\n  - NEW\nloop: {}\n"),
            ("checks:\n# later\n", "checks:\n  - NEW\n# later\n"),
            ("checks:\n- OLD\n\n# a\nloop: {}\n", "checks:\n- OLD\n- NAMED\n\n# a\nloop: {}\n"),
            ("checks: [OLD] # [a]\n", "checks: [OLD, NAMED] # [a]\n"),
        ] {
            let fill = |text: &str| text.replace("NEW", NEW).replace("NAMED", NAMED).replace("OLD", OLD);
            assert_eq!(add_check(&fill(before), "npm test"), Ok(Some(fill(after))));
            assert_eq!(add_check(&fill(after), "npm test"), Ok(None));
        }
    }

    #[test]
    fn any_command_reads_back_as_it_was_given() {
        for command in ["! grep -r 'a: b' .", "echo \"x\" # y", "a, b }", "null", "true", "one\ntwo", "é \\ $X"] {
            let text = add_check("", command).unwrap().unwrap();
            assert_eq!(settings::parse(&text).unwrap().checks[0].command().unwrap().0, command);
        }
    }

    #[test]
    fn a_list_that_another_setting_shares_is_left_to_the_person() {
        let shared = format!("checks: &all\n  - {OLD}\ntasks:\n  checks: *all\n");
        assert!(add_check(&shared, "npm test").unwrap_err().hint.unwrap().contains(NAMED));
    }
}
