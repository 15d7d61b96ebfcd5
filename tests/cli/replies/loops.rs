//! Task lists and looping pipelines.

use super::*;

#[test]
fn a_checked_list_from_start_to_success() {
    let mut story = with_list(&format!("tasks: {{checks: [{TESTS}]}}"));
    story.person("start --tasks tasks.md");
    story.agent("start --tasks tasks.md");
    story.stop();
    story.status_line();
    story.write("code.txt", "BUG");
    story.tick("tasks.md");
    story.person("status");
    story.stop();
    story.event("SessionStart", json!({"source": "compact"}));
    story.write("code.txt", "mended");
    story.stop();
    story.tick("tasks.md");
    story.tick("tasks.md");
    story.stop();
    story.note("a list that is ticked already");
    story.write("code.txt", "BUG");
    story.agent("start --tasks tasks.md");
    insta::assert_snapshot!(story);
}

#[test]
fn an_unchecked_list_with_parallel_tasks() {
    let mut story = Transcript::new("");
    story.write("tasks.md", "- [ ] T001 [P] Parser\n- [ ] T002 [P] Printer\n");
    story.agent("start --tasks tasks.md");
    story.stop();
    story.tick("tasks.md");
    story.tick("tasks.md");
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn a_list_that_is_let_go() {
    let mut story = with_list("loop: {maxStalls: 1, maxIterations: 2}");
    story.agent("start --tasks tasks.md");
    story.event("Stop", json!({"background_tasks": [{"type": "subagent"}]}));
    story.event("Interrupt", json!({}));
    story.agent("start --tasks tasks.md");
    story.note("no progress");
    story.stop();
    story.stop();
    story.person("resume");
    story.note("the list is gone");
    story.delete("tasks.md");
    story.stop();
    story.stop();
    story.note("tasks are taken out of it");
    story.write("tasks.md", "- [x] 1. Parser\n");
    story.person("resume");
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn a_looping_pipeline() {
    let mut story = release("loop: {maxIterations: 2}");
    story.agent("start release --loop");
    story.stop();
    story.agent("step fail test --error no|database");
    story.stop();
    story.agent("step complete test");
    story.stop();
    story.note("starting again does not renew the session's limit");
    story.person("cancel");
    story.agent("start release --loop");
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn a_budget_that_ends_a_turn_midway() {
    let mut story = with_list("loop: {maxMinutes: 90}");
    story.agent("start --tasks tasks.md");
    story.wait_hours(2);
    story.event("PostToolBatch", json!({}));
    story.person("status");
    insta::assert_snapshot!(story);
}
