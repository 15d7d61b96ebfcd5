//! Runs that mirror a spec.

use std::collections::HashSet;
use std::path::PathBuf;

use super::files::{Loop, Spec};
use super::state::{self, PIPELINE};
use crate::engine::claims::Failure;
use crate::engine::success::{self, Recheck};
use crate::engine::{Context, Result, State, lifecycle, tasks};
use crate::model::live::{ExternalLoop, LiveRun, Mode};
use crate::model::run::{Run, RunKind, Step, StepStatus};
use crate::model::task::{Task, TaskList};
use crate::model::text::with_slashes;
use crate::workspace::tasks::MOST_TASKS;

const COMMAND: &str = "/ralph-specum:implement";

/// The current spec's run, as the calling session sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum SpecRun {
    None,
    Ours(usize),
    Theirs(usize),
    /// A person cancelled it, or another session is about to choose a spec.
    OffLimits,
}

/// Stands in for a missing task list: one task for each that the state file counts.
fn counted_list(state: &state::State) -> TaskList {
    let task =
        |index: u64| Task { name: format!("Task {}", index + 1), done: index < state.task_index, ..Task::default() };
    TaskList { tasks: (0..state.total_tasks.min(MOST_TASKS as u64)).map(task).collect(), ..TaskList::default() }
}

/// The tree's active runs that follow this list or, with none, that have no spec yet.
fn runs_of(state: &State, list: Option<PathBuf>, cx: &Context) -> Vec<usize> {
    let is_live = |live: &LiveRun| live.is_open(cx.now()) || live.external().is_some_and(|spec| spec.dismissed);
    state.select(|live| {
        live.external().is_some() && live.place.tree == cx.tree() && live.task_file() == list && is_live(live)
    })
}

pub(super) fn find(state: &mut State, spec: &Spec, cx: &Context) -> SpecRun {
    let mut bound = runs_of(state, Some(spec.tasks_path()), cx);
    let unbound = runs_of(state, None, cx);
    let invoked = unbound.iter().copied().rfind(|&index| state[index].owner.as_deref() == cx.session());
    let invoked = invoked.filter(|_| spec.state.is_some());
    if invoked.is_some() || spec.state.is_none() {
        forget_dismissal(state, &mut bound, cx);
    }
    let index = match (bound.last().copied(), invoked) {
        (Some(index), _) if !state[index].is_open(cx.now()) => return SpecRun::OffLimits,
        // The pointer may not have moved to the spec that this session is starting.
        (Some(index), Some(_)) if state.is_taken(index, cx) => return SpecRun::Theirs(index),
        (Some(index), Some(invoked)) => {
            let reason = format!("carried on as run {}", state[index].run.run_id.short());
            lifecycle::cancel(&mut state[invoked], Some(reason), cx.stamp);
            index
        }
        (Some(index), None) if state[index].owner.is_some() && !state[index].is_owned_by(cx.session()) => {
            return SpecRun::Theirs(index);
        }
        (Some(index), None) => index,
        (None, Some(invoked)) => {
            state[invoked].run.label = Some(spec.name.clone());
            let file = list_name(spec, state[invoked].place.directory());
            state[invoked].external_mut().into_iter().for_each(|external| external.file = Some(file.clone()));
            invoked
        }
        (None, None) if unbound.iter().any(|&index| state.is_taken(index, cx)) => return SpecRun::OffLimits,
        (None, None) => return SpecRun::None,
    };
    lifecycle::adopt(&mut state[index], cx.stamp);
    SpecRun::Ours(index)
}

fn forget_dismissal(state: &mut State, runs: &mut Vec<usize>, cx: &Context) {
    for &index in runs.iter() {
        state[index].external_mut().into_iter().for_each(|external| external.dismissed = false);
    }
    runs.retain(|&index| state[index].is_open(cx.now()));
}

fn list_name(spec: &Spec, root: PathBuf) -> String {
    let path = spec.tasks_path();
    with_slashes(path.strip_prefix(root).unwrap_or(&path))
}

/// A new run for the spec or, with none, for whichever spec the session goes on to choose.
pub(super) fn begin(state: &mut State, spec: Option<&Spec>, list: Option<&TaskList>, cx: &Context) -> Result<usize> {
    let executing = spec.and_then(Spec::parsed_state).filter(|state| !state.is_planning());
    let counted = executing.filter(|_| list.is_none()).map(counted_list);
    let steps = list.or(counted.as_ref()).map(TaskList::steps).unwrap_or_default();
    let run = Run {
        observed: true,
        label: spec.map(|spec| spec.name.clone()),
        ..Run::begin(cx.new_id(), RunKind::Tasks, PIPELINE, steps, cx.stamp)
    };
    let external = ExternalLoop {
        file: spec.map(|spec| list_name(spec, cx.here.place.directory())),
        command: COMMAND.to_owned(),
        counted: counted.is_some(),
        ..ExternalLoop::default()
    };
    tasks::begin_external(state, run, Mode::External(external), cx)
}

/// The session that invokes the plugin's loop owns its run, which begins then. `files` are those of its spec, unless
/// that is still to be chosen.
pub fn invoke(state: &mut State, files: Option<&Loop>, cx: &Context) -> Result<()> {
    let spec = files.map(|files| &files.spec);
    let mut runs = runs_of(state, spec.map(Spec::tasks_path), cx);
    forget_dismissal(state, &mut runs, cx);
    let existing = runs.into_iter().rfind(|&index| spec.is_some() || state[index].is_owned_by(cx.session()));
    let index = existing.map_or_else(|| begin(state, spec, files.and_then(Loop::list), cx), Ok)?;
    lifecycle::restart(&mut state[index], cx.stamp);
    files.map_or(Ok(()), |files| note_progress(&mut state[index], files, cx))
}

pub fn note_edit(state: &mut State, files: &Loop, cx: &Context) -> Result<()> {
    match find(state, &files.spec, cx) {
        SpecRun::Ours(index) => note_progress(&mut state[index], files, cx),
        _ => Ok(()),
    }
}

/// Notes ticks, and starts the clock of the first open task.
fn note_progress(live: &mut LiveRun, files: &Loop, cx: &Context) -> Result<()> {
    let positions = follow(live, files, cx)?;
    files.list().map_or(Ok(()), |list| tasks::offer_next(live, list, &positions, cx))
}

/// Notes the spec's progress, and returns the position of each of its tasks.
pub(super) fn follow(live: &mut LiveRun, files: &Loop, cx: &Context) -> Result<Vec<usize>> {
    let state = files.spec.parsed_state();
    let has_steps = !live.run.steps.is_empty();
    // A list that cannot be read says nothing, and must not be mistaken for a missing one.
    let (Some(external), Ok(list)) = (live.external_mut(), &files.list) else { return Ok(Vec::new()) };
    external.seen_state |= files.has_state();
    // While the spec is being written its list is a draft, and a task that goes from it is no skip.
    if state.is_some_and(state::State::is_planning) {
        return Ok(Vec::new());
    }
    if !has_steps {
        external.counted = list.is_none();
    }
    match (external.counted, state, list) {
        (true, Some(state), _) => tasks::follow(live, &counted_list(state), cx),
        (false, Some(_), Some(list)) => tasks::follow(live, list, cx),
        (false, None, Some(list)) => tasks::follow(live, &as_last_counted(list, live), cx),
        _ => Ok(Vec::new()),
    }
}

/// With the index gone, a task that has no box is as the run last saw it.
fn as_last_counted(list: &TaskList, live: &LiveRun) -> TaskList {
    let was_done = |&(position, step): &(usize, &Step)| step.status == StepStatus::Completed || live.has_tick(position);
    let done: HashSet<_> = live.run.steps.iter().enumerate().filter(was_done).map(|(_, step)| &step.name).collect();
    let mut list = list.clone();
    list.tasks.iter_mut().for_each(|task| task.done |= task.unmarked && done.contains(&task.name));
    list
}

/// Whether every task of the spec was seen to be done.
pub(super) fn is_done(live: &LiveRun, files: &Loop) -> bool {
    let has_open_box = files.list().is_some_and(|list| list.open().any(|(_, task)| !task.unmarked));
    !live.run.steps.is_empty() && success::is_done(live) && !has_open_box
}

/// Lets a spec that is done succeed, if its checks hold.
pub(super) fn finish(live: &mut LiveRun, may_run_checks: bool, cx: &Context) -> Result<Vec<Failure>> {
    Ok(success::finish_any(may_run_checks, live, cx)?.map(Recheck::into_failures).unwrap_or_default())
}

/// The state file is gone, so nothing can hold the agent any more. The run succeeds or is cancelled.
pub(super) fn close(live: &mut LiveRun, files: &Loop, may_run_checks: bool, cx: &Context) -> Result<Vec<Failure>> {
    let was_done = is_done(live, files);
    let failures = if was_done { finish(live, may_run_checks, cx)? } else { Vec::new() };
    let waits_for_checks = was_done && !may_run_checks;
    if live.is_open(cx.now()) && !waits_for_checks {
        let reason = match was_done || live.ticks().next().is_some() {
            true => "the state file was removed before the checks had passed",
            false => "the state file was removed before every task was done",
        };
        lifecycle::cancel(live, Some(reason.to_owned()), cx.stamp);
    }
    Ok(failures)
}
