//! What the stories must get to, for the promises to have been put to the test.

use std::collections::HashSet;

use crate::engine::tests::world::World;
use crate::model::live::LiveRun;
use crate::model::run::{RunKind, RunStatus};

type Landmark = (&'static str, fn(&LiveRun) -> bool);

pub const ALL: &[Landmark] = &[
    ("a checked pipeline's success", |live| has_passed(live, RunKind::Steps)),
    ("a checked list's success", |live| has_passed(live, RunKind::Tasks)),
    ("a checked skill's success", |live| has_passed(live, RunKind::Skill)),
    ("a turn's success", |live| has_passed(live, RunKind::Turn)),
    ("a turn that ran out of attempts", |live| live.run.kind == RunKind::Turn && mentions(live, "has failed")),
    ("a deferred task", |live| mentions(live, "no access")),
    ("a task that a person skipped", |live| live.run.kind == RunKind::Tasks && mentions(live, "not needed")),
    ("a wait", |live| live.run.waiting_ms.is_some_and(|waiting| !waiting.is_zero())),
    ("a success taken back", |live| mentions(live, "no longer hold")),
    ("a move to a worktree", |live| mentions(live, "moved to the work tree")),
    ("a change of session", |live| live.owner.is_some() && live.owner != live.run.session_id),
    ("a restart", |live| mentions(live, "superseded")),
    ("changed checks", |live| mentions(live, "changed after the work began")),
    ("maxAttempts", |live| mentions(live, "(maxAttempts)")),
    ("maxMinutes", |live| mentions(live, "(maxMinutes)")),
    ("maxCostUsd", |live| mentions(live, "(maxCostUsd)")),
    ("maxStalls", |live| mentions(live, "(maxStalls)")),
    ("maxIterations", |live| mentions(live, "(maxIterations)")),
];

fn has_passed(live: &LiveRun, kind: RunKind) -> bool {
    live.run.kind == kind && live.run.status == RunStatus::Succeeded && !live.run.checks.is_empty()
}

fn mentions(live: &LiveRun, words: &str) -> bool {
    live.run.events.iter().any(|event| event.detail.as_ref().is_some_and(|detail| detail.contains(words)))
}

pub fn reached(world: &World) -> HashSet<&'static str> {
    ALL.iter().filter(|(_, is_at)| world.runs.iter().any(is_at)).map(|(name, _)| *name).collect()
}
