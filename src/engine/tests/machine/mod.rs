//! Random stories of agents, people and files, with the engine's promises checked after every move.

mod landmarks;
mod moves;
mod promises;
mod time;
mod turns;

use std::cell::RefCell;
use std::collections::BTreeMap;

use moves::{Command, Move, Project};
use promises::Auditor;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use turns::TurnAuditor;

use super::world::repository::MAIN;
use super::world::tools::FINE;
use super::world::{APPROVAL, LIST, World};
use crate::engine::stop::Decision;
use crate::model::live::Worker;
use crate::model::run::{Evidence, StepStatus};
use crate::model::time::Millis;

const STORIES: u32 = 600;
const SUBAGENT: &str = "subagent";

struct Machine {
    world: World,
    project: Project,
    auditor: Auditor,
    turns: TurnAuditor,
    is_weakened: bool,
}

impl Machine {
    fn new(project: Project) -> Self {
        let mut world = World::new();
        project.configure(&mut world, false);
        Self { world, project, auditor: Auditor::default(), turns: TurnAuditor::default(), is_weakened: false }
    }

    fn play(&mut self, next: &Move) {
        let world = &mut self.world;
        world.wait(Millis(1000));
        self.auditor.prepare(world);
        match *next {
            Move::Write(path, text) => world.write(path, text),
            Move::Delete(path) => world.delete(path),
            Move::Repair => {
                let sources: Vec<_> = world.files().keys().filter(|path| path.ends_with(".rs")).cloned().collect();
                sources.iter().for_each(|path| world.write(path, FINE));
            }
            Move::Commit => world.commit(),
            Move::Mark(task, mark) => world.mark(task, mark),
            Move::ListEdited => world.list_edited(),
            Move::ToggleList if world.files().contains_key(LIST) => world.delete(LIST),
            Move::ToggleList => world.write(LIST, &World::new().files()[LIST]),
            Move::ToggleTests => {
                self.is_weakened ^= true;
                self.project.configure(world, self.is_weakened);
            }
            Move::ToggleGit => world.repository.is_broken ^= true,
            Move::Minutes(minutes) => world.wait(Millis(minutes * 60_000)),
            Move::Dollar => world.spend(1.0),
            Move::EnterWorktree => world.enter_worktree(),
            Move::LeaveWorktree => world.tree = MAIN.into(),
            Move::RemoveWorktree => world.remove_worktree(),
            Move::Agent(ref command) => run(command, world, &mut self.auditor),
            Move::Person(ref command) => world.in_terminal(|world| run(command, world, &mut self.auditor)),
            Move::Rule(is_rejection) => drop(world.approve(is_rejection)),
            Move::LoadSkill => world.load_skill(&Worker::Main),
            Move::Delegate => world.load_skill(&Worker::Subagent(SUBAGENT.to_owned())),
            Move::SubagentStop => {
                let decision = world.subagent_stop(SUBAGENT);
                self.auditor.count_block(world, &decision);
            }
            Move::Prompt => {
                world.prompt();
                self.auditor.prompted(world);
                self.turns.prompted(world);
            }
            Move::Interrupt => world.interrupt(),
            Move::BatchEnded => drop(world.batch_ended()),
            Move::Dialog => world.open_dialog(),
            Move::Stop => drop(self.end_turn(World::stop)),
            Move::StopToSleep => drop(self.end_turn(World::stop_to_sleep)),
            Move::StopToPlan => assert!(!self.stop(World::stop_to_plan).blocks(), "a planning agent was blocked"),
            Move::StopToWait => assert!(!self.stop(World::stop_to_wait).blocks(), "a waiting agent was blocked"),
            Move::Insist => self.insist(),
            Move::Session { id, ends_last } => {
                if ends_last {
                    world.end_session();
                }
                world.begin_session(id);
            }
        }
        self.auditor.inspect(&self.world);
        self.world.runs.iter().for_each(time::assert_adds_up);
        let approvals = self.world.runs.iter().flat_map(|live| &live.run.steps).filter(|step| step.name == APPROVAL);
        for attempt in approvals.flat_map(|step| &step.attempts).filter(|one| one.status == StepStatus::Completed) {
            assert_eq!(attempt.evidence, Some(Evidence::Approved), "an approval was completed without a person");
        }
    }

    fn stop(&mut self, stop: fn(&mut World) -> Decision) -> Decision {
        self.auditor.prepare(&self.world);
        let decision = stop(&mut self.world);
        self.auditor.stopped(&self.world, &decision);
        decision
    }

    /// A Stop at which the project's checks are due.
    fn end_turn(&mut self, stop: fn(&mut World) -> Decision) -> Decision {
        let decision = self.stop(stop);
        self.turns.stopped(&self.world, &decision);
        decision
    }

    /// The auditor ends this if the limits do not.
    fn insist(&mut self) {
        let mut idle_blocks = 0;
        loop {
            let before = promises::progress(&self.world);
            if !self.end_turn(World::stop).blocks() {
                return;
            }
            idle_blocks = if promises::progress(&self.world) == before { idle_blocks + 1 } else { 0 };
            // The warning about a missing list is given once, and is no stall.
            let most = self.world.settings.limits.max_stalls + u32::from(!self.world.files().contains_key(LIST));
            assert!(idle_blocks <= most, "blocked beyond maxStalls");
        }
    }
}

/// Many commands are refused, as they would be in life. A refusal changes nothing.
fn run(command: &Command, world: &mut World, auditor: &mut Auditor) {
    let _ = match *command {
        Command::Start { looping } => world.start(looping),
        Command::StartTasks => world.start_tasks(),
        Command::Step(action, step) => world.step(action, step).map(drop),
        Command::Exec(step, succeeds) => world.exec(step, succeeds).map(drop),
        Command::Defer(task) => world.defer(task).map(drop),
        Command::RecordChecks => world.record_checks(),
        Command::Pause => world.pause(),
        Command::Resume => world.resume().map(|key| auditor.resumed(world, key)),
        Command::Cancel => world.cancel(),
    };
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` try more stories, or other ones.
fn config(cases: u32) -> Config {
    let usual = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    proptest::test_runner::contextualize_config(Config { max_shrink_iters: 20_000, ..usual })
}

#[test]
fn no_story_has_an_unearned_pass_an_unbounded_block_or_a_silent_release() {
    let seen = RefCell::new(BTreeMap::new());
    let outcome = TestRunner::new(config(STORIES)).run(&(moves::project(), moves::story()), |(project, story)| {
        let mut machine = Machine::new(project);
        for next in story.iter().chain([&Move::Insist]) {
            machine.play(next);
        }
        for landmark in landmarks::reached(&machine.world) {
            *seen.borrow_mut().entry(landmark).or_insert(0) += 1;
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    // The promises hold trivially in stories where nothing happens.
    for (landmark, _) in landmarks::ALL {
        assert!(seen.borrow().get(landmark) >= Some(&3), "too few stories reach {landmark:?}: {seen:?}");
    }
}
