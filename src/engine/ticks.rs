//! Checking each task when it is ticked, and saying what comes next.

use super::claims::{self, Claim, Failure};
use super::demand::{self, Next};
use super::session::Briefing;
use super::success::{self, Recheck};
use super::{Context, Result, State, overview, report, tasks};
use crate::model::live::{LiveRun, Mode, Tick};
use crate::model::run::RunStatus;
use crate::model::task::TaskList;
use crate::model::text::shorten;

/// What came of the ticks that waited.
#[derive(Default)]
pub(super) struct Outcome {
    /// Checks ran for them, and passed.
    pub checked: bool,
    pub failures: Vec<Failure>,
    /// Why the run was paused instead.
    pub needs_person: Option<String>,
}

fn has_new(live: &LiveRun) -> bool {
    live.ticks().any(|(_, tick)| tick != Tick::Overridden)
}

/// Runs the checks for the ticks that wait, finishes the run if it is done, and offers the next task.
/// Ticks that have failed are checked again only along with new ones, or if `again` asks for it.
pub(super) fn settle(
    live: &mut LiveRun,
    list: &TaskList,
    positions: &[usize],
    again: bool,
    cx: &Context,
) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let waiting: Vec<_> = live.ticks().map(|(position, _)| position).collect();
    if !waiting.is_empty() && (again || has_new(live)) && cx.here.may_run_checks {
        let claim = Claim::bare(waiting);
        match claims::judge(live, &claim, cx)? {
            Ok(judgement) => {
                outcome.checked = judgement.verdict.passed && judgement.verdict.saw_anything();
                outcome.failures.extend(claims::conclude(live, &claim, judgement, cx)?);
            }
            Err(reason) => outcome.needs_person = Some(reason),
        }
    }
    match success::finish(live, cx)? {
        Some(Recheck::Failed(failures)) => outcome.failures.extend(failures),
        Some(Recheck::NeedsPerson(reason)) => outcome.needs_person = Some(reason),
        _ => {}
    }
    if cx.session().is_some() {
        tasks::offer_next(live, list, positions, cx)?;
    }
    live.state.has_unanswered_tick = false;
    Ok(outcome)
}

/// What the agent is to do now, when no check has just failed.
pub(super) fn instruction(live: &LiveRun, list: &TaskList, positions: &[usize], cx: &Context) -> String {
    if live.run.status == RunStatus::Succeeded {
        return format!("{} are done. Nothing is left, so end your turn.", live.run.tally());
    }
    if live.is_paused() {
        return format!("Run {} is {}. End your turn, and say why.", live.run.headline(), live.run.condition());
    }
    if let Some((position, _)) = live.ticks().find(|(_, tick)| *tick == Tick::Overridden) {
        return demand::for_failed_tick(live, position);
    }
    match demand::for_tasks(live, &overview::list_name(live, cx), list, positions) {
        Next::Work(demand) => demand.instruction,
        Next::Person(..) => format!("{} are done, and no other can be done now. End your turn.", live.run.tally()),
    }
}

/// The main agent's tools have run. If they ticked a task of its loop, that is checked now.
pub fn after_tools(state: &mut State, cx: &Context) -> Result<Briefing> {
    let mut briefing = Briefing::default();
    let is_held = state.own(cx).into_iter().any(|index| state[index].holds_session());
    let is_own_loop = |live: &LiveRun| {
        let is_wanted = live.is_open(cx.now()) || live.awaits_report();
        matches!(live.state.mode, Mode::Tasks(_)) && live.is_owned_by(cx.session()) && is_wanted
    };
    for index in state.select(is_own_loop) {
        let live = &mut state[index];
        // A list can be broken between two edits. If it still is at Stop, that says so.
        let Ok(list) = tasks::locate(live, cx)? else { continue };
        if !live.state.has_unanswered_tick && !tasks::has_news(live, list) && !has_new(live) {
            continue;
        }
        let positions = tasks::follow(live, list, cx)?;
        if is_held {
            continue;
        }
        let outcome = settle(live, list, &positions, false, cx)?;
        for failure in &outcome.failures {
            match demand::for_failure(live, failure) {
                Some(demand) => {
                    briefing.for_agent.push(demand.instruction);
                    briefing.for_person.push(demand.summary);
                }
                None => briefing.for_person.push(shorten(&failure.verdict.explain(), 1500).into_owned()),
            }
        }
        if outcome.failures.is_empty() || live.is_paused() {
            let passed = if outcome.checked { "The checks passed. " } else { "" };
            briefing.for_agent.push(format!("{passed}{}", instruction(live, list, &positions, cx)));
        }
        briefing.for_person.extend(live.is_paused().then(|| report::paused(live)));
    }
    Ok(briefing)
}
