//! A run's failures, in the room that the summary leaves.

use super::Page;
use crate::app::Summary;
use crate::model::event::EventKind;
use crate::model::run::{Attempt, Run, RunStatus, StepStatus};
use crate::model::text::{count, listed};
use crate::model::verdict::{CheckResult, Outcome};
use crate::model::wrap::brief;

/// The gap and the title before the failures, and the gap and the two hints after them.
const FRAME: usize = 5;

/// Of the hint about `diff`, without its step.
const HINT_WIDTH: usize = 38;

/// A step's last failure.
struct Failure<'a> {
    position: usize,
    attempt: &'a Attempt,
    /// The step has not completed since.
    stands: bool,
}

pub fn section(page: &mut Page, summary: &Summary, room: usize) {
    let run = &summary.live().run;
    let failures = failures(run);
    let release =
        run.events.iter().rfind(|event| event.kind == EventKind::Released).and_then(|last| last.detail.as_ref());
    let release = release.filter(|_| run.status == RunStatus::Running);
    let Some(mut room) = room.checked_sub(FRAME + usize::from(release.is_some())).filter(|room| *room > 0) else {
        let failed = count(failures.len(), "step");
        return page.paragraph("", &format!("{failed} had failures: `pipeline show {} --full`", run.run_id.short()), 1);
    };
    if !failures.is_empty() {
        page.gap();
        page.title("Failures");
    }
    let shown = if failures.len() <= room { failures.len() } else { room.saturating_sub(1) };
    for (index, failure) in failures.iter().enumerate().take(shown) {
        // What one leaves unused goes to the next.
        let share = if shown < failures.len() { 1 } else { room.div_ceil(shown - index) };
        let before = page.height();
        describe(page, run, failure, share);
        room = room.saturating_sub(page.height() - before);
    }
    if shown < failures.len() {
        page.paragraph("  ", &format!("{} not shown", count(failures.len() - shown, "step")), 1);
    }
    page.gap();
    release.iter().for_each(|reason| page.paragraph("", &format!("The agent was last let go: {reason}"), 1));
    hints(page, summary);
}

/// Those that still stand come first.
fn failures(run: &Run) -> Vec<Failure<'_>> {
    let of_step = |position: usize| {
        let step = &run.steps[position];
        let attempt = step.attempts.iter().rfind(|attempt| attempt.status == StepStatus::Failed)?;
        Some(Failure { position, attempt, stands: step.status != StepStatus::Completed })
    };
    let mut failures: Vec<_> = (0..run.steps.len()).filter_map(of_step).collect();
    failures.sort_by_key(|failure| !failure.stands);
    failures
}

fn describe(page: &mut Page, run: &Run, failure: &Failure, lines: usize) {
    let Failure { position, attempt, stands } = *failure;
    let step = &run.steps[position];
    let name = brief(&step.name, page.width() * 3 / 8);
    let number = attempt.number.unwrap_or_default();
    let since = if stands { "" } else { ", since mended" };
    let own = run.checks.iter().filter(|record| record.step == position && record.attempt == attempt.number);
    let failed: Vec<_> = own.map(|record| &record.result).filter(|result| result.outcome.blocks()).collect();
    let output = failed.iter().flat_map(|result| &result.output).flat_map(|output| output.lines());
    let output: Vec<_> = output.filter(|line| !line.trim().is_empty()).collect();

    // The output says more than "it exited with status 1".
    let speaks_for_itself = |result: &&CheckResult| result.outcome == Outcome::Failed && result.output.is_some();
    let cause = if !output.is_empty() && failed.iter().all(speaks_for_itself) {
        Some(format!("{} failed", listed(failed.iter().map(|result| result.name.clone()), 3)))
    } else {
        attempt.errors.last().map(|error| error.message.clone()).or(attempt.reason.clone())
    };
    let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();

    let before = page.height();
    let most = if output.is_empty() { lines } else { lines.div_ceil(4) };
    page.marked("✗", &format!("{name} (attempt {number}{since}){cause}"), most);
    quote(page, &output, lines.saturating_sub(page.height() - before));
}

/// The first failure is at the top of what was kept of an output, and the runner's summary at the end.
fn quote(page: &mut Page, output: &[&str], room: usize) {
    if output.len() <= room || room < 3 {
        return output.iter().take(room).for_each(|line| page.quote(line));
    }
    let last = (room - 1).div_ceil(3);
    let first = room - 1 - last;
    output[..first].iter().for_each(|line| page.quote(line));
    page.quote(&format!("… {} left out", count(output.len() - first - last, "line")));
    output[output.len() - last..].iter().for_each(|line| page.quote(line));
}

fn hints(page: &mut Page, summary: &Summary) {
    let run = &summary.live().run;
    let id = run.run_id.short();
    page.paragraph("", &format!("Every attempt, check and event: `pipeline show {id} --full`"), 1);
    // Without a count its snapshots are gone, and `diff` would fail.
    if summary.changed_files.is_some_and(|files| files > 0) {
        let marked = run.steps.iter().position(|step| step.passed_by_changing_tests());
        let step = marked.map(|position| format!(" --step {}", summary.argument(position)));
        let step = step.filter(|step| step.len() + HINT_WIDTH <= page.width()).unwrap_or_default();
        page.paragraph("", &format!("What changed: `pipeline diff {id}{step}`"), 1);
    }
}
