//! Each type of check, and the settings that change what they do.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::SKILL;
use crate::support::{Sandbox, assert_has};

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
#[cfg_attr(windows, ignore = "needs Unix")]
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
#[cfg_attr(windows, ignore = "needs Unix")]
fn python_answers_for_its_environment_and_imports_nothing_from_the_project() {
    let sandbox = Sandbox::new();
    sandbox.write("api/.claude/pipeline/config.yaml", "");
    sandbox.write("api/email/__init__.py", "raise SystemExit('imported')");
    sandbox.write("api/leftover.egg-info/PKG-INFO", "Name: leftover\nVersion: 1\n");
    sandbox.program("python3", &["-m", "venv", "--without-pip", ".venv"]).ok();
    let ask = ["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"];
    let packages = sandbox.program(sandbox.path(".venv/bin/python").to_str().unwrap(), &ask).ok().stdout;
    sandbox.write(&format!("{}/present-1.dist-info/METADATA", packages.trim()), "Name: present\nVersion: 1\n");

    for (package, code, answer) in [("present", 0, "passed"), ("leftover", 1, "pip install leftover")] {
        let check = json!({"type": "dependency_installed", "manager": "pip", "package": package});
        let settings = json!({"pipelines": {"p": {"steps": [{"name": "gated", "checks": [check]}]}}});
        sandbox.write("api/.claude/pipeline/config.yaml", settings.to_string());
        let call = || sandbox.check_gated().within(sandbox.path("api"));
        call().exits(code).says(answer);
        call().env("PYTHONPATH", format!(".:{}", sandbox.path("api").display())).exits(code).says(answer);
    }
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

/// Stands in for `tsc`, and keeps its arguments and the project files that it was given.
const TSC: &str = r#"echo "$*" >> ../arguments; while test $# -gt 0; do test $1 = --project && cat "$2" >> ../projects; shift; done; true"#;

#[test]
fn tsc_gets_the_projects_options_from_its_first_run() {
    for command in ["sh tsc --noEmit $OUTPUT_PATH", "sh ./tsc --pretty false --noEmit \"$OUTPUT_FILE\""] {
        let sandbox = Sandbox::new();
        sandbox.gate_with(&json!({"type": "type_check", "command": command}).to_string());
        sandbox.write("tsc", TSC);
        sandbox.write("tsconfig.json", "{\"include\": [\"src\"], // sources\n}");
        sandbox.check_gated().ok().says("skipped");

        for file in ["src/a.tsx", "src/b.ts", "web/tsconfig.json", "web/c.ts"] {
            sandbox.write(file, "{}");
        }
        sandbox.check_gated().ok().says("passed");
        assert_eq!(sandbox.read("../arguments").lines().filter(|line| line.contains("--project")).count(), 2);
        assert_eq!(sandbox.read("../arguments").lines().count(), 2);
        assert_has(&sandbox.read("../projects"), r#"{"extends":"./tsconfig.json","files":["src/a.tsx","src/b.ts"]"#);
        assert_has(&sandbox.read("../projects"), r#"{"extends":"./tsconfig.json","files":["c.ts"]"#);
        assert!(!sandbox.git(&["status", "--porcelain", "-uall"]).contains(".pipeline-"));
    }
}

#[test]
fn only_tsc_gets_a_project_file_and_only_if_there_is_a_project() {
    let sandbox = Sandbox::new();
    sandbox.gate_with(
        "{type: type_check, files: '*.ts', command: 'sh tsc --noEmit $OUTPUT_PATH && echo $OUTPUT_PATH > ../next'}",
    );
    sandbox.write("tsc", TSC);
    sandbox.write("a.ts", "");
    sandbox.check_gated().ok();
    assert_eq!(sandbox.read("../arguments"), "--noEmit a.ts\n");
    sandbox.write("tsconfig.json", "{}");
    sandbox.check_gated().ok();
    assert_has(&sandbox.read("../arguments"), "--project");
    assert_eq!(sandbox.read("../next"), "a.ts\n");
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

#[test]
fn a_schema_with_a_web_address_finds_its_siblings_on_disk() {
    let sandbox = Sandbox::new();
    let references =
        json!({"a": {"$ref": "size.json"}, "b": {"$ref": "../common/name.json#/$defs/name"}, "c": {"$ref": "/flag"}});
    let schema = json!({"$id": "https://example.com/v1/item.json", "properties": references});
    sandbox.write("schemas/v1/item.json", schema.to_string());
    sandbox.write("schemas/v1/size.json", r#"{"type": "integer"}"#);
    sandbox.write("schemas/common/name.json", r#"{"$defs": {"name": {"type": "string"}}}"#);
    sandbox.write("schemas/v1/flag.schema.json", r#"{"$id": "https://example.com/flag", "type": "boolean"}"#);
    sandbox.gate_with("{type: schema_valid, schema: schemas/v1/item.json, path: a.json}");
    sandbox.write("a.json", r#"{"a": 1, "b": "x", "c": true}"#);
    sandbox.check_gated().ok();
    sandbox.write("a.json", r#"{"a": "x", "b": 1, "c": 1}"#);
    sandbox.check_gated().exits(1).says("at /a").says("at /b").says("at /c");

    std::fs::remove_file(sandbox.path("schemas/v1/size.json")).unwrap();
    sandbox.check_gated().exits(1).says("nothing is fetched from the network");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs `ulimit -v`")]
fn large_files_are_checked_or_refused_within_a_gigabyte_of_memory() {
    let sandbox = Sandbox::new();
    let capped = || sandbox.program("sh", &["-c", "ulimit -v 1000000; exec pipeline check gated"]).exits(1);
    let list = |item: &str, count: usize| format!("[{}0]", format!("{item},").repeat(count));
    sandbox.write(".gitignore", "large\n");
    sandbox.write("schema.json", r#"{"anyOf": [{"items": {"type": "string"}}, {"items": {"type": "boolean"}}]}"#);
    sandbox.gate_with("{type: schema_valid, schema: schema.json, path: large}");
    for (document, answer) in [
        (list("0", 30_000_000), "larger than the limit"),
        (list("0", 1_000_000), "more than the limit of 1000000 values"),
        (list(r#"{"":{"":{"":0}}}"#, 249_999), "it does not conform"),
        (list("0", 99_998), "at the top"),
    ] {
        sandbox.write("large", document);
        capped().says(answer);
    }
    sandbox.write("large", vec![b'\n'; 65 << 20]);
    sandbox.gate_with("{type: coverage_threshold, threshold: 1, report: large}");
    capped().says("larger than the limit");
}
