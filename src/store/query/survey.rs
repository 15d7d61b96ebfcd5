//! The whole history at one moment, ready to be asked several questions.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::digest::{Block, Contents, Text, error_identity};
use super::order::Ranking;
use super::select::Mask;
use super::{Field, Filter, Selection};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::StepError;
use crate::model::time::Timestamp;
use crate::store::{Detail, RunKey, Store};

/// From here on, reading on several threads saves more than it costs.
const MANY_RUNS: i64 = 80_000;

pub struct Survey<'s> {
    pub(super) store: &'s Store,
    pub(super) blocks: Vec<Contents>,
    helpers: RefCell<Vec<Store>>,
}

impl Store {
    pub fn survey<T>(&self, ask: impl FnOnce(&mut Survey) -> Result<T>) -> Result<T> {
        let ask = |mut helpers: Vec<Store>| {
            ask(&mut Survey { store: self, blocks: self.blocks(&mut helpers)?, helpers: helpers.into() })
        };
        if !self.connection.is_autocommit() || self.newest_key()? < MANY_RUNS {
            return self.snapshot(|| ask(Vec::new()));
        }
        self.shared_snapshot(ask)
    }

    pub fn count_runs(&self, filter: &Filter) -> Result<usize> {
        self.survey(|survey| survey.count_runs(filter))
    }
}

impl Survey<'_> {
    pub fn store(&self) -> &Store {
        self.store
    }

    /// More connections to the same state, for other threads. A short history has none.
    pub fn take_helpers(&mut self) -> Vec<Store> {
        self.helpers.take()
    }

    /// Frees what has been read so far, between questions that need different columns.
    pub fn release(&mut self) {
        self.blocks.iter_mut().for_each(Contents::release);
    }

    pub fn count_runs(&self, filter: &Filter) -> Result<usize> {
        if filter.is_all() {
            return Ok(self.blocks.iter().map(|block| block.header.runs).sum());
        }
        let mut count = 0;
        self.runs(&self.select(filter)?, |_| count += 1)?;
        Ok(count)
    }

    /// The matching runs that started last, latest first.
    pub fn newest_keys(&self, filter: &Filter, limit: usize) -> Result<Vec<RunKey>> {
        let mut found = Vec::new();
        self.runs(&self.select(filter)?, |run| found.push(Reverse((run.started_at, run.key))))?;
        if limit < found.len() {
            found.select_nth_unstable(limit);
            found.truncate(limit);
        }
        // Each history that was merged in is already in order, which this sort makes use of.
        found.sort();
        Ok(found.into_iter().map(|Reverse((_, key))| key).collect())
    }

    /// From the first start of a matching run to the last.
    pub fn starts(&self, selection: &Selection) -> Result<Option<RangeInclusive<Timestamp>>> {
        let mut starts: Option<RangeInclusive<Timestamp>> = None;
        self.runs(selection, |run| {
            let (first, last) = starts.take().map_or((run.started_at, run.started_at), RangeInclusive::into_inner);
            starts = Some(first.min(run.started_at)..=last.max(run.started_at));
        })?;
        Ok(starts)
    }

    /// Every value that some run has, in order.
    pub fn known_names(&self, field: Field) -> Result<Vec<&str>> {
        Ok(self.rank(field.into(), |_| true)?.names.into_iter().flatten().collect())
    }

    pub fn run_id(&self, key: RunKey) -> Result<RunId> {
        Ok(self
            .store
            .connection
            .prepare_cached("SELECT uuid FROM run WHERE id = ?")?
            .query_row([key], |row| row.get(0))?)
    }

    /// The error of this run that has this `Record::identity`.
    pub fn error(&self, key: RunKey, identity: i64) -> Result<Option<StepError>> {
        let attempts = self.store.load(key, Detail::Attempts)?.steps.into_iter().flat_map(|step| step.attempts);
        Ok(attempts.flat_map(|attempt| attempt.errors).find(|error| error_identity(error) == identity))
    }

    pub(super) fn rank(&self, text: Text, wanted: impl Fn(usize) -> bool + Sync) -> Result<Ranking<'_>> {
        Ok(Ranking::of(&self.map_blocks(|index, block| wanted(index).then(|| block.names(text)).transpose())?))
    }

    /// The results of `work` for each block and its index. It may run on other threads.
    pub(super) fn map_blocks<'a, T: Send>(
        &'a self,
        work: impl Fn(usize, Block<'a, '_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let blocks = &self.blocks;
        self.store.share_out(&mut self.helpers.borrow_mut(), blocks.len(), |store, index| {
            work(index, Block { contents: &blocks[index], store })
        })
    }

    /// The blocks that have some run of the selection, to be read on this thread.
    pub(super) fn blocks_of<'a, 'm>(
        &'a self,
        selection: &'m Selection,
    ) -> impl Iterator<Item = (usize, Block<'a, 'a>, &'m Mask)> {
        let all = self.blocks.iter().zip(&selection.masks).enumerate();
        all.filter(|(_, (_, mask))| !mask.is_nothing())
            .map(|(index, (contents, mask))| (index, Block { contents, store: self.store }, mask))
    }
}
