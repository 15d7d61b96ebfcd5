//! The life of a session: its start, its prompts, Esc, API errors and its end.

use super::{Context, Result, State, lifecycle, overview, report, skills, success, tasks, turns, waiting};
use crate::model::event::EventKind;
use crate::model::live::{LiveRun, Mode, PauseCause};
use crate::model::time::Timestamp;

const MOST_LISTED: usize = 5;

/// Lines for the agent and for the person.
#[derive(Debug, Default, PartialEq)]
pub struct Briefing {
    pub for_agent: Vec<String>,
    pub for_person: Vec<String>,
}

impl Briefing {
    fn of_both(lines: Vec<String>) -> Self {
        Self { for_agent: lines.clone(), for_person: lines }
    }
}

/// Says, once, which of the session's runs have expired.
pub(super) fn expiries(state: &mut State, cx: &Context) -> Vec<String> {
    let unseen =
        state.runs.iter_mut().filter(|live| live.is_owned_by(cx.session()) && live.has_expired_unseen(cx.now()));
    let tell = |live: &mut LiveRun| {
        live.state.reported = true;
        report::expired(live)
    };
    unseen.map(tell).collect()
}

/// Says what is open. After compaction this is all that the agent has.
pub fn started(state: &mut State, is_mid_turn: bool, cx: &Context) -> Result<Briefing> {
    let Some(session) = cx.session() else { return Ok(Briefing::default()) };
    if !is_mid_turn {
        if state.session_mut(session).waiting_at.is_none() {
            // The client was killed, so nobody knows how long its turn lasted.
            turns::take_time(state, cx);
        }
        state.own(cx).into_iter().for_each(|index| waiting::since_last_event(&mut state[index]));
        waiting::begin(state, cx);
    }
    state.session_mut(session).ended = false;
    let mut briefing = Briefing::of_both(expiries(state, cx));
    let is_left =
        |live: &LiveRun| live.state.mode.takes_commands() && !matches!(live.state.mode, Mode::Skill | Mode::Turn);
    let mut left = state.open_here(cx, |live| is_left(live) && !live.is_owned_by(cx.session()));
    left.retain(|&index| !state.is_taken(index, cx));

    for index in state.own(cx).into_iter().rev().chain(left.into_iter().rev().take(MOST_LISTED)) {
        let live = &state[index];
        let is_own = live.is_owned_by(cx.session());
        let next = if is_own || live.is_paused() {
            overview::next_action(live, cx)?.unwrap_or_default()
        } else {
            format!("No session is working on it. `{}` carries it on here.", live.adoption_command())
        };
        let line = format!("Pipeline run {} is {}. {next}", live.run.headline(), live.run.condition());
        let caution = if is_own { "" } else { " Leave it alone unless you are asked to carry it on." };
        briefing.for_agent.push(format!("{line}{caution}"));
        briefing.for_person.push(line);
    }
    Ok(briefing)
}

/// Who or what has sent a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prompter {
    Person,
    /// Whoever started a client that nobody attends.
    Script,
    /// The client, when the agent's background work has ended.
    Notification,
    /// The client, when a usage limit has ended.
    LimitReset,
}

pub fn prompted(state: &mut State, by: Prompter, cx: &Context) -> Result<Briefing> {
    let is_clients = matches!(by, Prompter::Notification | Prompter::LimitReset);
    if by == Prompter::Notification {
        waiting::cancel(state, cx);
    }
    waiting::end(state, cx.asked_at(), cx);
    if is_clients {
        turns::carry_on(state, cx);
    } else {
        turns::begin(state, cx)?;
    }
    let briefing = if by == Prompter::Person { prompted_by_person(state, cx)? } else { Briefing::default() };
    for index in state.own(cx) {
        let live = &mut state[index];
        live.state.limit_resets_at = None;
        live.state.must_end_turn &= is_clients;
        tasks::offer_if_idle(live, cx)?;
    }
    Ok(briefing)
}

/// A person's prompt answers the agent's question, and renews the session's own limit.
fn prompted_by_person(state: &mut State, cx: &Context) -> Result<Briefing> {
    let Some(session) = cx.session() else { return Ok(Briefing::default()) };
    state.session_mut(session).blocks = 0;
    let mut briefing = Briefing::of_both(expiries(state, cx));
    for index in state.own(cx) {
        let live = &mut state[index];
        if live.state.pause == Some(PauseCause::Asked) {
            lifecycle::unpause(live, Some("a person answered"), cx.stamp);
            success::finish(live, cx)?;
            let next = overview::next_action(live, cx)?.unwrap_or_default();
            briefing.for_agent.push(format!("Pipeline run {} is no longer paused. {next}", live.run.headline()));
        }
    }
    Ok(briefing)
}

/// Pauses the session's loops, so that the answer to the next question is not dragged back into one.
pub fn interrupted(state: &mut State, cx: &Context) -> Briefing {
    turns::carry_on(state, cx);
    let mut briefing = Briefing::default();
    for index in state.own(cx) {
        let live = &mut state[index];
        // While another tool is still asking what to plan there is no loop to be dragged into.
        let has_begun = !live.run.steps.is_empty() || live.state.counts.blocks > 0;
        if live.state.mode.is_looping() && live.state.pause.is_none() && has_begun {
            lifecycle::pause(live, PauseCause::Interrupted, "a person interrupted the agent".to_owned(), cx.stamp);
            briefing.for_person.push(report::paused(live));
        }
    }
    waiting::begin(state, cx);
    briefing
}

/// The turn ended in an error of the model's service. `resets_at` is set if that was a usage limit.
pub fn failed(state: &mut State, error: Option<&str>, resets_at: Option<Timestamp>, cx: &Context) {
    turns::carry_on(state, cx);
    for index in state.own(cx) {
        let live = &mut state[index];
        live.state.limit_resets_at = resets_at;
        let detail = resets_at.map(usage_limit).or(error.map(str::to_owned));
        live.run.log(EventKind::StopFailed, None, detail, cx.stamp);
    }
    waiting::begin(state, cx);
}

/// The session's runs stay open, and another session may now adopt them.
/// The client may write of a usage limit only after the turn has failed, so `resets_at` can be news here.
pub fn ended(state: &mut State, reason: Option<&str>, resets_at: Option<Timestamp>, cx: &Context) -> Result<()> {
    let Some(session) = cx.session() else { return Ok(()) };
    turns::leave_unjudged(state, cx)?;
    for index in state.own(cx) {
        state.session_mut(session).ended = true;
        let live = &mut state[index];
        skills::close_idle_steps(live, cx)?;
        if live.is_open(cx.now()) {
            live.state.limit_resets_at = resets_at;
            live.run.log(
                EventKind::SessionEnded,
                None,
                resets_at.map(usage_limit).or(reason.map(str::to_owned)),
                cx.stamp,
            );
        }
    }
    waiting::begin(state, cx);
    Ok(())
}

fn usage_limit(resets_at: Timestamp) -> String {
    format!("a usage limit, which resets at {resets_at}")
}
