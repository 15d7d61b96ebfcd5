//! How changed files reach a command.

use crate::support::Sandbox;

const NAMES: [&str; 9] =
    ["two words", "it's", "say \"hi\"", "$(touch pwned)", "`touch pwned`", "-rf", "*", "a;touch pwned", "line\nbreak"];

fn recorded(sandbox: &Sandbox) -> Vec<String> {
    let mut arguments: Vec<_> = sandbox.read("../seen").split_terminator('\0').map(str::to_owned).collect();
    arguments.sort();
    arguments
}

#[test]
#[cfg_attr(windows, ignore = "needs names that Windows forbids")]
fn awkward_names_stay_literal_however_the_variable_is_written() {
    for (word, before) in [
        ("$OUTPUT_PATH", ""),
        ("\"$OUTPUT_PATH\"", ""),
        ("'${OUTPUT_PATH}'", ""),
        ("$OUTPUT_FILE", ""),
        ("--file=$OUTPUT_PATH", "--file="),
        ("--file=\"$OUTPUT_FILE\"", "--file="),
        ("\"in $OUTPUT_PATH\"", "in "),
        ("\"$(printf %s $OUTPUT_FILE)\"", ""),
    ] {
        let sandbox = Sandbox::new();
        NAMES.iter().for_each(|name| sandbox.write(name, ""));
        sandbox.gate_with_command(&format!("note() {{ printf '%s\\0' {word} >> ../seen; }}; note")).check_gated().ok();
        let mut expected = NAMES.map(|name| format!("{before}{}", name.replace("-rf", "./-rf")));
        expected.sort();
        assert_eq!(recorded(&sandbox), expected, "{word}");
        assert!(!sandbox.path("pwned").exists());
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs names that Windows forbids")]
fn more_files_than_a_command_line_holds_are_all_checked() {
    let sandbox = Sandbox::new();
    (0..1500).for_each(|number| sandbox.write(&format!("{number:0200}"), ""));
    sandbox.gate_with_command("printf '%s\\0' $OUTPUT_PATH >> ../seen; echo >> ../runs").check_gated().ok();
    assert_eq!(recorded(&sandbox).len(), 1500);
    assert!((2..20).contains(&sandbox.read("../runs").len()));
}

#[test]
fn one_failing_file_fails_the_check_and_is_named() {
    let sandbox = Sandbox::new();
    for (name, text) in [("a", "good"), ("b", "bad"), ("c", "good")] {
        sandbox.write(name, text);
    }
    sandbox.gate_with_command("grep -q good $OUTPUT_FILE").check_gated().exits(1).says("(on b)");
}

#[test]
fn globs_narrow_the_files() {
    let sandbox = Sandbox::new();
    "a.ts src/b.tsx src/b.test.tsx src/c.css docs/deep/d.md lib/docs/e.md"
        .split(' ')
        .for_each(|name| sandbox.write(name, ""));
    let check = r#"{type: lint_pass, files: ["*.{ts,tsx}", "!*.test.*", /docs], command: "printf '%s\\0' $OUTPUT_PATH > ../seen"}"#;
    sandbox.gate_with(check).check_gated().ok();
    assert_eq!(recorded(&sandbox), ["a.ts", "docs/deep/d.md", "src/b.tsx"]);
}

#[test]
fn a_check_with_no_files_to_look_at_is_skipped() {
    let sandbox = Sandbox::new();
    sandbox.gate_with_command("false $OUTPUT_PATH").check_gated().ok().says("skipped");
    sandbox.write("notes.md", "");
    sandbox.gate_with("{type: tests_pass, files: '*.rs', command: 'false'}").check_gated().ok().says("skipped");
    sandbox.write("src/lib.rs", "");
    sandbox.check_gated().exits(1);
}
