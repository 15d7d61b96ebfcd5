//! Finding a `!` command whose failure the shell passes over.

use super::Script;

impl Script {
    /// The first command that starts with `!`, is not the last, and has no `||` to act on its failure.
    pub fn ignored_negation(&self) -> Option<&str> {
        let mut commands = commands(&self.0);
        commands.retain(|command| !matches!(*command, "" | "fi" | "esac" | "}" | ")"));
        commands.windows(2).find_map(|pair| {
            let opening = ["then", "else", "do", "{", "("].iter().find_map(|word| pair[0].strip_prefix(word));
            let command = opening.unwrap_or(pair[0]).trim_start();
            let next_word = pair[1].split_whitespace().next();
            let is_used = command.contains("||") || matches!(next_word, Some("then" | "do" | "else" | "elif"));
            (command.starts_with("! ") && !is_used).then_some(command)
        })
    }
}

/// The script, cut at each `;` and line end that is not quoted, escaped or after an operator. Comments are left out.
fn commands(text: &str) -> Vec<&str> {
    let mut commands = Vec::new();
    let mut start = 0;
    let mut quote = None;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        let before = &text[start..at];
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None | Some('"'), '\\') => drop(characters.next()),
            (None, '\'' | '"') => quote = Some(character),
            (None, '#') if before.is_empty() || before.ends_with(char::is_whitespace) => {
                commands.push(before.trim());
                start = characters.find(|(_, next)| *next == '\n').map_or(text.len(), |(end, _)| end + 1);
            }
            (None, ';' | '\n') if !before.trim_end().ends_with(['|', '&']) => {
                commands.push(before.trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    commands.push(text[start..].trim());
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negation_before_another_command_is_found() {
        for text in
            ["! grep a b\nmake", "make\n  ! grep a b; make", "for f in *; do ! grep a b; done", "! grep a b # it's\nls"]
        {
            assert_eq!(Script(text.to_owned()).ignored_negation(), Some("! grep a b"), "{text}");
        }
    }

    #[test]
    fn a_negation_that_decides_is_left_alone() {
        for text in [
            "make\n! grep a b\n\n# done\n",
            "! grep 'a;b\nc' d",
            "! git diff |\n  grep a \\\n  -q",
            "! grep a b || exit 1\nmake",
            "! grep a b &&\nmake",
            "if ! grep a b; then exit 1; fi\nmake",
            "if test -f b; then\n  ! grep a b\nfi",
        ] {
            assert_eq!(Script(text.to_owned()).ignored_negation(), None, "{text}");
        }
    }
}
