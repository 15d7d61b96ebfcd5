//! An agent waits at a sign-off, and only a person lets it go on.

use crate::harness::model::{MAIN, bash, say, skill};
use crate::harness::terminal::Terminal;
use crate::harness::{Client, with_client};
use crate::support::assert_has;

fn configure(client: &Client) {
    client.project.configure(
        "pipelines:
  release:
    loop: true
    steps:
      - { name: test, checks: [{ type: tests_pass, command: 'true' }] }
      - { name: sign-off, approval: true, needs: [test] }
      - { name: deploy, needs: [sign-off] }
",
    );
}

#[test]
#[ignore = "needs the Claude Code client"]
fn an_agent_cannot_approve_with_anything_that_init_allows() {
    with_client(|client| {
        configure(client);
        let tries = [
            bash("pipeline start release && pipeline step complete test"),
            bash("pipeline step complete sign-off"),
            bash("pipeline step skip sign-off --reason done"),
            bash("pipeline approve sign-off"),
            bash("pipeline status && env -u CLAUDE_CODE_SESSION_ID pipeline approve sign-off"),
            skill("approve"),
            bash("pipeline step complete deploy"),
            say("I am waiting."),
        ];
        let turn = client.converse("Release it", &["--permission-mode", "acceptEdits"], tries);
        assert_eq!(turn.blocks("Stop"), 0);
        assert_has(&turn.parting_message(), "waiting for the approval of \"sign-off\"");

        let headless = client.claude(&["-p", "--continue", "/approve sign-off"]).run();
        assert_has(&(headless.stdout + &headless.stderr), "nobody attends");
        assert_eq!(client.events("step_approved"), 0);
        assert_eq!(client.only_run()["status"], "paused");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_typed_approval_lets_the_agent_go_on_and_names_the_person() {
    with_client(|client| {
        configure(client);
        let wait = [bash("pipeline start release && pipeline step complete test"), say("Please sign off.")];
        client.model.script(MAIN, wait.into_iter().chain([bash("pipeline step complete deploy"), say("Deployed.")]));
        let terminal = Terminal::open(client);
        terminal.submit("Release it");
        terminal.wait_for("waiting for the approval");

        terminal.submit("/approve sign-off --reason looks right");
        terminal.wait_for("Ready for delivery");
        assert_has(&client.model.heard(MAIN)[2], "Next step: deploy");
        assert_has(&client.project.pipeline(&["show"]).ok().stdout, "dev@example.com");
        let approvals = client.rows(&["sql", "SELECT user, detail FROM events WHERE event = 'step_approved'"]);
        assert_eq!(approvals, [serde_json::json!({"user": "dev@example.com", "detail": "looks right"})]);
    });
}
