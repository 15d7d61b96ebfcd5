//! Skills in the hook.

use serde_json::json;

use super::*;
use crate::support::assert_has;

const SKILL: &str = ".claude/skills/maker/SKILL.md";
const VALIDATED: &str = "---\nname: sw:maker\ndescription: Use when: making things\nvalidation:\n  pre:\n    - {type: file_exists, path: package.json, message: Needs a Node project}\n  post:\n    - {type: custom_command, name: clean, command: '! grep -H BUG $OUTPUT_PATH'}\n---\nMake it.\n";

fn with_skill(text: &str) -> Sandbox {
    let project = Sandbox::new();
    project.write(SKILL, text);
    project.write("package.json", "{}");
    project
}

fn tool(name: &str, more: Value) -> Value {
    let mut fields = json!({"tool_name": "Skill", "tool_input": {"skill": name}});
    fields.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    fields
}

fn by_tool(project: &Sandbox, name: &str, more: Value) {
    project.event("PreToolUse", "A", tool(name, more.clone())).silent();
    project.event("PostToolUse", "A", tool(name, more)).silent();
}

fn typed(project: &Sandbox) -> Answer {
    project.event("UserPromptExpansion", "A", json!({"command_name": "maker"}))
}

fn subagent_stop(project: &Sandbox, agent: &str, more: Value) -> Answer {
    project.event(
        "SubagentStop",
        "A",
        json!({"agent_id": agent, "agent_type": "general-purpose", "agent_transcript_path": more}),
    )
}

#[test]
fn a_missing_prerequisite_stops_the_skill_by_both_routes() {
    let project = with_skill(VALIDATED);
    std::fs::remove_file(project.path("package.json")).unwrap();
    let denial = project.event("PreToolUse", "A", tool("sw:maker", json!({}))).0["hookSpecificOutput"].clone();
    assert_eq!((&denial["hookEventName"], &denial["permissionDecision"]), (&json!("PreToolUse"), &json!("deny")));
    assert_has(denial["permissionDecisionReason"].as_str().unwrap(), "Needs a Node project");
    assert_has(typed(&project).reason(), "Needs a Node project");
    assert_eq!(project.lines("SELECT phase, outcome FROM checks"), ["pre failed"; 2]);
    project.stop("A").silent();
}

#[test]
fn a_failing_check_sends_the_agent_back_and_the_fix_passes() {
    let project = with_skill(VALIDATED);
    by_tool(&project, "sw:maker", json!({}));
    project.write("src/a b.txt", "BUG");
    assert_has(project.stop("A").reason(), "(attempt 1 of 3)");
    project.write("src/a b.txt", "fine");
    assert_has(project.stop("A").allowed(), COMPLETE);
    assert_eq!(
        project.lines("SELECT kind, pipeline, attempt, status, evidence FROM steps"),
        ["skill maker 1 failed checked", "skill maker 2 completed checked"]
    );
    assert_eq!(
        project.lines("SELECT attempt, phase, outcome FROM checks"),
        ["1 pre passed", "1 post failed", "2 post passed"]
    );
}

#[test]
fn three_failures_pause_and_reloading_the_skill_does_not_renew_them() {
    let project = with_skill(VALIDATED);
    typed(&project).silent();
    project.write("a.txt", "BUG");
    assert!(project.stop("A").blocks());
    by_tool(&project, "maker", json!({}));
    assert!(project.stop("A").blocks());
    let released = project.stop("A");
    assert_has(released.allowed(), "has failed 3 times (max_retries)");
    assert_has(released.allowed(), "a.txt:BUG");
    typed(&project);
    project.stop("A").allowed();
    assert_eq!(project.statuses(), ["paused"]);
    project.person("resume");
    assert_has(project.stop("A").reason(), "attempt 1 of 3");
}

#[test]
fn a_skill_that_changed_nothing_stays_open_until_files_change_or_the_session_ends() {
    let project = with_skill(
        &VALIDATED.replace("  post:\n", "  post:\n    - {type: custom_command, command: echo >> ../runs}\n"),
    );
    typed(&project);
    (0..2).for_each(|_| assert_has(project.stop("A").allowed(), "changed no file yet"));
    assert_eq!(project.read("../runs"), "\n", "the same files are not checked twice");
    project.write("a.txt", "BUG");
    assert!(project.stop("A").blocks());
    std::fs::remove_file(project.path("a.txt")).unwrap();
    project.stop("A").allowed();
    project.event("SessionEnd", "A", json!({}));
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn unchecked_changes_at_the_sessions_end_are_no_pass() {
    let project = with_skill(VALIDATED);
    typed(&project);
    project.stop("A");
    project.write("a.txt", "BUG");
    project.event("SessionEnd", "A", json!({}));
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn a_subagents_skill_is_checked_at_its_own_stop() {
    let project = with_skill(VALIDATED);
    by_tool(&project, "maker", json!({"agent_id": "one"}));
    project.write("a.txt", "BUG");
    subagent_stop(&project, "two", Value::Null).silent();
    project.event("SubagentStop", "A", json!({"agent_id": "one", "agent_type": ""})).silent();
    assert_has(subagent_stop(&project, "one", Value::Null).reason(), "a.txt:BUG");
    project.write("a.txt", "fine");
    subagent_stop(&project, "one", Value::Null).allowed();
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn a_forked_skill_is_checked_when_its_subagent_stops_or_else_at_the_main_stop() {
    let project = with_skill(&VALIDATED.replace("validation:", "context: fork\nvalidation:"));
    let first_message =
        format!("Base directory for this skill: {}\n\nMake it.", project.path(".claude/skills/maker").display());
    project.write("../fork.jsonl", json!({"type": "user", "message": {"content": first_message}}).to_string());
    project.event("PreToolUse", "A", tool("maker", json!({})));
    project.write("a.txt", "BUG");
    subagent_stop(&project, "other", Value::Null).silent();
    assert!(subagent_stop(&project, "fork", json!(project.path("../fork.jsonl"))).blocks());
    project.event("PostToolUse", "A", tool("maker", json!({"tool_response": {"status": "forked", "agentId": "fork"}})));
    assert_has(project.stop("A").reason(), "attempt 2 of 3");
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn a_skill_starts_its_step_and_one_with_no_checks_waits_for_its_command() {
    let project = with_skill(VALIDATED);
    project.configure("pipelines: {default: {steps: [{name: plan, skill: planner}, {name: make, skill: 'sw:maker'}]}}");
    project.agent("A", "start");
    by_tool(&project, "planner", json!({}));
    assert_has(project.stop("A").allowed(), "Plan:          in_progress");
    project.agent("A", "step complete plan");
    typed(&project);
    project.write("a.txt", "BUG");
    assert_has(&project.pipeline(&words("step complete make")).session("A").exits(1).stderr, "attempt 1 of 3");
    project.write("a.txt", "fine");
    assert_has(project.stop("A").allowed(), COMPLETE);
    assert_eq!(project.lines("SELECT kind FROM runs"), ["steps"]);
}

#[test]
fn the_tree_in_the_payload_is_the_one_that_is_checked() {
    let project = with_skill(VALIDATED);
    project.git(&["add", "-A"]);
    project.git(&["commit", "-qm", "skill"]);
    project.git(&["worktree", "add", "-q", ".claude/worktrees/side"]);
    let side = project.path(".claude/worktrees/side");
    let send = |event: &str, mut fields: Value| {
        fields["cwd"] = json!(side);
        Answer::of(project.hook(event, "A", fields).env("CLAUDE_PROJECT_DIR", &project.root).ok())
    };
    send("PostToolUse", tool("maker", json!({})));
    project.write(".claude/worktrees/side/a.txt", "BUG");
    assert_has(send("Stop", json!({})).reason(), "a.txt:BUG");
}

#[test]
fn a_broken_block_is_an_error_with_its_line_and_never_a_pass() {
    let project = with_skill(&VALIDATED.replace("custom_command", "custom_comand"));
    assert_has(typed(&project).reason(), "SKILL.md");
    assert_has(typed(&project).reason(), "8");

    project.write(SKILL, VALIDATED);
    typed(&project).silent();
    project.write(SKILL, VALIDATED.replace("custom_command", "custom_comand"));
    assert_has(project.stop("A").allowed(), "its checks cannot be run");
    assert_eq!(project.statuses().last().unwrap(), "paused");
}

#[test]
fn deleting_the_skill_does_not_open_its_gate() {
    let project = with_skill(VALIDATED);
    typed(&project);
    project.write("a.txt", "BUG");
    std::fs::remove_file(project.path(SKILL)).unwrap();
    assert_has(project.stop("A").allowed(), "changed after the work began");
}

#[test]
fn a_skill_with_nothing_to_check_is_left_alone() {
    for (skill, settings) in [
        ("---\nname: maker\n---\n", ""),
        ("---\nvalidation: by eye\n---\n", ""),
        (VALIDATED, "skills: {validation: {enabled: false}}"),
    ] {
        let project = with_skill(skill);
        project.configure(settings);
        by_tool(&project, "maker", json!({}));
        project.write("a.txt", "BUG");
        project.stop("A").silent();
        assert!(!project.database().exists());
    }
}

#[test]
fn code_from_a_skill_with_no_tests_fails_when_tests_are_required() {
    let project = with_skill("---\nname: maker\n---\n");
    project.configure("skills: {validation: {requireTestsForCodeGen: true}}");
    typed(&project);
    project.write("notes.md", "prose");
    project.stop("A").allowed();
    typed(&project);
    project.write("main.py", "print(1)");
    assert_has(project.stop("A").reason(), "tests_pass");
}

#[test]
fn huge_output_from_many_checks_gives_one_short_reply() {
    let check = "    - {type: custom_command, command: 'yes 🦀🦀🦀🦀 | head -c 300000; exit 1'}\n";
    let project = with_skill(&format!("---\nvalidation:\n  post:\n{}---\n", check.repeat(12)));
    typed(&project);
    let answer = project.stop("A");
    assert!(answer.reason().encode_utf16().count() < 10_000);
    assert_has(answer.reason(), "pipeline pause --reason");
}

#[test]
fn an_idle_skill_closes_when_it_was_last_checked_even_after_a_loop_has_come_and_gone() {
    let project = with_skill(VALIDATED);
    project.write_tasks(1);
    project.pipeline(&words("start --tasks tasks.md")).session("A").at(&at("10:00:00")).ok();
    project.hook("PostToolUse", "A", tool("maker", json!({}))).at(&at("10:00:00")).ok();
    project.tick_next("tasks.md");
    assert_has(Answer::of(project.hook("Stop", "A", json!({})).at(&at("10:01:00")).ok()).allowed(), "1 task ticked");
    project.hook("SessionEnd", "A", json!({})).at(&at("18:00:00")).ok();
    assert_eq!(project.lines("SELECT status, duration_ms FROM runs WHERE kind = 'skill'"), ["succeeded 60000"]);
}

#[test]
fn nothing_is_ready_for_delivery_while_a_skill_is_unchecked() {
    let project = with_skill(VALIDATED);
    project.configure("pipelines: {default: {steps: [{name: a}]}}");
    project.agent("A", "start");
    typed(&project);
    project.agent("A", "step complete a");
    let answer = project.event("Stop", "A", json!({"background_tasks": [{"type": "subagent"}]}));
    assert!(!answer.allowed().contains("succeeded") && !answer.allowed().contains(COMPLETE));

    // Once the background work is over, the skill is checked before anything is announced.
    project.write("work.txt", "BUG");
    let answer = project.stop("A");
    let told = answer.0["systemMessage"].as_str().unwrap();
    assert!(answer.blocks(), "{told}");
    assert!(!told.contains(COMPLETE), "{told}");
}

#[test]
fn another_sessions_finished_skill_does_not_hide_a_loop_from_a_script() {
    let project = with_skill(VALIDATED);
    project.write_tasks(1);
    project.agent("B", "start --tasks tasks.md");
    typed(&project);
    project.write("a.txt", "fine");
    project.stop("A");
    project.pipeline(&words("status --check")).exits(3);
}
