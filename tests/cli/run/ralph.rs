//! Standing in for smart-ralph's Stop hook, row by row.

use serde_json::json;

use super::*;
use crate::support::assert_has;

const STATE: &str = "specs/login/.ralph-state.json";
const TASKS: &str = "specs/login/tasks.md";

fn spec(state: Value) -> Sandbox {
    let project = Sandbox::plain();
    project.write("specs/.current-spec", "login\n");
    project.write(TASKS, "- [ ] 1.1 Form\n  - **Do**: draw it\n- [ ] 1.2 [VERIFY] Checkpoint\n");
    set(&project, state);
    project
}

/// Writes the state of a two-task spec in execution, with `changes`.
fn set(project: &Sandbox, changes: Value) {
    let mut state = json!({"phase": "execution", "taskIndex": 0, "totalTasks": 2});
    state.as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap());
    project.write(STATE, state.to_string());
}

fn stop(project: &Sandbox, extra: Value) -> (Answer, String) {
    let finished = project.hook("Stop", "A", extra).ok();
    assert!(finished.stderr.lines().all(|line| line.starts_with("[ralph-specum] ")), "{finished:?}");
    let stderr = finished.stderr.clone();
    (Answer::of(finished), stderr)
}

#[track_caller]
fn assert_nothing(project: &Sandbox, extra: Value) {
    let (answer, stderr) = stop(project, extra);
    answer.silent();
    assert_eq!(stderr, "");
}

fn finish(project: &Sandbox) {
    std::fs::remove_file(project.path(STATE)).unwrap();
    assert_nothing(project, json!({}));
}

#[test]
fn no_cwd_no_pointer_or_a_disabled_plugin_gives_nothing() {
    let project = spec(json!({}));
    assert_nothing(&project, json!({"cwd": null}));
    project.write(".claude/ralph-specum.local.md", "---\nenabled: false\n---\n");
    assert_nothing(&project, json!({}));
    project.write(".claude/ralph-specum.local.md", "---\nenabled: true\n---\n");
    project.write("specs/.current-spec", "\n");
    assert_nothing(&project, json!({}));
    assert!(!project.database().exists());
}

#[test]
fn remaining_tasks_block_with_the_plugins_phrases_and_the_run_is_recorded() {
    let project = spec(json!({"taskIndex": "0", "globalIteration": null, "unknown": [1]}));
    let (answer, stderr) = stop(&project, json!({}));
    assert!(answer.reason().starts_with("Continue spec: login (Task 1/2, Iter 1)"));
    for part in [
        STATE,
        TASKS,
        "- [ ] 1.1 Form\n  - **Do**: draw it",
        "spec-executor",
        "delete .ralph-state.json",
        "ALL_TASKS_COMPLETE",
    ] {
        assert_has(answer.reason(), part);
    }
    assert_eq!(answer.0["systemMessage"], "Ralph-specum iteration 1 | Task 1/2");
    assert_eq!(stderr, "[ralph-specum] Session stopped during spec: login | Task: 1/2 | Attempt: 1\n");

    project.tick_next(TASKS);
    set(&project, json!({"taskIndex": 1, "globalIteration": 2}));
    assert_has(project.stop("A").reason(), "Hand the task to qa-engineer");
    project.tick_next(TASKS);
    finish(&project);
    assert_eq!(project.lines("SELECT kind, pipeline, label, status FROM runs"), ["tasks smart-ralph login succeeded"]);
    assert_eq!(project.lines("SELECT count(duration_ms) FROM steps"), ["2"]);
}

#[test]
fn removing_the_state_file_early_cancels_the_run() {
    let project = spec(json!({}));
    project.stop("A");
    finish(&project);
    assert_eq!(project.statuses(), ["cancelled"]);
}

#[test]
fn with_no_task_list_the_index_decides() {
    let project = spec(json!({}));
    std::fs::remove_file(project.path(TASKS)).unwrap();
    assert!(project.stop("A").blocks());
    set(&project, json!({"taskIndex": 2}));
    assert_nothing(&project, json!({}));
    assert_nothing(&project, json!({}));
    finish(&project);
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn another_sessions_run_or_a_paused_one_gives_nothing() {
    let project = spec(json!({}));
    project.event("UserPromptExpansion", "B", json!({"command_name": "ralph-specum:implement"})).silent();
    assert_eq!(project.statuses(), ["running"]);
    assert_nothing(&project, json!({}));
    project.event("PostToolUse", "A", json!({"tool_name": "Skill", "tool_input": {"skill": "ralph-specum:implement"}}));
    project.agent("A", "pause");
    assert_nothing(&project, json!({}));
    assert_eq!(project.statuses(), ["paused"]);
}

#[test]
fn the_session_that_starts_a_new_spec_owns_it() {
    let project = Sandbox::plain();
    project.event("UserPromptExpansion", "B", json!({"command_name": "ralph-specum:start"}));
    project.write("specs/.current-spec", "login");
    set(&project, json!({}));
    assert_nothing(&project, json!({}));
    assert!(project.stop("B").blocks());
    assert_eq!(project.lines("SELECT label, session_id FROM runs"), ["login B"]);
}

#[test]
fn the_token_alone_on_a_line_releases_the_stop_but_is_no_success() {
    let project = spec(json!({}));
    assert!(stop(&project, json!({"last_assistant_message": "I will print ALL_TASKS_COMPLETE later."})).0.blocks());
    for message in ["Done.\nALL_TASKS_COMPLETE\n", "**ALL_TASKS_COMPLETE**", "## ALL_TASKS_COMPLETE"] {
        let (answer, stderr) = stop(&project, json!({"last_assistant_message": message}));
        answer.silent();
        assert_has(&stderr, "ALL_TASKS_COMPLETE detected in transcript");
    }
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn the_transcript_is_read_only_without_the_message_and_only_for_the_agents_last_words() {
    let say = |role: &str, text: &str| {
        format!("{}\n", json!({"type": role, "message": {"content": [{"type": "text", "text": text}]}}))
    };
    let token = "ALL_TASKS_COMPLETE";
    for (transcript, message, blocks) in [
        (say("user", token) + &say("assistant", "working"), Value::Null, true),
        (say("assistant", token) + &say("assistant", "more to do"), Value::Null, true),
        (say("assistant", token), json!("working"), true),
        (say("assistant", token) + "{\"type\":\"system\"}\n", Value::Null, false),
        (format!("plain\n{token}\n{}", "line\n".repeat(400)), Value::Null, false),
        (format!("{token}\n{}", "line\n".repeat(600)), Value::Null, true),
    ] {
        let project = spec(json!({}));
        project.write("../transcript", &transcript);
        let (answer, _) = stop(
            &project,
            json!({"transcript_path": project.path("../transcript"), "last_assistant_message": message}),
        );
        assert_eq!(answer.blocks(), blocks, "{transcript}");
    }
}

#[test]
fn corrupt_state_blocks_once_until_it_has_cleared() {
    let project = spec(json!({}));
    for _ in 0..2 {
        project.write(STATE, "{ invalid");
        let answer = project.stop("A");
        assert!(answer.reason().starts_with(&format!("ERROR: Corrupt state file at {STATE}")));
        assert_has(answer.reason(), "Recovery options:\n1. Run /ralph-specum:implement");
        assert_eq!(project.stop("A").allowed(), "Ralph-specum: corrupt state file");
        set(&project, json!({}));
        assert_has(project.stop("A").reason(), "Continue spec");
    }
}

#[test]
fn the_global_limit_blocks_once_and_never_says_continue() {
    let project = spec(json!({"globalIteration": 20, "maxGlobalIterations": "20"}));
    let (answer, stderr) = stop(&project, json!({}));
    assert!(answer.reason().starts_with("ERROR: Maximum global iterations (20) reached."));
    assert_has(answer.reason(), "Recovery options:");
    assert_has(&stderr, "Maximum global iterations");
    assert!(!format!("{}{stderr}", answer.0).contains("Continue"));
    assert_eq!(project.stop("A").allowed(), "Ralph-specum: max iterations (20) reached");
}

#[test]
fn quick_mode_blocks_before_execution_within_our_limits() {
    let project = spec(json!({"phase": "design", "quickMode": true, "awaitingApproval": true}));
    (0..3).for_each(|_| assert_has(project.stop("A").reason(), "Quick mode active"));
    assert_has(project.stop("A").allowed(), "maxStalls");
    assert_nothing(&spec(json!({"phase": "completed", "quickMode": true})), json!({}));
}

#[test]
fn another_phase_or_a_wait_for_approval_lets_the_agent_stop() {
    assert_nothing(&spec(json!({"phase": "research"})), json!({}));
    let (answer, stderr) = stop(&spec(json!({"awaitingApproval": true})), json!({}));
    answer.silent();
    assert_has(&stderr, "awaitingApproval=true");
}

#[test]
fn an_index_past_the_end_with_open_boxes_blocks_once_and_is_no_success() {
    let project = spec(json!({"taskIndex": 2}));
    let answer = project.stop("A");
    assert!(answer.reason().starts_with("Tasks incomplete") && !answer.reason().contains("Continue spec"));
    project.stop("A").allowed();
    finish(&project);
    assert_eq!(project.statuses(), ["cancelled"]);
}

#[test]
fn too_many_attempts_at_one_task_pause_the_run() {
    let project = spec(json!({"taskIteration": 6}));
    assert_has(project.stop("A").allowed(), "maxTaskIterations");
    assert_eq!(project.statuses(), ["paused"]);
}

#[test]
fn a_payload_with_no_event_name_keeps_the_old_guard_until_we_have_blocked() {
    let project = spec(json!({}));
    let legacy = |active: bool| json!({"hook_event_name": null, "session_id": null, "stop_hook_active": active});
    assert_nothing(&project, legacy(true));
    assert!(stop(&project, legacy(false)).0.blocks());
    assert!(stop(&project, legacy(true)).0.blocks());
}

#[test]
fn the_pointer_selects_the_run_in_any_specs_directory_and_after_cd() {
    let project = spec(json!({}));
    project.stop("A");
    project.write(".claude/ralph-specum.local.md", "---\nspecs_dirs: [\"./missing\", \"./plans\"]\n---\n");
    project.write("plans/.current-spec", "./elsewhere/pay\r\n");
    project.write("elsewhere/pay/.ralph-state.json", json!({"phase": "execution", "totalTasks": 1}).to_string());
    assert_has(stop(&project, json!({"cwd": project.path("elsewhere")})).0.reason(), "Continue spec: pay (Task 1/1");
    project.write("elsewhere/pay/.ralph-state.json", json!({"phase": "design"}).to_string());
    assert_nothing(&project, json!({}));
}

#[test]
fn a_cancelled_loop_stays_cancelled_until_it_is_invoked_again() {
    let project = spec(json!({}));
    project.stop("A");
    project.person("cancel");
    assert_nothing(&project, json!({}));
    project.stop("B").silent();
    project.event("UserPromptExpansion", "A", json!({"command_name": "ralph-specum:implement"}));
    assert!(project.stop("A").blocks());
}

#[test]
fn task_checks_guard_its_ticks_too() {
    let project = spec(json!({}));
    project.configure("tasks: {checks: [{type: file_exists, path: built}]}");
    project.stop("A");
    project.tick_next(TASKS);
    set(&project, json!({"taskIndex": 1}));
    assert_has(project.stop("A").reason(), "Checks failed for task \"1.1 Form\"");
    project.write("built", "");
    assert_has(project.stop("A").reason(), "Continue spec: login (Task 2/2");
}

#[test]
fn a_session_that_is_starting_another_spec_does_not_take_the_running_one() {
    let project = spec(json!({}));
    project.stop("A");
    project.event("UserPromptExpansion", "B", json!({"command_name": "ralph-specum:start"}));
    project.stop("B").silent();
    assert!(project.stop("A").blocks());
}

#[test]
fn task_headings_are_the_tasks_and_their_boxes_only_criteria() {
    let project = spec(json!({"taskIndex": 1}));
    project.write(TASKS, "### Task 1.1: Form\n- [x] renders\n- [x] submits\n\n### Task 1.2: Mail\n- [ ] sends\n");
    assert_has(project.stop("A").reason(), "Current task:\n### Task 1.2: Mail\n- [ ] sends");
    project.tick_next(TASKS);
    finish(&project);
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn a_task_heading_with_no_box_is_done_by_the_index_and_not_by_stray_ticks() {
    for (index, status) in [(1, "cancelled"), (2, "succeeded")] {
        let project = spec(json!({}));
        project.write(TASKS, "## Before\n- [x] Read the design\n\n## Task 1.1: Form\n\n## Task 1.2: Mail\n");
        assert_has(project.stop("A").reason(), "Current task:\n## Task 1.1: Form");
        set(&project, json!({"taskIndex": index}));
        project.stop("A");
        finish(&project);
        assert_eq!(project.statuses(), [status]);
    }
}

#[test]
fn an_index_that_lags_or_has_no_total_gives_the_first_open_task() {
    for state in [json!({}), json!({"totalTasks": null})] {
        let project = spec(state);
        assert_has(project.stop("A").reason(), "(Task 1/2");
        project.tick_next(TASKS);
        let answer = project.stop("A");
        assert_has(answer.reason(), "(Task 2/2");
        assert_has(answer.reason(), "1.2 [VERIFY] Checkpoint");
    }
}

#[test]
fn a_ticked_list_that_is_shorter_than_its_total_is_not_finished() {
    let project = spec(json!({"totalTasks": 5}));
    project.write(TASKS, "- [x] 1.1 Form\n");
    assert_has(project.stop("A").reason(), "(Task 2/5");
}
