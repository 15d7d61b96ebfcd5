//! Which checks guard a step, when they are due, and running them. Skills, commands and ticks share this one path.

use std::path::PathBuf;
use std::rc::Rc;

use super::ledger::text_of;
use super::{Ledger, Site, Slot, Tracker};
use crate::checks::{Changes, Runner, Snapshot};
use crate::claude::skills::{self, Skill};
use crate::error::Result;
use crate::model::check::Gate;
use crate::model::conclusion::{Claim, Conclusion};
use crate::model::control::{Control, PauseCause, Role, Watch, Worker};
use crate::model::id::{Fingerprint, RunId};
use crate::model::limits::AttemptLimit;
use crate::model::run::RunKind;
use crate::model::time::Timestamp;
use crate::model::verdict::Verdict;

pub(super) struct Guard {
    pub gate: Gate,
    pub limit: AttemptLimit,
}

/// What checks run against.
pub(super) struct Work {
    pub site: Rc<Site>,
    pub changes: Changes,
    pub fingerprint: Option<Fingerprint>,
    pub began: Option<Timestamp>,
}

/// Checks to run, with all that they need, so that no lock or transaction is held meanwhile.
pub struct Due {
    pub run: RunId,
    pub claim: Claim,
    /// The claimed steps' attempt counts, by which a change meanwhile shows.
    attempts: Vec<usize>,
    pub(super) guard: Guard,
    work: Work,
}

pub enum Plan {
    /// Nothing guards the steps.
    Unguarded,
    Check(Box<Due>),
    /// The checks are not the ones that the work began with, and the run has been paused.
    Tampered,
}

pub struct Finding {
    pub due: Due,
    pub verdict: Verdict,
}

impl Due {
    pub fn files_changed(&self) -> bool {
        self.work.changes.any
    }
}

impl Site {
    /// The gate that a skill brings, on top of `gate`.
    pub(super) fn guard(&self, mut gate: Gate, skill: Option<&Skill>) -> Result<Guard> {
        let settings = &self.settings.skills.validation;
        let mut limit = AttemptLimit::of(&self.settings.limits);
        if let Some(skill) = skill.filter(|_| settings.enabled) {
            gate.skill = skill.validation.clone()?;
            gate.require_tests = settings.require_tests_for_code_gen;
            if gate.skill.is_some() || gate.require_tests {
                let attempts =
                    gate.skill.as_ref().and_then(|skill| skill.max_retries).unwrap_or(settings.default_max_retries);
                limit = AttemptLimit { attempts, setting: "max_retries" };
            }
        }
        Ok(Guard { gate, limit })
    }
}

impl Tracker {
    pub(super) fn skill(&self, name: &str, site: &Site) -> Result<Option<Skill>> {
        skills::find(name, &site.project, &self.caller.client)
    }

    pub(super) fn step_guard(&self, site: &Site, pipeline: &str, step: &str) -> Result<Guard> {
        let step = site.settings.step(pipeline, step);
        let skill =
            step.and_then(|step| step.skill.as_deref()).map(|name| self.skill(name, site)).transpose()?.flatten();
        site.guard(
            Gate { checks: step.map(|step| step.checks.clone()).unwrap_or_default(), ..Gate::default() },
            skill.as_ref(),
        )
    }

    pub(super) fn run_checks(&self, work: &Work, run: impl FnOnce(&Runner) -> Verdict) -> Verdict {
        // Checks may change files, as a lint fix does.
        self.snapshot.take();
        run(&Runner {
            root: &work.site.project.root,
            settings: work.site.settings.skills.validation,
            environment: &(self.caller.variables)(),
            deadline: self.caller.deadline,
            changes: &work.changes,
            fingerprint: work.fingerprint,
            work_began: work.began,
            clock: self.caller.clock,
            on_start: &*self.caller.on_check,
        })
    }

    pub fn examine(&mut self, due: Due) -> Finding {
        self.close();
        Finding { verdict: self.run_checks(&due.work, |runner| runner.post(&due.guard.gate)), due }
    }
}

impl Ledger<'_> {
    /// What guards a step now. A task run has one gate for all of its steps.
    pub(super) fn gate(&self, slot: Slot, position: Option<usize>) -> Result<Guard> {
        let (site, run) = (self.site(slot)?, &self[slot].run);
        match (run.kind, position) {
            (RunKind::Tasks, _) => {
                site.guard(Gate { checks: site.settings.tasks.checks.clone(), ..Gate::default() }, None)
            }
            (RunKind::Skill, _) => site.guard(Gate::default(), self.tracker.skill(&run.pipeline, &site)?.as_ref()),
            (RunKind::Steps, Some(position)) if self[slot].control.role == Role::Pipeline => {
                self.tracker.step_guard(&site, &run.pipeline, &run.steps[position].name)
            }
            (RunKind::Steps, _) => site.guard(Gate::default(), None),
        }
    }

    /// The work tree as it is, less our own files and the task lists.
    pub(super) fn snapshot(&mut self, site: &Site) -> Result<Rc<Snapshot>> {
        let (tracker, project) = (self.tracker, &site.project);
        if let Some((_, snapshot)) = tracker.snapshot.borrow().as_ref().filter(|(root, _)| *root == project.root) {
            return Ok(snapshot.clone());
        }
        let mut ours: Vec<PathBuf> = vec![project.root.join(&site.settings.state_file), project.our_directory()];
        ours.extend(
            ["", "-wal", "-shm", "-journal", ".lock"]
                .map(|suffix| PathBuf::from(format!("{}{suffix}", tracker.history.display()))),
        );
        ours.extend(self.task_files()?);
        ours.extend(self.entries.iter().flat_map(|entry| &entry.tracked.control.lists).map(PathBuf::from));
        let git = project.git.as_ref();
        let snapshot = Rc::new(Snapshot::take(
            &project.tree,
            git.map(|git| &*git.own),
            git.map(|git| &*git.common),
            tracker.caller.home.as_deref(),
            &ours,
        )?);
        tracker.snapshot.replace(Some((project.root.clone(), snapshot.clone())));
        Ok(snapshot)
    }

    fn task_files(&mut self) -> Result<Vec<PathBuf>> {
        let rows = self.active_rows()?;
        let controls =
            rows.iter().map(|live| &live.control).chain(self.entries.iter().map(|entry| &entry.tracked.control));
        Ok(controls.filter_map(Control::task_file).collect())
    }

    /// The tree's fingerprint. One that cannot be taken shows no progress.
    pub fn fingerprint(&mut self, slot: Slot) -> Result<u64> {
        Ok(self.snapshot(&*self.site(slot)?).map_or(0, |snapshot| snapshot.fingerprint().0))
    }

    fn keep_baseline(&mut self, slot: Slot, step: Option<usize>) -> Result<()> {
        let files = self.snapshot(&*self.site(slot)?)?.baseline();
        let lists = self.task_files()?;
        self[slot].control.lists.extend(lists.iter().map(|list| text_of(list)));
        self.entry_mut(slot).baselines.push((step, files));
        Ok(())
    }

    /// Remembers which steps have checks and, if any looks at changes, the tree: a step's own start may never be seen.
    pub(super) fn survey_gates(&mut self, slot: Slot) -> Result<()> {
        let is_tasks = self[slot].run.kind == RunKind::Tasks;
        let mut needs_baseline = false;
        for position in 0..if is_tasks { 1 } else { self[slot].run.steps.len() } {
            // A broken declaration is reported when its step is reached, and may be mended before then.
            let gate = self.gate(slot, Some(position)).ok().map(|guard| guard.gate);
            needs_baseline |= gate.as_ref().is_none_or(Gate::needs_changes);
            if !is_tasks && gate.is_some_and(|gate| !gate.is_empty()) {
                self[slot].control.guarded.insert(position);
            }
        }
        if needs_baseline { self.keep_baseline(slot, None) } else { Ok(()) }
    }

    /// Call just before a step starts: remembers its checks and the tree as they are.
    pub(super) fn watch(&mut self, slot: Slot, position: usize, worker: Option<Worker>) -> Result<()> {
        if let Some(watch) = self[slot].control.watches.get_mut(&position) {
            watch.worker = worker.or(watch.worker.take());
            return Ok(());
        }
        let gate = self.gate(slot, Some(position))?.gate;
        if gate.is_empty() && self[slot].run.kind != RunKind::Skill {
            return Ok(());
        }
        if self[slot].run.steps[position].attempts_made() == 0 {
            self.keep_baseline(slot, Some(position))?;
        }
        self[slot].control.watches.insert(position, Watch { digest: gate.digest(), worker, idle_pass: None });
        Ok(())
    }

    /// A person has looked, so the checks as they are now are the ones to trust.
    pub(super) fn trust_checks(&mut self, slot: Slot) -> Result<()> {
        for position in self[slot].control.watches.keys().copied().collect::<Vec<_>>() {
            let digest = self.gate(slot, Some(position))?.gate.digest();
            self[slot].control.watches.entry(position).and_modify(|watch| watch.digest = digest);
        }
        for position in self[slot].control.guarded.clone() {
            if self.gate(slot, Some(position))?.gate.is_empty() {
                self[slot].control.guarded.remove(&position);
            }
        }
        if self[slot].control.task_checks.is_some() {
            self[slot].control.task_checks = Some(self.gate(slot, None)?.gate.digest());
        }
        Ok(())
    }

    /// The files changed since the step's first attempt began.
    pub(super) fn work(&mut self, slot: Slot, position: usize) -> Result<Work> {
        let site = self.site(slot)?;
        let snapshot = self.snapshot(&site)?;
        let entry = self.entry(slot);
        let stored =
            self.store.zip(entry.key).map(|(store, key)| store.baseline(key, Some(position))).transpose()?.flatten();
        let baseline = stored.as_ref().or(entry.baselines.last().map(|(_, files)| files));
        let run = &entry.tracked.run;
        let began =
            run.steps[position].attempts.iter().find_map(|attempt| attempt.started_at).unwrap_or(run.started_at);
        Ok(Work {
            changes: snapshot.changes_since(baseline.map(Vec::as_slice)),
            fingerprint: Some(snapshot.fingerprint()),
            began: Some(began),
            site,
        })
    }

    /// What must happen before the claim counts.
    pub fn plan(&mut self, slot: Slot, claim: Claim) -> Result<Plan> {
        let Some(&first) = claim.positions.first() else { return Ok(Plan::Unguarded) };
        let guard = self.gate(slot, Some(first))?;
        let control = &self[slot].control;
        let began_with = control.watches.get(&first).map(|watch| watch.digest).or(control.task_checks);
        let vanished = guard.gate.is_empty() && control.guarded.contains(&first);
        if vanished || began_with.is_some_and(|digest| digest != guard.gate.digest()) {
            let (reason, stamp) = (
                format!("the checks of \"{}\" changed after the work began", self[slot].run.steps[first].name),
                self.stamp(),
            );
            self[slot].pause(PauseCause::Halted, reason, stamp);
            return Ok(Plan::Tampered);
        }
        if began_with.is_none() && guard.gate.is_empty() {
            return Ok(Plan::Unguarded);
        }
        let work = self.work(slot, first)?;
        Ok(Plan::Check(Box::new(Due {
            run: self[slot].run.run_id,
            attempts: self.attempt_counts(slot, &claim),
            claim,
            guard,
            work,
        })))
    }

    fn attempt_counts(&self, slot: Slot, claim: &Claim) -> Vec<usize> {
        claim.positions.iter().map(|&position| self[slot].run.steps[position].attempts.len()).collect()
    }

    /// Whether the steps are still on the attempts that were checked.
    pub fn is_current(&self, slot: Slot, finding: &Finding) -> bool {
        self.attempt_counts(slot, &finding.due.claim) == finding.due.attempts
    }

    /// Records a finding. Attempts are limited only for an agent: a person at a terminal may try as often as they like.
    pub fn conclude(&mut self, slot: Slot, finding: &Finding) -> Result<Conclusion> {
        let (limit, stamp) = (self.caller().map(|_| finding.due.guard.limit), self.stamp());
        let conclusion = self[slot].conclude(&finding.due.claim, &finding.verdict, limit, stamp);
        if conclusion == Conclusion::Passed && self[slot].run.kind == RunKind::Tasks {
            // The next task's files are those that change from here on.
            self.survey_gates(slot)?;
        }
        Ok(conclusion)
    }
}
