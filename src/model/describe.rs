//! A run in words, the same for the agent, the terminal and the status line.

use super::live::{LiveRun, Mode, PauseCause};
use super::run::{Attempt, Evidence, Run, RunKind, Step, StepStatus};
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
            RunKind::Skill | RunKind::Turn => format!("{} ({})", self.run_id.short(), self.title()),
            _ => format!("{} ({}, {})", self.run_id.short(), self.title(), self.tally()),
        }
    }

    /// "paused: no progress", or the status alone.
    pub fn condition(&self) -> String {
        match &self.reason {
            Some(reason) => format!("{}: {}", self.status, one_line(reason, 1500)),
            None => self.status.to_string(),
        }
    }
}

impl Step {
    /// Who rejected the step and why, if that is how it stands.
    pub fn rejection(&self) -> Option<String> {
        let is_rejection = |attempt: &&Attempt| attempt.evidence == Some(Evidence::Rejected);
        let attempt = self.attempts.last().filter(is_rejection).filter(|_| self.status == StepStatus::Failed)?;
        let who = attempt.decided_by.as_deref().unwrap_or("a person");
        let why = attempt.reason.as_deref().map(|reason| format!(" ({})", one_line(reason, 1000))).unwrap_or_default();
        Some(format!("{who} rejected \"{}\"{why}", one_line(&self.name, 200)))
    }
}

impl LiveRun {
    /// The command that gives a task run to the session that types it.
    pub fn adoption_command(&self) -> String {
        match &self.state.mode {
            Mode::Tasks(tasks) => format!("pipeline start --tasks {}", shell_word(&tasks.file)),
            Mode::External(external) => external.command.clone(),
            _ => format!("pipeline resume --run {}", self.run.run_id.short()),
        }
    }

    /// For whoever has run into an approval step.
    pub fn how_to_approve(&self, position: usize) -> String {
        let step = &self.run.steps[position].name;
        format!(
            "a person can run `pipeline approve {} --run {}` in a terminal, or type `/approve {}` in Claude Code",
            shell_word(step),
            self.run.run_id.short(),
            one_line(step, 200)
        )
    }

    /// How a paused run goes on.
    pub fn way_out(&self) -> String {
        let run = self.run.run_id.short();
        match self.state.pause {
            _ if self.state.mode == Mode::Turn => {
                "The project's checks have not passed. They run again after the next turn that changes files."
                    .to_owned()
            }
            Some(PauseCause::Deferred) => format!(
                "A person can have the tasks offered again with `pipeline resume --run {run}`, \
                 or do without one with `pipeline step skip TASK --reason TEXT`."
            ),
            Some(PauseCause::Approval) if let Some(position) = self.state.awaited_approval => {
                format!("To let it go on, {}.", self.how_to_approve(position))
            }
            Some(PauseCause::Asked) => {
                format!("It goes on at a person's next prompt, or with `pipeline resume --run {run}`.")
            }
            _ => format!(
                "A person can continue it with `pipeline resume --run {run}`, or end it with `pipeline cancel --run {run}`."
            ),
        }
    }
}
