use std::fs;

use serde_json::{Value, json};

use super::init::contents;
use crate::support::{Sandbox, assert_has};

const SHARED: &str = ".claude/settings.json";

fn wired() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.pipeline(&["init", "--skills", "--check", "true"]).ok();
    sandbox
}

fn with_a_run() -> Sandbox {
    let sandbox = wired();
    sandbox.pipeline(&["start"]).ok();
    sandbox.pipeline(&["step", "complete", "validation"]).ok();
    sandbox
}

/// Runs `doctor`, which must exit so and say these things, with a fix for each thing that is not well.
#[track_caller]
fn finds(sandbox: &Sandbox, status: i32, parts: &[&str]) {
    let report = sandbox.pipeline(&["doctor"]).exits(status).stdout;
    parts.iter().for_each(|part| assert_has(&report, part));
    let unwell = report.lines().filter(|line| line.starts_with("broken") || line.starts_with("warning")).count();
    assert_eq!(report.matches(" fix: ").count(), unwell, "{report}");
}

fn edit_settings(sandbox: &Sandbox, edit: impl FnOnce(&mut Value)) {
    let mut settings = serde_json::from_str(&sandbox.read(SHARED)).unwrap();
    edit(&mut settings);
    sandbox.write(SHARED, settings.to_string());
}

#[test]
fn a_sound_project_has_no_findings_and_is_not_changed() {
    for sandbox in [wired(), with_a_run()] {
        let before = contents(&sandbox.root);
        finds(&sandbox, 0, &["registered once on each of 13 events", "0 problems, 0 warnings"]);
        assert!(contents(&sandbox.root) == before);
    }
}

#[test]
fn a_binary_that_is_not_on_the_path_is_broken() {
    assert_has(&wired().pipeline(&["doctor"]).env("PATH", "/nowhere").exits(1).stdout, "not on PATH");
}

#[test]
fn missing_registrations_are_named_and_init_mends_them() {
    finds(&Sandbox::new(), 1, &["not registered on any event", "pipeline init"]);

    let sandbox = wired();
    edit_settings(&sandbox, |settings| {
        settings["hooks"]["Interrupt"] = json!([]);
        settings["hooks"]["Stop"][0]["hooks"][0]["timeout"] = json!(60);
        settings["hooks"]["PostToolUse"][0]["matcher"] = json!("Skill");
        settings["permissions"]["allow"].as_array_mut().unwrap().remove(1);
    });
    finds(
        &sandbox,
        1,
        &["not registered on Interrupt", "`timeout` of 1800", "matcher \"Skill\" hides", "runs pipeline step"],
    );
    sandbox.pipeline(&["init"]).ok();
    finds(&sandbox, 0, &["0 problems, 0 warnings"]);
}

#[test]
fn a_second_spelling_runs_twice_and_an_identical_one_does_not() {
    let sandbox = wired();
    sandbox.write("../.claude/settings.json", sandbox.read(SHARED));
    finds(&sandbox, 0, &["registered once"]);

    let entry = json!({"type": "command", "command": "pipeline", "args": ["hook"], "timeout": 1800});
    sandbox.write("../.claude/settings.json", json!({"hooks": {"Stop": [{"hooks": [entry]}]}}).to_string());
    finds(&sandbox, 1, &["more than once on Stop"]);
}

#[test]
fn hooks_turned_off_and_a_sweeping_rule_are_noticed() {
    let sandbox = wired();
    edit_settings(&sandbox, |settings| {
        settings["disableAllHooks"] = json!(true);
        settings["permissions"]["allow"].as_array_mut().unwrap().push(json!("Bash(pipeline:*)"));
    });
    finds(&sandbox, 1, &["turns all hooks off", "approves every command"]);

    sandbox.write(".claude/settings.local.json", r#"{"disableAllHooks": false}"#);
    finds(&sandbox, 0, &["0 problems, 1 warning"]);
}

#[test]
fn one_fault_does_not_hide_another() {
    let sandbox = with_a_run();
    sandbox.write(SHARED, "{,}");
    sandbox.configure("loop:\n  maxStals: 2\n");
    sandbox.write(".claude/skills/bad/SKILL.md", "---\nvalidation:\n  post:\n    - type: tests_pas\n---\n");
    fs::write(sandbox.database(), "not a database at all, and long enough to have a header").unwrap();
    finds(&sandbox, 1, &["not valid JSON", "maxStalls", "bad/SKILL.md", "tests_pas", "damaged"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn skills_that_will_not_do_what_their_author_thinks_are_warnings() {
    let sandbox = wired();
    sandbox.write(".claude/skills/snake/SKILL.md", "---\nhooks:\n  pre_tool_use:\n    - ./check.sh\n---\n");
    sandbox.write("tools/open/SKILL.md", "---\nvalidation:\n  post:\n    - { type: file_exists, path: x }\n---\n");
    sandbox.program("ln", &["-s", "../../tools/open", ".claude/skills/open"]).ok();
    sandbox.configure("checks: [{ type: tests_pass, command: sh }]\npipelines:\n  docs:\n    steps: [{ name: write, skill: wirte }]\n");
    finds(&sandbox, 0, &["ignores: pre_tool_use", "edit it unasked", "\"wirte\"", "0 problems, 3 warnings"]);
}

#[test]
fn the_owner_of_the_current_run_file_is_named() {
    finds(&with_a_run(), 0, &["is pipeline's"]);

    let sandbox = wired();
    for (content, owner) in [
        (r#"{"currentRun": {"steps": {"validation": {"status": "completed"}}}}"#, "written by hand"),
        (r#"{"stage": 3}"#, "another tool's"),
        ("{", "not valid JSON"),
    ] {
        sandbox.write(".claude/pipeline-state.json", content);
        finds(&sandbox, 0, &[owner]);
    }
}

#[test]
fn a_newer_database_and_one_edited_behind_our_back_are_broken() {
    for (change, finding) in [
        ("PRAGMA user_version = 9999", "upgrade pipeline"),
        ("UPDATE step SET status = 2 WHERE position = 0", "1 disagreement with the event log"),
    ] {
        let sandbox = with_a_run();
        rusqlite::Connection::open(sandbox.database()).unwrap().execute_batch(change).unwrap();
        finds(&sandbox, 1, &[finding]);
    }
}

#[test]
fn a_matcher_that_hides_skills_is_a_problem_and_init_mends_it() {
    for (event, matcher) in [("PreToolUse", "Bash.*"), ("PreToolUse", "Edit, Write"), ("UserPromptExpansion", "Skill")]
    {
        let sandbox = wired();
        edit_settings(&sandbox, |settings| settings["hooks"][event][0]["matcher"] = json!(matcher));
        finds(&sandbox, 1, &[&format!("on {event} in"), matcher]);
        sandbox.pipeline(&["init"]).ok();
        finds(&sandbox, 0, &["0 problems, 0 warnings"]);
    }

    let sandbox = wired();
    edit_settings(&sandbox, |settings| {
        settings["hooks"]["PreToolUse"][0]["matcher"] = json!("^(Skill|Bash)$");
        settings["hooks"]["UserPromptExpansion"][0]["matcher"] = json!(".*");
        settings["hooks"]["Stop"][0]["matcher"] = json!("ignored");
    });
    finds(&sandbox, 0, &["0 problems, 0 warnings"]);
}

#[test]
fn a_negated_line_that_is_not_the_last_is_a_warning() {
    let sandbox = wired();
    let checks = json!([{"type": "custom_command", "command": "! grep TODO a\n! grep BUG a"}]);
    sandbox.configure(&json!({"tasks": {"checks": checks}}).to_string());
    sandbox.write(".claude/skills/lint/SKILL.md", format!("---\nvalidation: {}\n---\n", json!({"post": checks})));
    finds(&sandbox, 0, &["config.yaml, `! grep TODO a`", "SKILL.md, `! grep TODO a`", "0 problems, 2 warnings"]);
}

#[test]
fn no_check_and_a_missing_program_are_warnings() {
    let sandbox = Sandbox::new();
    sandbox.write("go.mod", "module m\n");
    sandbox.pipeline(&["init"]).ok();
    finds(&sandbox, 0, &["none is set", "pipeline init --check \"go test ./...\"", "0 problems, 1 warning"]);

    sandbox.pipeline(&["init", "--check", "CI=1 no-such-runner --all", "--check", "./test.sh"]).ok();
    finds(&sandbox, 0, &["`no-such-runner`, which was not found", "`./test.sh`", "0 problems, 2 warnings"]);
    sandbox.write("test.sh", "");
    finds(&sandbox, 0, &["0 problems, 1 warning"]);

    let without_git = std::path::Path::new(crate::support::BINARY).parent().unwrap();
    assert_has(&sandbox.pipeline(&["doctor"]).env("PATH", without_git).run().stdout, "git was not found");
}

#[test]
fn what_an_earlier_init_wrote_is_a_warning_and_is_upgraded_in_place() {
    const SKILL: &str = ".claude/skills/run-tasks/SKILL.md";
    let sandbox = wired();
    let current = sandbox.read(SKILL);
    sandbox.write(SKILL, include_str!("../../../src/setup/templates/run-tasks.earlier.md"));
    edit_settings(&sandbox, |settings| {
        let hooks = settings["hooks"].as_object_mut().unwrap();
        hooks.retain(|event, _| !["PermissionRequest", "PostToolUseFailure", "PostToolBatch"].contains(&&**event));
        hooks["PostToolUse"][0]["matcher"] = json!("Skill|Edit|Write|MultiEdit");
    });
    finds(&sandbox, 0, &["run `pipeline init` again", "0 problems, 1 warning"]);

    sandbox.pipeline(&["init"]).ok();
    finds(&sandbox, 0, &["registered once on each of 13 events", "0 problems, 0 warnings"]);
    assert_eq!(sandbox.read(SHARED).matches("pipeline hook").count(), 13);
    assert_eq!(sandbox.read(SKILL), current);
}
