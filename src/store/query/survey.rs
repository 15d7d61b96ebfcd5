//! The whole history at one moment, ready to be asked several questions.

use std::ops::RangeInclusive;

use super::digest::{Block, Text, error_identity};
use super::ranking::Ranking;
use super::{Field, Filter, Selection};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::StepError;
use crate::model::time::Timestamp;
use crate::store::{Detail, RunKey, Store};

pub struct Survey<'s> {
    pub(super) store: &'s Store,
    pub(super) blocks: Vec<Block<'s>>,
}

impl Store {
    pub fn survey<T>(&self, ask: impl FnOnce(&mut Survey) -> Result<T>) -> Result<T> {
        self.fill_cache();
        self.snapshot(|| ask(&mut Survey { store: self, blocks: self.blocks()? }))
    }

    pub fn count_runs(&self, filter: &Filter) -> Result<usize> {
        self.survey(|survey| survey.count_runs(filter))
    }
}

impl Survey<'_> {
    pub fn store(&self) -> &Store {
        self.store
    }

    /// Frees what has been read so far, between questions that need different columns.
    pub fn release(&mut self) {
        self.blocks.iter_mut().for_each(Block::release);
    }

    pub fn count_runs(&self, filter: &Filter) -> Result<usize> {
        if filter.is_all() {
            return Ok(self.blocks.iter().map(|block| block.header.runs).sum());
        }
        let mut count = 0;
        self.runs(&self.select(filter)?, |_| count += 1)?;
        Ok(count)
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

    pub(super) fn rank(&self, text: Text, wanted: impl Fn(usize) -> bool) -> Result<Ranking<'_>> {
        let mut lists = Vec::new();
        for (index, block) in self.blocks.iter().enumerate() {
            lists.push(wanted(index).then(|| block.names(text)).transpose()?);
        }
        Ok(Ranking::of(&lists))
    }
}
