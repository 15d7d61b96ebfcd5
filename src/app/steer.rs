//! Pausing, resuming and cancelling.

use super::ledger::text_of;
use super::target::Reach;
use super::{Ledger, Slot, Tracker};
use crate::error::{Error, Result};
use crate::model::control::{PauseCause, Tracked};
use crate::model::run::RunStatus;
use crate::model::secrets::{mask, mask_given};

fn closed(tracked: &Tracked, verb: &str) -> Error {
    Error::new(format!(
        "run {} is {}, so there is nothing to {verb}",
        tracked.run.run_id.short(),
        tracked.run.condition()
    ))
    .hint("`pipeline status` shows the current run")
}

impl Tracker {
    pub fn pause(&self, run: Option<&str>, reason: Option<&str>) -> Result<Tracked> {
        self.here()?;
        self.update(|ledger| {
            let (slot, stamp) = (ledger.any_run(run, Reach::Free)?, ledger.stamp());
            if !ledger[slot].is_open(stamp.at) {
                return Err(closed(&ledger[slot], "pause"));
            }
            let (cause, fallback) = match stamp.session {
                Some(_) => (PauseCause::Asked, "the agent asked for a person"),
                None => (PauseCause::Person, "paused by a person"),
            };
            ledger.claim(slot)?;
            ledger[slot].pause(cause, mask(reason.unwrap_or(fallback)).into_owned(), stamp);
            Ok(ledger[slot].clone())
        })
    }

    /// Ends a pause and renews the limits. In a session it also takes the run over.
    pub fn resume(&self, run: Option<&str>, reason: Option<&str>) -> Result<(Tracked, Option<String>)> {
        self.here()?;
        self.update(|ledger| {
            let paused = if run.is_none() { ledger.choose(Reach::Free, Tracked::is_paused)? } else { None };
            let slot = paused.map_or_else(|| ledger.any_run(run, Reach::Anyones), Ok)?;
            let stamp = ledger.stamp();
            if ledger[slot].run.status == RunStatus::Succeeded {
                return Err(closed(&ledger[slot], "resume"));
            }
            ledger.discount_absence(slot)?;
            if !ledger[slot].is_open(stamp.at) {
                ledger[slot].reopen(stamp)?;
            }
            let tree = text_of(&self.project.tree);
            if stamp.session.is_some() && ledger.entry(slot).tree != tree {
                // Stop only looks in the tree that the session is in.
                ledger.entry_mut(slot).tree = tree;
                ledger[slot].control.root = text_of(&self.project.root);
            }
            ledger[slot].adopt(stamp);
            ledger.trust_checks(slot)?;
            ledger[slot].resume(mask_given(reason).as_deref(), stamp);
            if let Some(owner) = ledger[slot].owner.clone() {
                ledger.session(&owner)?.blocks = 0;
            }
            Ok((ledger[slot].clone(), ledger.next_action(slot)?))
        })
    }

    pub fn cancel(&self, run: Option<&str>, reason: Option<&str>) -> Result<Tracked> {
        self.here()?;
        self.update(|ledger| {
            let nothing_open = run.is_none() && ledger.choose(Reach::Free, |_| true)?.is_none();
            let last = if nothing_open { ledger.just_closed()? } else { None };
            let last = last.filter(|&slot| ledger[slot].run.status == RunStatus::Cancelled);
            let (slot, stamp) = (last.map_or_else(|| ledger.any_run(run, Reach::Free), Ok)?, ledger.stamp());
            let tracked = &mut ledger[slot];
            if tracked.is_open(stamp.at) {
                tracked.cancel(mask_given(reason), stamp);
                tracked.ralph_mut().into_iter().for_each(|ralph| ralph.dismissed = ralph.spec.is_some());
            } else if tracked.run.status != RunStatus::Cancelled {
                return Err(closed(tracked, "cancel"));
            }
            Ok(tracked.clone())
        })
    }
}

impl Ledger<'_> {
    fn any_run(&mut self, run: Option<&str>, reach: Reach) -> Result<Slot> {
        match run {
            Some(id) => self.named(id),
            None => match self.choose(reach, |_| true)? {
                Some(slot) => Ok(slot),
                None => Err(self.no_run()?),
            },
        }
    }
}
