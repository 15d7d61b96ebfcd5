//! When a session's runs wait for a person: between turns, at a dialog, at a usage limit and between sessions.

use super::{Context, State};
use crate::model::event::{ActorKind, EventKind};
use crate::model::live::LiveRun;
use crate::model::time::Timestamp;

/// The calling session can do nothing until a person acts.
pub fn begin(state: &mut State, cx: &Context) {
    let Some(id) = cx.session() else { return };
    let own = state.own(cx);
    let session = state.session_mut(id);
    let is_in_turn = session.turn.as_ref().is_some_and(|turn| !turn.judged);
    if is_in_turn || !own.is_empty() {
        session.waiting_at.get_or_insert(cx.now());
    }
    for index in own {
        begin_for(&mut state[index], cx.now());
    }
}

/// The agent, or the subagent with this id, has opened a dialog.
pub fn begin_at_dialog(state: &mut State, agent: Option<&str>, cx: &Context) {
    let Some(id) = cx.session() else { return };
    let was_waiting = state.session_mut(id).waiting_at.is_some();
    begin(state, cx);
    let session = state.session_mut(id);
    if !was_waiting && session.waiting_at.is_some() {
        session.waiting_agent = agent.map(str::to_owned);
    }
}

/// What looked like waiting for a person was waiting for the agent's own background work, which is work.
pub(super) fn cancel(state: &mut State, cx: &Context) {
    let Some(id) = cx.session() else { return };
    state.session_mut(id).waiting_at = None;
    state.own(cx).into_iter().for_each(|index| state[index].run.waiting_at = None);
}

/// A command under `exec` is at work whatever the agent does.
fn begin_for(live: &mut LiveRun, at: Timestamp) {
    if !live.state.gates.keys().any(|&position| live.is_executing(position)) {
        live.run.begin_wait(at);
    }
}

/// The calling session has been at work again since `at`.
pub fn end(state: &mut State, at: Timestamp, cx: &Context) {
    let Some(id) = cx.session() else { return };
    let session = state.session_mut(id);
    session.waiting_agent = None;
    if let (Some(from), Some(turn)) = (session.waiting_at.take(), &mut session.turn) {
        turn.waiting_ms = turn.waiting_ms + (at.max(from) - from);
    }
    for index in state.own(cx) {
        state[index].run.end_wait(at);
    }
}

/// Nobody saw the run's session stop working, as when it was killed. All that is known to be work ends at its last event.
pub(super) fn since_last_event(live: &mut LiveRun) {
    begin_for(live, live.run.updated_at);
}

/// A run that a person has resumed or moved on from a terminal goes on waiting for its session's next prompt,
/// unless that person has begun a step.
pub(super) fn follow_owner(live: &mut LiveRun, owner_waits: bool, cx: &Context) {
    let mut events = live.run.events.iter();
    let was_begun =
        events.any(|event| event.kind == EventKind::StepStarted && event.actor == Some(ActorKind::Terminal));
    if owner_waits && !was_begun && live.is_open(cx.now()) {
        begin_for(live, cx.now());
    }
}
