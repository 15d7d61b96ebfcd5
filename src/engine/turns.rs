//! A session's turn: when it began, and the files that its changes count from.

use std::collections::BTreeMap;
use std::path::Path;

use super::facts::Scope;
use super::gates::Guard;
use super::turn_runs::{self, Work};
use super::{Context, Result, State, lifecycle, snapshots, waiting};
use crate::error::Error;
use crate::model::live::{LiveRun, Mode, Place};
use crate::model::run::RunStatus;
use crate::model::session::TurnState;
use crate::model::snapshot::{Baseline, ObjectId, Snapshot};
use crate::model::time::{Millis, Timestamp};

pub(super) fn current<'a>(state: &'a State, cx: &Context) -> Option<&'a TurnState> {
    state.sessions.get(cx.session()?)?.turn.as_ref()
}

fn current_mut<'a>(state: &'a mut State, cx: &Context) -> Option<&'a mut TurnState> {
    state.sessions.get_mut(cx.session()?)?.turn.as_mut()
}

/// The turn that the project's checks have yet to judge, if there is one.
fn under_way<'a>(state: &'a State, cx: &Context) -> Option<&'a TurnState> {
    current(state, cx).filter(|turn| !turn.judged)
}

pub(super) fn is_under_way(state: &State, cx: &Context) -> bool {
    under_way(state, cx).is_some()
}

fn key(tree: &Path) -> String {
    tree.to_string_lossy().into_owned()
}

/// The turn stays with its project when the agent changes directory.
pub(super) fn place_here(state: &State, cx: &Context) -> Place {
    let root = under_way(state, cx).map_or(&cx.here.place.root, |turn| &turn.root);
    Place { tree: cx.tree().to_owned(), root: root.clone() }
}

/// Each work tree that the agent has been in during the turn, the present one first.
pub(super) fn places(state: &State, cx: &Context) -> Vec<Place> {
    let here = place_here(state, cx);
    let visited = under_way(state, cx).into_iter().flat_map(|turn| turn.baselines.keys());
    let others = visited.filter(|tree| **tree != key(&here.tree));
    let others: Vec<_> = others.map(|tree| Place { tree: tree.into(), root: here.root.clone() }).collect();
    [vec![here], others].concat()
}

/// A work tree that no event has told of is compared with another, which errs on the side of checking.
pub(super) fn baseline(state: &State, place: &Place, cx: &Context) -> Option<Baseline> {
    let baselines = &current(state, cx)?.baselines;
    baselines.get(&key(&place.tree)).or(baselines.values().next()).cloned()
}

/// What the session's runs leave out is no change of the turn's either.
pub(super) fn scope(state: &State, place: &Place, cx: &Context) -> Scope {
    let own = state.runs.iter().filter(|live| live.is_owned_by(cx.session()) && live.place.tree == place.tree);
    let mut scope = snapshots::without_lists(place, cx);
    scope.left_out.extend(own.flat_map(|live| live.state.checks.left_out.iter().cloned()));
    scope
}

pub(super) fn present<'a>(state: &State, place: &Place, cx: &Context<'a>) -> Result<&'a Result<Snapshot, Error>> {
    cx.facts.snapshot(scope(state, place, cx), cx.facts.rounds_run())
}

/// Makes the files as they are now the ones that changes count from, if the project has checks.
fn take_baseline(state: &mut State, cx: &Context) -> Result<()> {
    let Some(session) = cx.session() else { return Ok(()) };
    let place = &cx.here.place;
    let gate = Guard::of_project(cx.facts.settings(place)?).gate;
    if gate.is_empty() {
        state.session_mut(session).turn = None;
        return Ok(());
    }
    let snapshot = present(state, place, cx)?.iter().map(|snapshot| Baseline::Snapshot(snapshot.id.clone()));
    state.session_mut(session).turn = Some(TurnState {
        root: place.root.clone(),
        baselines: BTreeMap::from_iter(snapshot.map(|baseline| (key(&place.tree), baseline))),
        baseline_at: cx.now(),
        checks_hash: gate.digest(),
        prompted_at: cx.now(),
        began_at: Some(cx.now()),
        waiting_ms: Millis(0),
        judged: false,
    });
    Ok(())
}

/// A prompt begins a turn. What an earlier one left unchecked becomes this one's to answer for, unless it was paused.
pub fn begin(state: &mut State, cx: &Context) -> Result<()> {
    let is_left = |live: &LiveRun| live.place.tree == cx.tree() || live.is_owned_by(cx.session());
    let mut left = state.select(|live| live.state.mode == Mode::Turn && live.is_open(cx.now()) && is_left(live));
    left.retain(|&index| !state.is_taken(index, cx));
    if !is_under_way(state, cx) || left.iter().any(|&index| state[index].is_paused()) {
        take_baseline(state, cx)?;
    }
    for index in left {
        let live = &mut state[index];
        if close_if_paused(live, cx) {
            continue;
        }
        live.run.set_status(RunStatus::Abandoned, Some("its changes go to the next turn".to_owned()), cx.stamp);
        let (tree, baseline, began_at) = (key(&live.place.tree), snapshots::run_baseline(live), live.run.started_at);
        if let Some(turn) = current_mut(state, cx) {
            turn.baselines.insert(tree, baseline);
            turn.baseline_at = turn.baseline_at.min(began_at);
            (turn.began_at, turn.waiting_ms) = (Some(cx.now()), Millis(0));
        }
    }
    current_mut(state, cx).into_iter().for_each(|turn| turn.prompted_at = cx.now());
    Ok(())
}

/// A pause excuses one turn, so its run has nothing more to wait for. Returns whether the run was paused.
fn close_if_paused(live: &mut LiveRun, cx: &Context) -> bool {
    let is_paused = live.is_paused();
    if is_paused {
        let reason = live.run.reason.as_ref().map(|reason| format!("its checks were set aside: {reason}"));
        lifecycle::cancel(live, reason, cx.stamp);
    }
    is_paused
}

/// The agent is at work without a person's prompt, as after a notification or another hook's block.
pub fn carry_on(state: &mut State, cx: &Context) {
    if current(state, cx).is_some_and(|turn| turn.judged) {
        // A wait from before the turn is none of its time.
        waiting::end(state, cx.now(), cx);
    }
    if let Some(turn) = current_mut(state, cx).filter(|turn| turn.judged) {
        (turn.began_at, turn.waiting_ms) = (Some(cx.now()), Millis(0));
        turn.prompted_at = cx.now();
        turn.judged = false;
    }
}

/// The main agent has used tools here. In a tree that is new to the turn they may have changed files already, so its
/// changes count from its last commit.
pub fn note_tools(state: &mut State, cx: &Context) -> Result<()> {
    carry_on(state, cx);
    if current(state, cx).is_some_and(|turn| !turn.baselines.contains_key(&key(cx.tree()))) {
        let commit = cx.facts.origin()?.commit.clone().and_then(|commit| ObjectId::try_from(commit).ok());
        let baseline = commit.map_or(Baseline::Empty, Baseline::Commit);
        current_mut(state, cx).map(|turn| turn.baselines.insert(key(cx.tree()), baseline));
    }
    Ok(())
}

/// When the turn began and how long it has waited, unless that is unknown or some run has that time already.
pub(super) fn take_time(state: &mut State, cx: &Context) -> Option<(Timestamp, Millis)> {
    let turn = current_mut(state, cx).filter(|turn| !turn.judged)?;
    Some((turn.began_at.take()?, turn.waiting_ms))
}

/// The agent may stop, so the next turn's changes count from here.
pub(super) fn end(state: &mut State, cx: &Context) -> Result<()> {
    let prompted_at = current(state, cx).map_or(cx.now(), |turn| turn.prompted_at);
    take_baseline(state, cx)?;
    current_mut(state, cx).into_iter().for_each(|turn| (turn.prompted_at, turn.judged) = (prompted_at, true));
    Ok(())
}

/// Records the changes of a turn that never reached Stop, so that the next session here checks them.
pub(super) fn leave_unjudged(state: &mut State, cx: &Context) -> Result<()> {
    for place in places(state, cx) {
        if let Some(index) = turn_runs::open_in(state, &place, cx) {
            close_if_paused(&mut state[index], cx);
        } else if is_under_way(state, cx) && matches!(turn_runs::work_in(state, &place, cx)?, Work::Unchecked) {
            turn_runs::add(state, &place, cx)?;
        }
    }
    Ok(())
}

/// Whether a run of the session was paused during this turn. The person then hears of that, and nothing is checked.
pub(super) fn is_excused(state: &State, cx: &Context) -> bool {
    let prompted_at = current(state, cx).map(|turn| turn.prompted_at);
    state.own(cx).into_iter().any(|index| {
        let live = &state[index];
        live.holds_session() && (live.state.mode == Mode::Turn || live.run.paused_at >= prompted_at)
    })
}

/// Says so if the project's checks are not those that the turn began with.
pub(super) fn change_of_checks(state: &State, cx: &Context) -> Result<Option<String>> {
    let gate = Guard::of_project(cx.facts.settings(&place_here(state, cx))?).gate;
    let has_changed = under_way(state, cx).is_some_and(|turn| turn.checks_hash != gate.digest());
    let what = if gate.is_empty() { "removed" } else { "changed" };
    Ok(has_changed.then(|| format!("The project's checks were {what} during this turn.")))
}
