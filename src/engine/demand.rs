//! What a Stop asks of the agent.

use super::claims::{Failure, Sequel};
use super::limits::{self, AttemptLimit};
use super::{deferral, task_names, tasks};
use crate::error::Error;
use crate::model::live::{LiveRun, Mode, PauseCause};
use crate::model::run::{RunKind, StepStatus};
use crate::model::task::TaskList;
use crate::model::text::{count, one_line};

const QUOTE_BUDGET: usize = 2400;

/// A reason to send the agent back to work.
#[derive(Debug, Clone, PartialEq)]
pub struct Demand {
    /// For the agent.
    pub instruction: String,
    /// For the person and the event log.
    pub summary: String,
    /// Set when the block is given once for some trouble, rather than to get on with the work.
    pub warning: Option<String>,
}

/// What a loop that is not done calls for.
#[derive(Debug, Clone, PartialEq)]
pub enum Next {
    Work(Demand),
    /// The agent cannot put it right.
    Person(PauseCause, String),
}

impl Demand {
    pub fn new(instruction: String, summary: String) -> Self {
        Self { instruction, summary, warning: None }
    }

    pub fn once(self, warning: &str) -> Self {
        Self { warning: Some(warning.to_owned()), ..self }
    }
}

/// `None` if the run has paused instead.
pub fn for_failure(live: &LiveRun, failure: &Failure) -> Option<Demand> {
    let Sequel::Retry { failures, of } = failure.sequel else { return None };
    let subject = failure.subject(&live.run);
    let attempt = of.map_or(format!("attempt {failures}"), |of| format!("attempt {failures} of {of}"));
    let standing = match live.run.kind {
        RunKind::Turn => "The project's checks must pass before it ends",
        _ if failure.had_completed => "They must hold on the files as they are now",
        RunKind::Tasks => "The tick does not count yet",
        RunKind::Skill => "The skill is not done",
        RunKind::Steps => "The step is not done",
    };
    let remedy = match live.state.mode {
        Mode::Tasks(_) => after_failed_tick(live, failure.positions[0]),
        _ => "fix the cause and end your turn, and they will run again.".to_owned(),
    };
    let instruction =
        format!("Checks failed for {subject} ({attempt}). {standing}: {remedy}\n\n{}", failure.verdict.explain());
    Some(Demand::new(
        instruction,
        format!("✗ Checks failed for {subject} ({attempt}): {}", failure.verdict.failed_names()),
    ))
}

fn after_failed_tick(live: &LiveRun, position: usize) -> String {
    let task = task_names::argument(&live.run, position);
    format!(
        "fix the cause, then run `pipeline step complete {task}` to have it checked again. If it cannot be done, \
         undo its changes, mark it as open again, and run `pipeline step defer {task} --reason \"<why>\"`."
    )
}

/// For a tick whose failure the agent has heard of before.
pub fn for_failed_tick(live: &LiveRun, position: usize) -> String {
    let name = one_line(&live.run.steps[position].name, 100);
    format!("Task \"{name}\" has not passed its checks: {}", after_failed_tick(live, position))
}

/// Why a loop with nothing left to offer has not succeeded.
fn stuck(live: &LiveRun) -> Next {
    if let Some(deferred) = deferral::summary(live) {
        return Next::Person(PauseCause::Deferred, deferred);
    }
    let skipped = live.run.steps.iter().find(|step| !step.optional && step.status == StepStatus::Skipped);
    let reason =
        live.run.implied_status().1.or_else(|| Some(format!("required step \"{}\" was skipped", skipped?.name)));
    let remedy = match live.run.kind {
        RunKind::Tasks => "put the task back or skip it with `pipeline step skip`, and then resume",
        _ => "do that step again before resuming",
    };
    let reason = reason.as_deref().unwrap_or("no step is left to offer");
    Next::Person(PauseCause::Halted, format!("nothing more can be done: {reason}; {remedy}"))
}

/// For a looping pipeline. `next` is the step to work on, with how that is done.
pub fn for_steps(live: &LiveRun, next: Option<(usize, String)>, limit: AttemptLimit) -> Next {
    let run = &live.run;
    let Some((position, next_action)) = next else { return stuck(live) };
    if let Some(reason) = limits::out_of_attempts(live, position, limit) {
        return Next::Person(PauseCause::Halted, reason);
    }
    Next::Work(Demand::new(
        format!("Pipeline run {} is not finished. {next_action}", run.headline()),
        format!("Pipeline {}: {}, next {}", run.title(), run.tally(), one_line(&run.steps[position].name, 100)),
    ))
}

pub fn for_tasks(live: &LiveRun, file: &str, list: &TaskList, positions: &[usize]) -> Next {
    let run = &live.run;
    let next = tasks::next(live, list, positions);
    let Some(first) = next.first().map(|&index| &list.tasks[index]) else { return stuck(live) };
    let quotes: Vec<_> = next.iter().map(|&index| list.quote(&list.tasks[index], QUOTE_BUDGET / next.len())).collect();
    let what = match next.len() {
        1 => "the next task".to_owned(),
        many => format!("the next {}, which may be done in parallel", count(many, "task")),
    };
    let when = if next.len() == 1 { "When it is done" } else { "As each is done" };
    Next::Work(Demand::new(
        format!(
            "{} are done. Do {what} ({file}, line {}):\n\n{}\n\n{when}, {} and go on to the next. \
             If it cannot be done, run `pipeline step defer {} --reason \"<why>\"`.",
            run.tally(),
            first.line,
            quotes.join("\n"),
            list.how_to_tick(),
            task_names::argument(run, positions[next[0]])
        ),
        format!("{}: {}, next {}", run.title(), run.tally(), one_line(&first.name, 100)),
    ))
}

/// A list that cannot be read is never taken for finished. The agent gets one chance to mend it.
pub fn for_unreadable_list(live: &LiveRun, error: &Error) -> Next {
    const WARNING: &str = "unreadable list";
    let cause = format!("the task list cannot be read: {}", error.message);
    if live.state.warned.as_deref() == Some(WARNING) {
        return Next::Person(PauseCause::Halted, cause);
    }
    let instruction = format!(
        "The task list cannot be read: {error}\n\n\
         Put it right, with every task that it had, and carry on. Otherwise the run will pause."
    );
    Next::Work(Demand::new(instruction, format!("{}: {cause}", live.run.title())).once(WARNING))
}
