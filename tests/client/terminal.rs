//! What only a person at the terminal UI can do.

use crate::harness::model::{MAIN, Reply, bash, read, say};
use crate::harness::terminal::Terminal;
use crate::harness::{Client, with_client};
use crate::loops::{begin, work};

/// Starts a loop of two tasks and presses Esc while the model thinks about the second.
fn interrupted(client: &Client) -> Terminal<'_> {
    client.model.script(MAIN, [begin(client, 2), work(client, 1..=1), vec![Reply::Silence]].concat());
    let terminal = Terminal::open(client);
    terminal.submit("Work through the plan");
    terminal.wait_until("the second task", || client.model.unused(MAIN) == 0);
    terminal.press("Escape");
    terminal.wait_until("a pause", || client.only_run()["status"] == "paused");
    terminal.wait_for("Interrupted");
    terminal
}

#[test]
#[ignore = "needs the Claude Code client"]
fn esc_pauses_the_loop_so_that_the_next_answer_is_not_dragged_into_it() {
    with_client(|client| {
        let terminal = interrupted(client);
        terminal.wait_for("1/2");

        client.model.script(MAIN, [say("It is noon.")]);
        terminal.submit("What time is it");
        terminal.wait_for("It is noon.");
        terminal.wait_for("pipeline resume");
        terminal.submit("/exit");
        terminal.wait_until("the end of the session", || client.events("session_ended") == 1);
        assert_eq!(client.events("blocked"), 1);
        assert_eq!(client.only_run()["status"], "paused");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn the_loop_carries_on_after_clear() {
    with_client(|client| {
        let terminal = interrupted(client);
        terminal.submit("/clear");
        terminal.wait_until("the end of the session", || client.events("session_ended") == 1);

        let adopt =
            vec![bash("pipeline start --tasks tasks.md"), say("Ready."), read(&client.project.path("tasks.md"))];
        client.model.script(MAIN, [adopt, work(client, 2..=2)].concat());
        terminal.submit("/run-tasks tasks.md");
        terminal.wait_for("2 tasks ticked, nothing checked");
        assert_eq!(client.only_run()["status"], "succeeded");
        assert_eq!(client.model.unused(MAIN), 0);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_persons_answer_ends_a_pause_that_the_agent_asked_for() {
    with_client(|client| {
        let ask = vec![bash("pipeline pause --reason database"), say("Which one shall I use?")];
        client.model.script(MAIN, [begin(client, 2), ask, work(client, 1..=2)].concat());
        let terminal = Terminal::open(client);
        terminal.submit("Work through the plan");
        terminal.wait_for("Which one shall I use?");

        terminal.submit("Take SQLite");
        terminal.wait_until("success", || client.only_run()["status"] == "succeeded");
        assert_eq!(client.events("run_resumed"), 1);
    });
}
