//! A line for each step, and under it at most one more for what a person should know of it.

use std::ops::Range;

use super::Page;
use crate::app::Summary;
use crate::model::run::{Evidence, RunKind, Step, StepStatus};
use crate::model::text::listed;
use crate::model::wrap::brief;
use crate::report::table::{Cell, TerminalTable};

/// A longer run has its uneventful stretches folded.
const MOST_UNFOLDED: usize = 24;
/// How many steps stay in view on each side of the current one.
const CONTEXT: usize = 3;
/// More steps than this that passed by changing tests get one line for all.
const MOST_MARKS_EXPLAINED: usize = 3;
const SHARES: &str = "shares its changes with";
pub const TESTS_ONLY: &str = "passed after only test files were changed";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Folded,
    /// Every step, and no errors, as those follow.
    BeforeFailures,
}

struct Row {
    /// More than one if they are folded.
    positions: Range<usize>,
    mark: &'static str,
    outcome: &'static str,
    note: Option<String>,
}

pub fn table(page: &mut Page, summary: &Summary, form: Form) {
    let run = &summary.live().run;
    let rows = (0..run.steps.len()).map(|position| row(summary, position, form));
    let rows =
        if form == Form::Folded && run.steps.len() > MOST_UNFOLDED { fold(rows, summary) } else { rows.collect() };
    let noun = if run.kind == RunKind::Tasks { "TASK" } else { "STEP" };
    let mut table = TerminalTable::new(&["", noun, "OUTCOME", "TRIES", "TIME", "COST", "FILES"])
        .optional(&["TRIES", "COST", "FILES", "TIME"])
        .with_single_lines();
    let has_retries = run.steps.iter().any(|step| step.attempts_made() > 1);
    for row in &rows {
        let steps = &run.steps[row.positions.clone()];
        let alone = steps.first().filter(|_| steps.len() == 1);
        let name = alone.map_or_else(|| format!("({} more)", steps.len()), name);
        let times = row.positions.clone().filter_map(|position| summary.time_of(position));
        table.row(&[
            Cell::Word(row.mark),
            Cell::Text(&name),
            Cell::Word(row.outcome),
            alone.map(Step::attempts_made).filter(|&tries| has_retries && tries > 0).into(),
            times.reduce(|sum, time| sum + time).into(),
            Cell::cost(cost(steps)),
            alone.and_then(Step::changed_files).into(),
        ]);
    }
    let text = table.text(page.screen);
    let mut lines = text.lines();
    let Some(headings) = lines.next() else { return };
    page.gap();
    page.row(headings);
    let has_legend = rows.iter().filter(|row| row.mark == "!").count() > MOST_MARKS_EXPLAINED;
    for (line, row) in lines.zip(&rows) {
        page.row(line);
        row.note.iter().filter(|_| !has_legend || row.mark != "!").for_each(|note| page.paragraph("   ↳ ", note, 1));
    }
    if has_legend {
        page.marked("!", &format!("means: {TESTS_ONLY}"), 1);
    }
}

fn name(step: &Step) -> String {
    let is_open = matches!(step.status, StepStatus::Pending | StepStatus::InProgress | StepStatus::Failed);
    format!("{}{}", step.name, if step.optional && is_open { " (optional)" } else { "" })
}

/// Unknown if any attempt used a model that has no price.
pub(super) fn cost(steps: &[Step]) -> Option<f64> {
    let usages = steps.iter().flat_map(|step| &step.attempts).flat_map(|attempt| &attempt.usage);
    usages.map(|usage| usage.cost_usd).reduce(|sum, cost| Some(sum? + cost?))?
}

fn row(summary: &Summary, position: usize, form: Form) -> Row {
    let live = summary.live();
    let step = &live.run.steps[position];
    let last = step.attempts.last();
    let is_awaited = summary.overview.awaited_approval == Some(position);
    let (mark, outcome) = match (step.status, last.and_then(|attempt| attempt.evidence)) {
        _ if is_awaited => ("⏸", "to approve"),
        (StepStatus::Completed, None) => ("~", "done before"),
        (StepStatus::Completed, Some(Evidence::Claimed)) => ("~", "claimed"),
        (StepStatus::Completed, Some(evidence)) if step.passed_by_changing_tests() => ("!", evidence.as_str()),
        (StepStatus::Completed, Some(evidence)) => ("✓", evidence.as_str()),
        (StepStatus::Failed, Some(Evidence::Rejected)) => ("✗", "rejected"),
        (StepStatus::Failed, _) => ("✗", "failed"),
        (StepStatus::Skipped, _) => ("-", "skipped"),
        (StepStatus::InProgress, _) if live.run.has_ended() => ("-", "stopped"),
        (StepStatus::InProgress, _) => (super::waiting::mark(live), "in progress"),
        (StepStatus::Pending, _) if summary.deferred.contains_key(&position) => ("⏸", "deferred"),
        (StepStatus::Pending, _) => ("·", "pending"),
    };
    Row { positions: position..position + 1, mark, outcome, note: note(summary, position, outcome, form) }
}

/// The weightiest thing that there is to say.
fn note(summary: &Summary, position: usize, outcome: &str, form: Form) -> Option<String> {
    let run = &summary.live().run;
    let step = &run.steps[position];
    let ended = step.attempts.iter().rfind(|attempt| attempt.status != StepStatus::InProgress)?;
    let why = ended.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let is_decision = matches!(outcome, "approved" | "rejected" | "skipped");
    if let Some(user) = ended.decided_by.as_ref().filter(|_| is_decision) {
        return Some(format!("{outcome} by {user}{why}"));
    }
    if let Some(rejection) = step.rejection() {
        return Some(format!("earlier, {rejection}"));
    }
    match step.status {
        StepStatus::Completed if summary.overview.awaited_approval == Some(position) => {
            Some("it was approved, and files have changed since".to_owned())
        }
        StepStatus::Completed if step.passed_by_changing_tests() => Some(TESTS_ONLY.to_owned()),
        StepStatus::Completed => {
            let mut following = (position + 1..run.steps.len()).take(MOST_UNFOLDED);
            let other = following.find(|&other| run.steps_share_changes(position, other))?;
            Some(format!("{SHARES} \"{}\"", run.steps[other].name))
        }
        StepStatus::Skipped => ended.reason.clone().filter(|reason| reason != "optional" || !step.optional),
        StepStatus::Failed | StepStatus::InProgress if ended.status == StepStatus::Failed && form == Form::Folded => {
            let cause = ended.errors.last().map_or(why, |error| format!(": {}", error.message));
            Some(format!("attempt {} failed{cause}", ended.number?))
        }
        _ => None,
    }
}

/// Makes one row of neighbours that have the same outcome and nothing to say, away from the current step.
fn fold(rows: impl Iterator<Item = Row>, summary: &Summary) -> Vec<Row> {
    let steps = &summary.live().run.steps;
    let is_under_way = |step: &Step| step.status == StepStatus::InProgress;
    let current = steps.iter().position(is_under_way).or(summary.live().run.current_step()).unwrap_or(steps.len());
    let is_plain = |row: &Row| {
        row.note.as_ref().is_none_or(|note| note.starts_with(SHARES)) && row.positions.start.abs_diff(current) > CONTEXT
    };
    let mut folded: Vec<Row> = Vec::new();
    for row in rows {
        match folded.last_mut().filter(|last| is_plain(last) && is_plain(&row) && last.outcome == row.outcome) {
            Some(last) => *last = Row { positions: last.positions.start..row.positions.end, note: None, ..row },
            None => folded.push(row),
        }
    }
    folded
}

/// For where the steps are not listed. Empty if there is none.
pub fn tests_only_steps(summary: &Summary) -> String {
    let marked = summary.live().run.steps.iter().filter(|step| step.passed_by_changing_tests());
    let names = listed(marked.map(|step| format!("\"{}\"", brief(&step.name, 40))), 3);
    if names.is_empty() { names } else { format!("{names} {TESTS_ONLY}") }
}
