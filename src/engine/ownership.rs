//! Which run a command means, and how a run follows its session.

use super::{Context, Result, State, lifecycle};
use crate::error::Error;
use crate::model::event::EventKind;
use crate::model::live::{LiveRun, Location, Mode};

/// Whose runs a command may reach when the caller has none of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Free,
    Anyones,
}

/// The run that `--run` names, if one was named and commands may change it.
pub fn named(state: &State) -> Result<Option<usize>, Error> {
    let Some(index) = state.named else { return Ok(None) };
    let short = state[index].run.run_id.short();
    if state[index].run.imported {
        return Err(Error::new(format!("run {short} was imported, so it is history only"))
            .hint("begin a new run with `pipeline start`"));
    }
    if state[index].state.mode == Mode::HandWritten {
        return Err(Error::new(format!("run {short} mirrors a file that the project writes itself"))
            .hint("change that file, or begin a new run with `pipeline start`"));
    }
    Ok(Some(index))
}

/// The session's latest open run that `fits`, in this tree if it can be. Else the tree's only such run within reach.
pub fn choose(
    state: &State,
    reach: Reach,
    fits: impl Fn(&LiveRun) -> bool,
    cx: &Context,
) -> Result<Option<usize>, Error> {
    let own = state.own(cx).into_iter().filter(|&index| fits(&state[index]));
    let own = own.filter(|&index| state[index].location != Location::OtherRepository);
    if let Some(index) = own.max_by_key(|&index| state[index].place.tree == cx.tree()) {
        return Ok(Some(index));
    }
    let mut candidates = state.open_here(cx, |live| live.state.mode.takes_commands() && fits(live));
    candidates.retain(|&index| reach == Reach::Anyones || is_free(state, index, cx));
    match candidates[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        _ => Err(listing(state, Error::new(format!("{} open runs could be meant", candidates.len())), &candidates)
            .hint("add --run ID, or set PIPELINE_RUN")),
    }
}

/// A terminal reaches anybody's run.
fn is_free(state: &State, index: usize, cx: &Context) -> bool {
    cx.session().is_none() || !state.is_taken(index, cx)
}

/// The named run, or the one that the caller must mean.
pub fn any_run(state: &State, reach: Reach, cx: &Context) -> Result<usize, Error> {
    let found = match named(state)? {
        Some(index) => Some(index),
        None => choose(state, reach, |_| true, cx)?,
    };
    found.ok_or_else(|| no_run(state, cx))
}

fn listing(state: &State, error: Error, indexes: &[usize]) -> Error {
    indexes.iter().rev().take(10).fold(error, |error, &index| {
        let LiveRun { run, owner, .. } = &state[index];
        let owner = owner.as_ref().map_or("no owner".to_owned(), |owner| format!("session {owner}"));
        error.detail(format!("{} {}, {owner}", run.headline(), run.status))
    })
}

/// The run that the caller changed last, if it has closed.
pub fn just_closed(state: &State, cx: &Context) -> Option<usize> {
    state.latest.filter(|&index| !state[index].is_open(cx.now()) && is_free(state, index, cx))
}

/// Says why there was no run to act on.
pub fn no_run(state: &State, cx: &Context) -> Error {
    let others = state.open_here(cx, |live| live.state.mode.takes_commands());
    if !others.is_empty() {
        return listing(state, Error::new("this session has no open run; these belong to other sessions"), &others)
            .hint("begin one with `pipeline start`, or take one over with `pipeline resume --run ID`");
    }
    let error = Error::new("there is no open run here").hint("begin one with `pipeline start`");
    match just_closed(state, cx).map(|index| &state[index].run) {
        Some(run) => error.detail(format!("the last one, {}, is {}", run.headline(), run.condition())),
        None => error,
    }
}

/// The first session to change a run that is free owns it.
pub fn claim(state: &mut State, index: usize, cx: &Context) {
    if !state.is_taken(index, cx) {
        lifecycle::adopt(&mut state[index], cx.stamp);
    }
}

/// Checks run where the owner typed its command. Anybody brings a run here whose own tree is gone.
pub fn follow_command(live: &mut LiveRun, cx: &Context) -> Result<()> {
    let is_owners = live.location == Location::SameRepository && live.is_owned_by(cx.session());
    if is_owners || live.location == Location::Gone { move_here(live, cx) } else { Ok(()) }
}

/// The session's runs go with the main agent from the main checkout into a worktree. They stay there when it only
/// looks elsewhere, since that is where the work is, and come back once the worktree is gone.
pub fn follow_main_agent(state: &mut State, cx: &Context) -> Result<()> {
    if !cx.here.is_main_agent_here {
        return Ok(());
    }
    for live in &mut state.runs {
        // A turn's run is about the tree whose files it changed.
        let is_movable = live.is_open(cx.now()) && live.state.mode != Mode::Turn;
        let was_left_behind = is_movable && Some(&live.place.tree) == cx.here.main_checkout.as_ref();
        let follows = live.is_owned_by(cx.session()) && live.is_active(cx.now()) && live.state.mode.takes_commands();
        if follows && (was_left_behind || live.location == Location::Gone) {
            move_here(live, cx)?;
        }
    }
    Ok(())
}

pub fn move_here(live: &mut LiveRun, cx: &Context) -> Result<()> {
    if live.place.tree == cx.tree() {
        return Ok(());
    }
    let old_list = live.task_file();
    let was_gone = live.location == Location::Gone;
    live.place.tree = cx.tree().to_owned();
    live.location = Location::SameRepository;
    if let (Some(old_list), Some(new_list), Mode::Tasks(tasks)) = (old_list, live.task_file(), &mut live.state.mode) {
        // A list that was never committed is not in a new worktree.
        if !was_gone && cx.facts.task_list(&new_list)?.is_err() {
            tasks.file = old_list.to_string_lossy().into_owned();
        }
    }
    if !was_gone {
        super::changes::note_move(live, cx)?;
    }
    if live.is_open(cx.now()) {
        let name = cx.tree().file_name().unwrap_or_default().to_string_lossy();
        live.run.log(EventKind::RunAdopted, None, Some(format!("moved to the work tree {name}")), cx.stamp);
    }
    Ok(())
}
