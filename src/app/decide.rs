//! Calling a rule until it has all the facts that it needs, and committing what it did.

use uuid::Uuid;

use super::state::{Loaded, Query};
use super::{Tracker, history};
use crate::engine::facts::{Facts, Need};
use crate::engine::{self, Break, Context, State};
use crate::error::Result;
use crate::model::event::Stamp;
use crate::store::Store;

/// One input, and all that has been learnt for it.
struct Call<'a, R> {
    query: &'a Query<'a>,
    rule: R,
    facts: Facts,
    id_seed: Uuid,
}

/// What a rule came to.
struct Decided<T> {
    state: State,
    decision: T,
    notices: Vec<String>,
}

enum Progress<T> {
    Decided(Box<Decided<T>>),
    /// Gathering this starts processes, so it must wait until no lock is held.
    Needs(Box<Need>),
}

impl Tracker {
    /// Makes one atomic change. It is first worked out without the lock, so a call that fails or changes nothing
    /// neither waits nor creates a file. The rule is called again, under the lock, only if somebody wrote meanwhile.
    pub fn decide<T>(&mut self, query: &Query, rule: impl Fn(&mut State, &Context) -> engine::Result<T>) -> Result<T> {
        let mut call = self.call(query, rule);
        loop {
            let (loaded, decided) = self.work_out(&mut call)?;
            if let Some(error) = loaded.file_to_report() {
                self.notices.push(format!("The current-run file cannot be reported: {error}"));
            }
            let done = if loaded.differs_from(&decided.state) {
                self.commit(&mut call, loaded, decided)?
            } else {
                Some(decided)
            };
            if let Some(decided) = done {
                self.notices.extend(decided.notices);
                self.clean_up_snapshots();
                return Ok(decided.decision);
            }
        }
    }

    /// Like `decide`, but the rule's changes are thrown away.
    pub(super) fn look<T>(
        &mut self,
        query: &Query,
        rule: impl Fn(&mut State, &Context) -> engine::Result<T>,
    ) -> Result<(T, Loaded)> {
        let mut call = self.call(query, rule);
        self.work_out(&mut call).map(|(loaded, decided)| (decided.decision, loaded))
    }

    fn call<'a, R>(&self, query: &'a Query, rule: R) -> Call<'a, R> {
        let mut facts = Facts::default();
        facts.asked_at = Some((self.caller.clock)());
        Call { query, rule, facts, id_seed: Uuid::new_v4() }
    }

    fn work_out<T, R>(&mut self, call: &mut Call<R>) -> Result<(Loaded, Decided<T>)>
    where
        R: Fn(&mut State, &Context) -> engine::Result<T>,
    {
        self.open()?;
        let mut loaded = self.load(call.query, &mut call.facts)?;
        loop {
            match self.apply(call, &loaded)? {
                Progress::Decided(decided) => return Ok((loaded, *decided)),
                Progress::Needs(need) => self.gather_slowly(*need, &mut call.facts)?,
            }
            // Checks run with the database closed, and anything may have happened meanwhile.
            if self.store.is_none() {
                self.open()?;
                loaded = self.load(call.query, &mut call.facts)?;
            }
        }
    }

    fn apply<T, R>(&self, call: &mut Call<R>, loaded: &Loaded) -> Result<Progress<T>>
    where
        R: Fn(&mut State, &Context) -> engine::Result<T>,
    {
        let situation = self.situation();
        loop {
            let stamp = Stamp::new((self.caller.clock)(), self.caller.source, self.caller.actor());
            let cx = Context::new(&call.facts, stamp, &situation, &loaded.task_lists, call.id_seed);
            let need = match engine::apply(&loaded.state, &cx, &call.rule) {
                Ok((state, decision)) => {
                    return Ok(Progress::Decided(Box::new(Decided { state, decision, notices: cx.into_notices() })));
                }
                Err(Break::Refused(error)) => return Err(error),
                Err(Break::Needs(need)) => need,
            };
            if !self.gather_quickly(&need, &mut call.facts)? {
                return Ok(Progress::Needs(need));
            }
        }
    }

    /// `None` if somebody else's change means that more must be found out first.
    fn commit<T, R>(
        &mut self,
        call: &mut Call<R>,
        mut loaded: Loaded,
        mut decided: Decided<T>,
    ) -> Result<Option<Decided<T>>>
    where
        R: Fn(&mut State, &Context) -> engine::Result<T>,
    {
        if self.store.is_none() {
            self.store = Some(self.create_store()?);
        }
        let Some(store) = &self.store else { return Ok(None) };
        let writer = store.write()?;
        if loaded.generation != Some(store.generation()?) {
            loaded = self.load(call.query, &mut call.facts)?;
            let Progress::Decided(again) = self.apply(call, &loaded)? else { return Ok(None) };
            decided = *again;
        }
        let state = std::mem::take(&mut decided.state);
        decided.notices.extend(self.save(&writer, loaded, state, &mut call.facts)?);
        Ok(Some(decided))
    }

    pub(super) fn create_store(&mut self) -> Result<Store> {
        if !self.is_history_shared {
            // Another process may have moved the history into git's directory since it was looked for.
            self.history = history::history_path(&self.project);
        }
        Store::create(&self.history)
    }

    /// The change is committed by now, so a failure is only worth a warning.
    fn clean_up_snapshots(&mut self) {
        let snapshots = self.snapshots.take().filter(|snapshots| snapshots.is_due_for_clean_up());
        if let Some((snapshots, store)) = snapshots.zip(self.store.as_ref())
            && let Err(error) = history::clean_up_snapshots(snapshots, store, &self.project)
        {
            self.notices.push(format!("Old snapshots could not be removed: {}", error.message));
        }
    }
}
