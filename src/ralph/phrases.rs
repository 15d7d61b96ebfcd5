//! What is said about a spec. The plugin's prompts and tests rely on these phrases.

use super::files::{Loop, Row};
use super::state::{Situation, State, TOKEN};
use crate::engine::Demand;
use crate::model::text::{count, one_line};

const RECOVERY: &str = "Recovery options:\n1. Run /ralph-specum:implement to set the state up again and go on.\n\
    2. Run /ralph-specum:cancel to end the loop.";

impl Loop {
    /// Why the list does not bear out a claim that all is done.
    pub(super) fn shortfall(&self) -> Option<String> {
        match &self.list {
            Err(error) => Some(error.to_string()),
            Ok(list) => {
                let (list, (_, first)) = (list.as_ref()?, list.as_ref()?.open().next()?);
                Some(format!(
                    "{}/tasks.md still has {}, the first being: {}",
                    self.place,
                    count(list.open().count(), "open task"),
                    first.name
                ))
            }
        }
    }

    fn continuation(&self, state: &State) -> Demand {
        let Self { spec, place, .. } = self;
        let progress = format!("Task {}/{}", state.task_index + 1, state.total_tasks);
        let task = self.list().and_then(|list| Some((list, list.tasks.get(usize::try_from(state.task_index).ok()?)?)));
        let quote =
            task.map(|(list, task)| format!("\nCurrent task:\n{}\n", list.quote(task, 2400))).unwrap_or_default();
        let agent = match task {
            Some((_, task)) if task.name.contains("[VERIFY") => {
                "qa-engineer, since it is a [VERIFY] task (others go to spec-executor)"
            }
            _ => "spec-executor (a [VERIFY] task goes to qa-engineer)",
        };
        let recovery = if state.recovery_mode { " Recovery mode is on: a failure calls for a fix task." } else { "" };
        let reason = format!(
            "Continue spec: {} ({progress}, Iter {})\n\nState: {place}/.ralph-state.json\nTasks: {place}/tasks.md\n{quote}\n\
             Hand the task to {agent}. When it is done, tick its box and move the state on.{recovery}\n\
             After the last task, delete .ralph-state.json and print {TOKEN} on a line of its own.",
            spec.name, state.global_iteration
        );
        Demand::new(reason, format!("Ralph-specum iteration {} | {progress}", state.global_iteration))
    }

    /// What the row asks of the agent, if anything.
    pub(super) fn demand(&self) -> Option<Demand> {
        let Self { spec, place, .. } = self;
        Some(match self.row() {
            Row::Corrupt(cause) => {
                let reason = format!("ERROR: Corrupt state file at {place}/.ralph-state.json\n({cause})\n\n{RECOVERY}");
                Demand::new(reason, "Ralph-specum: corrupt state file".to_owned()).once("corrupt state")
            }
            Row::State(Situation::OutOfIterations, State { max_global_iterations: most, .. }) => {
                let reason = format!(
                    "ERROR: Maximum global iterations ({most}) reached.\nDo no more tasks; tell the person where the spec stands.\n\n{RECOVERY}"
                );
                Demand::new(reason, format!("Ralph-specum: max iterations ({most}) reached")).once("max iterations")
            }
            Row::State(Situation::QuickMode, State { phase, .. }) => Demand::new(
                format!(
                    "Quick mode active for spec {}: do not wait for approval. Finish the {} phase and go on to the next phase.",
                    spec.name,
                    one_line(phase, 40)
                ),
                format!("Ralph-specum quick mode | {} phase", one_line(phase, 40)),
            ),
            Row::State(Situation::PastLastTask, _) => {
                let reason = format!(
                    "Tasks incomplete: the state says that every task is done, but {}\nFinish what is open and tick it, or set taskIndex back.",
                    self.shortfall()?
                );
                Demand::new(reason, "Ralph-specum: tasks incomplete".to_owned()).once("tasks incomplete")
            }
            Row::State(Situation::TasksRemain, state) => self.continuation(state),
            _ => return None,
        })
    }

    pub(super) fn log_line(&self) -> Option<String> {
        let name = &self.spec.name;
        let line = match self.row() {
            Row::Token => format!("{TOKEN} detected in transcript"),
            Row::State(Situation::OutOfIterations, state) => format!(
                "ERROR: Maximum global iterations ({}) reached. Current: {}",
                state.max_global_iterations, state.global_iteration
            ),
            Row::State(Situation::AwaitingApproval, _) => {
                format!("awaitingApproval=true, so spec {name} waits for a person")
            }
            Row::State(Situation::TasksRemain, state) => {
                format!(
                    "Session stopped during spec: {name} | Task: {}/{} | Attempt: {}",
                    state.task_index + 1,
                    state.total_tasks,
                    state.task_iteration
                )
            }
            _ => return None,
        };
        Some(format!("[ralph-specum] {}", one_line(&line, 400)))
    }
}
