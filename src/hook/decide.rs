//! What a Stop asks of the agent. These are functions of values: no file, clock or database.

use crate::error::Error;
use crate::model::conclusion::Claim;
use crate::model::control::{Tracked, Worker};
use crate::model::limits::AttemptLimit;
use crate::model::run::{RunKind, StepStatus};
use crate::model::task::TaskList;
use crate::model::text::{count, one_line};
use crate::model::verdict::Verdict;

const ASK_A_PERSON: &str = "If you need a person, run `pipeline pause --reason \"<your question>\"` and end your turn.";
const QUOTE_BUDGET: usize = 2400;

/// A reason to send the agent back to work.
#[derive(Debug, Clone, PartialEq)]
pub struct Demand {
    /// For the agent.
    pub reason: String,
    /// For the person and the event log.
    pub message: String,
    /// Set when the block is given once for some trouble, rather than to get on with the work.
    pub warning: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Need {
    Work(Demand),
    /// The agent cannot put it right.
    Person(String),
}

impl Demand {
    pub fn new(reason: String, message: String) -> Self {
        Self { reason, message, warning: None }
    }

    pub fn once(self, warning: &str) -> Self {
        Self { warning: Some(warning.to_owned()), ..self }
    }
}

/// One reason out of several demands. Every block names the way to reach a person.
pub fn block_reason<'a>(demands: impl ExactSizeIterator<Item = &'a Demand>) -> String {
    let share = 9000 / demands.len().max(1);
    demands
        .map(|demand| format!("{}\n\n", super::reply::cut(&demand.reason, share)))
        .chain([ASK_A_PERSON.to_owned()])
        .collect()
}

/// The claims whose checks are due: steps that a skill started, and ticked tasks.
/// When the main agent stops no subagent is at work, so it also answers for whatever they left unchecked.
pub fn claims(tracked: &Tracked, subagent: Option<&str>) -> Vec<Claim> {
    let concerns =
        |worker: &Worker| subagent.is_none_or(|agent| matches!(worker, Worker::Subagent(own) if own == agent));
    let watched = tracked.control.watches.iter().filter(|(position, watch)| {
        watch.worker.as_ref().is_some_and(concerns) && tracked.run.steps[**position].status == StepStatus::InProgress
    });
    let ticked: Vec<_> = tracked.control.ticks.keys().copied().filter(|_| subagent.is_none()).collect();
    watched
        .map(|(&position, _)| vec![position])
        .chain([ticked])
        .filter(|positions| !positions.is_empty())
        .map(Claim::bare)
        .collect()
}

pub fn failed_checks(tracked: &Tracked, claim: &Claim, verdict: &Verdict, failures: u32, of: Option<u32>) -> Demand {
    let names: Vec<_> =
        claim.positions.iter().map(|&position| format!("\"{}\"", tracked.run.steps[position].name)).collect();
    let names = one_line(&names.join(", "), 300);
    let (subject, standing) = match tracked.run.kind {
        RunKind::Tasks => (format!("task {names}"), "The tick does not count yet"),
        RunKind::Skill => (format!("skill {names}"), "The skill is not done"),
        RunKind::Steps => (format!("step {names}"), "The step is not done"),
    };
    let attempt = of.map_or(format!("attempt {failures}"), |of| format!("attempt {failures} of {of}"));
    Demand::new(
        format!(
            "Checks failed for {subject} ({attempt}). {standing}: fix the cause and end your turn, and they will run again.\n\n{}",
            verdict.explain()
        ),
        format!("✗ Checks failed for {subject} ({attempt}): {}", verdict.failed_names()),
    )
}

/// Why a loop with nothing left to offer has not succeeded.
fn stuck(tracked: &Tracked) -> Need {
    let reason = tracked.run.standing().1.or_else(|| {
        let skipped = tracked.run.steps.iter().find(|step| !step.optional && step.status == StepStatus::Skipped)?;
        Some(format!("required step \"{}\" was skipped", skipped.name))
    });
    let remedy = match tracked.run.kind {
        RunKind::Tasks => "put the task back before resuming, or cancel and start the list again",
        _ => "do that step again before resuming",
    };
    Need::Person(format!(
        "nothing more can be done: {}; {remedy}",
        reason.as_deref().unwrap_or("no step is left to offer")
    ))
}

/// What a looping pipeline needs. `next_action` is how its current step is done.
pub fn for_steps(tracked: &Tracked, next_action: Option<String>, limit: AttemptLimit) -> Need {
    let (Some(position), Some(next_action)) = (tracked.run.current_step(), next_action) else { return stuck(tracked) };
    if let Some(reason) = tracked.out_of_attempts(position, limit) {
        return Need::Person(reason);
    }
    let run = &tracked.run;
    Need::Work(Demand::new(
        format!("Pipeline run {} is not finished. {next_action}", run.headline()),
        format!("Pipeline {}: {}, next {}", run.title(), run.tally(), one_line(&run.steps[position].name, 100)),
    ))
}

pub fn for_tasks(tracked: &Tracked, file: &str, list: &TaskList) -> Need {
    let (run, next) = (&tracked.run, list.next());
    let Some(first) = next.first().map(|&index| &list.tasks[index]) else {
        if tracked.control.ticks.is_empty() {
            return stuck(tracked);
        }
        let reason =
            format!("A box in {file} was ticked while the checks ran. End your turn again, so that it is checked too.");
        return Need::Work(Demand::new(reason, format!("{}: a late tick waits for its checks", run.title())));
    };
    let quotes: Vec<_> = next.iter().map(|&index| list.quote(&list.tasks[index], QUOTE_BUDGET / next.len())).collect();
    let (what, tick) = match next.len() {
        1 => ("the next task".to_owned(), "When it is done, tick its box"),
        many => (
            format!("the next {}, which may be done in parallel", count(many, "task")),
            "As each is done, tick its box",
        ),
    };
    Need::Work(Demand::new(
        format!(
            "{} are done. Do {what} ({file}, line {}):\n\n{}\n\n{tick} in that file (`[x]`) and go on to the next.",
            run.tally(),
            first.line,
            quotes.join("\n")
        ),
        format!("{}: {}, next {}", run.title(), run.tally(), one_line(&first.name, 100)),
    ))
}

/// A list that cannot be read is never taken for finished. The agent gets one chance to mend it.
pub fn for_unreadable_list(tracked: &Tracked, error: &Error) -> Need {
    const WARNING: &str = "unreadable list";
    let cause = format!("the task list cannot be read: {}", error.message);
    if tracked.control.warned.as_deref() == Some(WARNING) {
        return Need::Person(cause);
    }
    let reason = format!(
        "The task list cannot be read: {error}\n\nPut it right, with every task that it had, and carry on. Otherwise the run will pause."
    );
    Need::Work(Demand::new(reason, format!("{}: {cause}", tracked.run.title())).once(WARNING))
}
