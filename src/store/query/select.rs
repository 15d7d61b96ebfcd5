//! Applying a filter to blocks.

use super::digest::{Block, Contents, RunPart, Text};
use super::{Field, Filter, Survey};
use crate::error::Result;
use crate::model::run::{RunKind, RunStatus};
use crate::model::time::{Millis, Timestamp};
use crate::store::RunKey;

/// Which of a block's runs are wanted.
#[derive(Clone)]
pub(super) enum Mask {
    Nothing,
    All,
    Some(Vec<bool>),
}

/// The runs that a filter chooses. The masks leave out kind, pipeline, type and step: a ledger is sorted by those,
/// so it applies them to whole series.
#[derive(Clone)]
pub struct Selection {
    pub(super) filter: Filter,
    pub(super) masks: Vec<Mask>,
}

/// A run as every reader sees it, in the few values that statistics need.
#[derive(Debug, Clone, Copy)]
pub struct RunSummary {
    pub key: RunKey,
    pub status: RunStatus,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    last_seen_at: Timestamp,
    paused: Millis,
}

impl RunSummary {
    pub fn duration(&self) -> Option<Millis> {
        Some(self.ended_at? - self.started_at - self.paused)
    }
}

impl Mask {
    pub fn has(&self, run: usize) -> bool {
        match self {
            Self::Nothing => false,
            Self::All => true,
            Self::Some(runs) => runs[run],
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(self, Self::Nothing)
    }

    fn for_filter(block: Block, filter: &Filter) -> Result<Self> {
        let starts = filter.since.unwrap_or(Timestamp(i64::MIN))..filter.before.unwrap_or(Timestamp(i64::MAX));
        let (first, last) = (*block.header.starts.start(), *block.header.starts.end());
        if last < starts.start || first >= starts.end {
            return Ok(Self::Nothing);
        }
        let mut mask = Self::All;
        if !starts.contains(&first) || !starts.contains(&last) {
            let started = block.runs(RunPart::StartedAt)?;
            mask.narrow(block, |run| starts.contains(&Timestamp(started.get(run))));
        }
        let named =
            [(Field::Branch, RunPart::Branch), (Field::User, RunPart::User), (Field::Project, RunPart::Project)];
        by_names(&mut mask, block, filter, &named)?;
        if !mask.is_nothing() && (!filter.statuses.is_empty() || filter.during.is_some()) {
            let summary = summaries(block, filter.now)?;
            mask.narrow(block, |run| {
                let run = summary(run);
                let end = run.ended_at.unwrap_or(filter.now.max(run.last_seen_at));
                (filter.statuses.is_empty() || filter.statuses.contains(&run.status))
                    && filter.during.as_ref().is_none_or(|during| run.started_at < during.end && end >= during.start)
            });
        }
        // Nearly every run has its own commit and session, so copying those into blocks would save little.
        let rest =
            Filter { commits: filter.commits.clone(), sessions: filter.sessions.clone(), ..Filter::all(filter.now) };
        if !mask.is_nothing() && !rest.is_all() {
            let mut found = block.store.keys_matching(&rest, &block.keys)?.into_iter().peekable();
            let keys = block.runs(RunPart::Key)?;
            mask = Self::of(&block, |run| found.next_if_eq(&keys.get(run)).is_some() && mask.has(run));
        }
        Ok(mask)
    }

    fn of(block: &Contents, keep: impl FnMut(usize) -> bool) -> Self {
        let runs: Vec<bool> = (0..block.header.runs).map(keep).collect();
        match (runs.contains(&true), runs.contains(&false)) {
            (false, _) => Self::Nothing,
            (true, false) => Self::All,
            (true, true) => Self::Some(runs),
        }
    }

    fn narrow(&mut self, block: Block, mut keep: impl FnMut(usize) -> bool) {
        *self = Self::of(&block, |run| self.has(run) && keep(run));
    }
}

impl Selection {
    /// The same runs, with only the rows about these steps.
    pub fn only_steps(&self, steps: Vec<String>) -> Self {
        Self { filter: Filter { steps, ..self.filter.clone() }, masks: self.masks.clone() }
    }
}

/// For each of a block's codes, whether the filter allows it. `None` allows all.
pub(super) fn allowed_codes(block: Block, filter: &Filter, field: Field) -> Result<Option<Vec<bool>>> {
    let wanted = filter.names(field);
    if wanted.is_empty() {
        return Ok(None);
    }
    let names = block.names(Text::from(field))?;
    let mut allowed = vec![false; names.count() + 1];
    wanted.iter().filter_map(|name| names.code_of(name)).for_each(|code| allowed[code] = true);
    Ok(Some(allowed))
}

pub(super) fn allows_kind(filter: &Filter, code: i64) -> bool {
    filter.kinds.is_empty() || RunKind::from_repr(code as u8).is_some_and(|kind| filter.kinds.contains(&kind))
}

impl Survey<'_> {
    pub fn select(&self, filter: &Filter) -> Result<Selection> {
        let masks = self.map_blocks(|_, block| Mask::for_filter(block, filter))?;
        Ok(Selection { filter: filter.clone(), masks })
    }

    /// The runs of two selections whose filters agree on kind, pipeline, type and step.
    pub fn either(&self, one: &Selection, other: &Selection) -> Selection {
        let pairs = self.blocks.iter().zip(one.masks.iter().zip(&other.masks));
        let masks = pairs.map(|(block, (one, other))| Mask::of(block, |run| one.has(run) || other.has(run)));
        Selection { filter: one.filter.clone(), masks: masks.collect() }
    }

    /// Visits the runs that match the whole filter, in no particular order.
    pub fn runs(&self, selection: &Selection, mut visit: impl FnMut(RunSummary)) -> Result<()> {
        let filter = &selection.filter;
        for (_, block, mask) in self.blocks_of(selection) {
            let mut mask = mask.clone();
            if !filter.kinds.is_empty() {
                let kinds = block.runs(RunPart::Kind)?;
                mask.narrow(block, |run| allows_kind(filter, kinds.get(run)));
            }
            by_names(&mut mask, block, filter, &[(Field::Pipeline, RunPart::Pipeline), (Field::Type, RunPart::Type)])?;
            match allowed_codes(block, filter, Field::Step)? {
                Some(allowed) if !allowed.contains(&true) => continue,
                Some(allowed) => {
                    let (offsets, names) = block.steps()?;
                    mask.narrow(block, |run| {
                        offsets.span(run).any(|step| allowed.get(names.index(step)) == Some(&true))
                    });
                }
                None => {}
            }
            if !mask.is_nothing() {
                let summary = summaries(block, filter.now)?;
                (0..block.header.runs).filter(|&run| mask.has(run)).for_each(|run| visit(summary(run)));
            }
        }
        Ok(())
    }
}

fn by_names(mask: &mut Mask, block: Block, filter: &Filter, fields: &[(Field, RunPart)]) -> Result<()> {
    for &(field, part) in fields {
        match allowed_codes(block, filter, field)? {
            Some(allowed) if mask.is_nothing() || !allowed.contains(&true) => *mask = Mask::Nothing,
            Some(allowed) => {
                let codes = block.runs(part)?;
                mask.narrow(block, |run| allowed.get(codes.index(run)) == Some(&true));
            }
            None => {}
        }
    }
    Ok(())
}

/// Reads the run at any place in the block.
fn summaries<'a>(block: Block<'a, '_>, now: Timestamp) -> Result<impl Fn(usize) -> RunSummary + use<'a>> {
    use RunPart::*;
    let [key, status, started_at, has_ended, last_seen_at, lapses_at, paused] =
        [Key, Status, StartedAt, HasEnded, LastSeenAt, LapsesAt, Paused].map(|part| block.runs(part));
    let (key, status, started_at, has_ended) = (key?, status?, started_at?, has_ended?);
    let (last_seen_at, lapses_at, paused) = (last_seen_at?, lapses_at?, paused?);
    Ok(move |run| {
        let lapsed = (1..=now.0).contains(&lapses_at.get(run));
        let last_seen_at = Timestamp(last_seen_at.get(run));
        RunSummary {
            key: RunKey(key.get(run)),
            status: RunStatus::from_repr(status.get(run) as u8).filter(|_| !lapsed).unwrap_or(RunStatus::Abandoned),
            started_at: Timestamp(started_at.get(run)),
            ended_at: (lapsed || has_ended.get(run) != 0).then_some(last_seen_at),
            last_seen_at,
            paused: Millis(paused.get(run)),
        }
    })
}
