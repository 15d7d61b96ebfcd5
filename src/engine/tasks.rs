//! Runs that follow a task list.

use std::collections::HashSet;
use std::path::Path;

use super::claims::{self, Claim, Judgement};
use super::start::{self, Start, Started};
use super::success::{self, Recheck};
use super::transition::{Action, Notes};
use super::{Context, Result, State, gates, lifecycle, overview, task_identity};
use crate::error::Error;
use crate::model::event::{EventKind, Source, Stamp};
use crate::model::live::{LiveRun, Mode, TaskLoop, Tick};
use crate::model::run::{Evidence, Run, RunKind, RunStatus, Step, StepStatus};
use crate::model::task::{Task, TaskList, split_number};

const PIPELINE: &str = "tasks";

fn follows(live: &LiveRun, list: &Path) -> bool {
    matches!(live.state.mode, Mode::Tasks(_)) && live.task_file().as_deref() == Some(list)
}

/// A task run's list as it is now.
pub(super) fn list_of<'a>(live: &LiveRun, cx: &Context<'a>) -> Result<&'a Result<TaskList, Error>> {
    cx.facts.task_list(&live.task_file().unwrap_or_default())
}

/// Starts a loop over the list at `path`, or carries on with the list's open run.
pub fn start(state: &mut State, path: &Path, start: &Start, cx: &Context) -> Result<Started> {
    cx.facts.settings(&cx.here.place)?;
    let list = cx.facts.task_list(path)?.as_ref().map_err(Error::clone)?;
    let open = state.select(|live| live.is_open(cx.now()) && follows(live, path));
    let (taken, free): (Vec<_>, Vec<_>) = open.into_iter().partition(|&index| state.is_taken(index, cx));
    let mut remarks = Vec::new();
    for index in taken {
        let other = state[index].run.run_id.short();
        remarks.push(format!(
            "Another session is working on this list in run {other}. \
             If that session is gone, `pipeline cancel --run {other}` closes its run."
        ));
    }
    let adopted = free.into_iter().max_by_key(|&index| state[index].owner.as_deref() == cx.session());
    let index = adopted.map_or_else(|| begin(state, path, list, start, cx), Ok)?;
    discount_absence(state, index, cx);
    lifecycle::restart(&mut state[index], cx.stamp);
    // A session works through one list at a time.
    let id = state[index].run.run_id;
    let is_earlier = |live: &LiveRun| matches!(live.state.mode, Mode::Tasks(_)) && live.run.run_id != id;
    for other in state.select(|live| live.is_owned_by(cx.session()) && live.place.tree == cx.tree() && is_earlier(live))
    {
        remarks.extend(start::replace(&mut state[other], &id.short(), cx));
    }

    let live = &mut state[index];
    let positions = follow(live, list, cx)?;
    let failures = success::finish(live, cx)?.map(Recheck::into_failures).unwrap_or_default();
    if cx.session().is_some() {
        offer_next(live, list, &positions, cx)?;
        remarks.extend(overview::next_action(live, cx)?);
    } else if live.is_open(cx.now()) {
        // Nobody has begun yet, and the wait for an agent is not the first task's time.
        remarks.push(format!("To have an agent work through it, ask it to run `{}`.", live.adoption_command()));
    }
    Ok(Started { live: live.clone(), adopted: adopted.is_some(), failures, remarks })
}

fn begin(state: &mut State, path: &Path, list: &TaskList, start: &Start, cx: &Context) -> Result<usize> {
    let file = path.strip_prefix(cx.here.place.directory()).unwrap_or(path).to_string_lossy().into_owned();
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
    let positions: Vec<_> =
        list.tasks.iter().zip(found).map(|(task, found)| place(&mut live.run, task, found, stamp)).collect();

    let mut ticked = Vec::new();
    for (task, &position) in list.tasks.iter().zip(&positions) {
        if !task.done {
            note_open(live, task, position, stamp);
        } else if live.run.steps[position].status != StepStatus::Completed && !live.has_tick(position) {
            ticked.push(position);
        }
    }
    for &position in &ticked {
        // Nothing says how the time was shared among tasks that were ticked together.
        let duration = live.run.duration_so_far(position, stamp.at).filter(|_| ticked.len() == 1);
        live.gate_mut(position).tick = Some(Tick::New { at: stamp.at, duration });
        if is_gated {
            live.run.log(EventKind::TaskTicked, Some(position), None, stamp);
        }
    }
    let waiting: Vec<_> = live.ticks().map(|(position, _)| position).collect();
    if !is_gated && !waiting.is_empty() {
        claims::conclude_as(live, &Claim::bare(waiting), Judgement::unguarded(), stamp, cx)?;
    }
    lifecycle::update_status(live, stamp);
    Ok(positions)
}

fn note_open(live: &mut LiveRun, task: &Task, position: usize, stamp: Stamp) {
    live.state.gates.entry(position).and_modify(|gate| gate.tick = None);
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
fn place(run: &mut Run, task: &Task, position: Option<usize>, stamp: Stamp) -> usize {
    let Some(position) = position else {
        run.steps.push(Step::pending(&task.name, task.optional));
        run.log(EventKind::StepAdded, Some(run.steps.len() - 1), None, stamp);
        return run.steps.len() - 1;
    };
    if run.steps[position].optional && !task.optional {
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

/// Offers what comes next in the list. `positions` are from `follow`, and empty if the list was not followed.
pub fn offer_next(live: &mut LiveRun, list: &TaskList, positions: &[usize], cx: &Context) -> Result<()> {
    offer(live, list.next(|_| false).into_iter().filter_map(|index| positions.get(index).copied()), cx)
}

/// Counts the time since a loop's session ended as a pause, so that a night between sessions is no task's duration.
pub fn discount_absence(state: &mut State, index: usize, cx: &Context) {
    let was_left = state[index].owner.as_deref().is_some_and(|owner| state.has_ended(owner));
    let run = &mut state[index].run;
    if was_left && run.kind == RunKind::Tasks && run.status == RunStatus::Running {
        run.add_paused_time(run.updated_at, cx.now());
        run.log(EventKind::RunResumed, None, Some("no session was at work".to_owned()), cx.stamp);
    }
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
    let positions = follow(live, list, cx)?;
    offer_next(live, list, &positions, cx)?;
    success::finish(live, cx).map(drop)
}
