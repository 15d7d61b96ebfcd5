use serde_json::json;

use super::*;
use crate::support::assert_has;

#[test]
fn each_session_moves_its_own_run_and_a_terminal_must_choose() {
    let project = Sandbox::plain();
    let first = project.agent("A", "start").stdout;
    let second = project.agent("B", "start").stdout;
    project.agent("A", "step complete validation");
    assert_eq!(project.lines("SELECT run_id FROM steps"), [first.trim()]);
    let refusal = project.pipeline(&words("step complete generation")).exits(1).stderr;
    assert_has(&refusal, &first[..8]);
    assert_has(&refusal, &second[..8]);
    assert_has(&project.pipeline(&words("step complete generation")).session("C").exits(1).stderr, "other sessions");
}

#[test]
fn starting_again_abandons_only_that_sessions_run_of_that_pipeline() {
    let project = Sandbox::plain();
    project.configure("pipelines: {other: {steps: [{name: x}]}}");
    for (session, line) in [("A", "start"), ("A", "start other"), ("B", "start"), ("A", "start")] {
        project.agent(session, line);
    }
    assert_eq!(project.statuses(), ["abandoned", "running", "running", "running"]);
}

#[test]
fn a_terminals_run_is_reported_until_a_session_changes_it_and_so_owns_it() {
    let project = Sandbox::plain();
    project.person("start --loop");
    assert_has(project.stop("A").allowed(), "Pipeline status:");
    project.agent("B", "step start validation");
    project.stop("A").silent();
    assert_has(project.stop("B").reason(), "pipeline step complete validation");
    assert_eq!(
        project.lines("SELECT event, session_id FROM events WHERE event LIKE 'run%'"),
        ["run_started null", "run_adopted B"]
    );
}

#[test]
fn a_run_is_free_once_its_session_has_ended_and_not_if_that_continues() {
    let project = Sandbox::plain();
    project.agent("A", "start");
    project.event("SessionEnd", "A", json!({"reason": "other"})).silent();
    project.event("SessionStart", "A", json!({"source": "resume"}));
    project.pipeline(&words("step start validation")).session("B").exits(1);
    project.event("SessionEnd", "A", json!({"reason": "clear"}));
    assert_has(project.event("SessionStart", "B", json!({"source": "clear"})).allowed(), "pipeline resume --run");
    project.agent("B", "step start validation");
    assert_eq!(project.person("status --format json").json()["owner"], "B");
}

#[test]
fn resume_takes_over_a_run_whose_session_still_lives() {
    let project = Sandbox::plain();
    project.agent("A", "start --loop");
    project.agent("B", "resume");
    project.stop("A").silent();
    assert!(project.stop("B").blocks());
}

#[test]
fn an_imported_run_is_never_current() {
    let (theirs, ours) = (Sandbox::plain(), Sandbox::plain());
    let id = theirs.agent("A", "start --loop").stdout;
    ours.write("theirs.jsonl", theirs.person("export history").stdout);
    ours.person("import theirs.jsonl");
    ours.stop("A").silent();
    assert_has(&ours.pipeline(&["resume", "--run", id.trim()]).exits(1).stderr, "history only");
}

#[test]
fn a_finished_inner_run_does_not_hide_an_unfinished_loop_from_a_script() {
    let project = Sandbox::plain();
    project.configure("pipelines: {default: {steps: [{name: a}]}}");
    project.write_tasks(2);
    for line in ["start --tasks tasks.md", "start", "step complete a", "exec lint -- true"] {
        project.agent("A", line);
    }
    project.pipeline(&words("status --check")).exits(3);
}
