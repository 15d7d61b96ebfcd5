//! What the person is told about a success.

use super::*;
use crate::support::assert_has;

const COMPLETE: &str = "✓ Pipeline complete: All steps passed validation\n✓ Ready for delivery\n";

#[test]
fn the_third_line_tells_checked_executed_claimed_and_skipped_apart() {
    let checks = format!("{TEST}, {}", custom("false", "name: eslint, files: '*.ts'"));
    let project = started(&[("test", &checks), ("build", ""), ("notes", "")]);
    complete(&project, "test").ok();
    project.agent("A", "exec build -- true");
    complete(&project, "notes").ok();
    let evidence = "1 step checked, 1 executed, 1 claimed; skipped: eslint (no matching file)";
    assert_eq!(project.stop("A").allowed(), format!("{COMPLETE}{evidence}"));
}

#[test]
fn a_run_with_no_checks_says_so_and_takes_no_snapshot() {
    let project = started(&[("one", ""), ("two", "")]);
    complete(&project, "one").ok();
    complete(&project, "two").ok();
    assert_eq!(project.stop("A").allowed(), format!("{COMPLETE}Nothing was checked: 2 steps claimed"));
    assert_eq!(project.lines("SELECT DISTINCT snapshot, head_commit, dirty FROM steps"), ["null null null"]);
    assert!(!store(&project).exists());
}

#[test]
fn a_step_claimed_after_its_command_failed_is_not_ready() {
    let project = started(&[("test", "")]);
    project.pipeline(&["exec", "test", "--", "false"]).session("A").exits(1);
    complete(&project, "test").ok();
    let answer = project.stop("A");
    assert_has(answer.allowed(), "claimed after its command failed: test");
    assert!(!answer.allowed().contains('✓'));
}

#[test]
fn ticks_that_nothing_checked_are_not_ready() {
    let project = repository("");
    project.write_tasks(3);
    project.agent("A", "start --tasks tasks.md");
    (0..3).for_each(|_| project.tick_next("tasks.md"));
    let answer = project.stop("A");
    assert_has(answer.allowed(), "3 tasks ticked, nothing checked");
    assert!(!answer.allowed().contains('✓'));
}
