//! How steps and runs move.

use super::*;

fn unchecked_pipeline() -> World {
    World::running(&[("build", &[]), ("ship", &[])])
}

#[test]
fn a_run_succeeds_with_its_last_step() {
    let mut world = unchecked_pipeline();
    world.complete("ship");
    assert_eq!(world.status(), RunStatus::Running);
    world.complete("build");
    assert_eq!(world.status(), RunStatus::Succeeded);
}

#[test]
fn repeating_a_command_records_nothing() {
    let mut world = unchecked_pipeline();
    world.complete("build");
    let before = world.runs.clone();
    assert!(world.complete("build").repeated);
    assert_eq!(world.runs, before);
}

#[test]
fn a_failed_step_fails_the_run_and_a_retry_reopens_it() {
    let mut world = unchecked_pipeline();
    world.step(Action::Fail, "build").unwrap();
    assert_eq!((world.status(), world.reason()), (RunStatus::Failed, "step \"build\" failed"));
    world.step(Action::Start, "build").unwrap();
    assert_eq!(world.status(), RunStatus::Running);
    assert_eq!(world.attempts(0), [Failed, InProgress]);
}

#[test]
fn skipping_a_required_step_is_no_success() {
    let mut world = unchecked_pipeline();
    world.complete("build");
    world.step(Action::Skip, "ship").unwrap();
    assert_eq!((world.status(), world.reason()), (RunStatus::Failed, "required step \"ship\" was skipped"));
}

#[test]
fn a_completed_step_cannot_be_skipped() {
    let mut world = unchecked_pipeline();
    world.complete("build");
    let refusal = world.step(Action::Skip, "build").unwrap_err();
    assert_eq!(refusal.message, "step \"build\" is completed, so it cannot be skipped");
}

#[test]
fn a_pause_is_no_part_of_an_attempts_duration() {
    let mut world = unchecked_pipeline();
    world.step(Action::Start, "build").unwrap();
    world.wait(Millis(2000));
    world.pause().unwrap();
    world.wait(Millis::HOUR);
    world.resume().unwrap();
    world.wait(Millis(3000));
    world.complete("build");
    assert_eq!(world.last().run.steps[0].attempts[0].duration_ms, Some(Millis(5000)));
}

#[test]
fn starting_again_supersedes_the_open_run() {
    let mut world = unchecked_pipeline();
    world.start(false).unwrap();
    let statuses: Vec<_> = world.runs.iter().map(|live| live.run.status).collect();
    assert_eq!(statuses, [RunStatus::Abandoned, RunStatus::Running]);
}
