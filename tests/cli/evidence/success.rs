//! A run succeeds only if its checks hold on its last snapshot.

use super::*;
use crate::support::assert_has;

#[test]
fn a_later_step_that_breaks_the_tests_keeps_the_run_open() {
    let project = started(&[("test", TEST), ("polish", "")]);
    complete(&project, "test").ok();
    project.write("app.js", "broken\n");
    complete(&project, "polish").exits(1).says("app.js:broken");
    status_check(&project).exits(3);
    assert_has(project.stop("A").reason(), "app.js:broken");

    project.write("app.js", "mended\n");
    assert_has(project.stop("A").allowed(), READY);
    status_check(&project).ok();
    let attempts = project.lines("SELECT status FROM steps WHERE step = 'test' ORDER BY attempt");
    assert_eq!(attempts, ["completed", "failed", "failed", "completed"]);
}

#[test]
fn breaking_the_tests_between_the_success_and_the_stop_takes_the_success_back() {
    let project = started(&[("test", TEST)]);
    complete(&project, "test").ok();
    assert_eq!(project.statuses(), ["succeeded"]);
    project.write("app.js", "broken\n");
    assert_has(project.stop("A").reason(), "app.js:broken");
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn a_check_that_has_passed_does_not_run_again_on_the_same_files() {
    let project = started(&[("test", &custom("echo ran >> ~/listed", "")), ("polish", "")]);
    project.write("app.js", "better\n");
    complete(&project, "test").ok();
    commit(&project);
    complete(&project, "polish").ok();
    assert_has(project.stop("A").allowed(), READY);
    assert_eq!(listed(&project), ["ran"]);
}

#[test]
fn a_check_marked_once_need_not_hold_at_the_end() {
    for (more, status) in [("once: true", 0), ("", 1)] {
        let project = started(&[("red", &custom("grep -q broken app.js", more)), ("green", TEST)]);
        project.write("app.js", "broken\n");
        complete(&project, "red").ok();
        project.write("app.js", "mended\n");
        complete(&project, "green").exits(status);
    }
}

#[test]
fn a_list_that_is_ticked_already_is_checked_before_it_succeeds() {
    let project = repository(&format!("tasks: {{checks: [{TEST}]}}"));
    project.write("tasks.md", "- [x] One\n- [x] Two\n");
    project.write("app.js", "broken\n");
    project.pipeline(&["start", "--tasks", "tasks.md"]).session("A").run().says("app.js:broken");
    assert_eq!(project.statuses(), ["running"]);
    assert_has(project.stop("A").reason(), "app.js:broken");
    project.write("app.js", "mended\n");
    assert_has(project.stop("A").allowed(), READY);
}

#[test]
fn weakening_a_check_pauses_the_run_whether_or_not_its_step_has_begun() {
    for has_failed in [true, false] {
        let project = started(&[("test", TEST)]);
        project.write("app.js", "broken\n");
        if has_failed {
            complete(&project, "test").exits(1);
        }
        project.configure(&settings(&[("test", "{type: tests_pass, name: unit, command: 'true'}")]));
        complete(&project, "test").exits(1).says("changed after the work began");
        status_check(&project).exits(4);
    }
}

#[test]
fn a_step_begun_with_a_command_is_checked_at_stop() {
    let project = started(&[("test", TEST)]);
    project.agent("A", "step start test");
    project.write("app.js", "broken\n");
    assert_has(project.stop("A").reason(), "app.js:broken");
    project.write("app.js", "mended\n");
    assert_has(project.stop("A").allowed(), READY);
}

#[test]
fn a_pass_on_uncommitted_edits_is_not_filed_as_a_pass_of_the_commit() {
    let project = repository(&settings(&[("test", TEST)]));
    project.write("app.js", "broken\n");
    commit(&project);
    let broken = project.git(&["rev-parse", "HEAD"]);
    project.write("app.js", "mended\n");
    project.person("start p");
    project.person("step complete test");
    commit(&project);
    project.person("start p");
    project.person("step complete test");

    let mended = project.git(&["rev-parse", "HEAD"]);
    for view in ["checks", "steps"] {
        let rows = project.lines(&format!("SELECT head_commit, dirty FROM {view} ORDER BY dirty DESC"));
        assert_eq!(rows, [format!("{broken} 1"), format!("{mended} 0")]);
        assert_eq!(project.lines(&format!("SELECT count(DISTINCT snapshot) FROM {view}")), ["1"]);
    }
}

#[test]
fn status_check_fails_while_the_files_differ_from_those_that_passed() {
    let project = started(&[("test", TEST)]);
    complete(&project, "test").ok();
    project.write("app.js", "edited\n");
    status_check(&project).exits(1).says("files have changed since its checks passed: app.js");
    let run = project.lines("SELECT run_id FROM runs").remove(0);
    project.person(&format!("status --check --run {run}"));
    project.write("app.js", "sound\n");
    status_check(&project).ok();
}

#[test]
fn status_check_fails_after_a_later_exec_has_failed() {
    let project = started(&[("build", "")]);
    complete(&project, "build").ok();
    project.pipeline(&["exec", "test", "--", "false"]).exits(1);
    status_check(&project).exits(1).says("a later `exec test` has failed");
    project.person("exec test -- true");
    status_check(&project).ok();
}

#[test]
fn a_coverage_report_is_stale_once_the_tests_are_deleted() {
    let coverage = "{type: coverage_threshold, threshold: 50, report: lcov.info}";
    let project = repository(&settings(&[("cover", coverage), ("tidy", "")]));
    project.write("tests/app.test.js", "test\n");
    commit(&project);
    let date = |file: &str, day: u8| shell(&project, &format!("touch -t 200101{day:02}0000 {file}"));
    let run = |arguments: &[&str]| project.pipeline(arguments).at("2001-01-01T12:00:00Z");
    run(&["start", "p"]).ok();
    project.write("lcov.info", "SF:app.js\nDA:1,1\nLF:1\nLH:1\nend_of_record\n");
    date("lcov.info", 2);
    run(&["step", "complete", "cover"]).ok();
    shell(&project, "rm -r tests");
    run(&["step", "complete", "tidy"]).exits(1).says("older than the deletion of tests/app.test.js");
}

#[test]
fn an_outdated_success_can_be_reopened_and_checked_again() {
    let project = started(&[("test", TEST)]);
    complete(&project, "test").ok();
    project.write("app.js", "edited\n");
    let run = project.lines("SELECT run_id FROM runs").remove(0);
    project.person(&format!("step start test --run {run}"));
    project.person("step complete test");
    status_check(&project).ok();
}
