use serde_json::json;

use super::*;
use crate::support::assert_has;

fn by_hand(status: &str) -> String {
    json!({"currentRun": {"steps": STEPS.iter().map(|step| (step.to_string(), json!({"status": status}))).collect::<serde_json::Map<_, _>>()}}).to_string()
}

#[test]
fn a_hand_written_file_with_no_times_gives_the_completion_message_once() {
    let project = Sandbox::plain();
    project.write(STATE_FILE, by_hand("completed"));
    project.pipeline(&words("status --check")).ok();
    assert!(!project.database().exists(), "status only reads");
    assert_eq!(
        project.stop("A").allowed(),
        format!("{COMPLETE}\n✓ Ready for delivery\nNothing was checked: 4 steps claimed")
    );
    project.stop("A").silent();
    assert_eq!(project.lines("SELECT status, duration_ms FROM runs"), ["succeeded null"]);
    assert_eq!(project.lines("SELECT DISTINCT started_at, ended_at, duration_ms FROM steps"), ["null null null"]);
    assert_eq!(project.read(STATE_FILE), by_hand("completed"));
}

#[test]
fn changes_to_a_hand_written_file_are_recorded_with_its_own_times() {
    let project = Sandbox::plain();
    let write = |start: &str, step: Value| {
        project.write(
            STATE_FILE,
            json!({"currentRun": {"startTime": start, "steps": {"build": step, "ship": {"status": "pending"}}}})
                .to_string(),
        )
    };
    write("2025-11-07T10:00:00Z", json!({"status": "In-Progress", "startTime": "2025-11-07T10:00:05Z"}));
    assert_eq!(project.stop("A").allowed(), "Pipeline status:\n  Build:         in_progress\n  Ship:          pending");
    write(
        "2025-11-07T10:00:00Z",
        json!({"status": "failed", "endTime": "2025-11-07T12:00:20+02:00", "errors": [{"message": "no disk"}]}),
    );
    project.stop("A");
    write("2025-11-07T10:00:00Z", json!({"status": "completed", "startTime": "soon", "durationMs": 900}));
    project.stop("B");
    assert_eq!(
        project.lines("SELECT attempt, status, duration_ms, error_message FROM steps"),
        ["1 failed 15000 no disk", "2 completed 900 null"]
    );
    write("2025-11-08T10:00:00Z", json!({"status": "pending"}));
    project.stop("B");
    assert_eq!(project.statuses(), ["abandoned", "running"]);
}

#[test]
fn start_records_a_hand_written_file_before_replacing_it() {
    let project = Sandbox::plain();
    project.write(STATE_FILE, by_hand("completed"));
    let id = project.person("start").stdout;
    assert_eq!(project.exported()["id"], id.trim());
    assert_eq!(project.lines("SELECT status FROM runs ORDER BY status"), ["running", "succeeded"]);
    assert!(!project.stop("A").allowed().contains(COMPLETE));
}

#[test]
fn another_tools_file_is_never_overwritten_and_draws_one_warning() {
    for theirs in [r#"{"stage": "build"}"#, "not json"] {
        let project = Sandbox::plain();
        project.write(STATE_FILE, theirs);
        assert_has(&project.person("start").stderr, "stateFile");
        assert!(!project.person("step complete validation").stderr.contains("stateFile"));
        assert_has(project.stop("A").allowed(), "Validation:    completed");
        assert_eq!(project.read(STATE_FILE), theirs);

        project.configure("stateFile: .claude/ours.json");
        project.person("step complete generation");
        assert_has(&project.read(".claude/ours.json"), "currentRun");
    }
}

#[test]
fn editing_the_file_to_say_completed_does_not_complete_the_run() {
    let project = Sandbox::plain();
    project.agent("A", "start");
    let truth = project.read(STATE_FILE);
    project.write(STATE_FILE, truth.replace("pending", "completed"));
    let answer = project.stop("A");
    assert!(!answer.allowed().contains(COMPLETE));
    assert_has(answer.allowed(), "pipeline step complete validation");
    assert_eq!(project.read(STATE_FILE), truth);

    project.write(STATE_FILE, by_hand("completed"));
    assert!(!project.stop("A").allowed().contains(COMPLETE), "nor does replacing it");
    project.pipeline(&words("status --check")).exits(3);
}

#[test]
fn a_damaged_or_missing_file_is_restored() {
    let project = Sandbox::plain();
    project.agent("A", "start");
    let truth = project.read(STATE_FILE);
    project.write(STATE_FILE, &truth[..40]);
    assert_has(project.stop("A").allowed(), "restored");
    assert_eq!(project.read(STATE_FILE), truth);
    std::fs::remove_file(project.path(STATE_FILE)).unwrap();
    project.stop("A");
    assert_eq!(project.read(STATE_FILE), truth);
}

#[test]
fn a_hand_written_file_that_cannot_be_read_is_reported_and_kept() {
    let project = Sandbox::plain();
    project.write(STATE_FILE, by_hand("finished"));
    assert_has(project.stop("A").allowed(), "has the status \"finished\"");
    assert_has(&project.pipeline(&["status"]).exits(1).stderr, "use one of pending");
    assert_eq!(project.read(STATE_FILE), by_hand("finished"));
}

#[test]
fn a_start_time_in_the_future_gives_no_negative_duration() {
    let project = Sandbox::plain();
    project.write(
        STATE_FILE,
        json!({"currentRun": {"startTime": "2099-01-01T00:00:00Z", "steps": {"a": "pending"}}}).to_string(),
    );
    project.person("start");
    assert_eq!(project.lines("SELECT duration_ms >= 0 FROM runs WHERE status = 'abandoned'"), ["1"]);
}

#[test]
fn a_hand_written_run_that_is_seen_to_finish_after_expiry_keeps_its_own_duration() {
    let project = Sandbox::plain();
    for (seen, step) in [
        ("2020-01-01T00:01:00Z", json!("in_progress")),
        ("2020-01-04T00:00:00Z", json!({"status": "completed", "endTime": "2020-01-01T00:10:00Z"})),
    ] {
        project.write(
            STATE_FILE,
            json!({"currentRun": {"startTime": "2020-01-01T00:00:00Z", "steps": {"a": step}}}).to_string(),
        );
        project.hook("Stop", "A", json!({})).at(seen).ok();
    }
    assert_eq!(project.lines("SELECT status, duration_ms FROM runs"), ["succeeded 600000"]);
}
