//! Which files a check gets.

use super::*;

fn after_a_failed_run() -> World {
    let mut world = World::running(&[("build", &[Lint])]);
    world.write("a.rs", SMELL);
    world.complete("build");
    world.commit();
    world.start(false).unwrap();
    world.take_executed();
    world
}

#[test]
fn a_step_that_only_verifies_sees_what_earlier_steps_wrote_and_committed() {
    let mut world = World::running(&[("write", &[]), ("verify", &[Lint])]);
    world.write("a.rs", "new");
    world.write("notes.txt", "new");
    world.complete("write");
    world.commit();
    world.complete("verify");
    assert_eq!(world.executed, ["lint a.rs"]);
}

#[test]
fn after_a_pass_a_check_gets_only_what_has_changed_since() {
    let mut world = World::running(&[("first", &[Lint]), ("second", &[Lint])]);
    world.write("a.rs", "new");
    world.complete("first");
    world.write("b.rs", "new");
    world.complete("second");
    assert_eq!(world.executed, ["lint a.rs", "lint b.rs"]);
}

#[test]
fn starting_again_forgets_no_failure() {
    let mut world = after_a_failed_run();
    world.complete("build");
    assert_eq!(world.executed, ["lint a.rs"]);
    assert_eq!(world.attempts(0), [Failed, InProgress]);
}

#[test]
fn deleting_the_file_ends_its_failure() {
    let mut world = after_a_failed_run();
    world.delete("a.rs");
    world.complete("build");
    assert_eq!(world.status(), RunStatus::Succeeded);
}

#[test]
fn content_that_failed_is_checked_again_when_it_comes_back_between_runs() {
    let mut world = after_a_failed_run();
    world.write("a.rs", "mended");
    world.complete("build");
    world.write("a.rs", SMELL);
    world.start(false).unwrap();
    world.complete("build");
    assert_eq!(world.attempts(0), [Failed, InProgress]);
}
