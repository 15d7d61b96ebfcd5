//! Runs that mirror a smart-ralph spec.

use super::ledger::text_of;
use super::{Ledger, Slot};
use crate::error::Result;
use crate::model::control::{Control, Ralph, Role};
use crate::model::ralph::{PIPELINE, State};
use crate::model::run::{Run, RunKind, RunStatus};
use crate::model::task::{Task, TaskList};
use crate::workspace::ralph::Spec;
use crate::workspace::tasks::MOST_TASKS;

/// The current spec's run, as the calling session sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SpecRun {
    None,
    Ours(Slot),
    Theirs(Slot),
    /// A person cancelled it, or another session is about to choose a spec.
    OffLimits,
}

/// Stands in for a missing task list: one task for each that the state file counts.
fn counted_list(state: &State) -> TaskList {
    let task =
        |index: u64| Task { name: format!("Task {}", index + 1), done: index < state.task_index, ..Task::default() };
    TaskList { tasks: (0..state.total_tasks.min(MOST_TASKS as u64)).map(task).collect(), ..TaskList::default() }
}

impl Ledger<'_> {
    fn ralph_runs(&mut self, spec: Option<&Spec>) -> Result<Vec<Slot>> {
        let path = spec.map(Spec::tasks_path);
        self.active(|_, control| matches!(control.role, Role::Ralph(_)) && control.task_file() == path)
    }

    pub fn spec_run(&mut self, spec: &Spec) -> Result<SpecRun> {
        let (stamp, caller) = (self.stamp(), self.caller());
        let mut bound = self.ralph_runs(Some(spec))?;
        let unbound = self.ralph_runs(None)?;
        let invoked = unbound
            .iter()
            .copied()
            .rfind(|&slot| self[slot].owner.as_deref() == caller)
            .filter(|_| spec.state.is_some());
        if invoked.is_some() || spec.state.is_none() {
            self.forget_dismissal(&mut bound);
        }
        let slot = match (bound.last().copied(), invoked) {
            (Some(slot), _) if !self[slot].is_open(self.now) => return Ok(SpecRun::OffLimits),
            // The pointer may not have moved to the spec that this session is starting.
            (Some(slot), Some(_)) if self.is_taken(slot)? => return Ok(SpecRun::Theirs(slot)),
            (Some(slot), Some(invoked)) => {
                let reason = format!("carried on as run {}", self[slot].run.run_id.short());
                self[invoked].cancel(Some(reason), stamp);
                slot
            }
            (Some(slot), None) if self[slot].owner.is_some() && self[slot].owner.as_deref() != caller => {
                return Ok(SpecRun::Theirs(slot));
            }
            (Some(slot), None) => slot,
            (None, Some(invoked)) => self.bind(invoked, spec),
            (None, None) => {
                for slot in unbound {
                    if self.is_taken(slot)? {
                        return Ok(SpecRun::OffLimits);
                    }
                }
                return Ok(SpecRun::None);
            }
        };
        self[slot].adopt(stamp);
        Ok(SpecRun::Ours(slot))
    }

    fn forget_dismissal(&mut self, slots: &mut Vec<Slot>) {
        for &slot in slots.iter() {
            self[slot].ralph_mut().into_iter().for_each(|ralph| ralph.dismissed = false);
        }
        slots.retain(|&slot| self[slot].is_open(self.now));
    }

    fn bind(&mut self, slot: Slot, spec: &Spec) -> Slot {
        let directory = text_of(spec.directory.strip_prefix(&self[slot].control.root).unwrap_or(&spec.directory));
        self[slot].run.label = Some(spec.name.clone());
        self[slot].control.role = Role::Ralph(Ralph { spec: Some(directory), ..Ralph::default() });
        slot
    }

    /// A new run for the spec or, with none, for whichever spec the session goes on to choose.
    pub fn begin_spec(&mut self, spec: Option<&Spec>, list: Option<&TaskList>) -> Slot {
        let state = spec.and_then(Spec::parsed_state).filter(|state| !state.is_planning());
        let counted = state.filter(|_| list.is_none()).map(counted_list);
        let steps = list.or(counted.as_ref()).map(TaskList::steps).unwrap_or_default();
        let run = Run { observed: true, ..Run::begin(Self::new_id(), RunKind::Tasks, PIPELINE, steps, self.stamp()) };
        let slot = self.add(run, Control { role: Role::Ralph(Ralph::default()), looping: true, ..Control::default() });
        if let Some(spec) = spec {
            self.bind(slot, spec);
        }
        self[slot].ralph_mut().into_iter().for_each(|ralph| ralph.counted = counted.is_some());
        slot
    }

    /// The session that invokes the plugin's loop owns it.
    pub fn invoke_ralph(&mut self, spec: Option<&Spec>, list: Option<&TaskList>) -> Result<Slot> {
        let (stamp, caller) = (self.stamp(), self.caller());
        let mut slots = self.ralph_runs(spec)?;
        self.forget_dismissal(&mut slots);
        let existing = slots.into_iter().rfind(|&slot| spec.is_some() || self[slot].owner.as_deref() == caller);
        let slot = existing.unwrap_or_else(|| self.begin_spec(spec, list));
        self.discount_absence(slot)?;
        self[slot].restart(stamp);
        Ok(slot)
    }

    /// Notes the spec's progress, and returns the position of each of its tasks.
    pub fn follow_spec(&mut self, slot: Slot, spec: &Spec, list: Option<&TaskList>) -> Result<Vec<usize>> {
        let (state, has_steps) = (spec.parsed_state(), !self[slot].run.steps.is_empty());
        let Some(ralph) = self[slot].ralph_mut() else { return Ok(Vec::new()) };
        ralph.seen_state |= spec.state.is_some();
        // While the spec is being written its list is a draft, and a task that goes from it is no skip.
        if state.is_some_and(State::is_planning) {
            return Ok(Vec::new());
        }
        if !has_steps {
            ralph.counted = list.is_none();
        }
        match (ralph.counted, state, list) {
            (true, Some(state), _) => self.follow(slot, &counted_list(state)),
            (false, _, Some(list)) => self.follow(slot, list),
            _ => Ok(Vec::new()),
        }
    }

    /// Whether every task of the spec was seen to be done.
    pub fn spec_is_done(&self, slot: Slot, list: Option<&TaskList>) -> bool {
        let run = &self[slot].run;
        !run.steps.is_empty()
            && run.standing().0 == RunStatus::Succeeded
            && list.is_none_or(|list| list.open().next().is_none())
    }

    pub fn close_spec(&mut self, slot: Slot, list: Option<&TaskList>) {
        let (stamp, done) = (self.stamp(), self.spec_is_done(slot, list));
        let tracked = &mut self[slot];
        if done {
            tracked.unpause(Some("the work is done"), stamp);
            tracked.run.settle(stamp);
        } else {
            tracked.cancel(Some("the state file was removed before every task was done".to_owned()), stamp);
        }
    }
}
