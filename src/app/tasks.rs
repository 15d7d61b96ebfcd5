//! Runs that follow a Markdown task list.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::ledger::text_of;
use super::{Ledger, Slot, Start, Started, Tracker};
use crate::error::Result;
use crate::model::control::{Control, Role};
use crate::model::event::{EventKind, Source, Stamp};
use crate::model::run::{Run, RunKind, RunStatus, StepStatus};
use crate::model::task::TaskList;
use crate::workspace::tasks;

const PIPELINE: &str = "tasks";

impl Control {
    /// The list that the run follows.
    pub fn task_file(&self) -> Option<PathBuf> {
        match &self.role {
            Role::Tasks { file } => Some(Path::new(&self.root).join(file)),
            Role::Ralph(ralph) => Some(Path::new(&self.root).join(ralph.spec.as_ref()?).join("tasks.md")),
            _ => None,
        }
    }
}

impl Tracker {
    /// Starts a loop over the list, or carries on with the list's open run.
    pub fn start_tasks(&self, file: &Path, start: &Start) -> Result<Started> {
        self.here()?;
        let list = tasks::require(file)?;
        let path = fs_err::canonicalize(file)?;
        let name = text_of(self.project.relative(&path));
        let id = Ledger::new_id();
        self.update(|ledger| {
            let stamp = ledger.stamp();
            let mut remarks = Vec::new();
            let mut free = Vec::new();
            for slot in ledger.open(|_, control| matches!(control.role, Role::Tasks { .. }) && control.task_file().as_ref() == Some(&path))? {
                if ledger.is_taken(slot)? {
                    let other = ledger[slot].run.run_id.short();
                    remarks.push(format!("Another session is working on this list in run {other}. If that session is gone, `pipeline cancel --run {other}` closes its run."));
                } else {
                    free.push(slot);
                }
            }
            let adopted = free.iter().copied().rfind(|&slot| ledger[slot].owner.as_deref() == stamp.session).or(free.last().copied());
            let slot = match adopted {
                Some(slot) => slot,
                None => {
                    let mut run = Run { label: Some(name.clone()), ..Run::begin(id, RunKind::Tasks, PIPELINE, list.steps(), stamp) };
                    start.label(&mut run);
                    ledger.add(run, Control { role: Role::Tasks { file: name.clone() }, looping: true, ..Control::default() })
                }
            };
            ledger.discount_absence(slot)?;
            ledger[slot].restart(stamp);
            // A session works through one list at a time.
            for other in ledger.open(|owner, control| owner == stamp.session && matches!(control.role, Role::Tasks { .. }))? {
                if other != slot && stamp.session.is_some() {
                    let by = ledger[slot].run.run_id.short();
                    ledger[other].supersede(&by, stamp);
                    remarks.push(format!("The earlier run {} is {}.", ledger[other].run.run_id.short(), ledger[other].run.condition()));
                }
            }
            let positions = ledger.follow(slot, &list)?;
            // In a plain terminal nobody has begun yet, and the wait for an agent is not the task's time.
            if stamp.session.is_some() {
                ledger[slot].offer_next(&list, &positions, stamp);
            }
            if stamp.session.is_none() && ledger[slot].is_open(stamp.at) {
                remarks.push(format!("To have an agent work through it, ask it to run `{}`.", ledger[slot].adoption_command()));
            } else {
                remarks.extend(ledger.next_action(slot)?);
            }
            Ok(Started { tracked: ledger[slot].clone(), adopted: adopted.is_some(), remarks })
        })
    }
}

impl Ledger<'_> {
    /// Reads a task run's list afresh.
    pub fn task_list(&self, slot: Slot) -> Result<TaskList> {
        tasks::require(&self[slot].control.task_file().unwrap_or_default())
    }

    /// Notes what has changed in the list, and returns each task's position in the run.
    pub fn follow(&mut self, slot: Slot, list: &TaskList) -> Result<Vec<usize>> {
        let gate = self.gate(slot, None)?.gate;
        if self[slot].control.task_checks.is_none() && !gate.is_empty() {
            self[slot].control.task_checks = Some(gate.digest());
            // Inherited work was done before now, so its checks look at all that is not committed.
            if !self.doubt_inherited_ticks(slot)? {
                self.survey_gates(slot)?;
            }
        }
        let (gated, stamp) = (self[slot].control.task_checks.is_some(), Stamp { source: Source::File, ..self.stamp() });
        Ok(self[slot].follow(list, gated, stamp))
    }

    /// Keeps a new run from taking on trust the ticks that the list's last run never saw pass. Returns whether there are any.
    fn doubt_inherited_ticks(&mut self, slot: Slot) -> Result<bool> {
        let Some(store) = self.store.filter(|_| self.entry(slot).key.is_none()) else { return Ok(false) };
        let (earlier, file) = (store.task_runs_in(&self.entry(slot).tree)?, self[slot].control.task_file());
        let Some(last) = earlier.iter().rfind(|live| live.control.task_file() == file) else { return Ok(false) };
        let last = self.load(last.key, Some(last))?;
        let unproven = self[last].run.steps.iter().filter(|step| step.status != StepStatus::Completed);
        let unproven: HashSet<_> = unproven.map(|step| step.name.clone()).collect();
        let mut any = false;
        for step in &mut self[slot].run.steps {
            if step.status == StepStatus::Completed && unproven.contains(&step.name) {
                (step.status, any) = (StepStatus::Pending, true);
            }
        }
        Ok(any)
    }

    /// Counts the time since a loop's session ended as a pause, so that a night between sessions is no task's duration.
    pub fn discount_absence(&mut self, slot: Slot) -> Result<()> {
        let Some(owner) = self[slot].owner.clone() else { return Ok(()) };
        let (ended, stamp, run) = (self.session(&owner)?.ended, self.stamp(), &mut self[slot].run);
        if ended && run.kind == RunKind::Tasks && run.status == RunStatus::Running {
            run.sit_out(run.updated_at, stamp.at);
            run.log(EventKind::RunResumed, None, Some("no session was at work".to_owned()), stamp);
        }
        Ok(())
    }

    /// The session's lists that were finished during this turn. Until Stop has said so, more work can still be added to them.
    pub fn just_finished_lists(&mut self) -> Result<Vec<Slot>> {
        let caller = self.caller();
        let slots = self.active(|owner, control| {
            owner.is_some() && owner == caller && matches!(control.role, Role::Tasks { .. })
        })?;
        Ok(slots.into_iter().filter(|&slot| self[slot].awaits_report()).collect())
    }

    /// Notes the ticks of an edit as it happens, and starts the clock of the next task.
    pub fn note_edit(&mut self, edited: &Path) -> Result<()> {
        let (caller, stamp) = (self.caller(), self.stamp());
        let follows = |control: &Control| {
            matches!(control.role, Role::Tasks { .. }) && control.task_file().as_deref() == Some(edited)
        };
        let mut slots = self.just_finished_lists()?;
        slots.retain(|&slot| follows(&self[slot].control));
        slots.extend(self.open(|owner, control| (owner.is_none() || owner == caller) && follows(control))?);
        let Some(&slot) = slots.iter().rfind(|&&slot| self[slot].owner.is_some()).or(slots.last()) else {
            return Ok(());
        };
        // A list can be broken between two edits. If it still is at Stop, that says so.
        let Ok(list) = self.task_list(slot) else { return Ok(()) };
        if self[slot].owner.is_none() {
            let mut trial = self[slot].clone();
            trial.follow(&list, false, stamp);
            // Tidying a list is not working on it.
            if trial.run.progress().0 <= self[slot].run.progress().0 {
                return Ok(());
            }
            self[slot].adopt(stamp);
        }
        let positions = self.follow(slot, &list)?;
        self[slot].offer_next(&list, &positions, stamp);
        Ok(())
    }
}
