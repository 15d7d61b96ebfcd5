//! Tasks that are checked as they are ticked, deferred, or skipped.

use super::*;

#[test]
fn of_many_tasks_in_one_turn_only_the_one_that_broke_the_tests_has_a_failure() {
    let mut world = World::listing(&[Tests]);
    world.tick(1);
    world.batch_ended();
    world.write("a.rs", BUG);
    world.tick(2);
    world.batch_ended();
    world.write("a.rs", FINE);
    world.complete("2");
    world.tick(3);
    world.batch_ended();
    assert_eq!([0, 1, 2].map(|task| world.attempts(task)), [vec![Completed], vec![Failed, Completed], vec![Completed]]);
}

#[test]
fn a_batch_with_no_new_tick_runs_and_says_nothing() {
    let mut world = World::listing(&[Tests]);
    world.write("a.rs", BUG);
    world.tick(1);
    world.batch_ended();
    world.take_executed();
    assert!(world.batch_ended().for_agent.is_empty());
    assert!(world.executed.is_empty());
}

#[test]
fn with_only_deferred_tasks_left_the_run_pauses_and_resume_offers_them_again() {
    let mut world = World::listing(&[]);
    world.defer("1").unwrap();
    world.mark(2, '!');
    world.tick(3);
    world.allowed_stop();
    insta::assert_snapshot!(world.reason(), @r#"2 tasks are deferred: "1. Parser" (no access); "2. Printer" (it is marked as blocked or deferred in the list)"#);
    world.in_terminal(World::resume).unwrap();
    assert!(world.stop().blocks());
}

#[test]
fn only_a_person_can_let_a_list_succeed_without_a_task() {
    let mut world = World::listing(&[]);
    world.tick(1);
    world.tick(2);
    assert!(world.step(Action::Skip, "3").is_err());
    world.in_terminal(|world| world.step(Action::Skip, "3")).unwrap();
    assert_eq!(world.status(), RunStatus::Succeeded);
}

#[test]
fn a_task_that_is_open_in_the_list_cannot_be_completed_by_a_command() {
    let mut world = World::listing(&[]);
    assert_eq!(world.step(Action::Complete, "1").unwrap_err().message, "task \"1. Parser\" is open in the list");
}
