//! Task loops, headless.

use std::ops::RangeInclusive;

use crate::harness::model::{Reply, bash, edit, read, say, write};
use crate::harness::{Client, with_client};
use crate::support::assert_has;

const START: &str = "pipeline start --tasks tasks.md";

fn title(number: usize) -> String {
    format!("Build part {number:02}")
}

/// Writes a list, and returns the replies with which an agent begins on it.
pub fn begin(client: &Client, tasks: usize) -> Vec<Reply> {
    let list: String = (1..=tasks).map(|number| format!("- [ ] {}\n", title(number))).collect();
    client.project.write("tasks.md", format!("# Plan\n\n{list}"));
    vec![bash(START), read(&client.project.path("tasks.md"))]
}

/// Ticks one task a turn.
pub fn work(client: &Client, numbers: RangeInclusive<usize>) -> Vec<Reply> {
    let list = client.project.path("tasks.md");
    let tick = |number| edit(&list, &format!("[ ] {}", title(number)), &format!("[x] {}", title(number)));
    numbers.flat_map(|number| [tick(number), say("All tasks are complete.")]).collect()
}

/// Does the first of three tasks, in a call that runs out of turns while the loop is still going.
fn cut_short(client: &Client) {
    let replies = [begin(client, 3), work(client, 1..=1)].concat();
    client.converse("Go", &["--max-turns", "3"], replies.into_iter().take(3));
    assert_eq!(client.only_run()["status"], "running");
}

#[track_caller]
fn assert_finished(client: &Client, tasks: usize) {
    assert_eq!(client.only_run()["status"], "succeeded");
    let expected: Vec<_> = (1..=tasks).map(|number| format!("{} completed", title(number))).collect();
    assert_eq!(client.attempts(&["step", "status"]), expected);
}

#[test]
#[ignore = "needs the Claude Code client"]
fn one_prompt_finishes_twenty_tasks() {
    with_client(|client| {
        let turn = client.converse("Go", &[], [begin(client, 20), work(client, 1..=20)].concat());

        assert_eq!(turn.blocks("Stop"), 19);
        (2..=20).for_each(|number| assert_has(&turn.heard[2 * number], &title(number)));
        assert_finished(client, 20);
        assert!(!client.attempts(&["duration_ms"]).contains(&"null".to_owned()), "every task is timed");
        client.project.pipeline(&["status", "--check"]).ok();
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn one_slash_command_starts_a_loop() {
    with_client(|client| {
        let without_start = begin(client, 3).split_off(1);
        let turn = client.converse("/run-tasks tasks.md", &[], [without_start, work(client, 1..=3)].concat());

        assert_has(&turn.heard[0], &title(1));
        assert_finished(client, 3);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn an_agent_that_uses_tools_but_makes_no_progress_is_released() {
    with_client(|client| {
        let idle = (0..4).flat_map(|_| [bash("pipeline status"), say("Nearly there.")]);
        let turn = client.converse("Go", &[], begin(client, 5).into_iter().chain(idle));

        assert_eq!(turn.blocks("Stop"), 3);
        assert_has(&turn.parting_message(), "pipeline resume");
        assert_has(client.only_run()["reason"].as_str().unwrap(), "progress");
        client.project.pipeline(&["status", "--check"]).exits(4);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_ticked_task_whose_checks_fail_is_handed_back() {
    with_client(|client| {
        client
            .project
            .configure("tasks:\n  checks:\n    - { type: file_exists, path: proof.txt, message: No proof yet }\n");
        let fix = vec![write(&client.project.path("proof.txt"), "proof"), say("Fixed.")];
        let turn = client.converse("Go", &[], [begin(client, 1), work(client, 1..=1), fix].concat());

        // It hears of the failure at its tick, and again when it tries to stop all the same.
        (3..=4).for_each(|request| assert_has(&turn.heard[request], "No proof yet"));
        assert_eq!(client.attempts(&["status"]), ["failed", "failed", "completed"]);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn the_loop_carries_on_with_continue() {
    with_client(|client| {
        cut_short(client);
        let turn = client.converse("Go on", &["--continue"], [vec![say("Where was I?")], work(client, 2..=3)].concat());

        assert_has(&turn.heard[1], &title(2));
        assert_finished(client, 3);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_new_session_is_left_alone_until_it_adopts_the_list() {
    with_client(|client| {
        cut_short(client);
        assert_eq!(client.converse("What time is it?", &[], [say("Noon.")]).blocks("Stop"), 0);

        let adopt = vec![bash(START), read(&client.project.path("tasks.md"))];
        client.converse("/run-tasks", &[], [adopt, work(client, 2..=3)].concat());
        assert_finished(client, 3);
        assert_eq!(client.events("run_adopted"), 1);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn the_loop_survives_compaction() {
    with_client(|client| {
        cut_short(client);
        let turn = client.converse("/compact", &["--continue"], [say("<summary>Some work was done.</summary>")]);
        assert_has(&turn.output(), "compact_boundary");
        assert_eq!(turn.blocks("SubagentStop"), 0);

        let reread = vec![read(&client.project.path("tasks.md"))];
        let turn = client.converse("Go on", &["--continue"], [reread, work(client, 2..=3)].concat());
        assert_has(&turn.heard[0], &title(2));
        assert_finished(client, 3);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn an_agent_can_pause_the_loop_to_ask_a_question() {
    with_client(|client| {
        let ask = vec![bash("pipeline pause --reason \"Which database?\""), say("Which database?")];
        let turn = client.converse("Go", &[], [begin(client, 2), ask].concat());
        assert_eq!(turn.blocks("Stop"), 0);

        client.converse("A script's prompt", &["--continue"], [say("Still waiting.")]);
        assert_eq!(client.only_run()["status"], "paused");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_script_starts_the_run_and_passes_the_rules_that_a_clone_would_ignore() {
    with_client(|client| {
        let replies = [begin(client, 2), work(client, 1..=2)].concat();
        let mut settings: serde_json::Value =
            serde_json::from_str(&client.project.read(".claude/settings.json")).unwrap();
        settings.as_object_mut().unwrap().remove("permissions").unwrap();
        client.project.write(".claude/settings.json", settings.to_string());
        let run = client.project.pipeline(&["start", "--tasks", "tasks.md"]).ok().stdout;

        client.converse(
            "Go",
            &["--allowedTools", "Bash(pipeline start *)", "Bash(pipeline pause *)", "Read", "Edit"],
            replies,
        );

        assert_finished(client, 2);
        client.project.pipeline(&["status", "--check", "--run", run.trim()]).ok();
    });
}
