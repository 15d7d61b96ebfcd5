//! smart-ralph's state, and what its Stop hook makes of it.

use serde_json::Value;

use crate::model::task::TaskList;

pub const PIPELINE: &str = "smart-ralph";
pub const TOKEN: &str = "ALL_TASKS_COMPLETE";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct State {
    pub phase: String,
    pub task_index: u64,
    pub total_tasks: u64,
    pub task_iteration: u64,
    pub max_task_iterations: u64,
    pub global_iteration: u64,
    pub max_global_iterations: u64,
    pub recovery_mode: bool,
    pub awaiting_approval: bool,
    pub quick_mode: bool,
}

/// What a state that parses calls for. The order of the variants is the order in which they are tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Situation {
    OutOfIterations,
    QuickMode,
    NotExecuting,
    AwaitingApproval,
    PastLastTask,
    OutOfAttempts,
    TasksRemain,
}

impl State {
    /// A model writes this file, so keys may be missing or null, and numbers may be strings.
    pub fn parse(text: &str) -> Result<Self, String> {
        let value: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if !value.is_object() {
            return Err("it is not a JSON object".to_owned());
        }
        let number = |key: &str, default: u64| match &value[key] {
            Value::Null => Ok(default),
            given => (given.as_f64().or_else(|| given.as_str()?.trim().parse().ok()))
                .filter(|number| (0.0..1e15).contains(number))
                .map(|number| number as u64)
                .ok_or_else(|| format!("{key} is not a count")),
        };
        let flag = |key: &str| {
            value[key] == true || value[key].as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
        };
        Ok(Self {
            phase: value["phase"].as_str().unwrap_or_default().trim().to_lowercase(),
            task_index: number("taskIndex", 0)?,
            total_tasks: number("totalTasks", 0)?,
            task_iteration: number("taskIteration", 1)?,
            max_task_iterations: number("maxTaskIterations", 5)?,
            global_iteration: number("globalIteration", 1)?,
            max_global_iterations: number("maxGlobalIterations", 100)?,
            recovery_mode: flag("recoveryMode"),
            awaiting_approval: flag("awaitingApproval"),
            quick_mode: flag("quickMode"),
        })
    }

    /// Whether the spec is still being written. Models spell the later phases in many ways.
    pub fn is_planning(&self) -> bool {
        !["execut", "complet", "done", "finish", "cancel"].iter().any(|later| self.phase.starts_with(later))
    }

    /// The model moves the counters late, or leaves them out. Where the list says what is done, it is believed; a task
    /// with no box is done once the index has passed it.
    pub fn reconcile(&mut self, list: &mut TaskList) {
        let index = usize::try_from(self.task_index).unwrap_or(usize::MAX);
        list.tasks.iter_mut().take(index).for_each(|task| task.done |= task.unmarked);
        let listed = list.tasks.len() as u64;
        if self.total_tasks == 0 {
            self.total_tasks = listed;
        }
        let lags = self.task_index < self.total_tasks && list.tasks.get(index).is_some_and(|task| task.done);
        if lags {
            self.task_index = list.open().next().map_or(listed, |(first, _)| first as u64);
            self.total_tasks = self.total_tasks.max(listed);
            // Those attempts were at the task that is done.
            self.task_iteration = 1;
        }
    }

    pub fn situation(&self) -> Situation {
        if self.global_iteration >= self.max_global_iterations {
            Situation::OutOfIterations
        } else if self.quick_mode && self.is_planning() {
            Situation::QuickMode
        } else if self.phase != "execution" {
            Situation::NotExecuting
        } else if self.awaiting_approval {
            Situation::AwaitingApproval
        } else if self.task_index >= self.total_tasks {
            Situation::PastLastTask
        } else if self.task_iteration > self.max_task_iterations {
            Situation::OutOfAttempts
        } else {
            Situation::TasksRemain
        }
    }
}

/// Whether the token stands alone on a line. Bold or a heading counts; a sentence that mentions it does not.
pub fn has_token(message: &str) -> bool {
    message.lines().any(|line| line.trim_matches(|c: char| c.is_whitespace() || "#*_".contains(c)) == TOKEN)
}

/// Whether invoking this command makes a session the owner of a loop, and if so whether its spec exists already.
pub fn loop_command(name: &str) -> Option<SpecIs> {
    match name.strip_prefix("ralph-specum:")? {
        "implement" => Some(SpecIs::Current),
        "start" => Some(SpecIs::ToBeChosen),
        _ => None,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpecIs {
    Current,
    ToBeChosen,
}
