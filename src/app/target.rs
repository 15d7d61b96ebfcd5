//! Which run a command means.

use super::ledger::text_of;
use super::{Ledger, Slot};
use crate::error::{Error, Result};
use crate::model::control::{Role, Tracked};

/// Whose runs a command may reach when the caller has none of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    Free,
    Anyones,
}

impl Ledger<'_> {
    /// The run that `--run` names, if commands may change it.
    pub(super) fn named(&mut self, id: &str) -> Result<Slot> {
        let slot = self.find(id)?;
        let short = self[slot].run.run_id.short();
        if self[slot].run.imported {
            return Err(Error::new(format!("run {short} was imported, so it is history only"))
                .hint("begin a new run with `pipeline start`"));
        }
        if self[slot].control.role == Role::HandWritten {
            return Err(Error::new(format!("run {short} mirrors a file that the project writes itself"))
                .hint("change that file, or begin a new run with `pipeline start`"));
        }
        Ok(slot)
    }

    /// The session's latest open run that `fits`, else the only such run in the tree that is within reach.
    pub(super) fn choose(&mut self, reach: Reach, fits: impl Fn(&Tracked) -> bool) -> Result<Option<Slot>> {
        if let Some(slot) = self.own()?.into_iter().rfind(|&slot| fits(&self[slot])) {
            return Ok(Some(slot));
        }
        let mut candidates = Vec::new();
        for slot in self.commandable()? {
            if fits(&self[slot]) && (reach == Reach::Anyones || self.caller().is_none() || !self.is_taken(slot)?) {
                candidates.push(slot);
            }
        }
        match candidates[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(self
                .listing(Error::new(format!("{} open runs could be meant", candidates.len())), &candidates)
                .hint("add --run ID, or set PIPELINE_RUN")),
        }
    }

    fn commandable(&mut self) -> Result<Vec<Slot>> {
        self.open(|_, control| !matches!(control.role, Role::LoneExec | Role::HandWritten))
    }

    fn listing(&self, error: Error, slots: &[Slot]) -> Error {
        slots.iter().rev().take(10).fold(error, |error, &slot| {
            let Tracked { run, owner, .. } = &self[slot];
            error.detail(format!(
                "{} {}, {}",
                run.headline(),
                run.status,
                owner.as_ref().map_or("no owner".to_owned(), |owner| format!("session {owner}"))
            ))
        })
    }

    /// The run that the caller changed last, if it has closed.
    pub(super) fn just_closed(&mut self) -> Result<Option<Slot>> {
        let Some(store) = self.store else { return Ok(None) };
        let Some(key) = store.latest_in(&text_of(&self.tracker.project.tree), self.caller())? else { return Ok(None) };
        let slot = self.load(key, None)?;
        Ok((!self[slot].is_open(self.now) && (self.caller().is_none() || !self.is_taken(slot)?)).then_some(slot))
    }

    /// Says why there was no run to act on.
    pub(super) fn no_run(&mut self) -> Result<Error> {
        let others = self.commandable()?;
        if !others.is_empty() {
            let error =
                self.listing(Error::new("this session has no open run; these belong to other sessions"), &others);
            return Ok(error.hint("begin one with `pipeline start`, or take one over with `pipeline resume --run ID`"));
        }
        let error = Error::new("there is no open run here").hint("begin one with `pipeline start`");
        Ok(match self.just_closed()? {
            Some(slot) => {
                error.detail(format!("the last one, {}, is {}", self[slot].run.headline(), self[slot].run.condition()))
            }
            None => error,
        })
    }
}
