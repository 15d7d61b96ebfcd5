//! A patch as a terminal may be given it.

use anstyle::{AnsiColor, Style};

use crate::model::text::printable;

/// The patch with nothing that a terminal would act on. A carriage return stays visible, as in a pager.
pub fn for_terminal(patch: &[u8], colour: bool) -> String {
    let text = String::from_utf8_lossy(patch).replace('\r', "^M");
    let mut is_header = false;
    let painted = |line: &str| {
        is_header = line.starts_with("diff --git ") || (is_header && !line.starts_with("@@"));
        let style = match line.chars().next() {
            _ if !colour => Style::new(),
            _ if is_header => Style::new().bold(),
            Some('+') => AnsiColor::Green.on_default(),
            Some('-') => AnsiColor::Red.on_default(),
            Some('@') => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    };
    printable(&text).lines().map(painted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_own_control_characters_are_shown_and_not_obeyed() {
        let patch = b"diff --git a/a b/a\n--- a/a\n@@ -1 +1 @@\n--- old\r\n+\x1b[2J\xff\n";
        assert_eq!(
            for_terminal(patch, false),
            "diff --git a/a b/a\n--- a/a\n@@ -1 +1 @@\n--- old^M\n+\u{fffd}[2J\u{fffd}\n"
        );
        assert!(
            for_terminal(patch, true).contains("\x1b[1m--- a/a\x1b[0m\n\x1b[36m@@ -1 +1 @@\x1b[0m\n\x1b[31m--- old")
        );
    }
}
