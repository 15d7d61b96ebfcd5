//! All that can happen in a story, and how often it does.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::engine::tests::world::World;
use crate::engine::tests::world::tools::{BUG, FINE, FRAGILE, RESTLESS, SMELL, Tool, UNTIDY, declare};
use crate::engine::transition::Action;
use crate::model::settings::Limits;

pub const STEPS: [&str; 2] = ["build", "verify"];
const TASKS: [&str; 3] = ["1", "2", "3"];
/// The last is not committed at first.
const PATHS: [&str; 3] = ["a.rs", "b.rs", "new.rs"];

/// The settings that a story begins with.
#[derive(Debug, Clone)]
pub struct Project {
    steps: [Vec<Tool>; 2],
    checks: Vec<Tool>,
    tasks: Option<Vec<Tool>>,
    skill: Vec<Tool>,
    iterations: u32,
    stalls: u32,
    attempts: u32,
    has_budgets: bool,
    has_approval: bool,
}

impl Project {
    /// With `is_weakened`, somebody has taken the tests out of the settings.
    pub fn configure(&self, world: &mut World, is_weakened: bool) {
        let kept = |tools: &[Tool]| -> Vec<_> {
            tools.iter().copied().filter(|tool| !is_weakened || *tool != Tool::Tests).collect()
        };
        world.declare_steps(&[(STEPS[0], &kept(&self.steps[0])), (STEPS[1], &kept(&self.steps[1]))]);
        if self.has_approval {
            world.require_approval();
        }
        world.settings.tasks.checks = self.tasks.as_ref().map(|tasks| declare(&kept(tasks)));
        world.settings.checks = declare(&kept(&self.checks));
        world.skill = kept(&self.skill);
        let limits: &mut Limits = &mut world.settings.limits;
        limits.max_iterations = Some(self.iterations);
        limits.max_stalls = self.stalls;
        limits.max_attempts = self.attempts;
        limits.max_minutes = self.has_budgets.then_some(5);
        limits.max_cost_usd = self.has_budgets.then_some(1.0);
    }
}

#[derive(Debug, Clone)]
pub enum Move {
    Write(&'static str, &'static str),
    Delete(&'static str),
    /// Makes every file sound.
    Repair,
    Commit,
    /// A task's number and its new mark.
    Mark(usize, char),
    /// The hook hears that the list was edited.
    ListEdited,
    /// Takes the list away, or puts it back.
    ToggleList,
    /// Takes the tests out of the settings, or puts them back.
    ToggleTests,
    /// Breaks git, or mends it.
    ToggleGit,
    Minutes(i64),
    Dollar,
    EnterWorktree,
    LeaveWorktree,
    RemoveWorktree,
    Agent(Command),
    Person(Command),
    /// A person approves, or with `true` rejects.
    Rule(bool),
    LoadSkill,
    Delegate,
    SubagentStop,
    Prompt,
    Interrupt,
    Stop,
    StopToWait,
    StopToPlan,
    StopToSleep,
    BatchEnded,
    Dialog,
    /// The agent does nothing but stop, until it may.
    Insist,
    /// Another session takes over the keyboard, and the last one ends or stays.
    Session {
        id: &'static str,
        ends_last: bool,
    },
}

#[derive(Debug, Clone)]
pub enum Command {
    Start { looping: bool },
    StartTasks,
    Step(Action, &'static str),
    Exec(&'static str, bool),
    Defer(&'static str),
    RecordChecks,
    Pause,
    Resume,
    Cancel,
}

fn tools() -> impl Strategy<Value = Vec<Tool>> {
    let others = subsequence(vec![Tool::Lint, Tool::Format, Tool::Coverage], 0..=2);
    let with_tests =
        |(others, has_tests): (Vec<_>, bool)| [others, Vec::from_iter(has_tests.then_some(Tool::Tests))].concat();
    (others, prop::bool::weighted(0.6)).prop_map(with_tests).prop_shuffle()
}

pub fn project() -> impl Strategy<Value = Project> {
    let limits = (2..9u32, 1..4u32, 1..5u32, prop::bool::weighted(0.3), prop::bool::weighted(0.3));
    let checks = prop_oneof![Just(Vec::new()), tools()];
    ([tools(), tools()], checks, prop::option::of(tools()), tools(), limits).prop_map(
        |(steps, checks, tasks, skill, (iterations, stalls, attempts, has_budgets, has_approval))| Project {
            steps,
            checks,
            tasks,
            skill,
            iterations,
            stalls,
            attempts,
            has_budgets,
            has_approval,
        },
    )
}

fn start() -> impl Strategy<Value = Command> {
    prop_oneof![any::<bool>().prop_map(|looping| Command::Start { looping }), Just(Command::StartTasks)]
}

fn task_action() -> impl Strategy<Value = Action> {
    select(&[Action::Start, Action::Complete, Action::Skip][..])
}

fn command() -> impl Strategy<Value = Command> {
    let step = || select(&STEPS[..]);
    let other_action = select(&[Action::Start, Action::Start, Action::Fail, Action::Skip][..]);
    prop_oneof![
        4 => start(),
        10 => step().prop_map(|step| Command::Step(Action::Complete, step)),
        3 => (other_action, step()).prop_map(|(action, step)| Command::Step(action, step)),
        2 => (step(), any::<bool>()).prop_map(|(step, succeeds)| Command::Exec(step, succeeds)),
        2 => select(&TASKS[..]).prop_map(Command::Defer),
        2 => (task_action(), select(&TASKS[..])).prop_map(|(action, task)| Command::Step(action, task)),
        1 => Just(Command::RecordChecks),
        1 => Just(Command::Pause),
        4 => Just(Command::Resume),
        1 => Just(Command::Cancel),
    ]
}

fn change() -> impl Strategy<Value = Move> {
    let path = || select(&PATHS[..]);
    let text = select(&[FINE, "better", BUG, BUG, BUG, SMELL, SMELL, UNTIDY, FRAGILE, FRAGILE, RESTLESS][..]);
    prop_oneof![
        12 => (path(), text).prop_map(|(path, text)| Move::Write(path, text)),
        1 => path().prop_map(Move::Delete),
        5 => Just(Move::Repair),
        2 => Just(Move::Commit),
        12 => (1..=TASKS.len()).prop_map(|task| Move::Mark(task, 'x')),
        2 => (1..=TASKS.len(), select(&[' ', '!'][..])).prop_map(|(task, mark)| Move::Mark(task, mark)),
    ]
}

fn event() -> impl Strategy<Value = Move> {
    prop_oneof![
        12 => Just(Move::Stop),
        3 => Just(Move::Insist),
        6 => Just(Move::Prompt),
        5 => Just(Move::BatchEnded),
        2 => select(vec![Move::StopToPlan, Move::StopToSleep, Move::Dialog]),
        3 => Just(Move::ListEdited),
        2 => Just(Move::LoadSkill),
        4 => select(vec![Move::StopToWait, Move::Interrupt, Move::Delegate, Move::SubagentStop]),
    ]
}

fn upset() -> impl Strategy<Value = Move> {
    prop_oneof![
        3 => (select(&["A", "B"][..]), any::<bool>()).prop_map(|(id, ends_last)| Move::Session { id, ends_last }),
        4 => select(vec![Move::EnterWorktree, Move::EnterWorktree, Move::LeaveWorktree, Move::RemoveWorktree]),
        2 => select(vec![Move::ToggleList, Move::ToggleTests, Move::ToggleTests, Move::ToggleGit]),
        2 => select(&[1, 10, 60, 25 * 60][..]).prop_map(Move::Minutes),
        1 => Just(Move::Dollar),
    ]
}

/// Most begin with a run, or little would come of them.
pub fn story() -> impl Strategy<Value = Vec<Move>> {
    let any_move = prop_oneof![
        20 => change(),
        18 => event(),
        12 => command().prop_map(Move::Agent),
        2 => command().prop_map(Move::Person),
        1 => select(&TASKS[..]).prop_map(|task| Move::Person(Command::Step(Action::Skip, task))),
        4 => prop::bool::weighted(0.2).prop_map(Move::Rule),
        6 => upset(),
    ];
    let opening = prop::option::weighted(0.8, start().prop_map(Move::Agent));
    (opening, prop::collection::vec(any_move, 0..60)).prop_map(|(first, rest)| first.into_iter().chain(rest).collect())
}
