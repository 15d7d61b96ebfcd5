//! `maxCostUsd` and `maxMinutes`: the limits that can also end a turn midway.

use super::{Context, Result, State, lifecycle, report};
use crate::model::live::{LiveRun, Mode, PauseCause, Spending};
use crate::model::run::RunStatus;
use crate::model::time::Millis;

const MINUTE: i64 = 60_000;

/// A turn outside any run is a person's to watch.
fn has_budget(live: &LiveRun) -> bool {
    live.state.mode != Mode::Turn && live.run.status != RunStatus::Paused
}

/// The reason to pause, if the run has used up a budget since it began or was resumed.
pub(super) fn exceeded(live: &LiveRun, cx: &Context) -> Result<Option<String>> {
    if !has_budget(live) {
        return Ok(None);
    }
    let limits = &cx.facts.settings(&live.place)?.limits;
    let worked = live.run.elapsed(cx.now()) - live.state.forgiven.time;
    if let Some(minutes) = limits.max_minutes.filter(|&minutes| worked >= Millis(i64::from(minutes) * MINUTE)) {
        return Ok(Some(format!("it has worked for {worked}, and may work for {minutes} min (maxMinutes)")));
    }
    let Some(most) = limits.max_cost_usd else { return Ok(None) };
    let spent = cx.facts.cost(live.run.run_id)? - live.state.forgiven.usd;
    Ok((spent >= most).then(|| format!("it has cost about ${spent:.2}, and may cost ${most:.2} (maxCostUsd)")))
}

/// For `resume`.
pub(super) fn renew(live: &mut LiveRun, cx: &Context) -> Result<()> {
    live.state.forgiven = Spending { usd: cx.facts.cost(live.run.run_id)?, time: live.run.elapsed(cx.now()) };
    Ok(())
}

/// Whether `enforce` has anything to decide for the session.
pub fn is_watched(state: &State, cx: &Context) -> Result<bool> {
    for live in state.own(cx).into_iter().map(|index| &state[index]) {
        let limits = &cx.facts.settings(&live.place)?.limits;
        let is_set = limits.max_cost_usd.is_some() || limits.max_minutes.is_some();
        if live.state.must_end_turn || (is_set && has_budget(live)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Pauses the session's runs that have used up a budget. If there are any, says why the calling agent must stop now.
pub fn enforce(state: &mut State, cx: &Context) -> Result<Option<String>> {
    let mut lines = Vec::new();
    for index in state.own(cx) {
        let live = &mut state[index];
        let reason = exceeded(live, cx)?;
        if reason.is_none() && !live.state.must_end_turn {
            continue;
        }
        if let Some(reason) = reason {
            lifecycle::pause(live, PauseCause::Halted, reason, cx.stamp);
            lifecycle::release(live, &live.run.condition(), cx.stamp);
        }
        // Stopping a subagent does not stop the agent that started it.
        live.state.must_end_turn = !cx.here.is_main_agent_here;
        lines.push(report::paused(live));
    }
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}
