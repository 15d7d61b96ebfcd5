//! The groups that branch, user, project and period make. These belong to single runs.

use std::ops::Range;

use foldhash::HashMap;

use super::{Dimension, Label};
use crate::error::Result;
use crate::model::time::Timestamp;
use crate::store::query::digest::{Block, RunPart, Text};
use crate::store::query::order::Ranking;
use crate::store::query::select::Mask;
use crate::store::query::tally::LEFT_OUT;
use crate::store::query::{Field, Selection, Survey};

/// A value for each dimension that belongs to runs, of which there are five.
type Key = [i64; 5];

pub struct RunGroups<'a> {
    /// Where these dimensions stand among all.
    pub places: Vec<usize>,
    pub count: usize,
    /// One for each of these dimensions, slot after slot. Slots are in the order of their labels.
    labels: Vec<Label<'a>>,
    /// By block, the slot of each run or `LEFT_OUT`. `None` where every run is in slot 0.
    pub slots: Vec<Option<Vec<u32>>>,
}

impl<'a> RunGroups<'a> {
    pub fn of(survey: &'a Survey, selection: &Selection, by: &[Dimension]) -> Result<Self> {
        let (mut places, mut dimensions) = (Vec::new(), Vec::new());
        for (place, dimension) in by.iter().enumerate() {
            let wanted = |block: usize| !selection.masks[block].is_nothing();
            let named = |part, text| survey.rank(text, wanted).map(|ranking| RunDimension::Named(part, ranking));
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
        let mut met: HashMap<Key, u32> = HashMap::default();
        if dimensions.is_empty() {
            met.insert(Key::default(), 0);
        }
        let mut slots = vec![None; survey.blocks.len()];
        for (index, block, mask) in survey.blocks_of(selection) {
            if dimensions.is_empty() && matches!(mask, Mask::All) {
                continue;
            }
            let values =
                dimensions.iter().map(|dimension| dimension.values(block, index)).collect::<Result<Vec<_>>>()?;
            let slot_of = |run: usize| {
                if !mask.has(run) || values.is_empty() {
                    return if mask.has(run) { 0 } else { LEFT_OUT };
                }
                let next = met.len() as u32;
                *met.entry(std::array::from_fn(|place| values.get(place).map_or(0, |values| values[run])))
                    .or_insert(next)
            };
            slots[index] = Some((0..block.header.runs).map(slot_of).collect::<Vec<_>>());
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
        let labels = keys.iter().flat_map(|(key, _)| dimensions.iter().zip(key));
        let labels = labels.map(|(dimension, &value)| dimension.label(value)).collect();
        Ok(Self { places, count: keys.len(), labels, slots })
    }

    pub fn labels(&self, slot: usize) -> &[Label<'a>] {
        &self.labels[slot * self.places.len()..][..self.places.len()]
    }
}

enum RunDimension<'a, 'by> {
    Named(RunPart, Ranking<'a>),
    Period(&'by dyn Fn(Timestamp) -> Range<Timestamp>),
    Among(&'by Selection),
}

impl<'a> RunDimension<'a, '_> {
    /// For each run of the block, a number that sorts as its label does.
    fn values(&self, block: Block, index: usize) -> Result<Vec<i64>> {
        let runs = 0..block.header.runs;
        Ok(match self {
            Self::Named(part, ranking) => {
                let (codes, ranks) = (block.runs(*part)?, &ranking.ranks[index]);
                runs.map(|run| ranks.get(codes.index(run)).map_or(0, |&rank| rank.into())).collect()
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
