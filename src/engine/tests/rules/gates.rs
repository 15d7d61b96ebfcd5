//! The checks that guard a step.

use super::*;
use crate::engine::tests::world::tools::{FRAGILE, REPORT, RESTLESS, UNTIDY};

#[test]
fn a_failed_check_ends_the_attempt_and_begins_the_next() {
    let mut world = World::running(&[("build", &[Tests])]);
    world.write("a.rs", BUG);
    world.complete("build");
    assert_eq!(world.attempts(0), [Failed, InProgress]);
    world.write("a.rs", FINE);
    assert!(world.complete("build").checked);
    assert_eq!(world.attempts(0), [Failed, Completed]);
}

#[test]
fn weakened_checks_pause_the_run_until_a_person_accepts_them() {
    let mut world = World::running(&[("build", &[Tests])]);
    world.write("a.rs", BUG);
    world.declare_steps(&[("build", &[])]);
    world.complete("build");
    assert_eq!(world.reason(), "the checks of \"build\" changed after the work began");
    world.in_terminal(World::resume).unwrap();
    world.complete("build");
    assert_eq!(world.status(), RunStatus::Succeeded);
}

#[test]
fn a_step_whose_exec_met_changed_checks_is_checked_at_stop_after_resume() {
    let mut world = World::running(&[("build", &[Lint])]);
    world.declare_steps(&[("build", &[Tests])]);
    world.exec("build", true).unwrap();
    world.resume().unwrap();
    world.write("a.rs", BUG);
    assert!(world.stop().blocks());
}

#[test]
fn checks_that_change_a_file_run_again_on_the_result() {
    let mut world = World::running(&[("build", &[Tests, Format])]);
    world.write("a.rs", UNTIDY);
    assert!(world.complete("build").checked);
    assert_eq!(world.executed, ["tests", "format", "tests", "format"]);
}

#[test]
fn a_pass_from_before_a_formatter_broke_the_code_does_not_count() {
    let mut world = World::running(&[("build", &[Tests, Format])]);
    world.write("a.rs", FRAGILE);
    assert_eq!(world.complete("build").failures[0].verdict.failed_names(), "tests");
}

#[test]
fn an_untracked_file_that_changes_in_both_rounds_is_the_checks_output() {
    let mut world = World::running(&[("build", &[Coverage])]);
    world.complete("build");
    assert_eq!(world.status(), RunStatus::Succeeded);
    assert_eq!(
        world.notices,
        [format!("The checks write {REPORT}, so this run leaves that out. Add it to .gitignore.")]
    );
}

#[test]
fn a_tracked_file_that_keeps_changing_is_named_and_nothing_passes() {
    let mut world = World::running(&[("build", &[Format])]);
    world.write("a.rs", RESTLESS);
    insta::assert_snapshot!(world.complete("build").failures[0].verdict.explain(), @"✗ format: no pass yet, as a.rs kept changing while the checks ran: stop what writes there, or have git ignore it");
}

#[test]
fn with_no_snapshot_nothing_runs_and_nothing_passes() {
    let mut world = World::running(&[("build", &[Tests])]);
    world.repository.is_broken = true;
    insta::assert_snapshot!(world.complete("build").failures[0].verdict.explain(), @"✗ tests: nothing can pass without a snapshot of the files: git cannot be run");
    assert!(world.executed.is_empty());
}

#[test]
fn tasks_ticked_together_share_one_round_of_checks() {
    let mut world = World::listing(&[Tests]);
    world.tick(1);
    world.tick(2);
    world.stop();
    assert_eq!(world.executed, ["tests"]);
    assert_eq!(world.last().run.progress(), (2, 3));
}

#[test]
fn a_persons_failures_leave_the_agent_all_its_attempts() {
    let mut world = World::running(&[("test", &[Tests])]);
    world.write("a.rs", BUG);
    for _ in 0..6 {
        world.in_terminal(|world| world.complete("test"));
    }
    for _ in 1..world.settings.limits.max_attempts {
        world.complete("test");
    }
    assert_eq!(world.status(), RunStatus::Running);
    world.complete("test");
    assert_eq!(world.status(), RunStatus::Paused);
}
