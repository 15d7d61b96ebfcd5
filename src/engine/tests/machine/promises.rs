//! What must hold in every story. It is judged from the files, the decisions and the event log, and never from the
//! engine's own counts and snapshots.

use std::collections::HashMap;

use crate::engine::stop::Decision;
use crate::engine::tests::world::repository::Files;
use crate::engine::tests::world::tools::{Tool, declare};
use crate::engine::tests::world::{PIPELINE, World};
use crate::model::check::Check;
use crate::model::event::{ActorKind, EventKind};
use crate::model::live::{LiveRun, Mode};
use crate::model::run::{RunKind, RunStatus, StepStatus};

/// What the auditor knows of one run.
struct Record {
    /// Before the run began.
    files: Files,
    /// By step, as declared when the run began or was last resumed.
    checks: Vec<Vec<Check>>,
    /// The project's, at that same time.
    project_checks: Vec<Check>,
    /// How many of its events have been inspected.
    inspected: usize,
    /// How many it had when it was last resumed.
    resumed_at: usize,
    /// By that time.
    cost: f64,
    is_announced: bool,
}

#[derive(Default)]
pub struct Auditor {
    /// In the order of `World::runs`.
    records: Vec<Record>,
    /// By session, since a person's last prompt.
    blocks: HashMap<String, u32>,
    /// As they were before the present input.
    files: Files,
}

fn declared(world: &World, live: &LiveRun) -> Vec<Vec<Check>> {
    let settings = &world.settings;
    let of_step = |position: usize| match live.state.mode {
        Mode::Pipeline { .. } => settings.pipelines[PIPELINE].steps[position].checks.clone(),
        Mode::Tasks(_) => settings.tasks.checks.as_ref().unwrap_or(&settings.checks).clone(),
        Mode::Turn => settings.checks.clone(),
        Mode::Skill => declare(&world.skill),
        _ => Vec::new(),
    };
    (0..live.run.steps.len()).map(of_step).collect()
}

fn project_checks(world: &World, live: &LiveRun) -> Vec<Check> {
    if live.state.mode == Mode::LoneExec { Vec::new() } else { world.settings.checks.clone() }
}

impl Record {
    /// A check that takes files answers for those that the run has changed.
    fn assert_checks_hold(&self, world: &World, live: &LiveRun, occasion: &str) {
        let completed =
            live.run.steps.iter().zip(&self.checks).filter(|(step, _)| step.status == StepStatus::Completed);
        // A list of which a person has skipped every task has done nothing, and says that nothing was checked.
        for check in completed.flat_map(|(_, checks)| checks.iter().chain(&self.project_checks)) {
            let tree = world.repository.trees.get(&live.place.tree);
            let files = &tree.unwrap_or_else(|| panic!("{occasion} with no work tree")).files;
            let changed: Vec<_> =
                files.keys().filter(|path| self.files.get(*path) != files.get(*path)).cloned().collect();
            let tool = Tool::of(check);
            assert!(tool.passes(files, &changed), "{} {occasion} while {tool} fails on {files:?}", live.run.headline());
        }
    }

    fn since_resume(&self, live: &LiveRun, kind: EventKind) -> u32 {
        live.run.events[self.resumed_at..].iter().filter(|event| event.kind == kind).count() as u32
    }
}

impl Auditor {
    /// Call before every input.
    pub fn prepare(&mut self, world: &World) {
        self.files = world.files().clone();
        for (record, live) in self.records.iter_mut().zip(&world.runs) {
            record.is_announced = live.state.reported;
        }
    }

    pub fn prompted(&mut self, world: &World) {
        self.blocks.remove(world.session.unwrap());
        // Each prompt renews the attempts of a turn that is still open.
        for (record, live) in self.records.iter_mut().zip(&world.runs) {
            if live.state.mode == Mode::Turn && live.is_owned_by(world.session) {
                record.resumed_at = live.run.events.len();
            }
        }
    }

    /// A resume renews the limits, and accepts the checks as they are now.
    pub fn resumed(&mut self, world: &World, key: usize) {
        let live = &world.runs[key];
        self.records[key].checks = declared(world, live);
        self.records[key].project_checks = project_checks(world, live);
        self.records[key].cost = world.cost(live);
        self.records[key].resumed_at = live.run.events.len();
        self.blocks.retain(|session, _| live.owner.as_ref() != Some(session));
    }

    /// Call after every input.
    pub fn inspect(&mut self, world: &World) {
        for live in &world.runs[self.records.len()..] {
            let checks = declared(world, live);
            self.records.push(Record {
                files: self.files.clone(),
                checks,
                project_checks: project_checks(world, live),
                inspected: 0,
                resumed_at: 0,
                cost: 0.0,
                is_announced: false,
            });
        }
        for (record, live) in self.records.iter_mut().zip(&world.runs) {
            let run = &live.run;
            if run.events[record.inspected..].iter().any(|event| event.kind == EventKind::RunSucceeded) {
                record.assert_checks_hold(world, live, "succeeded");
                assert_no_step_is_overlooked(live);
                record.is_announced = false;
            }
            if run.events[record.inspected..].iter().any(|event| event.kind == EventKind::Blocked) {
                let budget = world.settings.limits.max_cost_usd.filter(|_| run.kind != RunKind::Turn);
                let is_within = budget.is_none_or(|most| world.cost(live) - record.cost < most);
                assert!(is_within, "{} was blocked beyond maxCostUsd", run.headline());
            }
            record.inspected = run.events.len();
            let blocks = record.since_resume(live, EventKind::Blocked);
            // One Stop logs a block for each step that fails.
            let most = world.settings.limits.iterations(0) * run.steps.len() as u32;
            assert!(blocks <= most, "{} was blocked beyond maxIterations", run.headline());
            let needs_reason = matches!(run.status, RunStatus::Paused | RunStatus::Failed | RunStatus::Abandoned);
            assert!(run.reason.is_some() || !needs_reason, "{} is {} for no reason", run.headline(), run.status);
        }
    }

    pub fn count_block(&mut self, world: &World, decision: &Decision) {
        let blocks = self.blocks.entry(world.session.unwrap().to_owned()).or_default();
        // A turn is checked however long the loop before it was, and is bounded by its attempts.
        *blocks += u32::from(decision.demands.iter().any(|demand| !demand.summary.contains("this turn")));
        assert!(*blocks <= world.settings.limits.iterations(0), "the session was blocked beyond maxIterations");
    }

    /// Call after the main agent's Stop.
    pub fn stopped(&mut self, world: &World, decision: &Decision) {
        self.count_block(world, decision);
        let inspected: Vec<_> = self.records.iter().map(|record| record.inspected).collect();
        self.inspect(world);
        let told = decision.messages.join("\n");
        for (key, (record, live)) in self.records.iter_mut().zip(&world.runs).enumerate() {
            let id = live.run.run_id.short();
            let is_named = told.contains(&format!("{} succeeded. ", live.run.headline()));
            let is_news = live.run.status == RunStatus::Succeeded && live.state.reported && !record.is_announced;
            let is_meant = is_news && told.contains("Ready for delivery") && !told.contains(&id);
            if is_named || is_meant {
                record.assert_checks_hold(world, live, "was announced");
            }
            if decision.blocks() {
                assert_attempts_are_left(world, live, record, inspected.get(key).copied().unwrap_or(0));
            } else if live.is_owned_by(world.session) && holds_the_agent(world, live, record) {
                assert_release_is_explained(live, &told);
            }
        }
    }
}

/// Only a person can let a run succeed without one of its steps, and only a task.
fn assert_no_step_is_overlooked(live: &LiveRun) {
    for (position, step) in live.run.steps.iter().enumerate() {
        let mut skips = live.run.events.iter().filter(|event| event.kind == EventKind::StepSkipped);
        let is_waived =
            live.run.kind == RunKind::Tasks && skips.any(|skip| skip.step == Some(position) && skip.user.is_some());
        assert!(
            step.status == StepStatus::Completed || is_waived,
            "{} succeeded without {}",
            live.run.headline(),
            step.name
        );
    }
}

/// A step that has just sent the agent back must have failed less often than it may. `news` is its run's first new event.
fn assert_attempts_are_left(world: &World, live: &LiveRun, record: &Record, news: usize) {
    let events = &live.run.events;
    let most = match live.run.kind {
        RunKind::Skill => world.settings.skills.validation.default_max_retries,
        _ => world.settings.limits.max_attempts,
    };
    let failed_now = events[news..].iter().filter(|event| event.kind == EventKind::StepFailed);
    for failure in failed_now.filter(|_| events[news..].iter().any(|event| event.kind == EventKind::Blocked)) {
        let since_resume = events[record.resumed_at..].iter();
        let agents = since_resume.filter(|event| event.actor != Some(ActorKind::Terminal));
        let failures = agents.filter(|event| (event.kind, event.step) == (failure.kind, failure.step)).count();
        assert!((failures as u32) < most, "{} was blocked beyond maxAttempts", live.run.headline());
    }
}

/// Whether it is a loop that is not finished, or has a step under way that checks guard.
fn holds_the_agent(world: &World, live: &LiveRun, record: &Record) -> bool {
    let mut steps = live.run.steps.iter().zip(&record.checks);
    let is_gated = steps.any(|(step, checks)| step.status == StepStatus::InProgress && !checks.is_empty());
    // A turn is not let go: its run ends, or its checks are put off until it does.
    live.is_open(world.now) && live.state.mode != Mode::Turn && (live.state.mode.is_looping() || is_gated)
}

fn assert_release_is_explained(live: &LiveRun, told: &str) {
    let run = &live.run;
    let last = run.events.iter().rfind(|event| matches!(event.kind, EventKind::Blocked | EventKind::Released));
    let reason = last.filter(|event| event.kind == EventKind::Released).and_then(|event| event.detail.as_deref());
    assert!(reason.is_some_and(|reason| !reason.is_empty()), "{} let the agent go with no reason", run.headline());
    assert!(!told.is_empty(), "{} let the agent go, and the person was not told", run.headline());
}

/// Differs once a file has changed, a run has moved or an attempt has ended.
pub fn progress(world: &World) -> impl PartialEq + use<> {
    let files: Vec<_> = world.repository.trees.values().map(|tree| tree.files.clone()).collect();
    let places: Vec<_> = world.runs.iter().map(|live| live.place.clone()).collect();
    let attempts = world.runs.iter().flat_map(|live| &live.run.steps).flat_map(|step| &step.attempts);
    (files, places, attempts.filter(|attempt| attempt.status != StepStatus::InProgress).count())
}
