//! Working, waiting and paused time add up to the time that passed.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::engine::tests::world::tools::{BUG, FINE, Tool};
use crate::engine::tests::world::{CHECK_TIME, World};
use crate::engine::transition::Action;
use crate::model::live::LiveRun;
use crate::model::run::{RunKind, RunStatus, StepStatus};
use crate::model::time::Millis;

/// What holds of every run, however odd its story.
pub fn assert_adds_up(live: &LiveRun) {
    let run = &live.run;
    if let Some(ended_at) = run.ended_at {
        let idle = run.paused_ms + run.waiting_ms.unwrap_or_default();
        assert!(idle <= ended_at - run.started_at, "{} was idle for longer than it lasted", run.headline());
    }
    let mut spans = Vec::new();
    for attempt in run.steps.iter().flat_map(|step| &step.attempts) {
        let Some((from, to)) = attempt.started_at.zip(attempt.ended_at) else { continue };
        let Some(working) = attempt.duration_ms else { continue };
        assert_eq!(working + attempt.waiting_ms.unwrap_or_default() + attempt.paused_ms, to - from, "{attempt:?}");
        let checking = attempt.check_ms.unwrap_or_default();
        assert!(checking <= to - from, "checks outlast their attempt: {attempt:?}");
        // A task's checks are counted straight after its tick, even if they ran once another task had begun.
        spans.extend((attempt.status != StepStatus::Skipped).then_some((from, to - checking)));
    }
    spans.sort_unstable();
    let overlap = spans.windows(2).find(|pair| pair[0].1 > pair[1].0);
    assert!(run.kind != RunKind::Tasks || overlap.is_none(), "two tasks share some time: {overlap:?}");
}

/// One way for a session to spend a stretch of time.
#[derive(Debug, Clone, Copy)]
enum Stretch {
    Work,
    /// Work that ends in a failed check.
    Failure,
    BackgroundWork,
    Dialog,
    Planning,
    BetweenSessions,
    Pause,
    Question,
}

#[derive(Debug, Default, PartialEq)]
struct Shares {
    working: Millis,
    waiting: Millis,
    paused: Millis,
}

impl Shares {
    fn of(&mut self, stretch: Stretch) -> &mut Millis {
        match stretch {
            Stretch::Work | Stretch::Failure | Stretch::BackgroundWork => &mut self.working,
            Stretch::Dialog | Stretch::Planning | Stretch::BetweenSessions => &mut self.waiting,
            Stretch::Pause | Stretch::Question => &mut self.paused,
        }
    }
}

/// `step` is the one under way.
fn spend(world: &mut World, stretch: Stretch, time: Millis, step: &str) {
    match stretch {
        Stretch::Work | Stretch::Failure => {}
        Stretch::BackgroundWork => drop(world.stop_to_wait()),
        Stretch::Dialog => world.open_dialog(),
        Stretch::Planning => drop(world.stop_to_plan()),
        Stretch::BetweenSessions => world.end_session(),
        Stretch::Pause => world.in_terminal(World::pause).unwrap(),
        Stretch::Question => {
            world.pause().unwrap();
            world.stop();
        }
    }
    world.wait(time);
    match stretch {
        Stretch::Work | Stretch::BackgroundWork | Stretch::Dialog => drop(world.batch_ended()),
        Stretch::Failure => finish(world, step, BUG),
        Stretch::Planning | Stretch::Question => drop(world.prompt()),
        Stretch::BetweenSessions => {
            world.begin_session("A");
            world.prompt();
        }
        Stretch::Pause => drop(world.in_terminal(World::resume)),
    }
}

fn finish(world: &mut World, step: &str, code: &str) {
    world.write("a.rs", code);
    world.tick(step.parse().unwrap());
    world.complete(step);
}

fn shares_of_attempts(live: &LiveRun) -> Shares {
    let attempts = live.run.steps.iter().flat_map(|step| &step.attempts);
    attempts.fold(Shares::default(), |sum, attempt| Shares {
        working: sum.working + attempt.duration_ms.unwrap(),
        waiting: sum.waiting + attempt.waiting_ms.unwrap(),
        paused: sum.paused + attempt.paused_ms,
    })
}

#[test]
fn each_stretch_of_time_goes_to_work_waiting_or_a_pause_and_to_one_attempt() {
    use Stretch::*;
    const STEPS: [&str; 3] = ["1", "2", "3"];
    let kinds = vec![Work, Failure, BackgroundWork, Dialog, Planning, BetweenSessions, Pause, Question];
    let stretches = prop::collection::vec((select(kinds), 1..3_600_000i64), 0..5);
    let day = (any::<bool>(), [stretches.clone(), stretches.clone(), stretches]);
    let outcome = TestRunner::new(super::config(100)).run(&day, |(is_list, by_step)| {
        let checks = &[Tool::Tests][..];
        let mut world =
            if is_list { World::listing(checks) } else { World::running(&STEPS.map(|step| (step, checks))) };
        let mut expected = Shares::default();
        for (step, stretches) in STEPS.into_iter().zip(by_step) {
            if !is_list {
                world.step(Action::Start, step).unwrap();
            }
            for (stretch, time) in stretches {
                spend(&mut world, stretch, Millis(time), step);
                *expected.of(stretch) = *expected.of(stretch) + Millis(time);
            }
            finish(&mut world, step, FINE);
        }
        expected.working = expected.working + Millis(CHECK_TIME.0 * world.executed.len() as i64);

        let run = &world.last().run;
        assert_eq!(run.status, RunStatus::Succeeded);
        assert_eq!(expected.working + expected.waiting + expected.paused, world.now - run.started_at);
        let of_run =
            Shares { working: run.duration().unwrap(), waiting: run.waiting_ms.unwrap(), paused: run.paused_ms };
        assert_eq!(of_run, expected);
        assert_eq!(shares_of_attempts(world.last()), expected);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
