//! Turning whatever a command prints into a short text for an agent to act on.

use std::borrow::Cow;

use serde_json::Value;

use crate::model::text::{count, printable, shorten};

/// How much of the end is held. It is far more than is shown, so that a secret is masked before it is cut in two.
const WINDOW: usize = 512 << 10;
const LONGEST_LINE: usize = 400;

/// The end of a stream, in bounded memory.
#[derive(Default)]
pub struct Tail {
    bytes: Vec<u8>,
    total: usize,
}

impl Tail {
    pub fn push(&mut self, chunk: &[u8]) {
        if self.bytes.len() + chunk.len() > 2 * WINDOW {
            self.bytes.drain(..self.bytes.len().saturating_sub(WINDOW));
        }
        self.bytes.extend_from_slice(chunk);
        self.total += chunk.len();
    }

    /// As a person would have seen it, less colours, progress bars and noise.
    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        // The first line of a window has lost its start, and with it the name in front of a secret.
        let whole = text.split_once('\n').filter(|(_, rest)| self.total > self.bytes.len() && !rest.trim().is_empty());
        let mut lines = Vec::new();
        for line in whole.map_or(&*text, |(_, rest)| rest).lines() {
            let line = if is_binary(line) { BINARY.into() } else { test_report(line).map_or(line.into(), Cow::Owned) };
            for line in line.split('\n').map(visible).filter(|line| !is_library_frame(line)) {
                let is_filler = line.is_empty() || line == BINARY;
                if !is_filler || lines.last() != Some(&line) {
                    lines.push(line);
                }
            }
        }
        lines.join("\n")
    }
}

const BINARY: &str = "(binary output)";

fn is_binary(line: &str) -> bool {
    let is_noise = |c: &char| *c == '\u{fffd}' || (c.is_control() && !"\t\r\x08\x1b".contains(*c));
    line.chars().filter(is_noise).count() * 4 > line.chars().count()
}

fn visible(line: &str) -> String {
    let last_drawn = line
        .rsplit('\r')
        .map(|part| anstream::adapter::strip_str(part).to_string())
        .find(|part| !part.trim().is_empty());
    printable(last_drawn.unwrap_or_default().trim_end()).into_owned()
}

fn is_library_frame(line: &str) -> bool {
    line.trim_start().starts_with("at ")
        && ["node_modules/", "node:internal", "(<anonymous>)"].iter().any(|part| line.contains(part))
}

/// The failures in the one long line that Jest and Vitest print as their JSON report, whose end says nothing.
fn test_report(line: &str) -> Option<String> {
    let report: Value = serde_json::from_str(Some(line).filter(|line| line.starts_with("{\"num"))?).ok()?;
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut lines = Vec::new();
    for suite in report["testResults"].as_array()?.iter().filter(|suite| suite["status"] == "failed") {
        lines.extend([format!("FAIL {}", text(&suite["name"])), text(&suite["message"])]);
        for test in suite["assertionResults"].as_array().into_iter().flatten().filter(|test| test["status"] == "failed")
        {
            lines.push(format!("× {}", text(&test["fullName"]).trim()));
            lines.extend(test["failureMessages"].as_array().into_iter().flatten().map(text));
        }
    }
    lines.retain(|line| !line.is_empty());
    lines.push(match report["numTotalTests"].as_u64()? {
        0 => "no tests ran".to_owned(),
        total => format!("{} of {} failed", report["numFailedTests"], count(total as usize, "test")),
    });
    Some(lines.join("\n"))
}

/// The last lines that fit in `limit` characters.
pub fn end_of(text: &str, limit: usize) -> String {
    let text = text.trim_matches('\n');
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let mut room = limit - "…\n".chars().count();
    let mut kept: Vec<Cow<str>> = Vec::new();
    for line in text.lines().rev() {
        // Both ends of a long line stay: a message starts at one, and a stream without line ends finishes at the other.
        let half = LONGEST_LINE.min(limit / 2) / 2;
        let line = match line.char_indices().nth_back(half - 1).filter(|_| line.chars().nth(2 * half).is_some()) {
            Some((end, _)) => Cow::Owned(format!("{}{}", shorten(line, half), &line[end..])),
            None => Cow::Borrowed(line),
        };
        let Some(left) = room.checked_sub(line.chars().count() + 1) else {
            kept.push("…".into());
            break;
        };
        room = left;
        kept.push(line);
    }
    kept.reverse();
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(bytes: &[u8]) -> String {
        let mut tail = Tail::default();
        tail.push(bytes);
        tail.text()
    }

    #[test]
    fn colours_progress_and_binary_are_dropped() {
        let printed = b"10%\r50%\r\x1b[31mfailed\x1b[0m\r\n\x00\x01\xff\n\x00\xfe\n\n\ncaf\xe9 closed";
        assert_eq!(text_of(printed), "failed\n(binary output)\n\ncaf\u{fffd} closed");
    }

    #[test]
    fn a_json_test_report_gives_its_failures() {
        let report = r#"{"numTotalTests":2,"numFailedTests":1,"testResults":[{"name":"a.test.ts","status":"failed",
            "message":"","assertionResults":[{"status":"passed"},{"status":"failed","fullName":"adds",
            "failureMessages":["expected 3\n    at a.test.ts:4\n    at x/node_modules/y.js:1"]}]}]}"#;
        let expected = "FAIL a.test.ts\n× adds\nexpected 3\n    at a.test.ts:4\n1 of 2 tests failed";
        assert_eq!(text_of(report.replace('\n', "").as_bytes()), expected);
    }

    #[test]
    fn the_end_always_fits_and_keeps_the_last_word() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let lines: Vec<_> = (0..random.usize(..30)).map(|_| "é".repeat(random.usize(..900))).collect();
            let end = end_of(&(lines.join("\n") + "last"), 500);
            assert!(end.chars().count() <= 500 && end.ends_with("last"), "{end}");
        }
    }
}
