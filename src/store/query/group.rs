//! Sorting attempts or check results into groups.
//!
//! Pipeline, type, step and check belong to a whole series, so series are sorted by those and taken a group at a time.
//! Whatever belongs to single runs then splits that group. Only one such group is in memory at once.

use std::ops::Range;

use foldhash::HashMap;

use super::digest::{Block, Column, Ledger, RunPart, Subject, Text};
use super::ranking::Ranking;
use super::select::{Mask, allowed_codes, allows_kind};
use super::tally::{Need, Reader, Record, Tally};
use super::{Field, Filter, Selection, Survey};
use crate::error::Result;
use crate::model::run::RunKind;
use crate::model::time::Timestamp;

/// Something to group by. A query may use each at most once, and only one of `Field::Step` and `Stage`.
#[derive(Clone, Copy)]
pub enum Dimension<'a> {
    Field(Field),
    /// The step, except that all the tasks of task lists are one, with no name.
    Stage,
    Check,
    /// The period that holds the run's start.
    Period(&'a dyn Fn(Timestamp) -> Range<Timestamp>),
    /// Whether the run is among these.
    Among(&'a Selection),
}

/// A group's value in one dimension.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label<'a> {
    Null,
    Name(&'a str),
    /// The period's first instant.
    Period(Timestamp),
    Among(bool),
}

impl<'a> Label<'a> {
    pub fn period(self) -> Option<Timestamp> {
        match self {
            Self::Period(start) => Some(start),
            _ => None,
        }
    }

    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl<'a> From<Option<&'a str>> for Label<'a> {
    fn from(name: Option<&'a str>) -> Self {
        name.map_or(Self::Null, Self::Name)
    }
}

/// Consecutive series of one block that fall in the same group.
struct Stretch {
    /// The ranks of the group's names, the first in the highest 32 bits.
    key: u128,
    block: u32,
    series: Range<u32>,
}

/// A dimension that belongs to series.
struct SeriesDimension<'a> {
    place: usize,
    part: Ledger,
    merges_tasks: bool,
    ranking: Ranking<'a>,
}

/// The groups that the dimensions of runs make.
struct RunGroups<'a> {
    places: Vec<usize>,
    /// By slot, in order.
    labels: Vec<Vec<Label<'a>>>,
    /// By block, the slot of each run or `LEFT_OUT`. `None` where every run is in slot 0.
    slots: Vec<Option<Vec<u32>>>,
}

const LEFT_OUT: u32 = u32::MAX;

impl Survey<'_> {
    /// Visits each group that has something in it, with its labels in the order of `by`. Groups come sorted by the
    /// dimensions of series and then by those of runs.
    pub fn tally<'a>(
        &'a self,
        selection: &Selection,
        subject: Subject,
        by: &[Dimension],
        need: Need,
        mut visit: impl FnMut(&[Label<'a>], &mut Tally<'a>),
    ) -> Result<()> {
        let dimensions = self.series_dimensions(selection, by)?;
        let run_groups = self.run_groups(selection, by)?;
        let series = self.blocks.iter().map(|block| block.header.series[subject as usize]).sum();
        let (mut stretches, mut readers) = (Vec::with_capacity(series), Vec::new());
        for (index, block) in self.blocks.iter().enumerate() {
            let before = stretches.len();
            if !selection.masks[index].is_nothing() {
                find_stretches(block, index, subject, &selection.filter, &dimensions, &mut stretches)?;
            }
            let reader = || Reader::new(block, subject, need, run_groups.slots[index].is_some());
            readers.push((stretches.len() > before).then(reader).transpose()?);
        }
        stretches.sort_by_key(|stretch| stretch.key);

        let mut labels = vec![Label::Null; by.len()];
        let mut tallies: Vec<Tally> = run_groups.labels.iter().map(|_| Tally::default()).collect();
        let mut begun = Vec::new();
        for group in stretches.chunk_by(|a, b| a.key == b.key) {
            for Stretch { block, series, .. } in group {
                let Some(reader) = &readers[*block as usize] else { continue };
                let series = series.start as usize..series.end as usize;
                match &run_groups.slots[*block as usize] {
                    Some(slots) => series.for_each(|series| reader.add_by_run(series, slots, &mut tallies, &mut begun)),
                    None => {
                        begun.push(0);
                        reader.add_whole(series, &mut tallies[0]);
                    }
                }
            }
            for (shift, dimension) in dimensions.iter().rev().enumerate() {
                labels[dimension.place] =
                    dimension.ranking.names[(group[0].key >> (32 * shift)) as u32 as usize].into();
            }
            begun.sort_unstable();
            for slot in begun.drain(..) {
                let tally = &mut tallies[slot as usize];
                if !tally.is_empty() {
                    for (&place, &label) in run_groups.places.iter().zip(&run_groups.labels[slot as usize]) {
                        labels[place] = label;
                    }
                    tally.durations.settle();
                    visit(&labels, tally);
                    tally.clear();
                }
            }
        }
        Ok(())
    }

    /// Visits every failed attempt, in no particular order.
    pub fn each_failure<'a>(&'a self, selection: &Selection, mut visit: impl FnMut(Record<'a>)) -> Result<()> {
        for (index, (block, mask)) in
            self.blocks.iter().zip(&selection.masks).enumerate().filter(|(_, (_, mask))| !mask.is_nothing())
        {
            let mut stretches = Vec::new();
            find_stretches(block, index, Subject::Attempts, &selection.filter, &[], &mut stretches)?;
            let reader = Reader::new(block, Subject::Attempts, Need::Failures, false)?;
            for Stretch { series, .. } in stretches {
                reader.failures(series.start as usize..series.end as usize, mask).for_each(&mut visit);
            }
        }
        Ok(())
    }

    fn rank_within(&self, selection: &Selection, text: Text) -> Result<Ranking<'_>> {
        self.rank(text, |block| !selection.masks[block].is_nothing())
    }

    fn series_dimensions(&self, selection: &Selection, by: &[Dimension]) -> Result<Vec<SeriesDimension<'_>>> {
        let mut dimensions = Vec::new();
        for (place, dimension) in by.iter().enumerate() {
            let (part, text) = match dimension {
                Dimension::Field(Field::Pipeline) => (Ledger::Pipeline, Text::Pipeline),
                Dimension::Field(Field::Type) => (Ledger::Type, Text::Type),
                Dimension::Field(Field::Step) | Dimension::Stage => (Ledger::Step, Text::Step),
                Dimension::Check => (Ledger::Check, Text::Check),
                _ => continue,
            };
            let merges_tasks = matches!(dimension, Dimension::Stage);
            dimensions.push(SeriesDimension { place, part, merges_tasks, ranking: self.rank_within(selection, text)? });
        }
        Ok(dimensions)
    }

    fn run_groups(&self, selection: &Selection, by: &[Dimension]) -> Result<RunGroups<'_>> {
        let (mut places, mut dimensions) = (Vec::new(), Vec::new());
        for (place, dimension) in by.iter().enumerate() {
            let named =
                |part, text| self.rank_within(selection, text).map(|ranking| RunDimension::Named(part, ranking));
            dimensions.push(match *dimension {
                Dimension::Field(Field::Branch) => named(RunPart::Branch, Text::Branch)?,
                Dimension::Field(Field::User) => named(RunPart::User, Text::User)?,
                Dimension::Field(Field::Project) => named(RunPart::Project, Text::Project)?,
                Dimension::Period(period_of) => RunDimension::Period(period_of),
                Dimension::Among(others) => RunDimension::Among(others),
                _ => continue,
            });
            places.push(place);
        }

        // Slots are first numbered as they are met, and then in the order of their keys.
        let mut met: HashMap<Vec<i64>, u32> = HashMap::default();
        if dimensions.is_empty() {
            met.insert(Vec::new(), 0);
        }
        let mut slots = Vec::new();
        for (index, (block, mask)) in self.blocks.iter().zip(&selection.masks).enumerate() {
            if mask.is_nothing() || (dimensions.is_empty() && matches!(mask, Mask::All)) {
                slots.push(None);
                continue;
            }
            let values =
                dimensions.iter().map(|dimension| dimension.values(block, index)).collect::<Result<Vec<_>>>()?;
            let mut key = Vec::new();
            let slot_of = |run: usize| {
                if !mask.has(run) || values.is_empty() {
                    return if mask.has(run) { 0 } else { LEFT_OUT };
                }
                key.clear();
                key.extend(values.iter().map(|values| values[run]));
                met.get(&key).copied().unwrap_or_else(|| {
                    met.insert(key.clone(), met.len() as u32);
                    met.len() as u32 - 1
                })
            };
            slots.push(Some((0..block.header.runs).map(slot_of).collect::<Vec<_>>()));
        }
        let mut keys: Vec<_> = met.into_iter().collect();
        keys.sort_unstable();
        let mut renumbered = vec![0; keys.len()];
        for (slot, (_, as_met)) in (0..).zip(&keys) {
            renumbered[*as_met as usize] = slot;
        }
        for slot in slots.iter_mut().flatten().flatten().filter(|slot| **slot != LEFT_OUT) {
            *slot = renumbered[*slot as usize];
        }
        let labels =
            |key: &[i64]| dimensions.iter().zip(key).map(|(dimension, &value)| dimension.label(value)).collect();
        Ok(RunGroups { places, labels: keys.iter().map(|(key, _)| labels(key)).collect(), slots })
    }
}

enum RunDimension<'a, 'by> {
    Named(RunPart, Ranking<'a>),
    Period(&'by dyn Fn(Timestamp) -> Range<Timestamp>),
    Among(&'by Selection),
}

impl<'a> RunDimension<'a, '_> {
    /// For each run of the block, a number that sorts as its label does.
    fn values(&self, block: &Block, index: usize) -> Result<Vec<i64>> {
        let runs = 0..block.header.runs;
        Ok(match self {
            Self::Named(part, ranking) => {
                let codes = block.runs(*part)?;
                runs.map(|run| rank_at(&ranking.ranks[index], codes, run).into()).collect()
            }
            Self::Period(period_of) => {
                let started = block.runs(RunPart::StartedAt)?;
                // Neighbours mostly share a period, and local time is slow to work out.
                let mut period = Timestamp(0)..Timestamp(0);
                runs.map(|run| {
                    let start = Timestamp(started.get(run));
                    if !period.contains(&start) {
                        period = period_of(start);
                    }
                    period.start.0
                })
                .collect()
            }
            Self::Among(selection) => runs.map(|run| selection.masks[index].has(run).into()).collect(),
        })
    }

    fn label(&self, value: i64) -> Label<'a> {
        match self {
            Self::Named(_, ranking) => ranking.names[value as usize].into(),
            Self::Period(_) => Label::Period(Timestamp(value)),
            Self::Among(_) => Label::Among(value != 0),
        }
    }
}

#[inline]
fn rank_at(ranks: &[u32], codes: &Column, index: usize) -> u32 {
    ranks.get(codes.index(index)).copied().unwrap_or(0)
}

fn find_stretches(
    block: &Block,
    index: usize,
    subject: Subject,
    filter: &Filter,
    dimensions: &[SeriesDimension],
    stretches: &mut Vec<Stretch>,
) -> Result<()> {
    let mut conditions = Vec::new();
    for (field, part) in [(Field::Pipeline, Ledger::Pipeline), (Field::Type, Ledger::Type), (Field::Step, Ledger::Step)]
    {
        if let Some(allowed) = allowed_codes(block, filter, field)? {
            conditions.push((allowed, block.ledger(subject, part)?));
        }
    }
    let kinds = block.ledger(subject, Ledger::Kind)?;
    let codes = dimensions.iter().map(|dimension| block.ledger(subject, dimension.part)).collect::<Result<Vec<_>>>()?;
    for series in 0..block.header.series[subject as usize] {
        let kind = kinds.get(series);
        let meets = |(allowed, codes): &(Vec<bool>, &Column)| allowed.get(codes.index(series)) == Some(&true);
        if !allows_kind(filter, kind) || !conditions.iter().all(meets) {
            continue;
        }
        let key = dimensions.iter().zip(&codes).fold(0, |key, (dimension, codes)| {
            let merged = dimension.merges_tasks && kind == RunKind::Tasks as i64;
            key << 32 | u128::from(if merged { 0 } else { rank_at(&dimension.ranking.ranks[index], codes, series) })
        });
        let (block, series) = (index as u32, series as u32);
        match stretches.last_mut() {
            Some(last) if last.key == key && last.block == block && last.series.end == series => last.series.end += 1,
            _ => stretches.push(Stretch { key, block, series: series..series + 1 }),
        }
    }
    Ok(())
}
