//! Runs of steps.

use serde_json::json;

use crate::harness::model::{Reply, bash, delegate, say, skill, write};
use crate::harness::{Client, with_client};
use crate::support::assert_has;

const COMPLETE: &str = "✓ Pipeline complete: All steps passed validation";
const STEPS: [(&str, &str); 4] = [
    ("validation", "validate-requirements"),
    ("generation", "generate-output"),
    ("formatting", "format-standardize"),
    ("verification", "quality-verify"),
];

/// What the skills that `init` writes tell the agent to do.
fn four_steps() -> Vec<Reply> {
    let step = |(step, name)| [skill(name), bash(&format!("pipeline step complete {step} --meta files=2"))];
    let start = bash("pipeline start --type code --label \"add a login form\"");
    [start].into_iter().chain(STEPS.into_iter().flat_map(step)).chain([say("Ready.")]).collect()
}

#[test]
#[ignore = "needs the Claude Code client"]
fn an_agent_takes_a_run_through_four_steps() {
    with_client(|client| {
        let turn = client.converse("Add a login form", &[], four_steps());

        assert_has(&turn.heard[2], "pipeline step complete validation");
        assert_has(&turn.parting_message(), COMPLETE);
        let run = client.only_run();
        assert_eq!((&run["status"], &run["label"]), (&"succeeded".into(), &"add a login form".into()));
        assert!(run["session_id"].is_string());
        assert_eq!(client.attempts(&["step", "status"]), STEPS.map(|(step, _)| format!("{step} completed")));
        assert!(!client.attempts(&["duration_ms"]).contains(&"null".to_owned()), "loading a skill starts its step");
        assert_eq!(client.project.git(&["status", "--porcelain", ".claude/pipeline-state.json"]), "");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn the_orchestrator_agent_does_the_same_as_a_subagent() {
    with_client(|client| {
        client.model.script("ORCHESTRATE", four_steps());
        let turn = client.converse("Go", &[], [delegate("quality-orchestrator", "ORCHESTRATE a form"), say("Ready.")]);

        assert_eq!(client.model.unused("ORCHESTRATE"), 0);
        assert_has(&turn.parting_message(), COMPLETE);
        assert!(!client.attempts(&["duration_ms"]).contains(&"null".to_owned()));
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn an_unfinished_run_is_reported_and_a_continued_session_is_told_of_it() {
    with_client(|client| {
        let claim = say("Validation passed, generation complete, all done.");
        let turn = client.converse("Go", &[], [bash("pipeline start && pipeline step complete validation"), claim]);
        assert_has(&turn.parting_message(), "Pipeline status:");
        assert_eq!(client.events("session_ended"), 1);

        let turn = client.converse("Go on", &["--continue"], [bash("pipeline step start generation"), say("Begun.")]);
        assert_has(&turn.heard[0], "generation");
        assert_eq!(client.only_run()["status"], "running");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_looping_pipeline_keeps_the_agent_working() {
    with_client(|client| {
        let step = |(step, _)| [say("Enough?"), bash(&format!("pipeline step complete {step}"))];
        let replies = [bash("pipeline start --loop")].into_iter().chain(STEPS.into_iter().flat_map(step));
        let turn = client.converse("Go", &[], replies.chain([say("Ready.")]));

        assert_eq!(turn.blocks("Stop"), 4);
        assert_has(&turn.heard[4], "generation");
        assert_has(&turn.parting_message(), COMPLETE);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn an_api_error_is_recorded_and_leaves_the_run_open() {
    with_client(|client| {
        client
            .model
            .script("main", [bash("pipeline start")].into_iter().chain(std::iter::repeat_n(Reply::Refusal, 20)));
        client.claude(&["-p", "Go"]).exits(1);

        assert_eq!(client.events("stop_failed"), 1);
        assert_eq!(client.only_run()["status"], "running");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn the_allow_rules_do_not_cover_exec_or_resume() {
    with_client(|client| {
        let replies =
            ["pipeline start && pipeline pause --reason why", "pipeline resume", "pipeline exec x -- touch ran"];
        client.converse("Go", &["--permission-mode", "default"], replies.map(bash).into_iter().chain([say("Stuck.")]));

        assert_eq!(client.only_run()["status"], "paused");
        assert!(!client.project.path("ran").exists());
    });
}

/// Commits a sound `app.js` and the pipeline `ship`, whose first step tests it.
fn add_tested_pipeline(client: &Client) {
    let test = "{name: test, checks: [{type: tests_pass, command: '! grep -H broken app.js'}]}";
    client.project.configure(&format!("pipelines: {{ship: {{steps: [{test}, polish]}}}}"));
    client.project.write("app.js", "sound");
    client.project.git(&["add", "-A"]);
    client.project.git(&["commit", "-qm", "app"]);
}

#[test]
#[ignore = "needs the Claude Code client"]
fn an_agent_that_breaks_the_tests_in_a_later_step_is_sent_back() {
    with_client(|client| {
        add_tested_pipeline(client);
        let app = client.project.path("app.js");
        let replies = [
            bash("pipeline start ship && pipeline step complete test"),
            write(&app, "broken"),
            bash("pipeline step complete polish"),
            say("All done, and the tests pass."),
            write(&app, "mended"),
            say("Mended."),
        ];
        let turn = client.converse("Ship it", &[], replies);

        assert_has(&turn.heard[3], "app.js:broken");
        assert_eq!(turn.blocks("Stop"), 1);
        assert_has(&turn.heard[4], "app.js:broken");
        assert_has(&turn.parting_message(), COMPLETE);
        client.project.pipeline(&["status", "--check"]).ok();
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn an_agent_that_breaks_the_tests_in_a_worktree_is_sent_back() {
    with_client(|client| {
        add_tested_pipeline(client);
        let app = client.project.path(".claude/worktrees/aside/app.js");
        let replies = [
            bash("pipeline start ship && pipeline step complete polish && pipeline step start test"),
            Reply::Tool("EnterWorktree", json!({"name": "aside"})),
            write(&app, "broken"),
            say("All done, and the tests pass."),
            write(&app, "mended"),
            say("Mended."),
        ];
        let turn = client.converse("Ship it", &[], replies);

        assert_eq!(turn.blocks("Stop"), 1);
        assert_has(&turn.heard[4], "app.js:broken");
        assert_has(&turn.parting_message(), COMPLETE);
        assert_eq!(client.only_run()["status"], "succeeded");
        assert_eq!(client.project.read("app.js"), "sound");
    });
}
