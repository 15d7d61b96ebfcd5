//! A run on one screen: where it stands, what waits for the person, and each step.

mod failures;
mod json;
mod page;
mod steps;
mod waiting;

pub use json::json;
use page::Page;
pub(super) use steps::TESTS_ONLY;
pub use waiting::{status_line, waits_for_person};

use super::table::{Cell, Screen, local_time};
use crate::app::Summary;
use crate::model::live::PauseCause;
use crate::model::run::{RunKind, RunStatus};
use crate::model::text::{count, one_line};

/// A run of up to `SHORT_RUN` steps takes no more lines than this, which leaves one of forty for the prompt.
const SCREENFUL: usize = 39;
const SHORT_RUN: usize = 12;
const MOST_OTHER_RUNS: usize = 10;

/// For `status`.
pub fn status(summary: &Summary, screen: Screen) -> String {
    let mut page = Page::new(screen);
    heading(&mut page, summary);
    waiting::section(&mut page, summary);
    steps::table(&mut page, summary, steps::Form::Folded);
    outlook(&mut page, summary);
    page.text()
}

/// For `show`. The summary must have the run's checks and events.
pub fn with_failures(summary: &Summary, screen: Screen) -> String {
    let mut page = Page::new(screen);
    heading(&mut page, summary);
    waiting::section(&mut page, summary);
    steps::table(&mut page, summary, steps::Form::BeforeFailures);
    let is_short = summary.live().run.steps.len() <= SHORT_RUN;
    let room = if is_short { SCREENFUL.saturating_sub(page.height()) } else { SCREENFUL };
    failures::section(&mut page, summary, room);
    page.text()
}

/// For `status --all`: one work tree's runs, without their steps.
pub fn work_tree(name: &str, summaries: &[Summary], screen: Screen) -> String {
    let mut page = Page::new(screen);
    page.title(name);
    for summary in summaries {
        page.marked(waiting::mark(summary.live()), &headline(summary), 2);
        if !summary.is_from_file {
            page.paragraph("  ", &totals(summary), 2);
        }
        waiting::items(&mut page, summary);
        summary.overview.outdated.iter().for_each(|why| page.paragraph("  ", &format!("Outdated: {why}"), 2));
        page.paragraph("  ", &steps::tests_only_steps(summary), 2);
    }
    if summaries.is_empty() {
        page.paragraph("  ", "no run", 1);
    }
    page.text()
}

fn headline(summary: &Summary) -> String {
    let live = summary.live();
    let run = &live.run;
    let name = match summary.is_from_file {
        true => format!("written by hand in the current-run file ({})", run.tally()),
        false => run.headline(),
    };
    match run.status {
        RunStatus::Running if waiting::is_waiting(live) => format!("Run {name} is waiting"),
        RunStatus::Running | RunStatus::Paused => format!("Run {name} is {}", run.status),
        RunStatus::Succeeded | RunStatus::Failed => format!("Run {name} {}", run.condition()),
        RunStatus::Abandoned | RunStatus::Cancelled => format!("Run {name} was {}", run.condition()),
    }
}

fn heading(page: &mut Page, summary: &Summary) {
    let run = &summary.live().run;
    page.marked(waiting::mark(summary.live()), &headline(summary), 3);
    if let Some(label) = run.label.as_deref().filter(|_| run.kind != RunKind::Tasks) {
        page.paragraph("  ", label, 1);
    }
    if !summary.is_from_file {
        let by = run.user.as_ref().map(|user| format!(" by {user}")).unwrap_or_default();
        let on = run.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
        let verb = if run.imported { "Imported; started" } else { "Started" };
        page.paragraph("  ", &format!("{verb} {}{by}{on}", local_time(run.started_at)), 1);
        page.paragraph("  ", &totals(summary), 1);
    }
    summary.overview.evidence.iter().for_each(|evidence| page.paragraph("  ", &format!("Evidence: {evidence}"), 4));
    summary.overview.outdated.iter().for_each(|why| page.marked("!", &format!("Outdated: {why}"), 3));
}

fn totals(summary: &Summary) -> String {
    let run = &summary.live().run;
    let cost = run.usage.as_ref().map(|usage| match usage.cost_usd {
        Some(dollars) => format!("about {} at list price", Cell::Cost(dollars)),
        None => "cost unknown".to_owned(),
    });
    let files = summary.changed_files.map(|files| format!("{} changed", count(files, "file")));
    let parts = [Some(format!("{} of work", run.elapsed(summary.now))), cost, files];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// What comes next, and how much of the limits is left for it.
fn outlook(page: &mut Page, summary: &Summary) {
    let overview = &summary.overview;
    let (live, limits) = (&overview.live, &overview.limits);
    page.gap();
    if !live.is_paused() && overview.awaited_approval.is_none() {
        overview.next_action.iter().for_each(|next| page.paragraph("", next, 6));
    }
    overview.unrecorded.iter().for_each(|unrecorded| page.paragraph("", &format!("List: {unrecorded}"), 3));
    let is_open = live.is_open(summary.now);
    let is_stopped = matches!(live.state.pause, Some(PauseCause::Halted | PauseCause::Deferred));
    if live.state.mode.is_looping() && is_open && !is_stopped {
        let left = |limit: u32, used: u32| format!("{} of {limit}", limit.saturating_sub(used));
        let blocks = live.state.counts.blocks.max(overview.session_blocks);
        let continuations = left(limits.iterations(live.state.tasks_at_start), blocks);
        let stalls = left(limits.max_stalls, live.state.counts.stalls);
        let attempts = left(limits.max_attempts, live.run.current_step().map_or(0, |position| live.failures(position)));
        page.paragraph(
            "",
            &format!("Left: {continuations} continuations, {stalls} without progress, {attempts} attempts"),
            2,
        );
    }
    if let Some(owner) = live.owner.as_deref().filter(|_| is_open && !live.is_paused()) {
        page.paragraph("", &format!("Session: {}", one_line(owner, 80)), 1);
    }
    if let Some(earlier) = &summary.earlier {
        let id = earlier.run_id.short();
        page.paragraph(
            "",
            &format!("Last run of steps or tasks: {}, {}; `pipeline show {id}`", earlier.headline(), earlier.status),
            2,
        );
    }
    for other in overview.also_open.iter().rev().take(MOST_OTHER_RUNS) {
        page.paragraph("", &format!("Also open: {}, {}", other.headline(), other.condition()), 1);
    }
    if let Some(more) = overview.also_open.len().checked_sub(MOST_OTHER_RUNS).filter(|more| *more > 0) {
        page.paragraph("", &format!("and {more} more; `pipeline status --all` has them all"), 1);
    }
}
