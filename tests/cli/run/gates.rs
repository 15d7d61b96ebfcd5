//! Checks on a pipeline's steps and on ticked tasks.

use serde_json::json;

use super::*;
use crate::support::assert_has;

const GATED: &str = "pipelines:\n  default:\n    steps:\n      - name: test\n        checks: [{type: tests_pass, name: unit, command: 'echo 2 failing; test -e fixed', message: Tests must pass}]\nloop: {maxAttempts: 3}\n";
const TASK_CHECKS: &str =
    "tasks:\n  checks: [{type: custom_command, name: clean, command: '! grep -H BUG $OUTPUT_PATH'}]\n";

fn gated() -> Sandbox {
    let project = Sandbox::new();
    project.configure(GATED);
    project.agent("A", "start");
    project.agent("A", "step start test");
    project
}

fn complete(project: &Sandbox) -> crate::support::Call {
    project.pipeline(&words("step complete test")).session("A")
}

#[test]
fn a_step_completes_only_when_its_checks_pass() {
    let project = gated();
    let refusal = complete(&project).exits(1).stderr;
    for part in ["Tests must pass", "$ echo 2 failing; test -e fixed", "\n2 failing", "attempt 1 of 3"] {
        assert_has(&refusal, part);
    }
    project.write("fixed", "");
    complete(&project).ok();
    complete(&project).ok();
    assert_eq!(
        project.lines("SELECT attempt, status, evidence, duration_ms >= 0 FROM steps"),
        ["1 failed checked 1", "2 completed checked 1"]
    );
    assert_eq!(project.lines("SELECT attempt, outcome, exit_code FROM checks"), ["1 failed 1", "2 passed 0"]);
    assert_eq!(project.person("flaky --format json").json(), json!([]), "a pass after a change is a fix");
}

#[test]
fn exec_is_gated_too() {
    let project = gated();
    assert_has(&project.pipeline(&words("exec test -- true")).session("A").exits(1).stderr, "Tests must pass");
}

#[test]
fn an_agent_out_of_attempts_waits_for_a_person_even_if_it_then_passes() {
    let project = gated();
    (0..2).for_each(|_| drop(complete(&project).exits(1)));
    assert_has(&complete(&project).exits(1).stderr, "has failed 3 times (maxAttempts)");
    project.write("fixed", "");
    complete(&project).ok();
    assert_eq!(project.statuses(), ["paused"]);
    project.person("resume");
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn weakening_the_checks_mid_step_pauses_for_a_person() {
    for weakened in [GATED.replace("test -e fixed", "true"), "pipelines: {default: {steps: [{name: test}]}}".to_owned()]
    {
        let project = gated();
        project.configure(&weakened);
        assert_has(&complete(&project).exits(1).stderr, "changed after the work began");
        complete(&project).exits(1);
        assert_eq!(project.statuses(), ["paused"]);
        project.person("resume");
        complete(&project).ok();
        assert_eq!(project.statuses(), ["succeeded"]);
    }
}

#[test]
fn no_lock_is_held_while_a_check_runs_and_a_cancel_meanwhile_stands() {
    let project = Sandbox::plain();
    project.configure(
        "pipelines: {default: {steps: [{name: test, checks: [{type: custom_command, command: pipeline cancel}]}]}}",
    );
    project.person("start");
    assert_has(&project.pipeline(&words("step complete test")).exits(1).stderr, "closed while the checks ran");
    assert_eq!(project.statuses(), ["cancelled"]);
}

#[test]
fn a_check_that_passes_and_fails_on_the_same_files_is_flaky() {
    let project = Sandbox::new();
    project.configure("pipelines: {default: {steps: [{name: test, checks: [{type: tests_pass, name: coin, command: '! mkdir ../tossed'}]}]}}");
    project.person("start");
    project.pipeline(&words("step complete test")).exits(1);
    project.person("step complete test");
    assert_has(&project.person("flaky").stdout, "coin");
}

#[test]
fn a_failed_check_overrides_a_tick_and_sees_only_that_tasks_files() {
    let project = Sandbox::new();
    project.configure(TASK_CHECKS);
    project.write("old.txt", "BUG from before");
    project.write_tasks(2);
    project.pipeline(&words("start --tasks tasks.md")).session("A").at(&at("10:00:00")).ok();
    let stop = |time: &str| Answer::of(project.hook("Stop", "A", json!({})).at(&at(time)).ok());
    project.write("one.txt", "BUG");
    project.tick_next("tasks.md");
    project.edit_event("A", "tasks.md").at(&at("10:00:04")).ok();
    let answer = stop("10:00:10");
    assert_has(answer.reason(), "one.txt:BUG");
    assert!(!answer.reason().contains("old.txt"));

    project.write("one.txt", "fine");
    assert_has(stop("10:00:15").reason(), "2. Job 2");
    project.write("two.txt", "fine");
    project.tick_next("tasks.md");
    assert_has(stop("10:00:20").allowed(), COMPLETE);
    let steps = project.lines("SELECT step, status, evidence, duration_ms FROM steps");
    assert_eq!(
        steps,
        ["1. Job 1 failed checked 4000", "1. Job 1 completed checked 5000", "2. Job 2 completed checked 5000"]
    );
}

#[test]
fn the_last_tick_is_no_success_until_it_has_been_checked() {
    let project = Sandbox::new();
    project.configure(TASK_CHECKS);
    project.write_tasks(2);
    project.agent("A", "start --tasks tasks.md");
    project.write("work.txt", "BUG");
    project.write("tasks.md", project.read("tasks.md").replace("[ ]", "[x]"));
    project.edit_event("A", "tasks.md").ok();
    project.pipeline(&words("status --check")).exits(3);
    assert_eq!((0..10).take_while(|_| project.stop("A").blocks()).count(), 4);
    assert_has(&project.lines("SELECT reason FROM runs")[0], "maxAttempts");
    assert_eq!(project.lines("SELECT count(*) FROM checks"), ["5"], "once for each Stop, not for each task");

    project.configure("");
    project.person("resume");
    assert_has(project.stop("A").allowed(), "2 tasks ticked, nothing checked");
}

#[test]
fn check_tries_a_step_and_records_nothing() {
    let project = Sandbox::new();
    project.configure(&format!("{GATED}{TASK_CHECKS}"));
    let shown = project.pipeline(&words("check test")).exits(1).stdout;
    assert_has(&shown, "unit");
    assert_has(&shown, "2 failing");
    project.write("a.txt", "BUG");
    project.write("b.txt", "fine");
    project.pipeline(&words("check tasks")).exits(1);
    assert_has(&project.person("check tasks --file b.txt").stdout, "passed");
    assert_has(&project.pipeline(&words("check tset")).exits(1).stderr, "no skill or step");
    assert!(!project.database().exists());
}

#[test]
fn a_deletion_among_other_changes_runs_a_check_that_only_some_files_call_for() {
    let project = Sandbox::new();
    project.configure("pipelines: {default: {steps: [{name: test, checks: [{type: tests_pass, command: test -e lib.rs, files: ['*.rs']}]}]}}");
    project.write("lib.rs", "");
    project.agent("A", "start");
    project.write("README.md", "one file more, and one fewer");
    std::fs::remove_file(project.path("lib.rs")).unwrap();
    complete(&project).exits(1);
}

#[test]
fn checks_that_vanish_before_their_step_begins_pause_the_run() {
    let project = Sandbox::new();
    project.configure(GATED);
    project.agent("A", "start");
    project.git(&["stash", "-u"]);
    assert_has(&complete(&project).exits(1).stderr, "changed after the work began");
}

#[test]
fn a_task_whose_check_failed_is_not_escaped_by_a_star_or_a_new_run() {
    let failing = || {
        let project = Sandbox::new();
        project.configure(TASK_CHECKS);
        project.write_tasks(1);
        project.agent("A", "start --tasks tasks.md");
        project.write("work.txt", "BUG");
        project.tick_next("tasks.md");
        assert!(project.stop("A").blocks());
        project
    };
    let project = failing();
    project.write("tasks.md", "- [ ]* 1. Job 1\n");
    assert_has(project.stop("A").allowed(), "was skipped; put the task back");

    let project = failing();
    project.person("cancel");
    project.agent("B", "start --tasks tasks.md");
    assert_has(project.stop("B").reason(), "work.txt:BUG");
}

#[test]
fn a_run_taken_up_after_expiry_still_knows_which_files_its_step_changed() {
    let project = Sandbox::new();
    project.configure("pipelines: {default: {steps: [{name: test, checks: [{type: custom_command, command: grep -q good $OUTPUT_PATH}]}]}}");
    let id = project.pipeline(&["start"]).session("A").at("2020-01-01T00:00:00Z").ok().stdout;
    project.write("file", "bad");
    project.git(&["add", "file"]);
    project.git(&["commit", "-qm", "bad"]);
    project.pipeline(&["start"]).session("B").at("2020-01-03T00:00:00Z").ok();
    project.pipeline(&["step", "complete", "test", "--run", id.trim()]).at("2020-01-03T00:00:01Z").exits(1);
}
