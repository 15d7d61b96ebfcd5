//! Each type of check, and the settings that change what they do.

use std::time::{Duration, SystemTime};

use super::SKILL;
use crate::support::Sandbox;

const THREE_OF_FOUR: &str = "SF:a.c\nDA:1,1\nDA:2,1\nDA:3,1\nDA:4,0\nLF:4\nLH:3\nend_of_record\n";

fn with_skill(validation: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(SKILL, format!("---\nvalidation: {validation}\n---\n"));
    sandbox
}

#[test]
fn file_exists_takes_a_path_or_a_glob() {
    let sandbox = Sandbox::new();
    sandbox.write("app/[id]/page.tsx", "");
    for (path, code) in [
        ("app", 0),
        ("app/[id]/page.tsx", 0),
        ("app/**/*.{ts,tsx}", 0),
        ("*/*/page.*", 0),
        ("app/*.tsx", 1),
        ("page.tsx", 1),
    ] {
        sandbox.gate_with(&format!("{{type: file_exists, path: '{path}'}}")).check_gated().exits(code);
    }
}

#[test]
fn a_dependency_must_be_installed_and_not_only_declared() {
    let sandbox = Sandbox::new();
    sandbox.write("package.json", r#"{"dependencies": {"@scope/ui": "1"}}"#);
    sandbox
        .gate_with("{type: dependency_installed, package: '@scope/ui'}")
        .check_gated()
        .exits(1)
        .says("npm install @scope/ui");
    sandbox.write("node_modules/@scope/ui/package.json", "{}");
    sandbox.check_gated().ok();

    sandbox.write("Cargo.lock", "[[package]]\nname = \"serde_json\"\n");
    sandbox.gate_with("{type: dependency_installed, package: serde-json, manager: cargo}").check_gated().ok();
    sandbox.gate_with("{type: dependency_installed, package: serde, manager: cargo}").check_gated().exits(1);
}

#[test]
fn the_projects_own_python_is_asked_for_a_package() {
    let sandbox = Sandbox::new();
    sandbox.write(".venv/bin/python", "#!/bin/sh\ntest \"$3\" = present || exit 3\n");
    sandbox.program("chmod", &["+x", ".venv/bin/python"]).ok();
    sandbox.gate_with("{type: dependency_installed, package: present}").check_gated().ok();
    sandbox
        .gate_with("{type: dependency_installed, package: absent}")
        .check_gated()
        .exits(1)
        .says("pip install absent");
}

#[test]
fn a_lint_fix_runs_unless_it_is_turned_off() {
    let sandbox = with_skill("{post: [{type: lint_pass, command: test -e tidy, fix: touch tidy; false}]}");
    sandbox.configure("skills: {validation: {autoFixLint: false}}");
    sandbox.pipeline(&["check", "demo"]).exits(1);
    sandbox.configure("");
    sandbox.pipeline(&["check", "demo"]).ok();
}

#[test]
fn type_errors_can_be_warnings_but_a_missing_checker_cannot() {
    for (command, code) in [("exit 2", 0), ("no-such-program", 1)] {
        let sandbox = with_skill(&format!("{{post: [{{type: type_check, command: {command}}}]}}"));
        sandbox.pipeline(&["check", "demo"]).exits(1);
        sandbox.configure("skills: {validation: {blockOnTypeErrors: false}}");
        sandbox.pipeline(&["check", "demo"]).exits(code);
    }
}

#[test]
fn tsc_gets_a_project_file_when_it_will_not_take_file_names() {
    let sandbox = with_skill("{post: [{type: type_check, command: sh tsc --noEmit $OUTPUT_PATH}]}");
    sandbox.write("tsc", "test $2 = --project || { echo 'error TS5112: no'; exit 1; }; cp \"$3\" ../used");
    sandbox.write("a.tsx", "");
    sandbox.pipeline(&["check", "demo"]).exits(1);
    sandbox.write("tsconfig.json", "{}");
    sandbox.pipeline(&["check", "demo"]).ok();
    assert!(sandbox.read("../used").starts_with(r#"{"extends":"./tsconfig.json","files":["a.tsx"]"#));
    assert!(!sandbox.git(&["status", "--porcelain"]).contains(".pipeline-"));
}

#[test]
fn without_require_all_one_real_pass_is_enough() {
    for (other, code) in [("command: exit 0", 0), ("command: exit 1", 1), ("command: exit 0, files: none", 1)] {
        let post = format!("[{{type: tests_pass, command: exit 1}}, {{type: tests_pass, {other}}}]");
        let sandbox = with_skill(&format!("{{post: {post}, completion: {{require_all: false}}}}"));
        sandbox.pipeline(&["check", "demo"]).exits(code).says("tests_pass #2");
    }
}

#[test]
fn a_skill_that_changes_code_can_be_required_to_have_tests() {
    let sandbox = with_skill("{post: [{type: lint_pass, command: exit 0}]}");
    sandbox.configure("skills: {validation: {requireTestsForCodeGen: true}}");
    sandbox.write("notes.md", "");
    sandbox.pipeline(&["check", "demo"]).ok();
    sandbox.write("app.py", "");
    sandbox.pipeline(&["check", "demo"]).exits(1).says("app.py");
    sandbox.write(SKILL, "---\nvalidation: {post: [{type: tests_pass, command: exit 0}]}\n---\n");
    sandbox.pipeline(&["check", "demo"]).ok();
}

#[test]
fn a_skill_finds_its_own_scripts() {
    let sandbox = with_skill(r#"{pre: [{type: custom_command, command: 'test -f "$CLAUDE_SKILL_DIR/SKILL.md"'}]}"#);
    sandbox.pipeline(&["check", "demo", "--pre"]).ok().says("passed");
}

#[test]
fn coverage_must_reach_the_threshold() {
    let sandbox = Sandbox::new();
    sandbox
        .gate_with("{type: coverage_threshold, threshold: 75%, report: lcov.info}")
        .check_gated()
        .exits(1)
        .says("no coverage report");
    sandbox.write("lcov.info", THREE_OF_FOUR);
    sandbox.check_gated().ok();
    sandbox.gate_with("{type: coverage_threshold, threshold: 75.01, report: lcov.info, message: Test more}");
    sandbox.check_gated().exits(1).says("Test more").says("75% (3 of 4 lines)");
}

#[test]
fn a_stale_coverage_report_never_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("lcov.info", THREE_OF_FOUR);
    let report = std::fs::File::open(sandbox.path("lcov.info")).unwrap();
    report.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    let check = |more: &str| format!("{{type: coverage_threshold, threshold: 50, report: lcov.info, {more}}}");

    sandbox.gate_with(&check("")).pipeline(&["start", "p"]).ok();
    sandbox.pipeline(&["step", "complete", "gated"]).exits(1).says("older than the start");
    sandbox.pipeline(&["cancel"]).ok();
    sandbox.write("a.c", "");
    sandbox.check_gated().exits(1).says("older than a.c");
    sandbox.gate_with(&check("command: exit 0")).check_gated().exits(1).says("did not write it");
    sandbox.gate_with(&check("command: touch lcov.info; exit 1")).check_gated().exits(1);
    sandbox.gate_with(&check("command: echo >> lcov.info")).check_gated().ok();
}

#[test]
fn changed_json_files_are_held_to_a_schema_without_showing_their_values() {
    let sandbox = Sandbox::new();
    sandbox.write("schemas/item.json", r#"{"required": ["size"], "properties": {"size": {"$ref": "size.json"}}}"#);
    sandbox.write("schemas/size.json", r#"{"type": "integer"}"#);
    sandbox.git(&["add", "-A"]);
    sandbox.git(&["commit", "-qm", "schemas"]);
    sandbox.gate_with("{type: schema_valid, schema: schemas/item.json}").check_gated().ok().says("skipped");
    sandbox.write("a.json", r#"{"size": "confidential"}"#);
    assert!(!sandbox.check_gated().exits(1).says("a.json: at /size").stdout.contains("confidential"));
    sandbox.write("a.json", "{");
    sandbox.check_gated().exits(1).says("not valid JSON");
    sandbox.write("a.json", "\u{feff}{\"size\": 1}");
    sandbox.check_gated().ok().says("passed");

    sandbox
        .gate_with("{type: schema_valid, schema: schemas/item.json, path: 'out/*.json'}")
        .check_gated()
        .exits(1)
        .says("no file");
    sandbox
        .gate_with("{type: schema_valid, schema: missing.json, path: a.json}")
        .check_gated()
        .exits(1)
        .says("does not exist");
}
