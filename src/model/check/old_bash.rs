//! What `bash -e` overlooks before version 4.1. macOS ships 3.2, where only a simple command's failure ends a script.

use super::Script;
use crate::model::text::one_line;

impl Script {
    /// The first `[[ … ]]`, `(( … ))` or `( … )` whose failure would be lost because the script goes on after it.
    pub fn overlooked_by_bash_3(&self) -> Option<String> {
        let statements = statements(&self.0);
        // The last one gives the script its status.
        let last = statements.iter().rposition(|statement| !matches!(statement.text, "fi" | "}"))?;
        let is_condition = |text: &str| ["if ", "elif ", "while ", "until "].iter().any(|word| text.starts_with(word));
        let is_lost = |statement: &&Statement| statement.ends_in_compound && !is_condition(statement.text);
        statements[..last].iter().find(is_lost).map(|statement| one_line(statement.text, 80))
    }
}

struct Statement<'a> {
    text: &'a str,
    ends_in_compound: bool,
}

/// Those outside quotes and parentheses, up to the first here-document, which may hold anything.
fn statements(script: &str) -> Vec<Statement<'_>> {
    let mut statements = Vec::new();
    let mut start = 0;
    let mut quote = None;
    let mut comment_start = None;
    // For each open parenthesis, whether it began a command.
    let mut open = Vec::new();
    let mut subshell_end = None;
    let mut characters = script.char_indices().chain([(script.len(), '\n')]);
    while let Some((at, character)) = characters.next() {
        let before = &script[start..at];
        match (quote, character) {
            _ if comment_start.is_some() && character != '\n' => {}
            (None, '\n' | ';') if open.is_empty() => {
                let text = script[start..comment_start.take().unwrap_or(at)].trim_end();
                let ends_in_compound = subshell_end == Some(start + text.len()) || text.ends_with(" ]]");
                statements.extend((!text.is_empty()).then(|| Statement { text: text.trim_start(), ends_in_compound }));
                start = at + 1;
            }
            (None, '\n') => comment_start = None,
            (Some('"') | None, '\\') => drop(characters.next()),
            (Some(opening), _) => quote = quote.filter(|_| character != opening),
            (None, '\'' | '"' | '`') => quote = Some(character),
            (None, '#') if before.is_empty() || before.ends_with(char::is_whitespace) => comment_start = Some(at),
            (None, '<') if before.ends_with('<') && !before.ends_with("<<") && !script[at..].starts_with("<<") => {
                statements.push(Statement { text: &script[start..], ends_in_compound: false });
                break;
            }
            (None, '(') => open.push(starts_command(before)),
            (None, ')') => subshell_end = (open.pop() == Some(true)).then_some(at + 1),
            _ => {}
        }
    }
    statements
}

/// Whether a command starts after this much of a statement.
fn starts_command(before: &str) -> bool {
    let before = before.trim();
    before.ends_with(['&', '|']) || matches!(before, "" | "then" | "else" | "do" | "{")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overlooked(script: &str) -> Option<String> {
        Script(script.to_owned()).overlooked_by_bash_3()
    }

    #[test]
    fn a_compound_command_that_is_not_last_is_named() {
        for (script, named) in [
            ("(cd web && npm test)\n(cd api && npm test)", "(cd web && npm test)"),
            ("[[ -f a ]] # it's needed\nmake", "[[ -f a ]]"),
            ("make && (( $(wc -l < a) > 1 )); echo done", "make && (( $(wc -l < a) > 1 ))"),
            ("for f in a b; do [[ -f $f ]]; done", "do [[ -f $f ]]"),
            ("(\n  make # (all\n)\npython <<E\nx\nE", "( make # (all )"),
        ] {
            assert_eq!(overlooked(script).as_deref(), Some(named), "{script}");
        }
    }

    #[test]
    fn what_bash_3_gets_right_is_let_through() {
        for script in [
            "make\n(cd web && npm test)\n",
            "[[ -f a ]] || exit 1\nmake",
            "if [[ -f a ]]; then (make); fi",
            "files=(a b)\nnow=$(date)\ndiff <(a) <(b)\nmake",
            "echo '(a)\n(b)'; node -e \"\n(f())\n\"; make",
            "python <<E\n(a)\n(b)\nE",
            "case $a in b) make ;; esac; for ((i = 0; i < 2; i++)); do make; done",
        ] {
            assert_eq!(overlooked(script), None, "{script}");
        }
    }

    #[test]
    fn what_is_named_is_part_of_the_script() {
        let pieces = "(|)|[[ | ]]|'|\"|`|\\|\n|;| |#|<|é|&&".split('|').collect::<Vec<_>>();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let script: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert!(overlooked(&script).is_none_or(|named| one_line(&script, 80).contains(&named)), "{script:?}");
        }
    }
}
