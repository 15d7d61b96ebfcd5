use std::path::Path;

use pipeline_history::model::text::with_slashes;
use serde_json::json;

use super::*;
use crate::support::assert_has;

/// Payloads that the real client sent, moved into the project and to session A.
fn real_payloads(project: &Sandbox) -> Vec<String> {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/payloads")).unwrap();
    let moved = |text: String| {
        let mut payload: Value =
            serde_json::from_str(&text.replace("/home/dev/project", &with_slashes(&project.root))).unwrap();
        payload["session_id"] = "A".into();
        payload.to_string()
    };
    files.map(|file| moved(std::fs::read_to_string(file.unwrap().path()).unwrap())).collect()
}

#[test]
fn stop_reports_the_steps_and_then_the_success_once() {
    let project = Sandbox::plain();
    for line in ["start", "step complete validation", "step start generation"] {
        project.agent("A", line);
    }
    let expected = "Pipeline status:\n  Validation:    completed\n  Generation:    in_progress\n  Formatting:    pending\n  Verification:  pending";
    assert_eq!(project.stop("A").0, json!({"systemMessage": expected}));
    let before = project.lines("SELECT event FROM events");
    project.stop("A");
    assert_eq!(project.lines("SELECT event FROM events"), before, "a Stop that only reports logs nothing");
    for step in &STEPS[1..] {
        project.agent("A", &format!("step complete {step}"));
    }
    project.stop("B").silent();
    assert_eq!(
        project.stop("A").allowed(),
        format!("{COMPLETE}\n✓ Ready for delivery\nNothing was checked: 4 steps claimed")
    );
    project.stop("A").silent();
}

#[test]
fn with_no_project_state_every_event_is_silent_and_creates_nothing() {
    let project = Sandbox::plain();
    for payload in real_payloads(&project) {
        let finished = project.pipeline(&["hook"]).input(payload).ok();
        assert_eq!(finished.stdout + &finished.stderr, "");
    }
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 0);
}

#[test]
fn no_reply_to_a_real_payload_has_a_null_or_an_error() {
    let project = Sandbox::new();
    project.write_tasks(3);
    project.agent("A", "start --tasks tasks.md");
    for payload in real_payloads(&project) {
        let reply = project.pipeline(&["hook"]).input(payload).ok().stdout;
        assert!(!reply.contains("null") && !reply.contains("could not work"), "{reply}");
    }
}

#[test]
fn the_hook_exits_zero_on_any_input_and_any_arguments() {
    let project = Sandbox::plain();
    let nested = "[".repeat(100_000);
    let odd = json!({"hook_event_name": "Stop", "cwd": project.root, "session_id": 7, "background_tasks": "none", "tool_input": []}).to_string();
    for input in [
        &b""[..],
        b"{",
        b"null",
        b"[]",
        b"\xff\xfe\0",
        b"{\"cwd\": 3}",
        b"{\"cwd\": \"/\\u0000\"}",
        nested.as_bytes(),
        odd.as_bytes(),
    ] {
        assert!(!Answer::of(project.pipeline(&["hook"]).input(input).ok()).blocks());
    }
    project.agent("A", "start");
    let stop = json!({"hook_event_name": "Stop", "cwd": project.root, "session_id": "A"}).to_string();
    for line in ["hook --nonsense", "hook stop now", "--bogus hook", "hook --db"] {
        assert_has(&project.pipeline(&words(line)).input(&*stop).ok().stdout, "Pipeline status");
    }
    project.pipeline(&words("statusline --nonsense")).input("}").ok();
}

#[test]
fn the_hook_needs_no_path_and_no_home() {
    let project = Sandbox::new();
    project.write_tasks(1);
    project.agent("A", "start --tasks tasks.md");
    assert!(Answer::of(project.hook("Stop", "A", json!({})).env("PATH", "").env("HOME", "").ok()).blocks());
}

#[test]
fn broken_settings_let_the_session_go_on_and_say_why() {
    let project = Sandbox::plain();
    project.agent("A", "start --loop");
    project.configure("loop:\n  maxStals: 3\n");
    assert_has(project.stop("A").allowed(), "maxStalls");
    assert_has(&project.pipeline(&words("step start validation")).exits(1).stderr, "config.yaml");
}

#[test]
fn session_start_tells_both_what_is_open_and_keeps_the_counts() {
    let project = Sandbox::plain();
    project.write_tasks(3);
    project.agent("A", "start --tasks tasks.md");
    project.stop("A");
    let answer = project.event("SessionStart", "A", json!({"source": "compact"}));
    assert_eq!(answer.0["hookSpecificOutput"]["hookEventName"], "SessionStart");
    assert_has(answer.0["hookSpecificOutput"]["additionalContext"].as_str().unwrap(), "Next task: 1. Job 1");
    assert_has(answer.allowed(), "0/3 tasks");
    assert_has(&project.person("status").stdout, "102 of 103 continuations");
    project.event("SessionStart", "B", json!({"source": "startup"})).silent();
}

#[test]
fn an_api_error_and_the_sessions_end_are_recorded_and_the_run_stays_open() {
    let project = Sandbox::plain();
    project.agent("A", "start");
    project.event("StopFailure", "A", json!({"error": "server_error"})).silent();
    project.event("SessionEnd", "A", json!({"reason": "clear"})).silent();
    assert_eq!(
        project.lines("SELECT event, source, detail FROM events")[1..],
        ["stop_failed hook server_error", "session_ended hook clear"]
    );
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn the_status_line_shows_the_sessions_run_and_otherwise_nothing() {
    let project = Sandbox::plain();
    let line = |session: &str| {
        project
            .pipeline(&["statusline"])
            .input(json!({"session_id": session, "cwd": project.root}).to_string())
            .at(&at("10:04:05"))
            .ok()
            .stdout
    };
    assert_eq!(line("A"), "");
    project.write("tasks.md", "- [x] One\n- [ ] Two\n");
    project.pipeline(&words("start --tasks tasks.md")).session("A").at(&at("10:00:00")).ok();
    assert_eq!(line("A"), "▶ tasks.md 1/2 · Two · 4m 05s\n");
    assert_eq!(line("B"), "");
    project.pipeline(&words("pause --reason why?")).session("A").at(&at("10:00:02")).ok();
    assert_eq!(line("A"), "⏸ tasks.md 1/2 · paused: why? · 2.0s\n");
}
