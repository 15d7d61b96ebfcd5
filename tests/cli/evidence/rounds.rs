//! Files that change while the checks run.

use super::*;
use crate::support::assert_has;

#[test]
fn a_file_saved_while_a_check_runs_is_checked_too() {
    let editor = custom("test -e ~/saved || { touch ~/saved; echo broken > app.js; }", "");
    let project = started(&[("test", &format!("{TEST}, {editor}"))]);
    complete(&project, "test").exits(1).says("app.js:broken");
}

#[test]
fn a_fix_that_breaks_the_tests_before_it_is_no_pass() {
    let lint = "{type: lint_pass, command: '! grep -q BUG app.js', fix: 'echo broken > app.js'}";
    let project = started(&[("test", &format!("{TEST}, {lint}"))]);
    project.write("app.js", "BUG\n");
    complete(&project, "test").exits(1).says("app.js:broken");
}

#[test]
fn a_pass_after_a_fix_belongs_to_the_fixed_files() {
    let lint = "{type: lint_pass, command: '! grep -q BUG app.js', fix: 'echo tidy > app.js'}";
    let project = started(&[("test", &format!("{TEST}, {lint}"))]);
    project.write("app.js", "BUG\n");
    complete(&project, "test").ok();
    let snapshots = project.lines("SELECT DISTINCT snapshot FROM checks");
    assert_eq!(snapshots.len(), 1);
    assert_eq!(in_store(&project, &["show", &format!("{}:app.js", snapshots[0])]).ok().stdout, "tidy\n");
    status_check(&project).ok();
}

#[test]
fn an_untracked_file_that_the_checks_write_is_left_out_and_named() {
    let project = started(&[("test", &custom("echo ran >> results.txt", ""))]);
    complete(&project, "test").ok().says("The checks write results.txt").says(".gitignore");
    assert_has(project.stop("A").allowed(), READY);
    assert_eq!(project.read("results.txt"), "ran\nran\n");
    status_check(&project).ok();
}

#[test]
fn a_tracked_file_that_keeps_changing_is_no_pass_and_is_named() {
    let project = started(&[("test", &custom("echo more >> app.js", ""))]);
    complete(&project, "test").exits(1).says("app.js kept changing");
    assert_eq!(project.lines("SELECT outcome, snapshot FROM checks"), ["error null"]);
    assert_has(project.stop("A").reason(), "app.js kept changing");
    let release = (0..3).map(|_| project.stop("A")).find(|answer| !answer.blocks()).unwrap();
    assert_has(release.allowed(), "pipeline resume");
}

#[test]
fn an_untracked_source_file_is_never_taken_for_the_checks_output() {
    let project = started(&[("test", &custom("echo more >> new.js", ""))]);
    complete(&project, "test").exits(1).says("new.js kept changing");
}
