use super::capture::Capture;
use super::*;
use crate::model::secrets;

const LIMIT: usize = 2000;

/// For each file in tests/output, what the agent must be told: which test or file, why, and the summary.
const FAILURES: &[(&str, &[&str])] = &[
    ("cargo-build", &["error[E0308]", "src/lib.rs:22:5", "expected `i32`, found `&str`", "could not compile"]),
    ("cargo-test", &["discount_is_subtracted", "src/lib.rs:7:5", "left: 35", "right: 25", "1 target failed"]),
    ("eslint", &["src/module20.js\n  1:22  error  'prices' is not defined", "50 problems"]),
    ("go-test", &["--- FAIL: TestDiscountIsSubtracted", "cart_test.go:7: Total(30, 5) = 35, want 25", "FAIL\tshop"]),
    ("jest", &["● discount is subtracted", "Expected: 25", "Received: 35", "cart.test.js:4:30", "1 failed, 60 passed"]),
    ("node-spec", &["✖ discount is subtracted", "35 !== 25", "cart.test.js:6:10", "fail 1"]),
    ("node-tap", &["not ok 1 - discount is subtracted", "35 !== 25", "cart.test.js:6:10", "# fail 1"]),
    ("pytest", &[">       assert total(", "E       assert 35 == 25", "test_cart.py:6", "1 failed, 60 passed"]),
    ("tsc", &["src/cart.ts(1,14): error TS2322", "src/module69.ts"]),
    ("tsc-pretty", &["src/cart.ts:1:14 - error TS2322", "export const total", "Found 71 errors"]),
    ("vitest", &["discount is subtracted", "expected 35 to be 25", "cart.test.js:5:30", "1 failed | 60 passed"]),
];

fn printed_by(tool: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/output/{tool}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn sent_to_agent(printed: &[u8], chunk: usize, limit: usize) -> String {
    let mut capture = Capture::default();
    printed.chunks(chunk).for_each(|chunk| capture.push(chunk));
    summarize(&secrets::mask(&capture.text()), limit, None).text
}

#[test]
fn the_agent_gets_the_failure_of_each_real_tool_and_no_passing_test() {
    for (tool, expected) in FAILURES {
        let printed = printed_by(tool);
        let sent = sent_to_agent(printed.as_bytes(), 100, LIMIT);
        assert!(printed.chars().count() > LIMIT && sent.chars().count() <= LIMIT, "{tool}");
        for text in *expected {
            assert!(sent.contains(text), "{tool} lacks {text:?}:\n{sent}");
        }
        for text in ["\x1b", "failed payment", "failed_payment", "FailedPayment", "PASSED"] {
            assert!(!sent.contains(text), "{tool} has {text:?}:\n{sent}");
        }
    }
}

#[test]
fn a_long_list_of_failed_tests_leaves_room_for_the_first_cause() {
    let names: String = (0..300).map(|number| format!("test_cart.py::test_{number} FAILED [ 1%]\n")).collect();
    let sent = summarize(&(names + &printed_by("pytest")), LIMIT, None).text;
    assert!(sent.contains("E       assert 35 == 25") && sent.contains("test_0 FAILED"), "{sent}");
}

#[test]
fn output_of_an_unknown_tool_keeps_its_start_and_mostly_its_end() {
    let printed: String = (0..1000).map(|number| format!("line {number}\n")).collect();
    let sent = summarize(&printed, 100, None).text;
    assert_eq!(
        sent,
        "line 0\nline 1\n…\nline 992\nline 993\nline 994\nline 995\nline 996\nline 997\nline 998\nline 999"
    );
}

#[test]
fn short_output_loses_only_the_frames_of_libraries() {
    let printed = "✓ adds\nError: no\n    at a.test.ts:4\n    at x/node_modules/y.js:1\n    at z (node:internal/a:1)\n";
    assert_eq!(summarize(printed, LIMIT, None).text, "✓ adds\nError: no\n    at a.test.ts:4");
}

#[test]
fn any_output_gives_a_clean_text_that_fits_and_has_its_one_failure_and_its_last_line() {
    let key_line = "QUJD".repeat(16);
    let key = format!("-----BEGIN PRIVATE KEY-----\n{key_line}\n{key_line}\n-----END PRIVATE KEY-----");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let line = |_| match random.u8(0..8) {
            0 => "é".repeat(random.usize(..900)).into_bytes(),
            1 => (0..random.usize(..200)).map(|_| random.choice(b"\0\x01\x7f\x80\xff\x08").copied().unwrap()).collect(),
            2 => b"\x1b[32m10%\r\x1b[2K90%\x1b[0m".to_vec(),
            3 => b"ok 1 - an Error: is shown".to_vec(),
            4 => key.clone().into_bytes(),
            5 => b"  indented".to_vec(),
            _ => Vec::new(),
        };
        let mut lines: Vec<_> = (0..100).map(line).collect();
        lines.truncate(random.usize(..100));
        lines.insert(random.usize(..=lines.len()), b"\x1b[31merror\x1b[0m: the cause".to_vec());
        lines.push(b"the last line".to_vec());
        let limit = random.usize(200..4000);
        let sent = sent_to_agent(&lines.join(&b'\n'), random.usize(1..5000), limit);
        assert!(sent.chars().count() <= limit, "{sent}");
        assert!(sent.contains("error: the cause") && sent.ends_with("the last line"), "{sent}");
        assert!(!sent.contains(|c: char| c.is_control() && c != '\n') && !sent.contains("QUJD"), "{sent}");
    }
}

#[test]
fn the_output_is_saved_privately_and_only_if_something_was_left_out() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("output/unit.log");
    assert!(!summarize("short", LIMIT, Some(&file)).saved && !file.exists());

    let printed = printed_by("pytest");
    assert!(summarize(&printed, LIMIT, Some(&file)).saved);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), printed);
    if cfg!(unix) {
        let listing = std::process::Command::new("ls").arg("-l").arg(&file).output().unwrap();
        assert!(listing.stdout.starts_with(b"-rw-------"));
    }
}

#[test]
fn a_saved_file_is_bounded() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("unit.log");
    let line = format!("{}\n", "x".repeat(2 * LONGEST_SAVED_LINE));
    save(&line.repeat(100), &file).unwrap();
    let saved = std::fs::read_to_string(&file).unwrap();
    assert!(saved.chars().count() <= LONGEST_SAVED_TEXT + 1);
    assert_eq!(saved.lines().next().unwrap().chars().count(), LONGEST_SAVED_LINE);
}

#[test]
fn a_file_that_cannot_be_written_leaves_the_summary_as_it_is() {
    let in_the_way = tempfile::NamedTempFile::new().unwrap();
    let summary = summarize(&printed_by("pytest"), LIMIT, Some(&in_the_way.path().join("unit.log")));
    assert!(!summary.saved && summary.text.contains("assert 35 == 25"));
}
