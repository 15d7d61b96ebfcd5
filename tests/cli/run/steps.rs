use serde_json::json;

use super::*;
use crate::support::assert_has;

#[test]
fn four_completed_steps_make_a_success_with_who_and_where() {
    let project = Sandbox::new();
    let id = project.person("start --type code-features --label login").stdout;
    assert_eq!(id.len(), 37, "only the id goes to stdout");
    for step in STEPS {
        project.person(&format!("step start {step}"));
        project.person(&format!("step complete {step}"));
    }
    let commit = project.git(&["rev-parse", "HEAD"]);
    let run = project.lines("SELECT run_id, status, project_type, label, user, project, branch, \"commit\" FROM runs");
    assert_eq!(run, [format!("{} succeeded code-features login dev@example.com my project main {commit}", id.trim())]);
}

#[test]
fn a_duration_is_only_what_was_seen_less_pauses() {
    let project = Sandbox::plain();
    let script = [
        ("10:00:00", "start"),
        ("10:00:01", "step start validation"),
        ("10:00:03", "pause"),
        ("11:00:03", "resume"),
        ("11:00:04.500", "step complete validation"),
        ("11:00:05", "step complete generation"),
        ("11:00:06", "cancel"),
    ];
    for (time, line) in script {
        project.pipeline(&words(line)).at(&at(time)).ok();
    }
    assert_eq!(
        project.lines("SELECT step, duration_ms, evidence FROM steps"),
        ["validation 3500 claimed", "generation null claimed"]
    );
    assert_eq!(project.lines("SELECT duration_ms, paused_ms FROM runs"), ["6000 3600000"]);
}

#[test]
fn metadata_keeps_its_type_only_if_it_prints_back() {
    let project = Sandbox::plain();
    project.person("start");
    project.person(r#"step start validation --meta n=3 --meta ok=true --meta v=1.10 --meta id=007 --meta r=0.5 --meta eq=a=b --meta-json {"deep":{"a":[1]},"n":0}"#);
    let expected = json!({"deep": {"a": [1]}, "n": 3, "ok": true, "v": "1.10", "id": "007", "r": 0.5, "eq": "a=b"});
    assert_eq!(project.exported()["steps"]["validation"]["metadata"], expected);
}

#[test]
fn a_repeated_command_adds_its_notes_and_nothing_twice() {
    let project = Sandbox::plain();
    project.person("start");
    for _ in 0..2 {
        project.person("step fail validation --error broken --code E1");
    }
    project.person("step fail validation --meta late=1");
    assert_eq!(project.lines("SELECT attempt, error_count, error_code, metadata FROM steps"), [r#"1 1 E1 {"late":1}"#]);
}

#[test]
fn bad_input_names_the_cause_and_changes_nothing() {
    let project = Sandbox::plain();
    assert_has(&project.pipeline(&words("step start validation")).exits(1).stderr, "pipeline start");
    assert_has(&project.pipeline(&words("start defualt")).exits(1).stderr, "did you mean \"default\"?");
    assert!(!project.path(".claude").exists());

    project.person("start");
    project.person("step complete validation");
    let before = project.lines("SELECT * FROM events");
    let deep = format!("step start generation --meta-json {}1{}", "{\"a\":".repeat(40), "}".repeat(40));
    let large = format!("step start generation --meta a={}", "x".repeat(70_000));
    for (line, code, cause) in [
        ("step start valdation", 1, "did you mean \"validation\"?"),
        ("step skip validation", 1, "cannot be skipped"),
        ("step start generation --meta-json {a:1}", 2, "not valid JSON"),
        ("step start generation --meta-json [1]", 2, "not a JSON object"),
        ("step start generation --meta novalue", 2, "KEY=VALUE"),
        ("step start generation --run ffffffffffff", 1, "pipeline history"),
        (&deep, 1, "limit of 32"),
        (&large, 1, "limit of 64 KiB"),
    ] {
        assert_has(&project.pipeline(&words(line)).exits(code).stderr, cause);
    }
    assert_eq!(project.lines("SELECT * FROM events"), before);
}

#[test]
fn a_skipped_required_step_or_a_critical_error_fails_the_run() {
    for (last, reason) in [
        ("step skip b", "required step \"b\" was skipped"),
        ("step complete b --error leak --severity CRITICAL", "step \"b\" has a critical error"),
    ] {
        let project = Sandbox::plain();
        project.configure("pipelines: {default: {steps: [{name: a}, {name: b}]}}");
        for line in ["start", "step complete a", last] {
            project.person(line);
        }
        assert_eq!(project.lines("SELECT status, reason FROM runs"), [format!("failed {reason}")]);
        project.person("step start b");
        project.person("step complete b");
        assert_eq!(project.statuses(), ["succeeded"]);
    }
}

#[test]
fn optional_steps_are_skipped_when_the_rest_is_done() {
    let project = Sandbox::plain();
    project.configure("pipelines: {release: {steps: [{name: docs, optional: true}, {name: test}]}}");
    project.person("start release");
    project.person("step complete test");
    assert_eq!(project.lines("SELECT step, attempt, status FROM steps"), ["docs null skipped", "test 1 completed"]);
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn a_closed_run_takes_new_work_only_by_its_id() {
    let project = Sandbox::plain();
    project.configure("pipelines: {default: {steps: [{name: a}, {name: b}]}}");
    let id = project.person("start").stdout[..6].to_owned();
    for line in ["step complete a", "step complete b", "step complete b"] {
        project.person(line);
    }
    assert_has(&project.pipeline(&words("step complete a")).exits(1).stderr, "is succeeded");
    project.pipeline(&words("step start b")).exits(1);
    project.pipeline(&words("step start b")).env("PIPELINE_RUN", &id).ok();
    assert_eq!(project.statuses(), ["running"]);
    project.person("cancel");
    project.person("cancel");
    assert_has(&project.pipeline(&["step", "start", "a", "--run", &id]).exits(1).stderr, "cannot be reopened");
}

#[test]
fn every_reader_sees_expiry_with_no_write_and_a_pause_never_expires() {
    let project = Sandbox::plain();
    let id = project.pipeline(&["start"]).session("A").at("2020-01-01T00:00:00Z").ok().stdout;
    project.pipeline(&["start"]).session("B").at("2020-01-01T00:00:01Z").ok();
    project.pipeline(&["pause"]).session("B").at("2020-01-01T00:00:02Z").ok();
    assert_eq!(project.statuses(), ["abandoned", "paused"]);
    assert_has(&project.pipeline(&["status", "--check", "--run", id.trim()]).exits(1).stdout, "abandoned: expired");
    assert_has(project.stop("A").allowed(), "expired");
    project.stop("A").silent();
    project.pipeline(&["step", "start", "validation", "--run", id.trim()]).session("A").ok();
    assert_eq!(project.statuses(), ["running", "paused"]);
}

#[test]
fn status_check_has_an_exit_status_for_each_state() {
    let project = Sandbox::plain();
    project.configure("pipelines: {default: {steps: [{name: a}]}}");
    project.pipeline(&words("status --check")).exits(1);
    for (line, code) in [("start", 3), ("pause", 4), ("resume", 3), ("step fail a", 1), ("step complete a", 0)] {
        project.person(line);
        project.pipeline(&words("status --check")).exits(code);
        project.person("status");
    }
    assert_eq!(project.person("status --format json").json()["steps"][0]["attempts"], 2);
}

#[test]
fn secrets_never_reach_the_database_or_the_file() {
    let project = Sandbox::plain();
    let secret = format!("ghp_{}", "a1B2c3".repeat(6));
    project.person(&format!("start --label {secret}"));
    project.person(&format!("step fail validation --error {secret} --reason {secret} --meta note={secret}"));
    project.person(&format!("exec generation -- true {secret}"));
    project.person(&format!("pause --reason {secret}"));
    let stored =
        String::from_utf8_lossy(&std::fs::read(project.database()).unwrap()).into_owned() + &project.read(STATE_FILE);
    assert!(stored.contains("generation") && !stored.contains(&secret));
}

#[test]
fn escape_sequences_are_not_sent_to_the_terminal() {
    let project = Sandbox::plain();
    project.person("start --label \x1b[2Jwipe");
    project.person("step fail validation --error \x1b]0;title\x07");
    let shown = project.person("status").stdout + &project.person("pause --reason \x1b[31m").stderr;
    assert!(shown.contains("wipe") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn notes_on_a_closed_run_are_kept_and_its_log_stays_true() {
    let project = Sandbox::plain();
    project.configure("pipelines: {one: {steps: [{name: a}]}}");
    let id = project.pipeline(&["start"]).at("2020-01-01T00:00:00Z").ok().stdout;
    project.pipeline(&words("step complete validation")).at("2020-01-01T00:00:01Z").ok();
    project.person(&format!("step complete validation --meta late=1 --run {}", id.trim()));
    for line in ["start one", "step complete a", "step complete a --meta late=2", "init"] {
        project.person(line);
    }
    assert_eq!(project.lines("SELECT metadata FROM steps"), [r#"{"late":1}"#, r#"{"late":2}"#]);
    assert_eq!(project.statuses(), ["abandoned", "succeeded"]);
    project.person("doctor");
}
