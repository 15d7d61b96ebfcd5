//! A run's view of its work tree.

use std::path::{Path, PathBuf};

use super::changes::AttemptIndex;
use super::facts::{DiffQuery, Scope};
use super::{Context, Result};
use crate::error::Error;
use crate::model::check::is_source;
use crate::model::event::{Event, EventKind};
use crate::model::live::{LiveRun, Mode, Place};
use crate::model::run::{Evidence, StepStatus};
use crate::model::snapshot::{Baseline, FileChange, ObjectId, Snapshot};
use crate::model::text::with_slashes;

/// The directories under `.claude/` whose files people and agents write.
const AUTHORED: [&str; 5] = ["agents", "commands", "hooks", "rules", "skills"];

/// A task list stays left out after its loop has ended, or it would then count as a change.
pub fn scope(live: &mut LiveRun, cx: &Context) -> Scope {
    let lists = cx.task_lists.iter().cloned().chain(live.task_file());
    live.state.checks.left_out.extend(within(&live.place.tree, lists));
    Scope { place: live.place.clone(), left_out: live.state.checks.left_out.clone() }
}

/// The scope of a snapshot that is no run's.
pub fn without_lists(place: &Place, cx: &Context) -> Scope {
    Scope { place: place.clone(), left_out: within(&place.tree, cx.task_lists.iter().cloned()).collect() }
}

fn within(tree: &Path, paths: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = String> {
    paths.filter_map(move |path| Some(with_slashes(path.strip_prefix(tree).ok()?)))
}

/// Other hooks write these at every Stop, so a change to one shows no work.
pub fn is_log(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "log") || path.iter().any(|part| part == ".claude")
}

/// Such a file that is not even part of the project. A new skill, command or hook is.
pub fn is_stray_log(path: &Path, present: &Snapshot) -> bool {
    let mut within_claude = path.iter().skip_while(|part| *part != ".claude").skip(1);
    let is_authored = within_claude.next().is_some_and(|part| AUTHORED.iter().any(|name| part == *name));
    let is_work = is_source(path) || (is_authored && path.extension().is_none_or(|extension| extension != "log"));
    is_log(path) && !is_work && present.untracked.contains(path)
}

/// The files that stand for the work done so far: those of the last block, until more than logs have changed.
pub fn progress(live: &mut LiveRun, cx: &Context) -> Result<Option<ObjectId>> {
    let present = present_id(live, cx)?;
    let Some((earlier, now)) = live.state.blocked_on.clone().zip(present.as_ref()) else { return Ok(present) };
    let since = changes(scope(live, cx), Baseline::Snapshot(earlier.clone()), now, cx)?;
    Ok(if since.is_ok_and(|since| since.iter().all(|change| is_log(&change.path))) { Some(earlier) } else { present })
}

/// The work tree as it is now.
pub fn present<'a>(live: &mut LiveRun, cx: &Context<'a>) -> Result<&'a Result<Snapshot, Error>> {
    cx.facts.snapshot(scope(live, cx), cx.facts.rounds_run())
}

pub fn present_id(live: &mut LiveRun, cx: &Context) -> Result<Option<ObjectId>> {
    Ok(present(live, cx)?.as_ref().ok().map(|snapshot| snapshot.id.clone()))
}

pub fn changes<'a>(
    scope: Scope,
    from: Baseline,
    to: &ObjectId,
    cx: &Context<'a>,
) -> Result<Result<&'a [FileChange], Error>> {
    if from == Baseline::Snapshot(to.clone()) {
        return Ok(Ok(&[]));
    }
    Ok(cx.facts.diff(DiffQuery { scope, from, to: to.clone() })?.as_deref().map_err(Error::clone))
}

/// Whether the files are known to be as they were in `earlier`.
pub fn is_unchanged_since(earlier: Option<ObjectId>, live: &mut LiveRun, cx: &Context) -> Result<bool> {
    let Some((earlier, present)) = earlier.zip(present_id(live, cx)?) else { return Ok(false) };
    Ok(changes(scope(live, cx), Baseline::Snapshot(earlier), &present, cx)?.is_ok_and(<[_]>::is_empty))
}

/// The files before the run. Without a snapshot of them, all that differs from its commit counts as its work.
pub fn run_baseline(live: &LiveRun) -> Baseline {
    let commit = || ObjectId::try_from(live.run.commit.clone()?).ok().map(Baseline::Commit);
    live.state.checks.first_snapshot.clone().map(Baseline::Snapshot).or_else(commit).unwrap_or(Baseline::Empty)
}

/// Snapshots cost time, and serve only runs that have checks, tasks, needs or approvals.
pub fn takes_snapshots(live: &LiveRun) -> bool {
    matches!(live.state.mode, Mode::Tasks(_) | Mode::External(_))
        || live.state.project_hash.is_some()
        || !live.state.order.is_empty()
        || live.state.gates.values().any(|gate| gate.hash.is_some())
}

/// Call when a run has begun and its gates are known.
pub fn take_first(live: &mut LiveRun, has_checks: bool, cx: &Context) -> Result<()> {
    if !has_checks && !takes_snapshots(live) {
        return Ok(());
    }
    match present(live, cx)? {
        Ok(snapshot) => live.state.checks.first_snapshot = Some(snapshot.id.clone()),
        Err(error) if has_checks => cx.notice(format!("No check can pass until a snapshot can be taken: {error}")),
        Err(_) => {}
    }
    Ok(())
}

/// Gives each attempt that has just ended the code that it ended on, unless its checks have done so. Returns them.
pub fn attach_to_ended_attempts(live: &mut LiveRun, cx: &Context) -> Result<Vec<AttemptIndex>> {
    let ends = |kind| matches!(kind, EventKind::StepCompleted | EventKind::StepFailed | EventKind::StepSkipped);
    let attempt_of = |event: &Event| {
        let attempts = &live.run.steps[event.step?].attempts;
        let index =
            attempts.iter().rposition(|one| one.number == event.attempt && one.status != StepStatus::InProgress);
        event.step.zip(index)
    };
    let ended: Vec<_> = live.run.events.iter().filter(|event| ends(event.kind)).filter_map(attempt_of).collect();
    if ended.is_empty() || !takes_snapshots(live) {
        return Ok(Vec::new());
    }
    for &(position, index) in &ended {
        let attempt = &live.run.steps[position].attempts[index];
        if attempt.tree.is_none() {
            // A command or a person saw the files as they were before any check of this call could change them.
            let came_first =
                matches!(attempt.evidence, Some(Evidence::Executed | Evidence::Approved | Evidence::Rejected));
            let snapshot = cx.facts.snapshot(scope(live, cx), if came_first { 0 } else { cx.facts.rounds_run() })?;
            live.run.steps[position].attempts[index].tree = snapshot.as_ref().ok().map(Snapshot::state);
        }
    }
    Ok(ended)
}
