//! Fitting text into a number of terminal columns without breaking a word.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::text::one_line;

/// Where a path, a name or a list that is wider than a whole line may be broken.
fn ends_a_part(c: char) -> bool {
    "/\\,;_-.@=&".contains(c) || c.width() == Some(2)
}

/// The pieces that stay on one line, each with the space after it. A command in backticks is one, to be copied whole.
fn pieces(text: &str, width: usize) -> Vec<&str> {
    let fits = |piece: &str| piece.trim_end().width() <= width;
    let mut is_quoted = false;
    let phrases = text.split_inclusive(|c| {
        is_quoted ^= c == '`';
        c == ' ' && !is_quoted
    });
    let words = phrases.flat_map(|phrase| {
        phrase.split_inclusive({
            let is_long = !fits(phrase);
            move |c| is_long && c == ' '
        })
    });
    words
        .flat_map(|word| {
            word.split_inclusive({
                let is_long = !fits(word);
                move |c| is_long && ends_a_part(c)
            })
        })
        .collect()
}

/// One line of text as lines of at most `width` columns. Only a word that is wider, and has no parts, sticks out.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    if text.width() <= width {
        return vec![text.to_owned()];
    }
    let mut lines = Vec::new();
    let mut line = String::new();
    for piece in pieces(text, width) {
        if !line.trim().is_empty() && line.width() + piece.trim_end().width() > width {
            lines.push(std::mem::take(&mut line).trim_end().to_owned());
        }
        line.push_str(if line.is_empty() && !lines.is_empty() { piece.trim_start() } else { piece });
    }
    lines.extend(Some(line.trim_end().to_owned()).filter(|last| !last.is_empty()));
    lines
}

/// Wraps each line of a text, and keeps its indentation.
pub fn fill(text: &str, width: usize) -> String {
    let filled = |line: &str| {
        let body = line.trim_start_matches(' ');
        let indent = &line[..line.len() - body.len()];
        format!("{indent}{}", wrap(body, width.saturating_sub(indent.len())).join(&format!("\n{indent}")))
    };
    text.split('\n').map(filled).collect::<Vec<_>>().join("\n")
}

/// At most `width` columns. It ends after a whole word if it can, and in an ellipsis if anything is left out.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let room = width.saturating_sub(1);
    let mut kept = wrap(text, room).into_iter().next().unwrap_or_default();
    // One long word must not leave the line nearly empty.
    if kept.width() > room || kept.width() < room / 2 {
        kept = text.chars().take(2 * width).collect();
        while kept.width() > room {
            kept.pop();
        }
    }
    kept + "…"
}

/// Anybody's text as one printable line of at most `width` columns.
pub fn brief(text: &str, width: usize) -> String {
    cut(&one_line(text, 2 * width + 2), width)
}

/// `wrap`, in at most `most` lines of which none sticks out.
pub fn wrap_within(text: &str, width: usize, most: usize) -> Vec<String> {
    let mut lines = wrap(text, width);
    if lines.len() > most.max(1) {
        let rest = lines.split_off(most.max(1) - 1).join(" ");
        lines.push(rest);
    }
    lines.iter().map(|line| cut(line, width)).collect()
}

/// The fewest columns in which no word of the text is broken.
pub fn widest_word(text: &str) -> usize {
    text.split(' ')
        .flat_map(|word| word.split_inclusive(|c: char| c.width() == Some(2)))
        .map(str::width)
        .max()
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_stays_whole_and_a_long_path_breaks_between_its_parts() {
        assert_eq!(wrap("go on with `pipeline resume` now", 20), ["go on with", "`pipeline resume`", "now"]);
        assert_eq!(wrap("in src/report/table/mod.rs", 12), ["in src/", "report/", "table/mod.rs"]);
        assert_eq!(fill("one\n  two three\n", 8), "one\n  two\n  three\n");
        assert_eq!(cut("Add the login form", 16), "Add the login…");
        assert_eq!(wrap_within("a b c d e f g h", 4, 2), ["a b", "c d…"]);
    }

    #[test]
    fn any_text_keeps_its_words_and_fits() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text: String =
                (0..random.usize(..40)).filter_map(|_| random.choice(['a', 'é', 'b', ' ', '`', '/'])).collect();
            let width = widest_word(&text) + random.usize(1..5);
            let lines = wrap(&text, width);
            assert!(lines.join(" ").split_whitespace().eq(text.split_whitespace()), "{text:?} in {width}");
            let narrow = random.usize(1..9);
            assert!(wrap_within(&text.replace('b', "語"), narrow, 3).iter().all(|line| line.width() <= narrow));
        }
    }
}
