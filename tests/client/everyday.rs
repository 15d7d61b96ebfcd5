//! The project's checks, with only what `init --check` wrote.

use crate::harness::model::{MAIN, Reply, bash, edit, read, say, write};
use crate::harness::terminal::Terminal;
use crate::harness::{Client, with_client};
use crate::support::assert_has;

/// Returns how to count the runs of the tests, which fail while `app.js` holds BUG.
fn with_tests(client: &Client) -> impl Fn() -> usize {
    client.project.write("test.sh", "echo >> ~/runs\n! grep BUG app.js\n");
    client.project.write("app.js", "fine\n");
    client.project.pipeline(&["init", "--check", "sh test.sh"]).ok();
    || std::fs::read(client.project.home.join("runs")).map_or(0, |lines| lines.len())
}

fn code(client: &Client, content: &str) -> Reply {
    write(&client.project.path("app.js"), content)
}

fn list(client: &Client, tasks: usize) -> Reply {
    client.project.write("tasks.md", (1..=tasks).map(|number| format!("- [ ] {number}. Job\n")).collect::<String>());
    read(&client.project.path("tasks.md"))
}

fn tick(client: &Client, number: usize) -> Reply {
    edit(&client.project.path("tasks.md"), &format!("[ ] {number}."), &format!("[x] {number}."))
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_plain_prompt_is_sent_back_until_the_tests_pass_and_a_question_runs_none() {
    with_client(|client| {
        let runs = with_tests(client);
        client.converse("What is this?", &[], [read(&client.project.path("app.js")), say("An app.")]);
        assert_eq!(runs(), 0);

        let app = read(&client.project.path("app.js"));
        let replies = [app, code(client, "BUG\n"), say("Done."), code(client, "mended\n"), say("Done.")];
        let turn = client.converse("Change it", &[], replies);
        assert_has(&turn.heard[3], "BUG");
        assert_has(&turn.parting_message(), "Checks passed");
        assert_eq!(client.attempts(&["kind", "status"]), ["turn failed", "turn completed"]);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn breakage_from_a_turn_that_ended_in_esc_is_caught_in_the_next() {
    with_client(|client| {
        let runs = with_tests(client);
        client.model.script(MAIN, [read(&client.project.path("app.js")), code(client, "BUG\n"), Reply::Silence]);
        let terminal = Terminal::open(client);
        terminal.submit("Change it");
        terminal.wait_until("the edit", || client.model.unused(MAIN) == 0);
        terminal.press("Escape");
        terminal.wait_for("Interrupted");
        assert_eq!(runs(), 0);

        client.model.script(MAIN, [say("It is noon."), code(client, "mended\n"), say("Mended.")]);
        terminal.submit("What time is it");
        terminal.wait_for("Checks passed");
        assert_eq!(client.attempts(&["status"]), ["failed", "completed"]);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_dialog_that_is_left_open_is_waiting_time() {
    with_client(|client| {
        let replies = [bash("pipeline start"), bash("pipeline step start validation"), bash("sh -c 'touch ../made'")];
        client.model.script(MAIN, replies);
        client.model.script(MAIN, [bash("pipeline step complete validation"), say("Validated.")]);
        let terminal = Terminal::open(client);
        terminal.submit("Validate it");
        terminal.wait_for("Do you want to proceed?");
        let opened = std::time::Instant::now();
        std::thread::sleep(std::time::Duration::from_secs(3));
        terminal.press("Enter");
        let left_open = opened.elapsed().as_millis();
        terminal.wait_for("Validated.");

        // The hook that begins the wait runs while the dialog is being drawn.
        let waited: u128 = client.attempts(&["waiting_ms"])[0].parse().unwrap();
        assert!(waited > left_open / 2, "{waited} of {left_open} ms");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn of_twelve_tasks_in_one_turn_the_eighth_fails_and_the_fifth_waits() {
    with_client(|client| {
        with_tests(client)();
        let work = |number| match number {
            5 => vec![bash("pipeline step defer 5 --reason \"needs the API key\"")],
            8 => vec![code(client, "BUG\n"), tick(client, 8), code(client, "8\n"), bash("pipeline step complete 8")],
            _ => vec![code(client, &format!("{number}\n")), tick(client, number)],
        };
        let opening = [list(client, 12), read(&client.project.path("app.js"))];
        let replies = opening.into_iter().chain((1..=12).flat_map(work)).chain([say("All done.")]);
        let turn = client.converse("/run-tasks tasks.md", &[], replies);

        assert_eq!(turn.blocks("Stop"), 0);
        assert!(turn.heard.iter().any(|heard| heard.contains("run `pipeline step complete 8`")));
        assert_has(&turn.parting_message(), "11/12 tasks) is paused");
        assert_has(client.only_run()["reason"].as_str().unwrap(), "needs the API key");
        let mut failed = client.attempts(&["status", "step"]);
        failed.retain(|attempt| attempt.starts_with("failed"));
        assert_eq!(failed, ["failed 8. Job"]);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_list_of_two_hundred_finishes_with_default_settings() {
    with_client(|client| {
        with_tests(client)();
        let work = (1..=200).flat_map(|number| [tick(client, number), say("Done.")]);
        let turn = client.converse("/run-tasks", &[], [list(client, 200)].into_iter().chain(work));

        assert_eq!(turn.blocks("Stop"), 199);
        assert_has(&turn.parting_message(), "Ready for delivery");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_budget_ends_a_long_turn_within_one_response_of_its_limit() {
    with_client(|client| {
        let price = "{input: 1000, output: 0, cacheWrite: 0, cacheWrite1h: 0, cacheRead: 0}";
        client.project.configure(&format!("loop: {{maxCostUsd: 0.55}}\nprices: {{claude-sonnet-4-5: {price}}}\n"));
        list(client, 1);
        client.model.script(MAIN, vec![bash("pipeline status"); 30]);
        client.claude(&["-p", "/run-tasks", "--model", "claude-sonnet-4-5"]).run();

        // Each response costs ten cents, so the sixth is the one that crosses the limit.
        assert!((6..=7).contains(&client.model.heard(MAIN).len()), "{}", client.model.heard(MAIN).len());
        assert_has(client.only_run()["reason"].as_str().unwrap(), "maxCostUsd");
    });
}
