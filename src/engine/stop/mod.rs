//! Whether an agent may end its turn.

mod announce;
mod judge;
mod turn;

use turn::TurnVerdict;

use super::approvals::{self, Upcoming};
use super::claims;
use super::demand::{self, Demand, Next};
use super::limits::{self, AttemptLimit};
use super::{
    Context, Result, State, budget, hand_written, lifecycle, overview, report, session, snapshots, tasks, turns,
    waiting,
};
use crate::model::event::EventKind;
use crate::model::live::{LiveRun, Mode, PauseCause};
use crate::model::run::RunKind;

/// What is known about the turn that is ending.
#[derive(Default)]
pub struct Turn<'a> {
    /// What the agent is waiting for, if it will be woken.
    pub waits_for: Option<&'a str>,
    /// It is in plan mode, and so can only ask a person.
    pub is_planning: bool,
    /// It has set itself a one-time wake-up.
    pub will_wake: bool,
    /// The session has unfinished work in another history.
    pub has_work_elsewhere: bool,
    pub driver: Option<&'a dyn LoopDriver>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    /// Why the agent must go on. With none, it may stop.
    pub demands: Vec<Demand>,
    /// For the person.
    pub messages: Vec<String>,
    /// The driver's own lines.
    pub log: Vec<String>,
}

/// Another tool, whose files say how one loop goes on.
pub trait LoopDriver {
    /// Finds the loop's run or begins one, and notes its progress.
    fn attend(&self, state: &mut State, cx: &Context) -> Result<Attendance>;

    /// Adds the loop's demand or remark, closes its run if it is over, and returns the lines to log.
    fn decide(&self, stop: &mut Stop, run: Option<usize>) -> Result<Vec<String>>;

    /// A number whose change is progress, although no file of the work has changed.
    fn counter(&self) -> u64;
}

pub enum Attendance {
    /// The loop is not this session's to answer for.
    NotOurs,
    /// With its run, if anything calls for one.
    Ours(Option<usize>),
}

/// One Stop, as it is being decided.
pub struct Stop<'a> {
    pub state: &'a mut State,
    pub cx: &'a Context<'a>,
    /// The agent may stop whatever its runs say: one of them is paused, or it is waiting.
    pub is_held: bool,
    /// Its checks run, but no loop gives it more work.
    pub is_resting: bool,
    /// Each with its run.
    pub demands: Vec<(usize, Demand)>,
    /// For the person, whatever is decided.
    pub remarks: Vec<String>,
    /// The session's runs that this Stop concerns: skills first, then steps, then tasks.
    runs: Vec<usize>,
    /// The successes whose checks hold on the files as they are now.
    confirmed: Vec<usize>,
    /// The runs with a step that passed and stays open for the sake of its needs, with the reason.
    held_back: Vec<(usize, String)>,
}

pub fn main_agent(state: &mut State, turn: &Turn, cx: &Context) -> Result<Decision> {
    waiting::end(state, cx.asked_at(), cx);
    let waits_for = turn.waits_for.or(turn.is_planning.then_some("a person to approve its plan"));
    let hand_written = hand_written::mirror(state, cx)?;
    let expiries = session::expiries(state, cx);
    let attendance = turn.driver.map_or(Ok(Attendance::NotOurs), |driver| driver.attend(state, cx))?;
    let driven = if let Attendance::Ours(run) = attendance { run } else { None };
    let mut stop = Stop::new(state, driven, cx);
    stop.remarks = expiries;
    stop.follow_lists()?;
    stop.finish_paused_runs()?;
    stop.is_held = stop.is_paused() || waits_for.is_some();
    stop.is_resting = stop.is_held || turn.will_wake;
    if !stop.is_held {
        stop.judge_claims(None)?;
    }
    stop.finish_runs()?;
    if !stop.is_resting {
        stop.continue_loop()?;
    }
    let log = match (turn.driver, attendance) {
        (Some(driver), Attendance::Ours(run)) => driver.decide(&mut stop, run)?,
        _ => Vec::new(),
    };

    let mut demands = stop.block(turn.driver.map_or(0, LoopDriver::counter))?;
    let mut is_in_doubt = turn.has_work_elsewhere;
    if demands.is_empty() && waits_for.is_none() {
        (demands, is_in_doubt) = match stop.check_turn()? {
            TurnVerdict::Passed => (demands, is_in_doubt),
            TurnVerdict::NotPassed(demands) => (demands, true),
        };
    }
    let mut messages: Vec<_> = demands.iter().map(|demand| demand.summary.clone()).collect();
    // Background work may still change the files, so a success is announced at the Stop that follows it.
    let successes = if turn.waits_for.is_some() { Vec::new() } else { stop.take_successes()? };
    if demands.is_empty() {
        stop.release(waits_for.or(turn.will_wake.then_some("its wake-up")));
        messages.extend(stop.report(successes, hand_written, is_in_doubt));
        if waits_for.is_none() {
            turns::end(stop.state, cx)?;
        }
        // Waiting for its own background work is work.
        if turn.waits_for.is_none() {
            waiting::begin(stop.state, cx);
        }
    } else {
        messages.extend(successes.iter().map(|&index| report::succeeded(&stop.state[index], cx)));
    }
    messages.append(&mut stop.remarks);
    Ok(Decision { demands, messages, log })
}

/// Concerns only the skills that this subagent loaded, or was forked for.
pub fn subagent(state: &mut State, agent: &str, cx: &Context) -> Result<Decision> {
    let mut stop = Stop::new(state, None, cx);
    if stop.is_paused() {
        return Ok(Decision::default());
    }
    stop.runs.retain(|&index| !claims::due(&stop.state[index], Some(agent)).is_empty());
    stop.judge_claims(Some(agent))?;
    stop.finish_runs()?;
    let demands = stop.block(0)?;
    let mut messages: Vec<_> = demands.iter().map(|demand| demand.summary.clone()).collect();
    stop.runs.retain(|&index| stop.state[index].is_paused());
    stop.release(None);
    messages.extend(stop.runs.iter().map(|&index| report::paused(&stop.state[index])));
    messages.append(&mut stop.remarks);
    Ok(Decision { demands, messages, log: Vec::new() })
}

impl<'a> Stop<'a> {
    /// Of the runs that another tool drives, only `driven` takes part.
    fn new(state: &'a mut State, driven: Option<usize>, cx: &'a Context<'a>) -> Self {
        let mut runs = state.select(|live| live.is_owned_by(cx.session()) && live.awaits_report());
        runs.extend(state.own(cx));
        runs.retain(|&index| state[index].external().is_none() && state[index].state.mode != Mode::Turn);
        let order = [RunKind::Skill, RunKind::Steps, RunKind::Tasks];
        runs.sort_by_key(|&index| order.iter().position(|kind| *kind == state[index].run.kind));
        runs.extend(driven);
        Self::of(state, runs, cx)
    }

    fn of(state: &'a mut State, runs: Vec<usize>, cx: &'a Context<'a>) -> Self {
        Self {
            state,
            cx,
            is_held: false,
            is_resting: false,
            demands: Vec::new(),
            remarks: Vec::new(),
            runs,
            confirmed: Vec::new(),
            held_back: Vec::new(),
        }
    }

    fn is_paused(&self) -> bool {
        self.runs.iter().any(|&index| self.state[index].holds_session())
    }

    fn follow_lists(&mut self) -> Result<()> {
        for &index in &self.runs {
            let live = &mut self.state[index];
            if matches!(live.state.mode, Mode::Tasks(_))
                && let Ok(list) = tasks::locate(live, self.cx)?
            {
                live.state.has_unanswered_tick = false;
                tasks::follow(live, list, self.cx)?;
            }
        }
        Ok(())
    }

    /// Asks for the next piece of the first loop that has work left, unless failed checks come first.
    fn continue_loop(&mut self) -> Result<()> {
        let cx = self.cx;
        let is_loop = |live: &LiveRun| {
            live.state.mode.is_looping() && live.external().is_none() && live.is_open(cx.now()) && !live.is_paused()
        };
        let Some(&index) = self.runs.iter().find(|&&index| is_loop(&self.state[index])) else { return Ok(()) };
        if !self.demands.is_empty() || self.is_paused() {
            return Ok(());
        }
        let live = &mut self.state[index];
        let next = match live.state.mode {
            Mode::Tasks(_) => match tasks::list_of(live, cx)? {
                Ok(list) => {
                    live.state.warned = None;
                    let positions = tasks::follow(live, list, cx)?;
                    tasks::offer_next(live, list, &positions, cx)?;
                    demand::for_tasks(live, &overview::list_name(live, cx), list, &positions)
                }
                Err(error) => demand::for_unreadable_list(live, error),
            },
            _ => {
                let limit = AttemptLimit::of(&cx.facts.settings(&live.place)?.limits);
                let position = match approvals::upcoming(live, cx)? {
                    Some(Upcoming::Approval(_) | Upcoming::Rejected(_)) => return Ok(()),
                    Some(Upcoming::Need(unmet)) => Some(unmet.position),
                    Some(Upcoming::Step(position)) => Some(position),
                    None => None,
                };
                demand::for_steps(live, position.zip(overview::next_action(live, cx)?), limit)
            }
        };
        match next {
            Next::Work(demand) => self.demands.push((index, demand)),
            Next::Person(cause, reason) => lifecycle::pause(live, cause, reason, cx.stamp),
        }
        Ok(())
    }

    /// Charges the demands to the limits, and returns them if the limits allow. This is the only place that blocks.
    fn block(&mut self, counter: u64) -> Result<Vec<Demand>> {
        let cx = self.cx;
        let demands = std::mem::take(&mut self.demands);
        if demands.is_empty() || self.is_paused() {
            return Ok(Vec::new());
        }
        let session_blocks = cx.session().map_or(0, |session| self.state.session_mut(session).blocks);
        let mut charges = Vec::new();
        for (index, demand) in &demands {
            let live = &mut self.state[*index];
            let snapshot = if demand.warning.is_none() { Some(snapshots::progress(live, cx)?) } else { None };
            let mark = snapshot.as_ref().map(|snapshot| limits::progress_mark(live, snapshot.as_ref(), counter));
            live.state.blocked_on = snapshot.unwrap_or(live.state.blocked_on.take());
            // A turn is bounded by its attempts, and must be checked however long the loop before it was.
            let session_blocks = if live.state.mode == Mode::Turn { 0 } else { session_blocks };
            let settings = &cx.facts.settings(&live.place)?.limits;
            let counts =
                limits::after_block(live.state.counts, mark, session_blocks, settings, live.state.tasks_at_start);
            match budget::exceeded(live, cx)?.map_or(counts, Err) {
                Ok(counts) => charges.push(counts),
                Err(limit) => {
                    lifecycle::pause(live, PauseCause::Halted, limit, cx.stamp);
                    self.remarks.extend(live.external().map(|_| report::paused(live)));
                    return Ok(Vec::new());
                }
            }
        }
        for ((index, demand), counts) in demands.iter().zip(charges) {
            let live = &mut self.state[*index];
            live.state.counts = counts;
            live.state.released = None;
            live.state.warned = demand.warning.clone().or(live.state.warned.take());
            live.run.log(EventKind::Blocked, None, Some(demand.summary.clone()), cx.stamp);
        }
        if let Some(session) = cx.session() {
            self.state.session_mut(session).blocks += 1;
        }
        Ok(demands.into_iter().map(|(_, demand)| demand).collect())
    }
}
