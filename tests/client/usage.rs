//! Our costs beside the client's own.

use serde_json::{Value, json};

use crate::harness::model::{MAIN, Reply, bash, say};
use crate::harness::terminal::Terminal;
use crate::harness::{Client, Turn, with_client};
use crate::loops::{begin, work};

fn number(client: &Client, query: &str) -> f64 {
    let rows = client.rows(&["sql", &format!("SELECT ({query}) n")]);
    rows[0]["n"].as_f64().unwrap_or(0.0)
}

#[track_caller]
fn assert_same_cost(ours: f64, theirs: f64) {
    assert!(theirs > 0.0 && (ours - theirs).abs() < 1e-9, "we have ${ours}, and the client ${theirs}");
}

/// What the hook alone has recorded is the client's total, and `usage` finds nothing to add.
#[track_caller]
fn assert_agrees_with(client: &Client, turn: &Turn) {
    let theirs = turn.result()["total_cost_usd"].as_f64().unwrap();
    let of_attempts = number(client, "SELECT sum(cost_usd) FROM steps");
    let rest = number(client, "SELECT sum(cost_usd) FROM responses WHERE step ISNULL");
    assert!(of_attempts > 0.0 && rest > 0.0);
    assert_same_cost(of_attempts + rest, theirs);

    let by_model = client.rows(&["usage", "--by", "model"]);
    assert_same_cost(by_model.iter().map(|row| row["cost_usd"].as_f64().unwrap()).sum(), theirs);
    for row in by_model {
        let theirs = &turn.result()["modelUsage"][row["model"].as_str().unwrap()];
        let ours = ["input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens"].map(|name| &row[name]);
        let names = ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];
        assert_eq!(ours, names.map(|name| &theirs[name]));
    }
}

fn responses_by(client: &Client, column: &str) -> Vec<String> {
    let query = format!("SELECT ifnull({column}, '-') || ' ' || count(*) line FROM responses GROUP BY {column}");
    client.rows(&["sql", &query]).iter().map(|row| row["line"].as_str().unwrap().to_owned()).collect()
}

fn open_a_step() -> Reply {
    bash("pipeline start && pipeline step start validation")
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_plain_session_costs_what_the_client_says_task_by_task() {
    with_client(|client| {
        let turn = client.converse("Go", &[], [begin(client, 2), work(client, 1..=2)].concat());

        assert_agrees_with(client, &turn);
        // The first response starts the run, and the last comes after its last tick.
        assert_eq!(responses_by(client, "step"), ["- 2", "Build part 01 2", "Build part 02 2"]);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_background_subagent_is_counted_at_its_own_models_price() {
    with_client(|client| {
        let input = json!({
            "description": "help", "prompt": "HELPER", "subagent_type": "general-purpose",
            "model": "haiku", "run_in_background": true,
        });
        // It ends only after the main agent's turn has.
        let wait = "until test -e stopped; do sleep 0.1; done";
        client.model.script("HELPER", [bash(wait), say("Helped.")]);
        let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch stopped"}]}]}});
        let arguments = ["--allowedTools", "Bash", "--settings", &hooks.to_string()];
        let replies = [open_a_step(), Reply::Tool("Agent", input), say("Waiting."), say("It is back.")];
        let turn = client.converse("Go", &arguments, replies);

        assert_agrees_with(client, &turn);
        assert_eq!(responses_by(client, "kind"), ["main 4", "subagent 2"]);
        assert_eq!(client.rows(&["usage", "--by", "model"]).len(), 2);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_session_that_was_resumed_compacted_and_forked_counts_each_response_once() {
    with_client(|client| {
        client.converse("Go", &[], [open_a_step(), say("Begun.")]);
        client.converse("Go on", &["--continue"], [say("Going on.")]);
        client.converse("/compact", &["--continue"], [say("<summary>We began.</summary>")]);
        let turn = client.converse("Try another way", &["--continue", "--fork-session"], [say("Tried.")]);

        // A fork's total begins at its parent's.
        assert_agrees_with(client, &turn);
        assert_eq!(responses_by(client, "kind"), ["compaction 1", "main 4"]);
        let sessions = client.rows(&["usage", "--by", "session"]);
        assert_eq!(sessions.iter().map(|row| &row["responses"]).collect::<Vec<&Value>>(), [4, 1]);
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn the_last_response_of_a_turn_in_the_terminal_is_counted_before_any_other_event() {
    with_client(|client| {
        client.model.script(MAIN, [open_a_step(), say("That is all for now.")]);
        let terminal = Terminal::open(client);
        terminal.submit("Begin");
        terminal.wait_until("the hook's reading", || !responses_by(client, "step").is_empty());

        assert_eq!(responses_by(client, "step"), ["- 1", "validation 1"]);
    });
}
