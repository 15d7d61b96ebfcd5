//! Skills: refusing one that lacks its prerequisites, and starting its step when it loads.

use super::gate::Work;
use super::{Ledger, Slot, Tracker};
use crate::claude::skills::Skill;
use crate::error::Result;
use crate::model::control::{Control, Role, Tracked, Worker};
use crate::model::event::EventKind;
use crate::model::run::{Evidence, Run, RunKind, Step, StepStatus};
use crate::model::transition::{Action, Notes};
use crate::model::verdict::{CheckRecord, CheckResult, Verdict};

/// A skill that the client is about to load, or has loaded.
pub struct Invocation {
    /// The name that was used for it.
    pub name: String,
    /// `None` for one that is built in, or that we cannot find.
    pub skill: Option<Skill>,
}

impl Invocation {
    fn answers_to(&self, name: &str) -> bool {
        name == self.name || self.skill.as_ref().is_some_and(|skill| skill.aliases.iter().any(|alias| alias == name))
    }

    fn canonical_name(&self) -> &str {
        self.skill.as_ref().map_or(&self.name, |skill| &skill.name)
    }

    pub fn is_forked(&self) -> bool {
        self.skill.as_ref().is_some_and(|skill| skill.forked)
    }
}

impl Tracker {
    pub fn invocation(&self, name: &str) -> Result<Invocation> {
        let name = name.trim().trim_start_matches('/');
        Ok(Invocation { name: name.to_owned(), skill: self.skill(name, &*self.here()?)? })
    }

    /// Runs the skill's pre checks, if it has any. The inner error is a `validation` block that cannot be read.
    pub fn check_prerequisites(&self, invocation: &Invocation) -> Result<Result<Option<Verdict>>> {
        let site = self.here()?;
        let validation = match site.guard(Default::default(), invocation.skill.as_ref()) {
            Ok(guard) => guard.gate.skill.filter(|validation| !validation.pre.is_empty()),
            Err(broken) => return Ok(Err(broken)),
        };
        let Some(validation) = validation else { return Ok(Ok(None)) };
        let fingerprint = self.read(|ledger| Ok(ledger.snapshot(&site).ok().map(|snapshot| snapshot.fingerprint())))?;
        let work = Work { site, changes: Default::default(), fingerprint, began: None };
        Ok(Ok(Some(self.run_checks(&work, |runner| runner.pre(&validation)))))
    }
}

impl Ledger<'_> {
    /// The step that names this skill, in the session's open run or in one that is free to take.
    fn step_of(&mut self, invocation: &Invocation) -> Result<Option<(Slot, usize)>> {
        let caller = self.caller();
        let mut slots =
            self.open(|owner, control| control.role == Role::Pipeline && (owner.is_none() || owner == caller))?;
        slots.sort_by_key(|&slot| self[slot].owner.is_some());
        for slot in slots.into_iter().rev() {
            let (site, run) = (self.site(slot)?, &self[slot].run);
            let names_it = |step: &Step| {
                site.settings
                    .step(&run.pipeline, &step.name)
                    .and_then(|step| step.skill.as_deref())
                    .is_some_and(|name| invocation.answers_to(name))
            };
            let naming = (0..run.steps.len()).filter(|&position| names_it(&run.steps[position]));
            // One skill can serve several steps: it is for the one under way, else the first that is not done.
            let rank = |&position: &usize| {
                (
                    run.steps[position].status != StepStatus::InProgress,
                    run.steps[position].status == StepStatus::Completed,
                )
            };
            if let Some(position) = naming.min_by_key(rank) {
                return Ok(Some((slot, position)));
            }
        }
        Ok(None)
    }

    fn skill_runs(&mut self, invocation: &Invocation) -> Result<Vec<Slot>> {
        let is_its = |tracked: &Tracked| {
            tracked.control.role == Role::Skill && tracked.run.pipeline == invocation.canonical_name()
        };
        Ok(self.own()?.into_iter().filter(|&slot| is_its(&self[slot])).collect())
    }

    fn new_skill_run(&mut self, invocation: &Invocation) -> Slot {
        let name = invocation.canonical_name();
        let run = Run::begin(Self::new_id(), RunKind::Skill, name, vec![Step::pending(name, false)], self.stamp());
        self.add(run, Control { role: Role::Skill, ..Control::default() })
    }

    /// Records that a skill was refused. In a pipeline its step stays as it was; alone, it is a run that failed at once.
    pub fn deny_skill(&mut self, invocation: &Invocation, verdict: &Verdict, reason: &str) -> Result<()> {
        let stamp = self.stamp();
        if let Some((slot, step)) = self.step_of(invocation)? {
            let run = &mut self[slot].run;
            run.checks.extend(verdict.results.iter().map(|result| CheckRecord {
                step,
                attempt: None,
                result: result.clone(),
            }));
            run.log(EventKind::Denied, Some(step), Some(reason.to_owned()), stamp);
            return Ok(());
        }
        let slot = self.new_skill_run(invocation);
        let tracked = &mut self[slot];
        let notes = Notes { errors: verdict.errors(), ..Notes::reason(reason) };
        tracked.run.force(0, Action::Fail, verdict.evidence(Evidence::Claimed), notes, stamp);
        tracked.keep_results(0, &verdict.results);
        tracked.run.log(EventKind::Denied, Some(0), Some(reason.to_owned()), stamp);
        tracked.settle(stamp);
        tracked.control.retired = true;
        Ok(())
    }

    /// Keeps the results of prerequisites until the skill has loaded, which the person may yet refuse.
    pub fn hold_prerequisites(&mut self, invocation: &Invocation, results: &[CheckResult]) -> Result<()> {
        if let Some(caller) = self.caller() {
            self.session(caller)?.prerequisites.insert(invocation.canonical_name().to_owned(), results.to_vec());
        }
        Ok(())
    }

    /// Starts the step that names the skill or, if the skill declares checks, a run of its own.
    pub fn load_skill(&mut self, invocation: &Invocation, worker: Worker) -> Result<Option<Slot>> {
        let Some(caller) = self.caller() else { return Ok(None) };
        let (slot, position) = match self.step_of(invocation)? {
            Some(found) => found,
            None => {
                let gate = self.tracker.here()?.guard(Default::default(), invocation.skill.as_ref())?.gate;
                if gate.skill.is_none() && !gate.require_tests {
                    return Ok(None);
                }
                // Subagents that load one skill side by side each answer for their own work.
                let elsewhere = |tracked: &Tracked| {
                    let theirs = tracked.control.watches.get(&0).and_then(|watch| watch.worker.as_ref());
                    !tracked.is_paused()
                        && matches!((theirs, &worker), (Some(Worker::Subagent(a)), Worker::Subagent(b)) if a != b)
                };
                let open = self.skill_runs(invocation)?.into_iter().rfind(|&slot| !elsewhere(&self[slot]));
                (open.unwrap_or_else(|| self.new_skill_run(invocation)), 0)
            }
        };
        let stamp = self.stamp();
        let prerequisites = self.session(caller)?.prerequisites.remove(invocation.canonical_name()).unwrap_or_default();
        self.claim(slot)?;
        self.watch(slot, position, Some(worker))?;
        let tracked = &mut self[slot];
        tracked.begin_attempt(position, stamp);
        tracked.keep_results(position, &prerequisites);
        tracked.settle(stamp);
        Ok(Some(slot))
    }

    /// Hands a forked skill's step to the subagent that turned out to be running it.
    pub fn assign_fork(&mut self, is_it: impl Fn(&Skill) -> bool, agent: &str) -> Result<()> {
        for slot in self.own()? {
            let site = self.site(slot)?;
            let tracked = &self[slot];
            let forks = tracked
                .control
                .watches
                .iter()
                .filter(|(_, watch)| watch.worker == Some(Worker::Fork))
                .map(|(&position, _)| position);
            for position in forks.collect::<Vec<_>>() {
                let run = &self[slot].run;
                let named =
                    site.settings.step(&run.pipeline, &run.steps[position].name).and_then(|step| step.skill.as_deref());
                let name = if run.kind == RunKind::Skill { Some(run.pipeline.as_str()) } else { named };
                if name
                    .map(|name| self.tracker.skill(name, &site))
                    .transpose()?
                    .flatten()
                    .is_some_and(|skill| is_it(&skill))
                {
                    return self.watch(slot, position, Some(Worker::Subagent(agent.to_owned())));
                }
            }
        }
        Ok(())
    }

    /// Completes the steps whose checks passed with no file changed, if that is still so.
    pub fn close_idle_steps(&mut self, slot: Slot) -> Result<()> {
        let stamp = self.stamp();
        let idle: Vec<_> = self[slot]
            .control
            .watches
            .iter()
            .filter_map(|(&position, watch)| Some((position, watch.idle_pass?)))
            .collect();
        for (position, (at, evidence)) in idle {
            if self[slot].run.steps[position].status == StepStatus::InProgress
                && !self[slot].is_paused()
                && !self.work(slot, position)?.changes.any
            {
                let tracked = &mut self[slot];
                tracked.run.force(position, Action::Complete, evidence, Notes::reason("no file was changed"), stamp);
                tracked.run.steps[position].attempts.last_mut().into_iter().for_each(|attempt| attempt.end_at(at));
                tracked.control.watches.remove(&position);
                tracked.settle(stamp);
                tracked.control.reported = true;
                if tracked.run.kind == RunKind::Skill {
                    tracked.run.ended_at =
                        tracked.run.steps[position].attempts.last().and_then(|attempt| attempt.ended_at);
                }
            }
        }
        Ok(())
    }
}
