//! What a Stop asks of the agent.

use super::claims::{Failure, Sequel};
use super::limits::{self, AttemptLimit};
use crate::error::Error;
use crate::model::live::LiveRun;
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
    Person(String),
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
        _ if failure.had_completed => "They must hold on the files as they are now",
        RunKind::Tasks => "The tick does not count yet",
        RunKind::Skill => "The skill is not done",
        RunKind::Steps | RunKind::Turn => "The step is not done",
    };
    let instruction = format!(
        "Checks failed for {subject} ({attempt}). {standing}: fix the cause and end your turn, and they will run again.\n\n{}",
        failure.verdict.explain()
    );
    Some(Demand::new(
        instruction,
        format!("✗ Checks failed for {subject} ({attempt}): {}", failure.verdict.failed_names()),
    ))
}

/// Why a loop with nothing left to offer has not succeeded.
fn stuck(live: &LiveRun) -> Next {
    let skipped = live.run.steps.iter().find(|step| !step.optional && step.status == StepStatus::Skipped);
    let reason =
        live.run.implied_status().1.or_else(|| Some(format!("required step \"{}\" was skipped", skipped?.name)));
    let remedy = match live.run.kind {
        RunKind::Tasks => "put the task back before resuming, or cancel and start the list again",
        _ => "do that step again before resuming",
    };
    let reason = reason.as_deref().unwrap_or("no step is left to offer");
    Next::Person(format!("nothing more can be done: {reason}; {remedy}"))
}

/// For a looping pipeline. `next_action` is how its current step is done.
pub fn for_steps(live: &LiveRun, next_action: Option<String>, limit: AttemptLimit) -> Next {
    let run = &live.run;
    let (Some(position), Some(next_action)) = (run.current_step(), next_action) else { return stuck(live) };
    if let Some(reason) = limits::out_of_attempts(live, position, limit) {
        return Next::Person(reason);
    }
    Next::Work(Demand::new(
        format!("Pipeline run {} is not finished. {next_action}", run.headline()),
        format!("Pipeline {}: {}, next {}", run.title(), run.tally(), one_line(&run.steps[position].name, 100)),
    ))
}

pub fn for_tasks(live: &LiveRun, file: &str, list: &TaskList) -> Next {
    let run = &live.run;
    let next = list.next(|_| false);
    let Some(first) = next.first().map(|&index| &list.tasks[index]) else { return stuck(live) };
    let quotes: Vec<_> = next.iter().map(|&index| list.quote(&list.tasks[index], QUOTE_BUDGET / next.len())).collect();
    let what = match next.len() {
        1 => "the next task".to_owned(),
        many => format!("the next {}, which may be done in parallel", count(many, "task")),
    };
    let when = if next.len() == 1 { "When it is done" } else { "As each is done" };
    Next::Work(Demand::new(
        format!(
            "{} are done. Do {what} ({file}, line {}):\n\n{}\n\n{when}, tick its box in that file (`[x]`) and go on to the next.",
            run.tally(),
            first.line,
            quotes.join("\n")
        ),
        format!("{}: {}, next {}", run.title(), run.tally(), one_line(&first.name, 100)),
    ))
}

/// A list that cannot be read is never taken for finished. The agent gets one chance to mend it.
pub fn for_unreadable_list(live: &LiveRun, error: &Error) -> Next {
    const WARNING: &str = "unreadable list";
    let cause = format!("the task list cannot be read: {}", error.message);
    if live.state.warned.as_deref() == Some(WARNING) {
        return Next::Person(cause);
    }
    let instruction = format!(
        "The task list cannot be read: {error}\n\n\
         Put it right, with every task that it had, and carry on. Otherwise the run will pause."
    );
    Next::Work(Demand::new(instruction, format!("{}: {cause}", live.run.title())).once(WARNING))
}
