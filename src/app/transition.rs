//! Moving a step, as `step` and `exec` do.

use super::target::Reach;
use super::{Finding, Ledger, Plan, Slot, Tracker};
use crate::error::{Error, Result, nearest};
use crate::model::conclusion::{Claim, Conclusion};
use crate::model::control::{Control, Role, Tracked};
use crate::model::id::RunId;
use crate::model::run::{Evidence, Run, RunKind, RunStatus, Step, StepStatus};
use crate::model::secrets::mask_name;
use crate::model::transition::{Action, Notes};
use crate::model::verdict::Verdict;

const LONE_PIPELINE: &str = "exec";

pub struct Transition<'a> {
    /// From `--run`.
    pub run: Option<&'a str>,
    pub step: &'a str,
    pub action: Action,
    pub evidence: Evidence,
    pub notes: Notes,
}

/// What a transition did.
pub struct Moved {
    pub tracked: Tracked,
    pub position: usize,
    /// The step had that status already.
    pub repeated: bool,
    /// Present if checks ran.
    pub checked: Option<(Verdict, Conclusion)>,
    /// Its checks changed under it, so it was not completed.
    pub tampered: bool,
}

enum Progress {
    Done(Box<Moved>),
    Check(Box<super::Due>),
}

impl Tracker {
    pub fn transition(&mut self, request: &Transition) -> Result<Moved> {
        self.here()?;
        let due = match self.update(|ledger| ledger.transition(request))? {
            Progress::Done(moved) => return Ok(*moved),
            Progress::Check(due) => due,
        };
        let finding = self.examine(*due);
        self.update(|ledger| ledger.finish(request, &finding))
    }

    /// Starts the step for `exec`, in the open run that has it or else in a run of its own.
    pub fn begin_exec(&self, run: Option<&str>, step: &str, notes: &Notes) -> Result<RunId> {
        self.here()?;
        let (id, mut slip) = (Ledger::new_id(), None);
        let run = self.update(|ledger| {
            let slot = match run {
                Some(id) => ledger.named(id)?,
                None => match ledger.choose(Reach::Free, |tracked| has_step(tracked, step))? {
                    Some(slot) => slot,
                    None => {
                        slip = ledger.step_like(step)?;
                        ledger.lone_run(id, &mask_name(step))?
                    }
                },
            };
            let position = if ledger[slot].control.role == Role::LoneExec && run.is_none() {
                0
            } else {
                ledger.commandable_step(slot, step)?
            };
            ledger.apply(slot, position, Action::Start, Evidence::Executed, notes.clone())?;
            Ok(ledger[slot].run.run_id)
        })?;
        if let Some(meant) = slip {
            self.notice(format!(
                "No open run has a step \"{step}\", so it was recorded on its own. Did you mean \"{meant}\"?"
            ));
        }
        Ok(run)
    }
}

fn has_step(tracked: &Tracked, step: &str) -> bool {
    tracked.run.kind != RunKind::Tasks && tracked.run.position(step).is_some()
}

impl Ledger<'_> {
    /// The caller's last `exec` of this step if it failed, so that a retry is a second attempt; else a new run.
    fn lone_run(&mut self, id: RunId, step: &str) -> Result<Slot> {
        let caller = self.caller();
        let earlier = self.open(|owner, control| owner == caller && control.role == Role::LoneExec)?;
        let failed = earlier
            .into_iter()
            .rfind(|&slot| self[slot].run.status == RunStatus::Failed && has_step(&self[slot], step));
        Ok(failed.unwrap_or_else(|| {
            let run = Run::begin(id, RunKind::Steps, LONE_PIPELINE, vec![Step::pending(step, false)], self.stamp());
            self.add(run, Control { role: Role::LoneExec, ..Control::default() })
        }))
    }

    /// The step of an open pipeline run that `name` looks like a slip for.
    fn step_like(&mut self, name: &str) -> Result<Option<String>> {
        let slots = self.open(|_, control| control.role == Role::Pipeline)?;
        let steps = slots.iter().flat_map(|&slot| &self[slot].run.steps).map(|step| step.name.as_str());
        Ok(nearest(name, steps).filter(|near| *near != name).map(str::to_owned))
    }

    fn commandable_step(&self, slot: Slot, step: &str) -> Result<usize> {
        let run = &self[slot].run;
        if run.kind == RunKind::Tasks {
            return Err(Error::new(format!(
                "run {} follows a task list, and only the list moves its tasks",
                run.headline()
            ))
            .hint("tick the task's box in the list, or begin a pipeline with `pipeline start`"));
        }
        run.step_named(&mask_name(step))
    }

    fn transition(&mut self, request: &Transition) -> Result<Progress> {
        let slot = match request.run {
            Some(id) => self.named(id)?,
            None => match self.choose(Reach::Free, |tracked| has_step(tracked, request.step))? {
                Some(slot) => slot,
                None => return self.without_open_run(request),
            },
        };
        let position = self.commandable_step(slot, request.step)?;
        if request.evidence == Evidence::Executed && self.end_late_exec(slot, position, request)? {
            return Ok(Progress::Done(Box::new(self.moved(slot, position))));
        }
        let repeated = self[slot].run.steps[position].status == request.action.target();
        if request.action == Action::Complete && !repeated {
            self[slot].clone().reopen(self.stamp())?;
            match self.plan(
                slot,
                Claim { positions: vec![position], evidence: request.evidence, notes: request.notes.clone() },
            )? {
                Plan::Check(due) => return Ok(Progress::Check(due)),
                Plan::Tampered => {
                    return Ok(Progress::Done(Box::new(Moved { tampered: true, ..self.moved(slot, position) })));
                }
                Plan::Unguarded => {}
            }
        }
        self.apply(slot, position, request.action, request.evidence, request.notes.clone())?;
        Ok(Progress::Done(Box::new(Moved { repeated, ..self.moved(slot, position) })))
    }

    /// A command can outlast its run. If that only expired, it was not idle after all. If it was cancelled or superseded,
    /// the attempt ends and the run stays closed. Returns whether the attempt has been dealt with.
    fn end_late_exec(&mut self, slot: Slot, position: usize, request: &Transition) -> Result<bool> {
        let (stamp, run) = (self.stamp(), &mut self[slot].run);
        if run.status == RunStatus::Abandoned && run.has_expired(stamp.at) {
            (run.status, run.reason, run.ended_at, run.expires_at) = (RunStatus::Running, None, None, None);
        }
        if !matches!(run.status, RunStatus::Abandoned | RunStatus::Cancelled) {
            return Ok(false);
        }
        let unchecked = request.action == Action::Complete && !self.gate(slot, Some(position))?.gate.is_empty();
        let (action, reason) = if unchecked {
            (Action::Skip, Some("the run closed before its checks ran".to_owned()))
        } else {
            (request.action, None)
        };
        self[slot].run.force(position, action, request.evidence, Notes { reason, ..request.notes.clone() }, stamp);
        Ok(true)
    }

    /// No open run has the step. That is harmless only if this is the command that closed the last run, again.
    fn without_open_run(&mut self, request: &Transition) -> Result<Progress> {
        if let Some(slot) = self.just_closed()?
            && let Some(position) = self[slot].control.closed_by
            && let step = &self[slot].run.steps[position]
            && (step.name.as_str(), step.status) == (request.step, request.action.target())
            && matches!(self[slot].run.status, RunStatus::Succeeded | RunStatus::Failed)
        {
            self.apply(slot, position, request.action, request.evidence, request.notes.clone())?;
            return Ok(Progress::Done(Box::new(Moved { repeated: true, ..self.moved(slot, position) })));
        }
        let nearest = match self.choose(Reach::Free, |tracked| tracked.run.kind == RunKind::Steps)? {
            None => self.choose(Reach::Free, |_| true)?,
            found => found,
        };
        match nearest.map(|slot| self.commandable_step(slot, request.step)) {
            Some(Err(error)) => Err(error),
            _ => Err(self.no_run()?),
        }
    }

    fn apply(&mut self, slot: Slot, position: usize, action: Action, evidence: Evidence, notes: Notes) -> Result<()> {
        let stamp = self.stamp();
        let repeated = self[slot].run.steps[position].status == action.target();
        let revives = !repeated || action == Action::Start || self[slot].run.status == RunStatus::Cancelled;
        if revives && !self[slot].is_open(self.now) {
            self[slot].reopen(stamp)?;
        }
        if !repeated {
            self.claim(slot)?;
        }
        if action == Action::Start {
            self.watch(slot, position, None)?;
        }
        let tracked = &mut self[slot];
        tracked.run.apply(position, action, evidence, notes, stamp)?;
        if matches!(action, Action::Complete | Action::Skip) {
            tracked.control.watches.remove(&position);
        }
        if revives || tracked.is_open(stamp.at) || tracked.run.status == RunStatus::Succeeded {
            tracked.settle(stamp);
        }
        if !repeated {
            tracked.control.closed_by = Some(position);
        }
        Ok(())
    }

    /// The run is read again, since anything may have happened while the checks ran.
    fn finish(&mut self, request: &Transition, finding: &Finding) -> Result<Moved> {
        let (slot, stamp) = (self.find(&finding.due.run.to_string())?, self.stamp());
        let position = self.commandable_step(slot, request.step)?;
        if finding.verdict.passed && self[slot].run.steps[position].status == StepStatus::Completed {
            self[slot].keep_results(position, &finding.verdict.results);
            return Ok(Moved { repeated: true, ..self.moved(slot, position) });
        }
        if !self[slot].is_open(self.now) {
            if request.run.is_none() {
                let run = &self[slot].run;
                return Err(Error::new(format!(
                    "run {} closed while the checks ran; it is {}",
                    run.run_id.short(),
                    run.condition()
                ))
                .hint("`pipeline status` shows the current run"));
            }
            self[slot].reopen(stamp)?;
        }
        self.claim(slot)?;
        let conclusion = self.conclude(slot, finding)?;
        self[slot].control.closed_by = Some(position);
        Ok(Moved { checked: Some((finding.verdict.clone(), conclusion)), ..self.moved(slot, position) })
    }

    fn moved(&self, slot: Slot, position: usize) -> Moved {
        Moved { tracked: self[slot].clone(), position, repeated: false, checked: None, tampered: false }
    }
}
