//! `needs` and approvals.

use super::*;
use crate::engine::tests::world::APPROVAL;

/// `test`, then an approval, then `deploy`.
fn release(looping: bool) -> World {
    let mut world = World::new();
    world.declare_steps(&[("test", &[Tests]), ("deploy", &[])]);
    world.require_approval();
    world.start(looping).unwrap();
    world
}

#[test]
fn a_loop_lets_its_agent_wait_for_the_approval_and_then_asks_for_the_rest() {
    let mut world = release(true);
    world.complete("test");
    assert_eq!(world.reason(), "waiting for the approval of \"sign-off\"");
    assert!(world.allowed_stop().contains("pipeline approve sign-off"));
    assert_eq!(world.logged(EventKind::Released).len(), 1);

    world.approve(false).unwrap();
    assert!(world.stop().demands[0].instruction.contains("Next step: deploy"));
}

#[test]
fn breaking_the_code_while_waiting_sends_the_agent_back_instead_of_asking_a_person() {
    let mut world = release(false);
    world.complete("test");
    world.write("a.rs", BUG);
    assert!(world.stop().blocks());
    assert_eq!(world.status(), RunStatus::Running);
    assert!(world.approve(false).is_err());
}

#[test]
fn a_rejection_stands_until_the_files_change() {
    let mut world = release(true);
    world.complete("test");
    world.approve(true).unwrap();
    world.allowed_stop();
    assert_eq!(world.status(), RunStatus::Failed);
    assert_eq!(world.logged(EventKind::Released).len(), 1);

    world.write("a.rs", "better");
    world.allowed_stop();
    assert_eq!(world.status(), RunStatus::Paused);
}

#[test]
fn in_no_story_is_anything_deployed_but_sound_files_that_a_person_approved() {
    let mut deployments = 0;
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut world = release(random.bool());
        let mut approved = None;
        for _ in 0..25 {
            world.wait(Millis(1000));
            match random.u8(0..12) {
                0 | 1 => world.write("a.rs", [FINE, "better", BUG][random.usize(0..3)]),
                2 | 3 => drop(world.step(Action::Complete, "test")),
                4 => drop(world.step([Action::Complete, Action::Skip, Action::Start][random.usize(0..3)], APPROVAL)),
                5 => drop(world.exec(APPROVAL, true)),
                6 | 7 => {
                    let is_rejection = random.u8(0..4) == 0;
                    if world.approve(is_rejection).is_ok_and(|moved| moved.obstacle.is_none()) {
                        approved = (!is_rejection).then(|| world.files().clone());
                    }
                }
                8 => drop(world.stop()),
                9 => drop(world.resume()),
                _ if world.exec("deploy", random.bool()).is_ok() => {
                    deployments += 1;
                    assert_eq!(approved.as_ref(), Some(world.files()), "seed {seed}");
                    assert_ne!(world.files()["a.rs"], BUG, "seed {seed}");
                }
                _ => {}
            }
        }
    }
    assert!(deployments > 50, "{deployments}");
}
