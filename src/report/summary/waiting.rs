//! What a run waits for, and what the person can do about it.

use super::Page;
use crate::app::Summary;
use crate::model::live::{LiveRun, Mode, PauseCause};
use crate::model::run::{RunKind, RunStatus};
use crate::model::time::Timestamp;
use crate::model::wrap::brief;
use crate::report::table::{Cell, local_time};

const MOST_DEFERRED: usize = 12;
/// Up to this many deferred tasks get a second line for their reasons.
const FEW_DEFERRED: usize = 3;

/// Whether a running run stands still, at a usage limit or until a person answers.
pub(super) fn is_waiting(live: &LiveRun) -> bool {
    live.run.status == RunStatus::Running && (live.run.waiting_at.is_some() || live.state.limit_resets_at.is_some())
}

pub fn waits_for_person(summary: &Summary) -> bool {
    let live = summary.live();
    let is_at_limit = live.state.limit_resets_at.is_some_and(|time| time > summary.now);
    let waits = live.is_paused() || (is_waiting(live) && !is_at_limit) || !summary.deferred.is_empty();
    let waits = waits || summary.overview.awaited_approval.is_some();
    waits && !live.run.has_ended() && !live.run.imported
}

pub(super) fn mark(live: &LiveRun) -> &'static str {
    match live.run.status {
        RunStatus::Running if !is_waiting(live) => "▶",
        RunStatus::Running | RunStatus::Paused => "⏸",
        RunStatus::Succeeded => "✓",
        RunStatus::Failed => "✗",
        RunStatus::Abandoned | RunStatus::Cancelled => "-",
    }
}

pub(super) fn section(page: &mut Page, summary: &Summary) {
    if waits_for_person(summary) {
        page.gap();
        page.title("Waiting for you");
    } else if is_waiting(summary.live()) && !summary.live().run.imported {
        page.gap();
        page.title("Waiting");
    }
    items(page, summary);
}

pub(super) fn items(page: &mut Page, summary: &Summary) {
    let live = summary.live();
    if live.run.has_ended() {
        return;
    }
    if live.is_paused() && (live.state.pause != Some(PauseCause::Deferred) || summary.deferred.is_empty()) {
        page.paragraph("  ", &format!("Paused: {}", live.run.reason.as_deref().unwrap_or("no reason was given")), 4);
    }
    if live.run.imported {
        return;
    }
    if summary.overview.awaited_approval.is_some() && !live.is_paused() {
        summary.overview.next_action.iter().for_each(|how| page.paragraph("  ", how, 5));
    }
    page.paragraph("  ", &standstill(summary).unwrap_or_default(), 3);
    let lines = if summary.deferred.len() <= FEW_DEFERRED { 2 } else { 1 };
    for (&position, reason) in summary.deferred.iter().take(MOST_DEFERRED) {
        let name = brief(&live.run.steps[position].name, page.width() * lines / 3);
        page.paragraph("  ", &format!("Deferred \"{name}\": {reason}"), lines);
    }
    if summary.deferred.len() > MOST_DEFERRED {
        page.paragraph("  ", &format!("and {} more", summary.deferred.len() - MOST_DEFERRED), 1);
    }
    ways_out(page, summary);
}

fn ways_out(page: &mut Page, summary: &Summary) {
    let live = summary.live();
    let waits_for_tasks = live.state.pause == Some(PauseCause::Deferred) && matches!(live.state.mode, Mode::Tasks(_));
    if let Some(&first) = summary.deferred.keys().next().filter(|_| waits_for_tasks) {
        let (id, task) = (live.run.run_id.short(), summary.argument(first));
        page.paragraph("  ", &format!("To try again: `pipeline resume {id}`"), 2);
        page.paragraph("  ", &format!("To do without: `pipeline step skip {task} --run {id} --reason TEXT`"), 4);
    } else if live.is_paused() {
        summary.overview.next_action.iter().for_each(|way_out| page.paragraph("  ", way_out, 5));
    }
}

fn standstill(summary: &Summary) -> Option<String> {
    let live = summary.live();
    match (live.state.limit_resets_at, live.run.waiting_at.filter(|_| !live.is_paused())) {
        (Some(time), _) if time > summary.now => Some(format!("A usage limit resets at {}.", local_time(time))),
        (Some(time), _) => Some(format!("A usage limit was reset at {}, so the agent can go on.", local_time(time))),
        (None, Some(_)) if summary.overview.has_owner_left => {
            Some(format!("Its session has ended. To go on, ask an agent to run `{}`.", live.adoption_command()))
        }
        (None, Some(since)) => {
            Some(format!("The agent has waited for a prompt or an answer since {}.", local_time(since)))
        }
        (None, None) => None,
    }
}

/// For Claude Code's status bar.
pub fn status_line(live: &LiveRun, now: Timestamp) -> String {
    let run = &live.run;
    let (done, all) = run.progress();
    let step = run.current_step().filter(|_| !matches!(run.kind, RunKind::Skill | RunKind::Turn));
    let state = match live.state.limit_resets_at.filter(|time| *time > now) {
        _ if run.status != RunStatus::Running => Some(brief(&run.condition(), 50)),
        Some(time) => Some(format!("usage limit until {}", time.local().format("%a %H:%M"))),
        None if is_waiting(live) => Some("waiting for you".to_owned()),
        None => step.map(|position| brief(&run.steps[position].name, 40)),
    };
    let parts = [
        Some(format!("{} {} {done}/{all}", mark(live), brief(&run.title(), 30))),
        state,
        Some(run.elapsed(now).to_string()),
        run.usage.as_ref().and_then(|usage| usage.cost_usd).map(|cost| Cell::Cost(cost).to_string()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}
