//! A run in words, the same for the agent, the terminal and the status line.

use super::control::{PauseCause, Role, Tracked};
use super::run::{Run, RunKind, RunStatus, StepStatus};
use super::text::{one_line, shell_word};

impl Run {
    /// What people call the run: its pipeline, task list or skill.
    pub fn title(&self) -> String {
        match (self.kind, &self.label) {
            (RunKind::Tasks, Some(label)) => one_line(label, 80),
            (RunKind::Skill, _) => format!("skill {}", one_line(&self.pipeline, 80)),
            _ => one_line(&self.pipeline, 80),
        }
    }

    /// "3/20 tasks" or "1/4 steps".
    pub fn tally(&self) -> String {
        let (done, all) = self.progress();
        format!("{done}/{all} {}", if self.kind == RunKind::Tasks { "tasks" } else { "steps" })
    }

    /// "7f3a9c21 (tasks.md, 3/20 tasks)".
    pub fn headline(&self) -> String {
        match self.kind {
            RunKind::Skill => format!("{} ({})", self.run_id.short(), self.title()),
            _ => format!("{} ({}, {})", self.run_id.short(), self.title(), self.tally()),
        }
    }

    /// "paused: no progress", or the status alone.
    pub fn condition(&self) -> String {
        match &self.reason {
            Some(reason) => format!("{}: {}", self.status, one_line(reason, 600)),
            None => self.status.to_string(),
        }
    }
}

impl Tracked {
    /// The command that gives a task run to the session that types it.
    pub fn adoption_command(&self) -> String {
        match &self.control.role {
            Role::Tasks { file } => format!("pipeline start --tasks {}", shell_word(file)),
            Role::Ralph(_) => "/ralph-specum:implement".to_owned(),
            _ => format!("pipeline resume --run {}", self.run.run_id.short()),
        }
    }

    /// How a paused run goes on.
    pub fn way_out(&self) -> String {
        let run = self.run.run_id.short();
        match self.control.pause {
            Some(PauseCause::Asked) => {
                format!("It goes on at a person's next prompt, or with `pipeline resume --run {run}`.")
            }
            _ => format!(
                "A person can continue it with `pipeline resume --run {run}`, or end it with `pipeline cancel --run {run}`."
            ),
        }
    }

    /// What is to be done next, if anything can be.
    pub fn next_action(&self, skill: Option<&str>) -> Option<String> {
        if self.run.status == RunStatus::Paused {
            return Some(self.way_out());
        }
        let step = &self.run.steps[self.run.current_step()?];
        let name = one_line(&step.name, 200);
        Some(match &self.control.role {
            Role::Tasks { file } => format!("Next task: {name}. Tick its box in {file} when it is done."),
            Role::Ralph(_) | Role::HandWritten | Role::LoneExec => format!("Next: {name}."),
            Role::Skill => "Its checks run when the turn ends.".to_owned(),
            Role::Pipeline => {
                let word = shell_word(&step.name);
                let begin = match (step.status, skill) {
                    (StepStatus::InProgress, _) => "Finish it".to_owned(),
                    (_, Some(skill)) => {
                        format!("Load the skill {skill} or run `pipeline step start {word}`, do the work")
                    }
                    (_, None) => format!("Run `pipeline step start {word}`, do the work"),
                };
                let error = step
                    .attempts
                    .last()
                    .filter(|_| step.status == StepStatus::Failed)
                    .and_then(|attempt| attempt.errors.last());
                let failure = error
                    .map(|error| format!(", which failed with: {}", one_line(&error.message, 300)))
                    .unwrap_or_default();
                format!("Next step: {name}{failure}. {begin}, then run `pipeline step complete {word}`.")
            }
        })
    }
}
