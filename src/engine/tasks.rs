//! Runs that follow a task list.

use std::collections::HashSet;
use std::path::Path;

use super::claims::{self, Claim, Judgement};
use super::start::{self, Start, Started};
use super::transition::{Action, Notes};
use super::{
    Context, Result, State, deferral, gates, lifecycle, overview, ownership, snapshots, success, task_clock,
    task_identity, ticks,
};
use crate::error::Error;
use crate::model::event::{EventKind, Source, Stamp};
use crate::model::live::{LiveRun, Mode, TaskLoop, Tick};
use crate::model::run::{Evidence, Run, RunKind, RunStatus, Step, StepStatus};
use crate::model::task::{Task, TaskList, split_number};
use crate::model::text::{one_line, with_slashes};

const PIPELINE: &str = "tasks";
/// New files that are read in the search for a list that has moved.
const MOST_CANDIDATES: usize = 20;

fn follows(live: &LiveRun, list: &Path) -> bool {
    matches!(live.state.mode, Mode::Tasks(_)) && live.task_file().as_deref() == Some(list)
}

/// A task run's list as it is now.
pub(super) fn list_of<'a>(live: &LiveRun, cx: &Context<'a>) -> Result<&'a Result<TaskList, Error>> {
    cx.facts.task_list(&live.task_file().unwrap_or_default())
}

/// Like `list_of`. A list that has been moved, as a finished plan often is, is followed to its new place.
pub(super) fn locate<'a>(live: &mut LiveRun, cx: &Context<'a>) -> Result<&'a Result<TaskList, Error>> {
    let list = list_of(live, cx)?;
    let Some(old) = live.task_file().filter(|old| cx.facts.missing_lists.contains(old)) else { return Ok(list) };
    let Some(present) = snapshots::present_id(live, cx)? else { return Ok(list) };
    let changes = snapshots::changes(snapshots::scope(live, cx), snapshots::run_baseline(live), &present, cx)?;
    let added = changes.unwrap_or_default().iter().filter(|change| change.is_file && change.before.is_none());
    let mut paths: Vec<_> =
        added.map(|change| &change.path).filter(|path| path.extension() == old.extension()).collect();
    paths.sort_by_key(|path| path.file_name() != old.file_name());
    for path in paths.into_iter().take(MOST_CANDIDATES) {
        let path = live.place.tree.join(path);
        let candidate = cx.facts.task_list(&path)?;
        let known = candidate
            .as_ref()
            .map_or(0, |list| task_identity::identify(list, &live.run.steps).iter().flatten().count());
        if let (true, Mode::Tasks(tasks)) = (known * 2 > live.run.steps.len(), &mut live.state.mode) {
            tasks.file = with_slashes(path.strip_prefix(live.place.directory()).unwrap_or(&path));
            return Ok(candidate);
        }
    }
    Ok(list)
}

/// Starts a loop over the list at `path`, or carries on with the list's open run. Ticks that wait are checked.
pub fn start(state: &mut State, path: &Path, start: &Start, cx: &Context) -> Result<Started> {
    cx.facts.settings(&cx.here.place)?;
    let list = cx.facts.task_list(path)?.as_ref().map_err(Error::clone)?;
    let open = state.select(|live| live.is_open(cx.now()) && follows(live, path));
    let adopted =
        open.into_iter().max_by_key(|&index| (state[index].is_owned_by(cx.session()), !state.is_taken(index, cx)));
    if let Some(index) = adopted.filter(|&index| cx.session().is_some() && state.is_taken(index, cx)) {
        return Err(taken(&state[index]).into());
    }
    let index = adopted.map_or_else(|| begin(state, path, list, start, cx), Ok)?;
    lifecycle::restart(&mut state[index], cx.stamp);
    if state[index].place.tree != cx.tree() && cx.session().is_some() {
        state[index].state.mode = with_file(&state[index].state.mode, path);
        ownership::move_here(&mut state[index], cx)?;
    }
    let mut remarks = Vec::new();
    // A session works through one list at a time.
    let id = state[index].run.run_id;
    let is_earlier = |live: &LiveRun| matches!(live.state.mode, Mode::Tasks(_)) && live.run.run_id != id;
    for other in state.select(|live| live.is_owned_by(cx.session()) && live.place.tree == cx.tree() && is_earlier(live))
    {
        remarks.extend(start::replace(&mut state[other], &id.short(), cx));
    }

    let live = &mut state[index];
    let positions = follow(live, list, cx)?;
    live.run.metadata.extend(start.metadata.clone());
    let failures = ticks::settle(live, list, &positions, true, cx)?.failures;
    if live.is_paused() {
        remarks.push(live.way_out());
    } else if cx.session().is_some() && live.is_open(cx.now()) {
        remarks.push(ticks::instruction(live, list, &positions, cx));
    } else if live.is_open(cx.now()) {
        remarks.push(format!(
            "To have an agent work through it, type `/run-tasks {}` in Claude Code.",
            overview::list_name(live, cx)
        ));
    }
    Ok(Started { live: live.clone(), adopted: adopted.is_some(), failures, remarks })
}

/// The same loop, with its list named in a way that holds in any work tree.
fn with_file(mode: &Mode, path: &Path) -> Mode {
    let Mode::Tasks(tasks) = mode else { return mode.clone() };
    Mode::Tasks(TaskLoop { file: with_slashes(path), ..tasks.clone() })
}

fn taken(live: &LiveRun) -> Error {
    let run = live.run.run_id.short();
    let owner = one_line(live.owner.as_deref().unwrap_or_default(), 80);
    Error::new(format!("another session is working on this list, in run {}", live.run.headline()))
        .detail(format!("it is session {owner}, in {}", live.place.tree.display()))
        .hint(format!("if that session is gone, `pipeline resume --run {run}` takes the run over"))
}

fn begin(state: &mut State, path: &Path, list: &TaskList, start: &Start, cx: &Context) -> Result<usize> {
    let file = with_slashes(path.strip_prefix(cx.here.place.directory()).unwrap_or(path));
    let run = Run {
        label: start.label.clone().or_else(|| Some(file.clone())),
        project_type: start.project_type.clone(),
        ..Run::begin(cx.new_id(), RunKind::Tasks, PIPELINE, list.steps(), cx.stamp)
    };
    let index = state.add(run, Mode::Tasks(TaskLoop { file, gate_hash: None }), cx)?;
    gates::record_baseline(&mut state[index], cx)?;
    Ok(index)
}

/// Adds a run that another tool's files drive.
pub fn begin_external(state: &mut State, run: Run, mode: Mode, cx: &Context) -> Result<usize> {
    let index = state.add(run, mode, cx)?;
    gates::record_baseline(&mut state[index], cx)?;
    Ok(index)
}

/// Brings the steps into line with the list, and returns each task's position among them.
/// If the loop has checks, a tick waits for them. Otherwise it completes its step.
pub fn follow(live: &mut LiveRun, list: &TaskList, cx: &Context) -> Result<Vec<usize>> {
    let stamp = Stamp { source: Source::File, ..cx.stamp };
    let is_gated = gates::note(live, 0, cx)?;
    let found = task_identity::identify(list, &live.run.steps);
    drop_missing(live, list, &found, stamp);
    let positions: Vec<_> = list.tasks.iter().zip(found).map(|(task, found)| place(live, task, found, stamp)).collect();

    let mut ticked = Vec::new();
    for (task, &position) in list.tasks.iter().zip(&positions) {
        if !task.done {
            note_open(live, task, position, stamp);
        } else if live.run.steps[position].status != StepStatus::Completed && !live.has_tick(position) {
            ticked.push(position);
        }
    }
    if let [position] = ticked[..] {
        task_clock::lend(live, position);
    }
    for &position in &ticked {
        deferral::take_up(live, position, stamp);
        live.gate_mut(position).tick = Some(task_clock::tick(live, position, ticked.len() == 1, cx.asked_at()));
        if is_gated {
            live.run.log(EventKind::TaskTicked, Some(position), None, stamp);
        }
    }
    if !ticked.is_empty() {
        task_clock::restart_others(live, cx.asked_at());
    }
    let is_unguarded = |position: &usize| live.gate(*position).is_some_and(|gate| !gate.reopened);
    let waiting: Vec<_> = live.ticks().map(|(position, _)| position).filter(is_unguarded).collect();
    if !is_gated && !waiting.is_empty() {
        claims::conclude_as(live, &Claim::bare(waiting), Judgement::unguarded(), stamp, cx)?;
    }
    lifecycle::update_status(live, stamp);
    Ok(positions)
}

fn note_open(live: &mut LiveRun, task: &Task, position: usize, stamp: Stamp) {
    if let Some(gate) = live.state.gates.get_mut(&position) {
        gate.tick = None;
        gate.reopened = false;
    }
    if deferral::is_waived(live, position) {
        return;
    }
    let run = &mut live.run;
    match (run.steps[position].status, task.optional) {
        (StepStatus::Completed, _) | (StepStatus::Skipped, false) => {
            run.reset(position, "it is open in the list", stamp)
        }
        // Like deleting it, this gets the agent out of a task that the run set out to do.
        (StepStatus::Pending | StepStatus::InProgress | StepStatus::Failed, true) if !run.steps[position].optional => {
            run.record(position, Action::Skip, Evidence::Claimed, Notes::reason("marked optional"), stamp);
        }
        _ => {}
    }
    deferral::follow_mark(live, task, position, stamp);
}

fn drop_missing(live: &mut LiveRun, list: &TaskList, found: &[Option<usize>], stamp: Stamp) {
    let parents: HashSet<_> = list.parents.iter().map(|parent| split_number(parent).1).collect();
    let listed: HashSet<_> = found.iter().flatten().collect();
    for position in (0..live.run.steps.len()).filter(|position| !listed.contains(position)) {
        // A tick that was seen still counts, or fails, when its line has since been tidied away.
        let has_tick = live.has_tick(position);
        let step = &mut live.run.steps[position];
        if has_tick || matches!(step.status, StepStatus::Completed | StepStatus::Skipped) {
            continue;
        }
        let is_split = parents.contains(split_number(&step.name).1);
        step.optional |= is_split;
        let reason = if is_split { "split into subtasks" } else { "removed from the list" };
        live.run.record(position, Action::Skip, Evidence::Claimed, Notes::reason(reason), stamp);
    }
}

/// The task's position in the run, which gains a step if the task is new.
fn place(live: &mut LiveRun, task: &Task, position: Option<usize>, stamp: Stamp) -> usize {
    let is_waived = position.is_some_and(|position| deferral::is_waived(live, position));
    let run = &mut live.run;
    let Some(position) = position else {
        run.steps.push(Step::pending(&task.name, task.optional));
        run.log(EventKind::StepAdded, Some(run.steps.len() - 1), None, stamp);
        return run.steps.len() - 1;
    };
    if run.steps[position].optional && !task.optional && !is_waived {
        run.steps[position].optional = false;
        run.log(EventKind::StepAnnotated, Some(position), Some("now required".to_owned()), stamp);
    }
    if run.steps[position].name != task.name {
        let old = std::mem::replace(&mut run.steps[position].name, task.name.clone());
        run.log(EventKind::StepRenamed, Some(position), Some(format!("was \"{old}\"")), stamp);
    }
    position
}

/// Starts the steps that are now the agent's to do, unless a failed check comes first.
pub fn offer(live: &mut LiveRun, positions: impl IntoIterator<Item = usize>, cx: &Context) -> Result<()> {
    if live.is_paused() || live.ticks().any(|(_, tick)| tick == Tick::Overridden) {
        return Ok(());
    }
    for position in positions {
        if live.run.steps[position].status != StepStatus::Completed && !live.has_tick(position) {
            gates::begin_attempt(live, position, None, Notes::default(), cx)?;
        }
    }
    lifecycle::update_status(live, cx.stamp);
    Ok(())
}

/// The indexes in the list of the tasks to do next. `positions` are from `follow`.
pub(super) fn next(live: &LiveRun, list: &TaskList, positions: &[usize]) -> Vec<usize> {
    list.next(|index| positions.get(index).is_none_or(|&position| deferral::is_set_aside(live, position)))
}

/// Offers what comes next in the list. `positions` are empty if the list was not followed.
pub fn offer_next(live: &mut LiveRun, list: &TaskList, positions: &[usize], cx: &Context) -> Result<()> {
    let next = next(live, list, positions);
    offer(live, next.into_iter().map(|index| positions[index]), cx)
}

/// Whether the list has ticked a task, or set one aside, since the run last followed it.
pub(super) fn has_news(live: &LiveRun, list: &TaskList) -> bool {
    let is_news = |(task, position): (&Task, Option<usize>)| match position {
        Some(position) if task.done => {
            live.run.steps[position].status != StepStatus::Completed && !live.has_tick(position)
        }
        Some(position) => {
            task.deferred && !task.optional && live.gate(position).is_none_or(|gate| gate.set_aside.is_none())
        }
        None => task.done,
    };
    list.tasks.iter().zip(task_identity::identify(list, &live.run.steps)).any(is_news)
}

/// How many tasks are ticked in the list and not yet in the run.
pub(super) fn new_ticks(live: &LiveRun, list: &TaskList) -> usize {
    let found = task_identity::identify(list, &live.run.steps);
    let is_completed = |position: usize| live.run.steps[position].status == StepStatus::Completed;
    list.tasks.iter().zip(found).filter(|(task, position)| task.done && !position.is_some_and(is_completed)).count()
}

/// Notes the ticks of an edit as it happens, and starts the clock of the next task.
pub fn note_edit(state: &mut State, edited: &Path, cx: &Context) -> Result<()> {
    // Until Stop has announced a finished list, more work can still be added to it.
    let is_own = |live: &LiveRun| live.is_owned_by(cx.session()) && (live.is_open(cx.now()) || live.awaits_report());
    let is_free = |live: &LiveRun| live.owner.is_none() && live.is_open(cx.now());
    let found = state.select(|live| follows(live, edited) && (is_own(live) || is_free(live)));
    let Some(index) = found.into_iter().max_by_key(|&index| state[index].owner.is_some()) else { return Ok(()) };
    let live = &mut state[index];
    // A list can be broken between two edits. If it still is at Stop, that says so.
    let Ok(list) = list_of(live, cx)? else { return Ok(()) };
    // Tidying a list is not working on it.
    if live.owner.is_none() && new_ticks(live, list) == 0 {
        return Ok(());
    }
    lifecycle::adopt(live, cx.stamp);
    live.state.has_unanswered_tick |= has_news(live, list);
    let positions = follow(live, list, cx)?;
    offer_next(live, list, &positions, cx)?;
    // Later tools of the same batch may still change files.
    success::finish_if(false, live, cx).map(drop)
}

/// Starts the next task's clock when an agent takes up a loop in which none is running, as after `resume`.
pub(super) fn offer_if_idle(live: &mut LiveRun, cx: &Context) -> Result<()> {
    let is_running = matches!(live.state.mode, Mode::Tasks(_)) && live.run.status == RunStatus::Running;
    if !is_running || cx.session().is_none() || live.run.attempts_in_progress().next().is_some() {
        return Ok(());
    }
    let Ok(list) = list_of(live, cx)? else { return Ok(()) };
    let positions = follow(live, list, cx)?;
    offer_next(live, list, &positions, cx)
}
