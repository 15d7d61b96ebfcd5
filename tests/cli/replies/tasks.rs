//! Tasks that are checked as they are ticked, deferred, or skipped.

use super::*;

fn run_tasks(story: &mut Transcript, list: &str) {
    story.event("UserPromptExpansion", json!({"command_name": "run-tasks", "command_args": list}));
}

fn tick_in_a_batch(story: &mut Transcript) {
    story.tick("tasks.md");
    story.event("PostToolBatch", json!({}));
}

#[test]
fn a_list_in_one_turn() {
    let mut story = with_list(&format!("checks: [{TESTS}]"));
    run_tasks(&mut story, "missing.md");
    run_tasks(&mut story, "tasks.md");
    tick_in_a_batch(&mut story);
    story.write("code.txt", "BUG");
    tick_in_a_batch(&mut story);
    story.agent("step complete 2");
    story.write("code.txt", "mended");
    story.agent("step complete 2");
    tick_in_a_batch(&mut story);
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn a_task_that_cannot_be_done() {
    let mut story = with_list(&format!("checks: [{TESTS}]\nloop: {{maxAttempts: 1}}"));
    story.agent("start --tasks tasks.md");
    story.write("code.txt", "BUG");
    tick_in_a_batch(&mut story);
    story.write("code.txt", "mended");
    story.person("resume");
    story.agent("step complete 1");
    story.agent("step defer 3 --reason needs|the|API|key");
    tick_in_a_batch(&mut story);
    story.stop();
    story.person("status");
    story.person("step skip Manual --reason next|release");
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn refusals_about_tasks() {
    let mut story = with_list("");
    story.agent("step defer 1 --reason hard");
    story.agent("start --tasks tasks.md");
    for line in ["complete 1", "fail 1", "skip 1", "defer 1", "defer 9 --reason hard", "defer P --reason hard"] {
        story.agent(&format!("step {line}"));
    }
    story.person("step skip 1");
    story.tick("tasks.md");
    story.agent("step defer 1 --reason hard");
    insta::assert_snapshot!(story);
}
