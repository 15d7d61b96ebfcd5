//! What a line of output is, as the common test runners, compilers and linters print them.

use memchr::{memchr, memmem, memrchr};

/// From least to most telling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A passing test, or a row of a coverage table.
    Routine,
    Warning,
    Other,
    /// Names a failed test, or counts them.
    Failure,
    /// Starts to say why something failed.
    Cause,
}

/// Texts that mark a kind of line, by where in the trimmed line they stand.
struct Markers {
    starts: &'static [&'static str],
    within: &'static [&'static str],
    ends: &'static [&'static str],
}

const PASSES: Markers = Markers {
    starts: &["✓", "✔", "√", "ok ", "ok\t", "PASS ", "PASSED ", "--- PASS", "=== RUN", "# Subtest:"],
    within: &[" PASSED "],
    ends: &[" ... ok", " PASSED"],
};

const WARNINGS: Markers =
    Markers { starts: &["warning:", "warning["], within: &["  warning  ", ": warning"], ends: &[] };

const FAILURES: Markers = Markers {
    starts: &["FAIL", "✕", "×", "✗", "✘", "# fail ", "ℹ fail "],
    within: &[" FAILED", " ERROR "],
    ends: &[" ERROR", " ... FAIL"],
};

const CAUSES: Markers = Markers {
    starts: &[
        "not ok ",
        "✖",
        "● ",
        "--- FAIL",
        "FAIL:",
        "E  ",
        "Traceback (",
        "error:",
        "error[",
        "error TS",
        "ERROR:",
        "[ERROR]",
        "panic:",
        "fatal:",
        "Failure/Error",
    ],
    within: &[": error", ": fatal error", " - error ", "  error  ", "Error:", "Error [", "Exception:", " panicked at "],
    ends: &[],
};

/// Every marker of a failure or its cause holds one of these. None spans a place where tools change colour.
const FAILURE_WORDS: [&str; 16] = [
    "rror",
    "ERROR",
    "FAIL",
    "fail",
    "fatal",
    "panic",
    "not ok",
    "E  ",
    "Traceback",
    "Exception",
    "✕",
    "×",
    "✗",
    "✘",
    "✖",
    "●",
];

impl Markers {
    fn mark(&self, line: &str) -> bool {
        self.starts.iter().any(|marker| line.starts_with(marker))
            || self.ends.iter().any(|marker| line.ends_with(marker))
            || self.within.iter().any(|marker| line.contains(marker))
    }
}

/// The lines of raw output that may be failures, in no order. Finding them is far quicker than looking at every line.
pub(super) fn possible_failures(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    FAILURE_WORDS.iter().flat_map(move |word| {
        let finder = memmem::Finder::new(word);
        let mut rest = bytes;
        std::iter::from_fn(move || {
            let found = finder.find(rest)?;
            let start = memrchr(b'\n', &rest[..found]).map_or(0, |line_end| line_end + 1);
            let end = memchr(b'\n', &rest[found..]).map_or(rest.len(), |length| found + length);
            let line = &rest[start..end];
            rest = &rest[end..];
            Some(line)
        })
    })
}

/// Passes come first, because a passing test's name may speak of errors.
pub(super) fn kind(line: &str) -> Kind {
    match line.trim() {
        line if PASSES.mark(line) => Kind::Routine,
        line if WARNINGS.mark(line) => Kind::Warning,
        // pytest's list of failures repeats their errors, without the code.
        line if line.starts_with("FAILED ") => Kind::Failure,
        line if CAUSES.mark(line) => Kind::Cause,
        line if FAILURES.mark(line) || counts_failures(line) => Kind::Failure,
        line if is_coverage_row(line) => Kind::Routine,
        _ => Kind::Other,
    }
}

/// The kind of each line. What is indented under a pass or a warning, such as TAP's timings, belongs to it.
pub(super) fn kinds(lines: &[&str]) -> Vec<Kind> {
    let mut parent = None;
    let classify = |line: &&str| {
        let own = kind(line);
        match parent {
            Some((depth, kind)) if own == Kind::Other && indentation(line) > depth => kind,
            _ => {
                // Go prints a failing test's messages under the line that announces it.
                parent = (own < Kind::Other && !line.starts_with("=== RUN")).then(|| (indentation(line), own));
                own
            }
        }
    };
    lines.iter().map(classify).collect()
}

pub(super) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Like `1 failed | 60 passed` or `Found 2 errors`, but not `0 failed`.
pub(super) fn counts_failures(line: &str) -> bool {
    line.match_indices(" fail").chain(line.match_indices(" error")).any(|(at, _)| {
        let word_before = line[..at].rsplit(' ').next().unwrap_or_default();
        word_before.parse::<u32>().is_ok_and(|count| count > 0)
    })
}

fn is_coverage_row(line: &str) -> bool {
    let is_number = |cell: &&str| cell.trim_end_matches('%').parse::<f32>().is_ok();
    (line.contains('%') || line.matches('|').count() >= 4) && line.split([' ', '|']).filter(is_number).count() >= 3
}

/// A line of a stack trace that is in the runtime or a dependency, where the fault rarely is.
pub(super) fn is_library_frame(line: &str) -> bool {
    let line = line.trim_start();
    let is_frame = line.starts_with("at ") || (line.ends_with(')') && line.contains(" (node:"));
    let places = ["node_modules/", "node:", "(<anonymous>)", "/rustc/"];
    // Node opens the error's fields on the line of its last frame.
    is_frame && !line.ends_with('{') && places.iter().any(|place| line.contains(place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_search_misses_no_marker() {
        for markers in [FAILURES, CAUSES] {
            for marker in [markers.starts, markers.within, markers.ends].concat() {
                let printed = format!("before\n{marker}\nafter");
                assert_eq!(possible_failures(printed.as_bytes()).next(), Some(marker.as_bytes()));
            }
        }
    }

    #[test]
    fn words_in_a_name_do_not_make_a_failure() {
        for (line, expected) in [
            ("  ✓ throws TypeError: bad input", Kind::Routine),
            ("test shows_an_error ... ok", Kind::Routine),
            ("ok 2 - 3 failed payments", Kind::Routine),
            ("test result: ok. 90 passed; 0 failed; 0 ignored", Kind::Other),
            ("  1:7  warning  'error' is never used  no-unused-vars", Kind::Warning),
            (" errors.js |     100 |      100 |     100 |     100 |", Kind::Routine),
            ("      Tests  1 failed | 60 passed (61)", Kind::Failure),
            ("main.c:3:5: error: expected ';'", Kind::Cause),
        ] {
            assert_eq!(kind(line), expected, "{line}");
        }
    }
}
