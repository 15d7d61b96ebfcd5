//! What a verdict does to the steps that it was about. Skills, commands and ticked tasks all end here.

use super::control::{PauseCause, Tick, Tracked};
use super::event::Stamp;
use super::limits::AttemptLimit;
use super::run::{Evidence, Severity, StepError, StepStatus};
use super::text::one_line;
use super::transition::{Action, Notes};
use super::verdict::{CheckRecord, CheckResult, Outcome, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conclusion {
    Passed,
    /// The next attempt has begun. `of` is absent where no limit applies.
    Retry {
        failures: u32,
        of: Option<u32>,
    },
    /// The step has failed, and the run waits for a person.
    Paused,
}

/// Somebody's word that steps are done.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    /// In ascending order.
    pub positions: Vec<usize>,
    /// What stands if no check runs.
    pub evidence: Evidence,
    pub notes: Notes,
}

impl Claim {
    pub fn bare(positions: Vec<usize>) -> Self {
        Self { positions, evidence: Evidence::Claimed, notes: Notes::default() }
    }
}

impl CheckResult {
    /// The result as an attempt's error, unless there is nothing wrong with it.
    fn as_error(&self, verdict_passed: bool) -> Option<StepError> {
        let severity = match self.outcome {
            Outcome::Passed | Outcome::Skipped => return None,
            outcome if outcome.blocks() && !verdict_passed => Severity::Error,
            _ => Severity::Warning,
        };
        let message =
            one_line(&format!("{}: {}", self.name, self.message.as_deref().unwrap_or(self.outcome.as_str())), 300);
        Some(StepError { message, code: Some(self.check_type.to_string()), severity })
    }
}

impl Verdict {
    /// What went wrong, for the agent or a person: each failed check's message, its command and the end of its output.
    pub fn explain(&self) -> String {
        let explain = |result: &CheckResult| {
            let mut text =
                format!("✗ {}: {}", result.name, result.message.as_deref().unwrap_or(result.outcome.as_str()));
            if let Some(command) = &result.command {
                text += &format!("\n$ {}", one_line(command, 400));
            }
            if let Some(output) = &result.output {
                text += &format!("\n{}", output.trim_end());
            }
            text
        };
        self.failures().map(explain).collect::<Vec<_>>().join("\n\n")
    }

    pub fn failed_names(&self) -> String {
        one_line(&self.failures().map(|result| result.name.as_str()).collect::<Vec<_>>().join(", "), 200)
    }

    pub fn evidence(&self, otherwise: Evidence) -> Evidence {
        if self.saw_anything() { Evidence::Checked } else { otherwise }
    }

    /// Warnings first, because the last error is the one that listings show.
    pub fn errors(&self) -> Vec<StepError> {
        let mut errors: Vec<_> = self.results.iter().rev().filter_map(|result| result.as_error(self.passed)).collect();
        errors.sort_by_key(|error| error.severity);
        errors
    }
}

impl Tracked {
    /// Files results under the step's latest attempt.
    pub fn keep_results(&mut self, step: usize, results: &[CheckResult]) {
        let attempt = self.run.steps[step].attempts.last().and_then(|attempt| attempt.number);
        self.run.checks.extend(results.iter().map(|result| CheckRecord { step, attempt, result: result.clone() }));
    }

    /// Completes or fails the claimed steps. After a failure the next attempt begins, unless `limit` is used up.
    pub fn conclude(
        &mut self,
        claim: &Claim,
        verdict: &Verdict,
        limit: Option<AttemptLimit>,
        stamp: Stamp,
    ) -> Conclusion {
        let mut notes = claim.notes.clone();
        notes.errors.extend(verdict.errors());
        for &position in &claim.positions {
            let step = &mut self.run.steps[position];
            if step.status == StepStatus::Failed {
                // Failing again is an attempt of its own.
                step.status = StepStatus::Pending;
            }
            let action = if verdict.passed { Action::Complete } else { Action::Fail };
            let mut notes = notes.clone();
            if let Some(&last) = claim.positions.last().filter(|&&last| last != position && verdict.saw_anything()) {
                notes.reason =
                    Some(format!("checked together with \"{}\", which has the results", self.run.steps[last].name));
            }
            self.run.force(position, action, verdict.evidence(claim.evidence), notes, stamp);
            if let Some(tick) = self.control.ticks.remove(&position) {
                self.time_by_tick(position, tick, claim.positions.len() == 1);
                self.control.ticks.extend((!verdict.passed).then_some((position, Tick::Overridden)));
            }
            if let Some(watch) = self.control.watches.get_mut(&position) {
                watch.idle_pass = None;
            }
        }
        // Checks that ran once for several tasks are counted once.
        if let Some(&last) = claim.positions.last() {
            self.keep_results(last, &verdict.results);
        }
        let conclusion = if verdict.passed { self.stop_watching(claim) } else { self.retry(claim, limit, stamp) };
        self.settle(stamp);
        conclusion
    }

    fn stop_watching(&mut self, claim: &Claim) -> Conclusion {
        self.control.watches.retain(|position, _| !claim.positions.contains(position));
        Conclusion::Passed
    }

    fn retry(&mut self, claim: &Claim, limit: Option<AttemptLimit>, stamp: Stamp) -> Conclusion {
        if let Some(reason) = claim.positions.iter().find_map(|&position| self.out_of_attempts(position, limit?)) {
            self.pause(PauseCause::Halted, reason, stamp);
        }
        if self.control.pause == Some(PauseCause::Halted) {
            return Conclusion::Paused;
        }
        claim.positions.iter().for_each(|&position| self.begin_attempt(position, stamp));
        let failures = claim.positions.iter().map(|&position| self.failures(position)).max().unwrap_or(0);
        Conclusion::Retry { failures, of: limit.map(|limit| limit.attempts) }
    }

    /// A task ends when its box was ticked, however much later the checks ran.
    fn time_by_tick(&mut self, position: usize, tick: Tick, alone: bool) {
        let Some(attempt) = self.run.steps[position].attempts.last_mut() else { return };
        match tick {
            Tick::New { at, duration } => {
                attempt.ended_at = Some(at.max(attempt.started_at.unwrap_or(at)));
                attempt.duration_ms = duration;
            }
            Tick::Overridden if alone => {}
            Tick::Overridden => attempt.duration_ms = None,
        }
    }
}
