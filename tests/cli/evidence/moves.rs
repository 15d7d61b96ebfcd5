//! A run follows its session, and no loop or gate ends in silence.

use std::fs;

use super::*;
use crate::support::assert_has;

/// Session A is at work on a step whose tests are broken.
fn with_broken_step() -> Sandbox {
    let project = started(&[("test", TEST)]);
    project.agent("A", "step start test");
    project.write("app.js", "broken\n");
    project
}

#[test]
fn a_gate_holds_after_cd_into_a_repository_of_its_own() {
    let project = with_broken_step();
    project.git(&["init", "-q", "api"]);
    assert_has(stop_in(&project, &project.path("api")).reason(), "app.js:broken");
    assert!(!project.path("api/.git/pipeline").exists());
}

#[test]
fn a_gate_holds_after_cd_out_of_the_project() {
    let project = with_broken_step();
    let stop = project.hook("Stop", "A", json!({"cwd": project.home})).env("CLAUDE_PROJECT_DIR", &project.root);
    assert_has(Answer::of(stop.ok()).reason(), "app.js:broken");
}

fn with_loaded_skill() -> Sandbox {
    let project = repository("");
    project.write(".claude/skills/maker/SKILL.md", format!("---\nvalidation:\n  post: [{LINT}]\n---\n"));
    commit(&project);
    project.event("UserPromptExpansion", "A", json!({"command_name": "maker"})).silent();
    project
}

#[test]
fn a_skill_is_checked_in_the_worktree_that_its_session_enters() {
    let project = with_loaded_skill();
    let tree = add_worktree(&project);
    fs::write(tree.join("app.js"), "BUG\n").unwrap();
    assert_has(stop_in(&project, &tree).reason(), "app.js:BUG");
    fs::write(tree.join("app.js"), "mended\n").unwrap();
    assert_has(stop_in(&project, &tree).allowed(), READY);
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn unchecked_work_in_a_worktree_is_no_success_when_the_session_ends() {
    let project = with_loaded_skill();
    assert_has(project.stop("A").allowed(), "has changed no file yet");
    let tree = add_worktree(&project);
    fs::write(tree.join("app.js"), "BUG\n").unwrap();
    project.event("SessionEnd", "A", json!({"cwd": tree}));
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn a_loop_goes_on_in_the_worktree_whether_or_not_its_list_is_committed() {
    for is_committed in [true, false] {
        let project = repository(&format!("tasks: {{checks: [{TEST}]}}"));
        project.write_tasks(2);
        if is_committed {
            commit(&project);
        }
        project.agent("A", "start --tasks tasks.md");
        let tree = add_worktree(&project);
        assert_has(stop_in(&project, &tree).reason(), "Job 1");
        project.tick_next(if is_committed { ".claude/worktrees/w/tasks.md" } else { "tasks.md" });
        fs::write(tree.join("app.js"), "broken\n").unwrap();
        assert_has(stop_in(&project, &tree).reason(), "app.js:broken");
    }
}

#[test]
fn a_subagent_in_a_worktree_does_not_take_the_run_with_it() {
    let project = with_broken_step();
    let tree = add_worktree(&project);
    let edit =
        json!({"cwd": tree, "agent_id": "a1", "tool_name": "Edit", "tool_input": {"file_path": tree.join("app.js")}});
    project.event("PostToolUse", "A", edit).silent();
    assert_has(project.stop("A").reason(), "app.js:broken");
}

#[test]
fn a_renamed_project_keeps_its_open_run() {
    let mut project = with_broken_step();
    let renamed = project.home.join("renamed");
    fs::rename(&project.root, &renamed).unwrap();
    project.root = renamed;
    assert_has(project.stop("A").reason(), "app.js:broken");
    project.write("app.js", "mended\n");
    project.person("step complete test");
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn a_copy_checks_its_own_files_and_never_the_originals() {
    let project = started(&[("test", TEST)]);
    let run = project.lines("SELECT run_id FROM runs").remove(0);
    shell(&project, "cp -a . ../copy; echo broken > ../copy/app.js");
    let arguments = ["step", "complete", "test", "--run", &run];
    project.pipeline(&arguments).within(project.home.join("copy")).exits(1).says("app.js:broken");
    project.pipeline(&arguments).ok();
}

#[test]
fn a_session_whose_run_has_expired_is_told_once() {
    let project = repository(&settings(&[("test", TEST)]));
    project.pipeline(&["start", "p", "--loop"]).session("A").at("2027-01-05T10:00:00Z").ok();
    let stop = |session| Answer::of(project.hook("Stop", session, json!({})).at("2027-01-07T10:00:00Z").ok());
    stop("B").silent();
    assert_has(stop("A").allowed(), "expired");
    stop("A").silent();
}

#[test]
fn a_fault_in_smart_ralphs_settings_lets_no_other_run_go() {
    let project = with_broken_step();
    project.write(".claude/ralph-specum.local.md", "---\nenabled: maybe\n---\n");
    project.write("specs/.current-spec", "login\n");
    project.write("specs/login/.ralph-state.json", r#"{"phase": "execution", "totalTasks": 1}"#);
    let answer = project.stop("A");
    assert_has(answer.reason(), "app.js:broken");
    assert_has(answer.0["systemMessage"].as_str().unwrap(), "ralph-specum.local.md");
}
