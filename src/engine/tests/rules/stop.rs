//! Whether the agent may stop, and the limits on saying no.

use super::*;
use crate::model::live::Worker;

#[test]
fn a_loop_with_no_progress_pauses_at_max_stalls() {
    let mut world = World::listing(&[]);
    assert_eq!(world.blocks_in_a_row(), 3);
    assert_eq!(world.logged(EventKind::Released), ["paused: no progress after 3 continuations in a row (maxStalls)"]);
}

#[test]
fn a_loop_that_only_changes_files_pauses_at_max_iterations() {
    let mut world = World::listing(&[]);
    world.settings.limits.max_iterations = Some(7);
    let blocks = (0..100).take_while(|edit| {
        world.write("a.rs", &edit.to_string());
        world.stop().blocks()
    });
    assert_eq!(blocks.count(), 7);
    assert_eq!(world.reason(), "the run has had 7 continuations (maxIterations)");
}

#[test]
fn starting_again_does_not_renew_the_sessions_limit() {
    let mut world = World::running(&[("build", &[])]);
    world.settings.limits.max_iterations = Some(2);
    let blocks = (0..100).take_while(|_| world.start(true).is_ok() && world.stop().blocks());
    assert_eq!(blocks.count(), 2);
}

#[test]
fn a_step_that_keeps_failing_pauses_at_max_attempts_and_resume_renews_them() {
    let mut world = World::running(&[("build", &[Tests])]);
    world.step(Action::Start, "build").unwrap();
    world.write("a.rs", BUG);
    assert_eq!(world.blocks_in_a_row(), 4);
    assert_eq!(world.reason(), "\"build\" has failed 5 times (maxAttempts)");
    world.in_terminal(World::resume).unwrap();
    assert_eq!(world.blocks_in_a_row(), 4);
}

#[test]
fn max_minutes_counts_work_and_not_waiting() {
    let mut world = World::listing(&[]);
    world.settings.limits.max_minutes = Some(60);
    world.open_dialog();
    world.wait(Millis::HOUR);
    world.batch_ended();
    assert_eq!(world.status(), RunStatus::Running);
    world.wait(Millis::HOUR);
    world.batch_ended();
    assert_eq!(world.status(), RunStatus::Paused);
}

#[test]
fn max_cost_pauses_a_loop_and_resume_renews_it() {
    let mut world = World::listing(&[]);
    world.settings.limits.max_cost_usd = Some(2.0);
    world.spend(2.5);
    world.allowed_stop();
    assert_eq!(world.reason(), "it has cost about $2.50, and may cost $2.00 (maxCostUsd)");
    world.resume().unwrap();
    world.spend(1.5);
    assert!(world.stop().blocks());
}

#[test]
fn a_person_may_fail_a_step_any_number_of_times() {
    let mut world = World::running(&[("build", &[Tests])]);
    world.write("a.rs", BUG);
    for _ in 0..9 {
        world.in_terminal(|world| world.complete("build"));
    }
    assert_eq!(world.status(), RunStatus::Running);
}

#[test]
fn a_waiting_agent_is_let_go_and_charged_nothing() {
    let mut world = World::listing(&[Tests]);
    world.tick(1);
    assert!(!world.stop_to_wait().blocks());
    assert_eq!(world.logged(EventKind::Released), ["the agent is waiting for a background subagent"]);
    assert!(world.executed.is_empty());
}

#[test]
fn a_prompt_ends_the_agents_pause_but_not_a_limits() {
    let mut world = World::listing(&[]);
    world.pause().unwrap();
    world.allowed_stop();
    world.prompt();
    assert_eq!(world.blocks_in_a_row(), 3);
    world.pause().unwrap();
    world.prompt();
    assert_eq!(world.status(), RunStatus::Paused);
}

#[test]
fn a_paused_list_that_has_been_finished_no_longer_excuses_a_failing_skill() {
    let mut world = World::listing(&[]);
    world.pause().unwrap();
    world.skill = vec![Tests];
    world.load_skill(&Worker::Main);
    world.write("a.rs", BUG);
    (1..=3).for_each(|task| world.tick(task));
    assert!(world.stop().blocks());
}

#[test]
fn esc_pauses_a_loop_until_it_is_asked_for_again() {
    let mut world = World::listing(&[]);
    world.interrupt();
    world.prompt();
    world.allowed_stop();
    world.start_tasks().unwrap();
    assert!(world.stop().blocks());
    assert_eq!(world.runs.len(), 1);
}

#[test]
fn a_skill_that_has_changed_no_file_stays_open_for_the_answer_to_its_question() {
    let mut world = World::new();
    world.skill = vec![Tests];
    world.load_skill(&Worker::Main);
    world.allowed_stop();
    world.write("a.rs", BUG);
    assert!(world.stop().blocks());
}

#[test]
fn a_skill_that_never_changes_a_file_ends_at_its_check_and_a_later_pause_takes_nothing_off_it() {
    let mut world = World::new();
    world.load_skill(&Worker::Main);
    world.wait(Millis(2000));
    world.allowed_stop();
    world.pause().unwrap();
    world.wait(Millis::HOUR);
    world.prompt();
    world.end_session();
    assert_eq!(world.last().run.duration(), Some(Millis(2000)));
}

#[test]
fn a_subagent_answers_only_for_the_skill_that_it_loaded() {
    let mut world = World::new();
    world.skill = vec![Tests];
    world.load_skill(&Worker::Subagent("writer".to_owned()));
    world.write("a.rs", BUG);
    assert!(!world.subagent_stop("reader").blocks());
    assert!(world.subagent_stop("writer").blocks());
}
