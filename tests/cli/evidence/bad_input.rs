//! Without a snapshot nothing passes, the message names the cause, and the session is not trapped.

use std::fs;

use super::*;
use crate::support::assert_has;

/// The agent is sent back with the cause, and let go at the limit with the run paused.
#[track_caller]
fn assert_refused_and_released(project: &Sandbox, stop: impl Fn() -> Answer, cause: &str) {
    assert_has(stop().reason(), cause);
    let last = (0..4).map(|_| stop()).find(|answer| !answer.blocks()).expect("a release");
    assert_has(last.allowed(), cause);
    assert_has(last.allowed(), "pipeline resume");
    assert_eq!(project.statuses(), ["paused"]);
    assert_eq!(project.lines("SELECT DISTINCT outcome FROM checks"), ["error"]);
}

fn with_step_under_way(checks: &str) -> Sandbox {
    let project = started(&[("test", checks)]);
    project.agent("A", "step start test");
    project.write("app.js", "better\n");
    project
}

#[test]
fn without_git_checks_are_errors_until_it_is_there() {
    let project = repository(&settings(&[("test", &format!("{TEST}, {LINT}"))]));
    let without_git = |call: Call| call.session("A").env("PATH", &project.home).ok();
    without_git(project.pipeline(&["start", "p"])).says("install git");
    without_git(project.pipeline(&["step", "start", "test"]));
    project.write("app.js", "BUG\n");
    let stop = || Answer::of(without_git(project.hook("Stop", "A", json!({}))));
    assert_refused_and_released(&project, stop, "git could not be run");

    project.person("resume");
    assert_has(project.stop("A").reason(), "app.js:BUG");
}

#[test]
fn without_git_a_run_with_no_checks_is_recorded_as_ever() {
    let project = repository(&settings(&[("notes", "")]));
    for command in [&["start", "p"][..], &["step", "complete", "notes"], &["status", "--check"]] {
        project.pipeline(command).env("PATH", &project.home).ok();
    }
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn a_damaged_store_is_named_and_deleting_it_is_the_way_out() {
    for damage in [
        "for file in objects/*/*; do rm -f $file; echo junk > $file; done",
        "rm -rf objects/*",
        "rm -rf objects",
        "rm -rf objects; touch objects",
    ] {
        let project = with_step_under_way(LINT);
        project.program("sh", &["-ec", damage]).within(store(&project)).ok();
        assert_refused_and_released(&project, || project.stop("A"), "history.db.snapshots are damaged or gone");

        fs::remove_dir_all(store(&project)).unwrap();
        project.person("resume");
        project.write("app.js", "BUG\n");
        assert_has(project.stop("A").reason(), "app.js:BUG");
        project.write("app.js", "mended\n");
        assert_has(project.stop("A").allowed(), READY);
    }
}

#[test]
fn a_damaged_index_is_named() {
    let project = with_step_under_way(TEST);
    project.write(".git/index", "junk");
    assert_refused_and_released(&project, || project.stop("A"), ".git/index");
}

#[test]
#[ignore = "slow: makes 200,001 files"]
fn too_many_untracked_files_are_named_and_ignoring_them_is_the_way_out() {
    let project = with_step_under_way(TEST);
    for directory in 0..201 {
        let first = format!("generated/{directory}/0");
        project.write(&first, "");
        for file in 1..1000 {
            fs::hard_link(project.path(&first), project.path(&format!("generated/{directory}/{file}"))).unwrap();
        }
    }
    assert_refused_and_released(&project, || project.stop("A"), "more than 200000 files");
    project.write("generated/.gitignore", "*\n");
    project.person("resume");
    assert_has(project.stop("A").allowed(), READY);
}

#[test]
fn a_payload_from_copilot_does_nothing() {
    let project = with_step_under_way(TEST);
    project.write("app.js", "broken\n");
    let events = project.lines("SELECT count(*) FROM events");
    let native = json!({"sessionId": "A", "timestamp": 1, "cwd": project.root, "stopReason": "end_turn"});
    for call in [project.hook("Stop", "A", json!({})), project.pipeline(&["hook"]).input(native.to_string())] {
        let finished = call.env("COPILOT_CLI", "1").ok();
        assert_eq!((finished.stdout, finished.stderr), Default::default());
    }
    assert_eq!(project.lines("SELECT count(*) FROM events"), events);
    assert!(project.stop("A").blocks());
}
