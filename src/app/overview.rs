//! Where things stand, for `status` and the status line.

use super::ledger::text_of;
use super::{Ledger, Slot, StateFileOwner, Tracker};
use crate::error::Result;
use crate::model::control::{Control, Role, Tracked};
use crate::model::run::{Run, RunKind, RunStatus};
use crate::model::settings::Limits;
use crate::store::Detail;

pub struct Overview {
    pub tracked: Tracked,
    pub limits: Limits,
    /// The owner's blocks since a person's last prompt.
    pub session_blocks: u32,
    pub next_action: Option<String>,
    /// What the task list says that the run does not know yet.
    pub unrecorded: Option<String>,
    pub also_open: Vec<Run>,
}

impl Tracker {
    /// The named run, or the current one.
    pub fn overview(&self, run: Option<&str>) -> Result<Option<Overview>> {
        let site = self.here()?;
        self.read(|ledger| {
            let open = ledger.open(|_, control| !matches!(control.role, Role::LoneExec | Role::HandWritten))?;
            let chosen = match run {
                Some(id) => Some(ledger.find(id)?),
                None => ledger.current(&open)?,
            };
            let also_open =
                open.iter().filter(|&&slot| Some(slot) != chosen).map(|&slot| ledger[slot].run.clone()).collect();
            let file = ledger.file_of(&site)?;
            let hand_written = match ledger.owner_of(file) {
                _ if run.is_some() || chosen.is_some_and(|slot| open.contains(&slot)) => None,
                StateFileOwner::Project(file) => Some(file.to_run(ledger.now)),
                StateFileOwner::Unknown(error) if chosen.is_none() => return Err(error),
                _ => None,
            };
            if let Some(run) = hand_written {
                let tracked =
                    Tracked { run, owner: None, control: Control { role: Role::HandWritten, ..Control::default() } };
                return Ok(Some(Overview {
                    tracked,
                    limits: site.settings.limits,
                    session_blocks: 0,
                    next_action: None,
                    unrecorded: None,
                    also_open,
                }));
            }
            let Some(slot) = chosen else { return Ok(None) };
            let owner = ledger[slot].owner.clone();
            Ok(Some(Overview {
                limits: ledger.site(slot)?.settings.limits,
                session_blocks: owner
                    .map(|owner| ledger.session(&owner).map(|session| session.blocks))
                    .transpose()?
                    .unwrap_or(0),
                next_action: ledger.next_action(slot)?,
                unrecorded: ledger.unrecorded(slot),
                tracked: ledger[slot].clone(),
                also_open,
            }))
        })
    }

    /// The session's outermost open run, without its attempts. The status line asks on every message, so this reads little.
    pub fn glance(&self) -> Result<Option<Run>> {
        let (Some(store), now) = (self.store()?, (self.caller.clock)()) else { return Ok(None) };
        store.snapshot(|| {
            let mut own = store.active_in(&text_of(&self.project.tree))?;
            own.retain(|live| {
                live.owner.is_some() && live.owner == self.caller.session && live.control.role != Role::LoneExec
            });
            own.sort_by_key(|live| {
                (live.control.pause.is_some(), live.control.looping, live.control.role != Role::Skill)
            });
            for live in own.into_iter().rev() {
                let tracked =
                    Tracked { run: store.load(live.key, Detail::Steps)?, owner: live.owner, control: live.control };
                if tracked.is_open(now) {
                    return Ok(Some(tracked.run));
                }
            }
            Ok(None)
        })
    }
}

impl Ledger<'_> {
    /// The run that changed last, unless its owner still has work open: a finished skill must not hide an unfinished loop.
    fn current(&mut self, open: &[Slot]) -> Result<Option<Slot>> {
        let Some(store) = self.store else { return Ok(None) };
        let Some(key) = store.latest_in(&text_of(&self.tracker.project.tree), self.caller())? else { return Ok(None) };
        let latest = self.load(key, None)?;
        let related = open
            .iter()
            .copied()
            .filter(|&slot| {
                self[slot].owner == self[latest].owner
                    || matches!(self[latest].control.role, Role::HandWritten | Role::Skill)
            })
            .chain([latest]);
        Ok(related.max_by_key(|&slot| {
            let run = &self[slot].run;
            let unfinished = run.kind != RunKind::Skill
                && self[slot].is_open(self.now)
                && (self[slot].owner.is_some() || run.status == RunStatus::Running);
            (self[slot].is_paused(), unfinished, unfinished && self[slot].control.looping, run.updated_at)
        }))
    }

    pub fn next_action(&self, slot: Slot) -> Result<Option<String>> {
        let (site, tracked) = (self.site(slot)?, &self[slot]);
        let step = tracked
            .run
            .current_step()
            .and_then(|position| site.settings.step(&tracked.run.pipeline, &tracked.run.steps[position].name));
        // The default pipeline names skills that a project may never have installed.
        let installed = |name: &&str| self.tracker.skill(name, &site).is_ok_and(|skill| skill.is_some());
        let skill = step.and_then(|step| step.skill.as_deref()).filter(installed);
        Ok(tracked.is_open(self.now).then(|| tracked.next_action(skill)).flatten())
    }

    fn unrecorded(&self, slot: Slot) -> Option<String> {
        if !matches!(self[slot].control.role, Role::Tasks { .. }) || !self[slot].is_open(self.now) {
            return None;
        }
        let mut trial = self[slot].clone();
        match self.task_list(slot) {
            Ok(list) => drop(trial.follow(&list, false, self.stamp())),
            Err(error) => return Some(error.message),
        }
        (trial.run.progress() != self[slot].run.progress())
            .then(|| format!("it now shows {}, which the next Stop checks and records", trial.run.tally()))
    }
}
