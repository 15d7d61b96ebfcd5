//! A command's bytes as the text that a person would have seen.

use std::borrow::Cow;

use serde_json::Value;

use crate::model::secrets;
use crate::model::text::{count, printable};

const BINARY: &str = "(binary output)";

/// Whole lines, each with its line end, less colours, progress bars and binary data.
pub(super) fn clean(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    // A colour code may be all that shows where a token starts, so these are masked before the codes go.
    let text = if text.contains('\x1b') { secrets::mask(&text) } else { Cow::Borrowed(&*text) };
    let mut lines = Vec::new();
    for line in text.lines() {
        match test_report(line) {
            Some(report) => lines.extend(report.lines().map(|line| Cow::Owned(visible(line).into_owned()))),
            None => lines.push(visible(line)),
        }
    }
    lines.dedup_by(|line, previous| line == previous && (line.is_empty() || line == BINARY));
    lines.push("".into());
    lines.join("\n")
}

fn visible(line: &str) -> Cow<'_, str> {
    if line.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t')) {
        return line.trim_end().into();
    }
    if is_binary(line) {
        return BINARY.into();
    }
    let mut redrawn = line.rsplit('\r').map(|part| anstream::adapter::strip_str(part).to_string());
    let last_drawn = redrawn.find(|part| !part.trim().is_empty()).unwrap_or_default();
    printable(last_drawn.trim_end()).into_owned().into()
}

fn is_binary(line: &str) -> bool {
    let is_noise = |c: &char| *c == '\u{fffd}' || (c.is_control() && !"\t\r\x08\x1b".contains(*c));
    line.chars().filter(is_noise).count() * 4 > line.chars().count()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_progress_and_binary_are_dropped() {
        let printed = b"10%\r50%\r\x1b[31mfailed\x1b[0m\r\n\x00\x01\xff\n\x00\xfe\n\n\ncaf\xe9 closed";
        assert_eq!(clean(printed), "failed\n(binary output)\n\ncaf\u{fffd} closed\n");
    }

    #[test]
    fn a_json_test_report_gives_its_failures() {
        let report = r#"{"numTotalTests":2,"numFailedTests":1,"testResults":[{"name":"a.test.ts","status":"failed",
            "message":"","assertionResults":[{"status":"passed"},{"status":"failed","fullName":"adds",
            "failureMessages":["expected 3\n    at a.test.ts:4"]}]}]}"#;
        let expected = "FAIL a.test.ts\n× adds\nexpected 3\n    at a.test.ts:4\n1 of 2 tests failed\n";
        assert_eq!(clean(report.replace('\n', "").as_bytes()), expected);
    }
}
