//! `show`.

use pipeline_history::engine::transition::{Action, Notes};
use pipeline_history::model::event::{Actor, EventKind, Source, Stamp};
use pipeline_history::model::id::RunId;
use pipeline_history::model::run::{Evidence, Run};
use pipeline_history::model::time::Millis;
use pipeline_history::model::verdict::Outcome;
use serde_json::json;

use super::fixture::{History, NOW, attempt, begin, check, column, error, quick_run, stamp, time};
use crate::support::{Sandbox, assert_has};

/// Blocked once, taken over by another session, and then left to expire.
fn eventful_run() -> Run {
    let mut run = begin("release", &["build", "test", "ship"], time("2027-04-01T10:00:00Z"));
    run.run_id = RunId("7f3a9c21-0000-4000-8000-000000000000".parse().unwrap());
    (run.user, run.commit) = (Some("user-01@example.com".to_owned()), Some("ab12cd34ef".to_owned()));
    let hook = |run: &Run, session| Stamp::new(run.updated_at, Source::Hook, Actor::Agent(Some(session)));
    attempt(
        &mut run,
        0,
        8000,
        Notes { metadata: json!({"files": 3}).as_object().unwrap().clone(), ..Notes::default() },
    );
    attempt(&mut run, 1, 8000, error(Some("CHECK_FAILED"), "unit failed\nStatus    succeeded"));
    let failed = check(&mut run, 1, "unit", Outcome::Failed, Some(1));
    (failed.command, failed.exit_code) = (Some("npm test".to_owned()), Some(1));
    failed.output = Some("expected 200\ngot 500".to_owned());
    run.log(EventKind::Blocked, Some(1), Some("checks failed".to_owned()), hook(&run, "one"));
    run.record(1, Action::Complete, Evidence::Checked, Notes::default(), stamp(run.updated_at + Millis(16_000)));
    run.update_status(stamp(run.updated_at));
    check(&mut run, 1, "unit", Outcome::Passed, Some(2)).output = Some("all fine".to_owned());
    run.log(EventKind::Released, None, Some("no progress".to_owned()), hook(&run, "two"));
    run.expires_at = Some(run.updated_at + Millis::DAY);
    run
}

#[test]
fn the_page_has_everything_that_an_auditor_asks() {
    let expected = r#"Run       7f3a9c21-0000-4000-8000-000000000000
Status    abandoned, 2 of 3 steps completed
Reason    expired
Pipeline  release
Kind      steps
Started   2027-04-01 10:00:00 +00:00
Ended     2027-04-01 10:00:32 +00:00
Duration  32.0s
User      user-01@example.com
Commit    ab12cd34ef
Session   one
          two

STEP   #  STATUS     EVIDENCE  STARTED   DURATION  TIMELINE
build  1  completed  claimed   10:00:00      8.0s  ████████························
test   1  failed     claimed   10:00:08      8.0s  ········xxxxxxxx················
       2  completed  checked   -                -  ·······························█
ship   -  pending    -         -                -

build, attempt 1: completed
  metadata  files=3
test, attempt 1: failed
  error     [CHECK_FAILED] unit failed
            Status    succeeded
  check     failed: unit (20ms, exit 1)
            $ npm test
            │ expected 200
            │ got 500
test, attempt 2: completed
  check     passed: unit (20ms)

TIME      EVENT           STEP   #  SOURCE  SESSION  DETAIL
10:00:00  run_started     -      -  cli     -
10:00:00  step_started    build  1  cli     -
10:00:08  step_completed  build  1  cli     -
10:00:08  step_started    test   1  cli     -
10:00:16  step_failed     test   1  cli     -
10:00:16  run_failed      -      -  cli     -        step "test" failed
10:00:16  blocked         test   1  hook    one      checks failed
10:00:32  step_completed  test   2  cli     -
10:00:32  run_reopened    -      -  cli     -
10:00:32  released        -      -  hook    two      no progress
"#;
    assert_eq!(History::of(&[eventful_run()]).ask("show 7F3A --full").ok().stdout, expected);
}

#[test]
fn json_has_the_columns_of_history_and_names_its_steps() {
    let history = History::of(&[eventful_run()]);
    let shown = history.ask("show --format json").ok().json();
    for (name, value) in history.rows("history")[0].as_object().unwrap() {
        assert_eq!(shown.get(name), Some(value), "{name}");
    }
    assert_eq!(shown["steps"][0]["attempts"][0]["metadata"], json!({"files": 3}));
    assert_eq!(column(shown["checks"].as_array().unwrap(), "step"), ["test", "test"]);
    assert_eq!((&shown["events"][6]["step"], &shown["events"][6]["detail"]), (&json!("test"), &json!("checks failed")));

    let narrowed = history.ask("show --step build --format json").ok().json();
    assert_eq!(
        (column(narrowed["steps"].as_array().unwrap(), "name"), &narrowed["checks"]),
        (vec!["build".into()], &json!([]))
    );
    assert!(!history.ask("show --step build").ok().stdout.contains("npm test"));
}

#[test]
fn the_latest_run_is_one_that_was_recorded_here() {
    let imported = Run { imported: true, ..quick_run(time(NOW), 5) };
    let history = History::of(std::slice::from_ref(&imported));
    assert_has(&history.ask("show --full").ok().stdout, &imported.run_id.to_string());
    history.add(&[eventful_run(), quick_run(time("2027-01-01T00:00:00Z"), 5)]);
    assert_has(&history.ask("show latest").ok().stdout, "7f3a9c21");
}

#[test]
fn each_work_tree_has_its_own_latest_run() {
    let sandbox = Sandbox::new();
    sandbox.git(&["worktree", "add", "-q", "../other"]);
    let trees = [sandbox.root.clone(), sandbox.home.join("other")];
    let ids = trees.each_ref().map(|tree| sandbox.pipeline(&["start"]).within(tree).ok().stdout);
    for (tree, id) in trees.iter().zip(ids) {
        assert_has(&sandbox.pipeline(&["show", "--full"]).within(tree).ok().stdout, id.trim());
    }
}

#[test]
fn an_unknown_run_or_step_is_refused() {
    let history = History::of(&[eventful_run()]);
    assert_has(&history.ask("show 99").exits(1).stderr, "no run's id starts with \"99\"");
    assert_has(&history.ask("show --step biuld").exits(1).stderr, "did you mean \"build\"");
}

#[test]
fn two_hundred_tasks_take_a_line_each() {
    let titles: Vec<_> = (0..200).map(|task| format!("{task}. Add the endpoint for invoices")).collect();
    let mut run = begin("tasks", &titles.iter().map(String::as_str).collect::<Vec<_>>(), time("2027-04-01T10:00:00Z"));
    (0..200).for_each(|task| attempt(&mut run, task, 60_000, Notes::default()));
    let page = History::of(&[run]).ask("show --full").env("COLUMNS", "100").ok().stdout;
    let sections: Vec<_> = page.split("\n\n").map(|section| section.lines().count()).collect();
    assert_eq!(sections[1..], [1 + 200, 1 + 402]);
    assert!(page.lines().all(|line| line.chars().count() <= 100));
}
