//! Whose a run is, and where.

use super::*;
use crate::engine::tests::world::repository::MAIN;

#[test]
fn a_second_session_is_not_pulled_into_the_loop() {
    let mut world = World::listing(&[]);
    assert!(world.begin_session("B").for_agent.is_empty());
    assert_eq!(world.allowed_stop(), "");
}

#[test]
fn a_run_can_be_taken_by_another_session_only_once_its_own_has_ended() {
    let mut world = World::running(&[("build", &[]), ("ship", &[])]);
    world.begin_session("B");
    assert!(world.step(Action::Complete, "build").is_err());
    world.begin_session("A");
    world.end_session();
    world.begin_session("B");
    assert_eq!(world.complete("build").live.owner.as_deref(), Some("B"));
}

#[test]
fn a_terminal_moves_anybodys_run_and_does_not_take_it() {
    let mut world = World::running(&[("build", &[]), ("ship", &[])]);
    let moved = world.in_terminal(|world| world.complete("build"));
    assert_eq!(moved.live.owner.as_deref(), Some("A"));
}

#[test]
fn a_run_and_its_checks_follow_the_agent_into_a_worktree_and_stay_there() {
    let mut world = World::running(&[("build", &[Tests])]);
    world.step(Action::Start, "build").unwrap();
    world.enter_worktree();
    world.write("a.rs", BUG);
    assert!(world.stop().blocks());
    world.tree = MAIN.into();
    assert!(world.stop().blocks());
    world.remove_worktree();
    world.allowed_stop();
    assert_eq!(world.status(), RunStatus::Succeeded);
}

#[test]
fn a_session_is_told_once_that_its_run_has_expired() {
    let mut world = World::listing(&[]);
    world.wait(Millis::DAY);
    assert!(world.allowed_stop().contains("expired"));
    assert_eq!(world.allowed_stop(), "");
}
