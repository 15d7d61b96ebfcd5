//! `init --check`, and the test command that plain `init` offers.

use super::init::contents;
use crate::support::{Sandbox, assert_has};

const CONFIG: &str = ".claude/pipeline/config.yaml";
const PACKAGE: (&str, &str) = ("package.json", r#"{"scripts": {"test": "vitest run"}}"#);

fn offer(files: &[(&str, &str)]) -> String {
    let sandbox = Sandbox::plain();
    files.iter().for_each(|(name, content)| sandbox.write(name, content));
    let output = sandbox.pipeline(&["init"]).ok().stdout;
    assert!(!sandbox.read(CONFIG).contains("\nchecks:"), "nobody has agreed to it");
    output.lines().last().unwrap().trim().replace("pipeline init --check ", "").replace('"', "")
}

#[test]
fn checks_are_added_once_and_the_rest_of_the_file_stays() {
    let sandbox = Sandbox::new();
    let theirs = "\u{feff}# ours\r\nloop:\r\n  maxStalls: 2 # enough\r\n";
    sandbox.configure(theirs);
    let init = || sandbox.pipeline(&["init", "--check", "npm test", "--check", "npm run lint:all"]).ok().stdout;
    assert_has(&init(), "+ check: npm test");
    let added = [
        "checks:",
        "  - { type: tests_pass, command: npm test }",
        r#"  - { type: tests_pass, command: "npm run lint:all", name: "npm run lint:all" }"#,
    ];
    assert_eq!(sandbox.read(CONFIG), format!("{theirs}{}\r\n", added.join("\r\n")));
    assert_has(&init(), "nothing to change");
    let again = sandbox.pipeline(&["init"]).ok();
    assert!(!again.stdout.contains("--check"));
    assert_eq!(again.stderr, "", "the files that init wrote call for no note");
}

#[test]
fn a_blank_command_or_broken_settings_are_refused_and_nothing_changes() {
    let sandbox = Sandbox::new();
    sandbox.configure("checks: npm test\n");
    let before = contents(&sandbox.root);
    assert_has(&sandbox.pipeline(&["init", "--check", " "]).exits(2).stderr, "give a command");
    assert_has(&sandbox.pipeline(&["init", "--check", "make"]).exits(1).stderr, "line 1");
    assert_eq!(contents(&sandbox.root), before);
}

#[test]
fn the_projects_test_command_is_offered_as_a_line_to_type() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let cases: [(&[(&str, &str)], &str); 14] = [
        (&[PACKAGE], "npm test"),
        (&[PACKAGE, ("pnpm-lock.yaml", "")], "pnpm test"),
        (&[PACKAGE, ("bun.lock", "")], "bun run test"),
        (&[("package.json", r#"{"packageManager": "yarn@4.1.0", "scripts": {"test": "jest"}}"#)], "yarn test"),
        (&[("package.json", placeholder)], "YOUR TEST COMMAND"),
        (&[("package.json", "{")], "YOUR TEST COMMAND"),
        (&[("pyproject.toml", "[tool.pytest.ini_options]"), ("uv.lock", "")], "uv run pytest"),
        (&[("tests/test_a.py", "def test_a(): pass")], "pytest"),
        (&[("tests/test_a.py", "class A(unittest.TestCase): pass")], "python3 -m unittest discover -s tests"),
        (&[("Cargo.toml", "[workspace]\n")], "cargo test --workspace"),
        (&[("go.mod", "")], "go test ./..."),
        (&[("Makefile", ".PHONY: test\ntest: build\n\t./run\n")], "make test"),
        (&[("Makefile", "test := 1\nall:\n\techo test: x\n")], "YOUR TEST COMMAND"),
        (&[PACKAGE, ("Cargo.toml", "")], "npm test --check cargo test"),
    ];
    for (files, command) in cases {
        assert_eq!(offer(files), command, "{files:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn in_a_terminal_the_offer_is_a_question() {
    for (answer, is_added) in [("\n", true), ("n\n", false)] {
        let sandbox = Sandbox::new();
        sandbox.write(PACKAGE.0, PACKAGE.1);
        let screen = sandbox.program("script", &["-qec", "pipeline init", "/dev/null"]).input(answer).ok().stdout;
        assert_has(&screen, "Require `npm test` to pass");
        assert_eq!(sandbox.read(CONFIG).contains("\nchecks:\n  - { type: tests_pass, command: npm test }\n"), is_added);
    }
}
