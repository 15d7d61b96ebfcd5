//! The last check, and what is said about a success.

use super::*;

#[test]
fn a_later_step_that_breaks_the_tests_fails_the_step_that_ran_them() {
    let mut world = World::running(&[("test", &[Tests]), ("polish", &[])]);
    world.complete("test");
    world.write("a.rs", BUG);
    assert!(world.complete("polish").failures[0].had_completed);
    assert_eq!(world.status(), RunStatus::Running);
    assert_eq!(world.attempts(0), [Completed, Failed, InProgress]);
}

#[test]
fn a_success_is_taken_back_if_it_is_broken_before_stop_announces_it() {
    let mut world = World::running(&[("test", &[Tests])]);
    world.complete("test");
    world.write("a.rs", BUG);
    assert!(world.stop().blocks());
    assert_eq!(world.logged(EventKind::RunReopened), ["its checks no longer hold"]);
}

#[test]
fn a_check_that_has_passed_does_not_run_again_on_the_same_files_even_after_a_commit() {
    let mut world = World::running(&[("test", &[Tests]), ("ship", &[])]);
    world.write("a.rs", "new");
    world.complete("test");
    world.commit();
    world.complete("ship");
    world.allowed_stop();
    assert_eq!(world.executed, ["tests"]);
}

#[test]
fn a_check_about_a_moment_need_not_hold_at_the_end() {
    let mut world = World::running(&[("red", &[Red]), ("green", &[Tests])]);
    world.write("a.rs", BUG);
    world.complete("red");
    world.write("a.rs", FINE);
    world.complete("green");
    assert_eq!(world.status(), RunStatus::Succeeded);
}

#[test]
fn a_list_that_is_ticked_already_is_checked_at_the_start() {
    let mut world = World::new();
    world.settings.tasks.checks = Some(vec![Tests.declaration()]);
    (1..=3).for_each(|task| world.tick(task));
    world.write("a.rs", BUG);
    world.start_tasks().unwrap();
    assert_eq!(world.executed, ["tests"]);
    assert_eq!(world.status(), RunStatus::Running);
}

#[test]
fn status_names_the_files_that_changed_after_a_success() {
    let mut world = World::running(&[("test", &[Tests])]);
    world.complete("test");
    assert_eq!(world.overview().outdated, None);
    world.write("b.rs", "new");
    assert_eq!(world.overview().outdated.unwrap(), "files have changed since its checks passed: b.rs");
}

#[test]
fn the_evidence_line_tells_checked_executed_claimed_and_skipped_apart() {
    let mut world = World::running(&[("test", &[Tests, Lint]), ("build", &[]), ("review", &[])]);
    world.complete("test");
    world.exec("build", true).unwrap();
    world.complete("review");
    insta::assert_snapshot!(world.allowed_stop(), @r"
    ✓ Pipeline complete: All steps passed validation
    ✓ Ready for delivery
    1 step checked, 1 executed, 1 claimed; skipped: lint (no matching file)
    ");
}

#[test]
fn a_step_claimed_after_its_command_failed_is_not_ready_for_delivery() {
    let mut world = World::running(&[("build", &[])]);
    world.exec("build", false).unwrap();
    world.complete("build");
    insta::assert_snapshot!(world.allowed_stop(), @"Run b6c54489 (release, 1/1 steps) succeeded. Nothing was checked: 1 step claimed; claimed after its command failed: build");
}

#[test]
fn a_list_with_no_checks_is_not_ready_for_delivery() {
    let mut world = World::listing(&[]);
    (1..=3).for_each(|task| world.tick(task));
    insta::assert_snapshot!(world.allowed_stop(), @"Run b6c54489 (tasks.md, 3/3 tasks) succeeded. 3 tasks ticked, nothing checked");
}
