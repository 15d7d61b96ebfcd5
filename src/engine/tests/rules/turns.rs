//! The project's checks, as the gate of every turn.

use super::*;

fn with_broken_tests() -> World {
    let mut world = World::prompted(&[Tests]);
    world.write("a.rs", BUG);
    world
}

#[test]
fn a_turn_that_changes_nothing_runs_and_records_nothing() {
    let mut world = World::prompted(&[Tests]);
    assert_eq!(world.allowed_stop(), "");
    assert!(world.executed.is_empty() && world.runs.is_empty());
}

#[test]
fn a_turn_is_sent_back_until_its_checks_pass_even_if_it_commits() {
    let mut world = with_broken_tests();
    world.commit();
    assert!(world.stop().blocks());
    world.write("a.rs", "mended");
    assert_eq!(world.allowed_stop(), "✓ Checks passed: tests");
    assert_eq!(world.attempts(0), [Failed, Completed]);
}

#[test]
fn breakage_left_by_esc_is_caught_in_the_next_turn() {
    let mut world = with_broken_tests();
    world.interrupt();
    world.prompt();
    assert!(world.stop().blocks());
}

#[test]
fn a_turn_fails_at_max_attempts_and_the_next_is_sent_back_for_that_only_once() {
    let mut world = with_broken_tests();
    assert_eq!(world.blocks_in_a_row(), 4);
    assert_eq!(world.status(), RunStatus::Failed);
    world.prompt();
    world.wait(Millis(1000));
    world.write("b.rs", "new");
    assert_eq!(world.blocks_in_a_row(), 1);
}

#[test]
fn a_pause_excuses_one_turn_and_not_the_next() {
    let mut world = with_broken_tests();
    world.pause().unwrap();
    world.allowed_stop();
    world.prompt();
    world.write("b.rs", "new");
    assert!(world.stop().blocks());
}

#[test]
fn plan_mode_puts_the_checks_off_and_a_wake_up_does_not() {
    let mut world = with_broken_tests();
    assert!(!world.stop_to_plan().blocks());
    assert!(world.stop_to_sleep().blocks());
}

#[test]
fn the_projects_checks_gate_a_pipeline_that_has_none_of_its_own() {
    let mut world = with_broken_tests();
    world.declare_steps(&[("build", &[])]);
    world.start(false).unwrap();
    world.complete("build");
    assert_eq!(world.attempts(0), [Completed, Failed, InProgress]);
    world.write("a.rs", FINE);
    assert!(world.allowed_stop().ends_with("\n1 step claimed; checks passed: tests"));
}

#[test]
fn a_turn_that_began_with_no_prompt_takes_no_waiting_from_before_it() {
    let mut world = World::prompted(&[Tests]);
    world.start_tasks().unwrap();
    world.pause().unwrap();
    world.allowed_stop();
    world.wait(Millis::HOUR);
    world.write("a.rs", "new");
    world.interrupt();
    world.allowed_stop();
    assert_eq!(world.last().run.waiting_ms, Some(Millis(0)));
}
