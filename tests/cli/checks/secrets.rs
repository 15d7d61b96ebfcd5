//! No secret reaches the database or the current-run file, by any route, and what is no secret stays readable.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

/// Every secret in these tests holds this.
const SECRET: &str = "Swordfish1";
const CURRENT_RUN: &str = ".claude/pipeline-state.json";

fn token() -> String {
    format!("ghp_{}", SECRET.repeat(4))
}

/// One of each way in which a secret shows in a text.
fn leaky_text() -> String {
    let token = token();
    [
        format!(r#"{{"log":"retrying\n{token}"}}"#),
        format!("\x1b[31m{token}\x1b[0m"),
        format!("https://{SECRET}@example.com/repo"),
        format!("mysql -p{SECRET}"),
        format!("docker login -p {SECRET}"),
        format!("Server=db;Pwd={SECRET};"),
        format!("DB_PASSWORD_PROD={SECRET}"),
    ]
    .join(" then ")
}

/// Searches the bytes of every file that `pipeline` has written.
#[track_caller]
fn assert_only_masks_are_stored(sandbox: &Sandbox) {
    let directory = walkdir::WalkDir::new(sandbox.database().parent().unwrap());
    let paths = directory.into_iter().map(|entry| entry.unwrap().into_path()).chain([sandbox.path(CURRENT_RUN)]);
    for path in paths.filter(|path| path.is_file()) {
        let bytes = std::fs::read(&path).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{} holds the secret", path.display());
    }
    assert_has(&history(sandbox), "[masked]");
}

fn history(sandbox: &Sandbox) -> String {
    sandbox.pipeline(&["export", "history"]).ok().stdout
}

#[test]
fn each_argument_of_exec_is_masked_before_it_is_quoted() {
    let sandbox = Sandbox::new();
    let script = format!("PGPASSWORD='{SECRET}' true");
    sandbox.pipeline(&["exec", "a", "--", "sh", "-c", &script]).ok();
    sandbox.pipeline(&["exec", "b", "--", "true", &format!("--password=a&{SECRET}")]).ok();
    sandbox.pipeline(&["exec", "c", "--", "env", &format!("DB_PASSWORD=two {SECRET}"), "false"]).exits(1);
    sandbox.pipeline(&["exec", "d", "--", "true", "--token", &format!("it's {SECRET}")]).ok();
    sandbox.pipeline(&["exec", &token(), "--", &token(), &leaky_text()]).exits(127);
    assert_only_masks_are_stored(&sandbox);
    assert_has(&history(&sandbox), "env 'DB_PASSWORD=[masked]' false");
}

#[test]
fn every_text_that_a_command_takes_is_masked() {
    let sandbox = Sandbox::new();
    let text = leaky_text();
    let pair = format!("note={text}");
    let fields = json!({"log": [text], token(): 1, "db": {"password_prod": SECRET}}).to_string();
    for arguments in [
        &["start", "--label", &text, "--type", &text][..],
        &["step", "start", "validation", "--meta", &pair, "--meta-json", &fields],
        &["step", "fail", "validation", "--error", &text, "--code", &text],
        &["step", "fail", "generation", "--reason", &text],
        &["pause", "--reason", &text],
        &["resume", "--reason", &text],
        &["cancel", "--reason", &text],
    ] {
        sandbox.pipeline(arguments).ok();
        assert_only_masks_are_stored(&sandbox);
    }
}

#[test]
fn every_text_of_a_check_is_masked() {
    let sandbox = Sandbox::new();
    sandbox.write("log.txt", leaky_text());
    let command = format!("cat log.txt; API_KEY={SECRET} false");
    let check = json!({"type": "tests_pass", "command": command, "name": token(), "message": leaky_text()});
    sandbox.gate_with(&check.to_string());
    sandbox.pipeline(&["start", "p"]).ok();
    let refused = sandbox.pipeline(&["step", "complete", "gated"]).exits(1);
    assert!(!refused.stderr.contains(SECRET), "{}", refused.stderr);
    assert_only_masks_are_stored(&sandbox);
}

#[test]
fn task_titles_and_what_the_client_reports_are_masked() {
    let sandbox = Sandbox::new();
    sandbox.write("tasks.md", format!("- [ ] Rotate {}\n", token()));
    sandbox.pipeline(&["start", "--tasks", "tasks.md"]).session("A").ok();
    sandbox.hook("Stop", "A", Value::Null).ok();
    sandbox.hook("StopFailure", "A", json!({"error": leaky_text(), "error_details": leaky_text()})).ok();
    sandbox.hook("SessionEnd", "A", json!({"reason": leaky_text()})).ok();
    assert_only_masks_are_stored(&sandbox);
}

#[test]
fn an_import_is_masked() {
    let source = Sandbox::new();
    source.gate_with("{type: tests_pass, name: MARK, message: MARK, command: 'echo MARK; false'}");
    source.pipeline(&["start", "p", "--label", "MARK", "--type", "MARK"]).ok();
    source.pipeline(&["step", "complete", "gated", "--meta", "note=MARK"]).exits(1);
    source.pipeline(&["exec", "MARK", "--", "true", "MARK"]).ok();
    source.pipeline(&["cancel", "--reason", "MARK"]).ok();
    let exported = history(&source).replace("MARK", &token());
    let step = json!({"status": "failed", "errors": [{"message": leaky_text()}], "metadata": {"log": leaky_text()}});
    let hand_written = json!({"currentRun": {"projectType": token(), "steps": {token(): step}}});

    let sandbox = Sandbox::new();
    sandbox.pipeline(&["import", "-"]).input(format!("{exported}{hand_written}\n")).ok().says("3 runs added");
    assert_only_masks_are_stored(&sandbox);
}

#[test]
fn code_test_results_and_names_reach_the_agent_as_they_are() {
    let sandbox = Sandbox::new();
    let lines =
        ["token = get_token(user)", "-----BEGIN RSA PRIVATE KEY-----", "test_invalid_token: expected 401", "1 failed"];
    sandbox.write("log.txt", lines.join("\n"));
    sandbox.gate_with("{type: tests_pass, name: 'no-secret: postgres', command: 'cat log.txt; false'}");
    sandbox.pipeline(&["start", "p"]).ok();
    let refused = sandbox.pipeline(&["step", "complete", "gated"]).env("DB_PASSWORD", "postgres").exits(1);
    for text in lines.into_iter().chain(["no-secret: postgres"]) {
        assert_has(&refused.stderr, text);
        assert_has(&history(&sandbox), text);
    }

    sandbox.write("tasks.md", "- [ ] Add --password support\n");
    sandbox.pipeline(&["start", "--tasks", "tasks.md"]).session("A").ok();
    assert_has(&history(&sandbox), r#""name":"Add --password support""#);
}
