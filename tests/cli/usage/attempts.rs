//! Which attempt a response goes to, and the totals of attempts and runs.

use pipeline_history::store::Store;
use serde_json::json;

use super::{Session, configured, sql, time, with};
use crate::support::{Sandbox, assert_has};

/// Each response's second, with its step and attempt, or `run` or `none`.
fn owners(project: &Sandbox) -> Vec<String> {
    let owner = "coalesce(step || ' ' || attempt, iif(run_id ISNULL, 'none', 'run'))";
    sql(project, &format!("SELECT (unixepoch(at) % 3600) || ' ' || {owner} FROM responses ORDER BY at"))
}

/// The stored totals of every run and attempt are the sums over its responses.
#[track_caller]
pub(super) fn assert_totals_agree(project: &Sandbox) {
    let database = rusqlite::Connection::open(project.database()).unwrap();
    let columns = ["input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens", "cost_usd"];
    let stored = columns.join(", ");
    let sums = columns.map(|column| format!("round(sum(r.{column}), 10)")).join(", ");
    for (table, own) in
        [("run", "r.run = t.id"), ("attempt", "(r.run, r.position, r.seq) = (t.run, t.position, t.seq)")]
    {
        let wrong =
            format!("SELECT 1 FROM {table} t WHERE ({stored}) IS NOT (SELECT {sums} FROM response r WHERE {own})");
        assert!(!database.prepare(&wrong).unwrap().exists([]).unwrap(), "the totals of some {table} are wrong");
    }
}

/// A run whose test step is tried twice, with a response before, in, between and after its attempts.
pub(super) fn retried_run(session: &Session) {
    session.run(10, "start");
    session.run(20, "step start build");
    session.run(30, "step complete build");
    session.run(40, "step start test");
    session.run(50, "step fail test --error broken");
    session.run(60, "step start test");
    session.run(70, "step complete test");
    session.respond([5, 15, 21, 22, 45, 55, 65, 75]);
    session.hook("Stop", 80).ok();
}

fn spent(project: &Sandbox, condition: &str) -> f64 {
    let id = sql(project, &format!("SELECT run_id FROM runs WHERE {condition}")).remove(0);
    let store = Store::open(&project.database()).unwrap().unwrap();
    store.spent_usd(serde_json::from_value(json!(id)).unwrap()).unwrap()
}

#[test]
fn a_response_goes_to_the_attempt_that_was_open_or_to_the_run_or_to_none() {
    let project = configured();
    retried_run(&Session::new(&project, "A"));
    let expected = ["5 none", "15 run", "21 build 1", "22 build 1", "45 test 1", "55 run", "65 test 2", "75 none"];
    assert_eq!(owners(&project), expected);
    assert_totals_agree(&project);
}

#[test]
fn another_sessions_responses_count_only_once_it_has_taken_the_run_over() {
    let project = configured();
    let [first, second] = ["A", "B"].map(|id| Session::new(&project, id));
    first.run(10, "start");
    first.run(10, "step start build");
    first.run(20, "pause");
    let id = sql(&project, "SELECT run_id FROM runs").remove(0);
    second.run(30, &format!("resume --run {id}"));
    first.respond([11, 21, 31]);
    second.respond([12, 22, 32]);
    project.pipeline(&["usage"]).ok();
    assert_eq!(owners(&project), ["11 build 1", "12 none", "21 none", "22 none", "31 none", "32 build 1"]);
    assert_totals_agree(&project);
}

#[test]
fn totals_survive_later_changes_to_the_run_and_follow_them() {
    let project = configured();
    let session = Session::new(&project, "A");
    session.run(10, "start");
    session.run(10, "step start build");
    session.respond([11]);
    session.hook("Stop", 12).ok();
    session.run(20, "step fail build --error broken");
    session.respond([21]);
    session.hook("Stop", 22).ok();
    assert_eq!(owners(&project), ["11 build 1", "21 none"]);
    session.run(30, "step start build");
    assert_eq!(owners(&project), ["11 build 1", "21 run"]);
    assert_totals_agree(&project);
}

#[test]
fn a_task_that_is_ticked_out_of_order_takes_the_responses_that_were_read_before() {
    let project = configured();
    project.write("tasks.md", "- [ ] One\n- [ ] Two\n");
    let session = Session::new(&project, "A");
    session.run(10, "start --tasks tasks.md");
    session.respond([11, 12]);
    project.pipeline(&["usage"]).ok();
    assert_eq!(owners(&project), ["11 One 1", "12 One 1"]);
    project.write("tasks.md", "- [ ] One\n- [x] Two\n");
    session.respond([13]);
    session.hook("PostToolBatch", 20).ok();
    assert_eq!(sql(&project, "SELECT cost_usd FROM runs"), ["3.0"]);
    session.respond([21]);
    session.hook("Stop", 22).ok();
    assert_eq!(owners(&project), ["11 Two 1", "12 Two 1", "13 Two 1", "21 One 1"]);
    assert_totals_agree(&project);
}

#[test]
fn a_turn_that_is_recorded_when_it_ends_has_the_responses_since_its_prompt() {
    let project = Sandbox::new();
    project.configure("checks: [{ type: custom_command, command: 'true' }]");
    let session = Session::new(&project, "A");
    session.respond([5]);
    session.hook("UserPromptSubmit", 10).ok();
    session.respond([11, 12]);
    project.pipeline(&["usage"]).ok();
    project.write("new.txt", "");
    session.respond([13]);
    session.hook("Stop", 20).ok();
    assert_eq!(sql(&project, "SELECT kind, cost_usd FROM runs"), ["turn,3.0"]);
    assert_eq!(sql(&project, "SELECT cost_usd FROM steps"), ["3.0"]);
}

#[test]
fn a_budget_counts_the_runs_inside_a_run_and_a_model_with_no_price() {
    let project = configured();
    project.write("tasks.md", "- [ ] One\n");
    let session = Session::new(&project, "A");
    session.run(10, "start --tasks tasks.md");
    session.run(20, "start");
    session.run(20, "step start build");
    session.respond([5, 15]);
    session.add([with(session.response(25), [("/message/model", json!("claude-next"))])]);
    project.pipeline(&["usage"]).ok();
    assert_eq!(owners(&project), ["5 none", "15 One 1", "25 build 1"]);
    assert_eq!(spent(&project, "kind = 'tasks'"), 2.0);
    assert_eq!(spent(&project, "kind = 'steps'"), 1.0);
    assert_totals_agree(&project);
}

#[test]
fn the_status_line_shows_what_the_run_has_cost() {
    let project = configured();
    let session = Session::new(&project, "A");
    session.run(10, "start");
    session.respond([11, 12]);
    session.hook("Stop", 13).ok();
    let payload = json!({"session_id": "A", "cwd": project.root}).to_string();
    assert_has(&project.pipeline(&["statusline"]).input(payload).at(&time(13)).ok().stdout, " · $2.00\n");
}
