//! `pipeline usage`, and prices.

use serde_json::json;

use super::attempts::{assert_totals_agree, retried_run};
use super::{OPUS, Session, configured, usage, with};
use crate::support::{Sandbox, assert_has};

/// Session A has the retried run. B has one response of Haiku on another branch, late on the next day.
fn two_sessions() -> Sandbox {
    let project = configured();
    retried_run(&Session::new(&project, "A"));
    let other = Session::new(&project, "B");
    let changes = [
        ("/timestamp", json!("2026-03-02T23:00:00Z")),
        ("/gitBranch", json!("fix")),
        ("/requestedModel", json!("us.anthropic.claude-haiku-4-5-20251001-v1:0")),
    ];
    other.add([with(other.response(1), changes)]);
    project
}

#[test]
fn the_table_is_by_day_and_says_that_cost_is_an_estimate() {
    let finished = two_sessions().pipeline(&["usage"]).ok();
    insta::assert_snapshot!(finished.stdout + &finished.stderr, @"
    DAY         MODEL             RESPONSES   INPUT  OUTPUT  CACHE WRITE  CACHE READ   COST
    2026-03-02  claude-haiku-4-5          1   50000   20000        40000     1000000  $0.30
    2026-03-01  claude-opus-5-6           8  400000  160000       320000     8000000  $8.00
    in all: 9 responses, $8.30; cost is an estimate at list price, not a bill
    ");
}

#[test]
fn csv_has_the_columns_of_the_views() {
    let csv = two_sessions().pipeline(&["usage", "--by", "session", "--format", "csv", "-n", "1"]).ok().stdout;
    let header = "session_id,model,responses,input_tokens,output_tokens,cache_write_tokens,cache_read_tokens,cost_usd";
    assert_eq!(csv.lines().collect::<Vec<_>>(), [header, "A,claude-opus-5-6,8,400000,160000,320000,8000000,8.0"]);
}

#[test]
fn every_grouping_adds_up_to_the_same() {
    let project = two_sessions();
    for (by, expected) in [
        ("day", &["2026-03-02 1 0.3", "2026-03-01 8 8.0"][..]),
        ("week", &["2026-03-02 1 0.3", "2026-02-23 8 8.0"]),
        ("month", &["2026-03 9 8.3"]),
        ("model", &["claude-opus-5-6 8 8.0", "claude-haiku-4-5 1 0.3"]),
        ("session", &["A 8 8.0", "B 1 0.3"]),
        ("pipeline", &["default 6 6.0", "- 3 2.3"]),
        ("step", &["- 5 4.3", "build 2 2.0", "test 2 2.0"]),
        ("branch", &["main 8 8.0", "fix 1 0.3"]),
        ("user", &["dev@example.com 9 8.3"]),
        ("project", &["my project 9 8.3"]),
    ] {
        assert_eq!(usage(&project, by, &[]), expected, "{by}");
    }
    let in_tokyo = project.pipeline(&["usage"]).env("TZ", "JST-9").ok().stdout;
    assert_has(&in_tokyo, "2026-03-03");
}

#[test]
fn filters_choose_responses_or_their_runs() {
    let project = two_sessions();
    for (filter, expected) in [
        (["--since", "2026-03-01T00:01:00Z"], &["A 2 2.0", "B 1 0.3"][..]),
        (["--until", "2026-03-01"], &["A 8 8.0"]),
        (["--session", "B,C"], &["B 1 0.3"]),
        (["--branch", "fix"], &["B 1 0.3"]),
        (["--user", "somebody"], &[]),
        (["--project", "my project"], &["A 8 8.0", "B 1 0.3"]),
        (["--status", "succeeded"], &["A 6 6.0"]),
        (["--pipeline", "other"], &[]),
        (["--evidence", "claimed"], &["A 4 4.0"]),
        (["--step", "test"], &["A 2 2.0"]),
    ] {
        assert_eq!(usage(&project, "session", &filter), expected, "{filter:?}");
    }
}

#[test]
fn an_empty_answer_and_a_wrong_grouping_are_explained() {
    let project = Sandbox::new();
    assert_has(&project.pipeline(&["usage"]).ok().stderr, "no usage has been recorded");
    assert!(!project.database().exists());
    assert_has(&project.pipeline(&["usage", "--by", "modle"]).exits(2).stderr, "did you mean \"model\"?");
    assert_has(&project.pipeline(&["usage", "--by", "day,week"]).exits(2).stderr, "both day and week");
    assert_has(&two_sessions().pipeline(&["usage", "--branch", "x"]).ok().stderr, "no response matches");
}

#[test]
fn an_unknown_model_has_no_cost_until_the_settings_give_it_a_price() {
    let project = Sandbox::new();
    let session = Session::new(&project, "A");
    session.run(1, "start");
    session.add([session.response(2), with(session.response(3), [("/message/model", json!("claude-opus-5-6-1"))])]);
    assert_eq!(usage(&project, "model", &[]), [format!("{OPUS} 1 1.0"), format!("{OPUS}-1 1 null")]);
    assert_eq!(usage(&project, "pipeline", &[]), ["default 2 null"]);
    assert_has(&project.pipeline(&["usage"]).ok().stderr, "warning: claude-opus-5-6-1 has no price");

    project.configure(
        "prices:
           claude-opus-5-6-1: { input: 10, output: 50 }
           claude-opus-5-6[1m]: { input: 0, output: 25, cacheRead: 0 }",
    );
    assert_eq!(usage(&project, "model", &[]), [format!("{OPUS}-1 1 3.0"), format!("{OPUS} 1 0.5")]);
    assert_totals_agree(&project);
}

#[test]
fn a_wrong_price_is_reported_with_its_line_and_stops_no_hook_from_counting() {
    let project = Sandbox::new();
    project.configure("prices:\n  local: { input: -1, output: 2 }");
    let session = Session::new(&project, "A");
    session.respond([1]);
    session.hook("SessionEnd", 2).ok();
    let finished = project.pipeline(&["usage"]).ok();
    assert_has(&finished.stderr, "line 2: expected a number from 0 to 1000000");
    assert_has(&finished.stdout, "$1.00");
}
