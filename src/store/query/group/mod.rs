//! Sorting attempts or check results into groups.
//!
//! Pipeline, type, step and check belong to a whole series, so series are sorted by those and taken a group at a time.
//! Whatever belongs to single runs then splits that group. Task lists bring hundreds of thousands of groups, so the range
//! of their names is cut into shares, each of which fits in a processor's cache and can go to any thread.

mod runs;
mod series;

use std::ops::Range;
use std::sync::OnceLock;

use super::digest::Subject;
use super::order::Order;
use super::tally::{Need, Reader, Record, Tallies, Tally};
use super::{Field, Selection, Survey};
use crate::error::Result;
use crate::model::time::Timestamp;
use runs::RunGroups;
use series::{Key, Stretch, Stretches};

/// Shares are cut at the names of a sample, and come to about as much work as the product of these two in stretches.
const SAMPLE_EVERY: usize = 256;
const SAMPLES_IN_A_SHARE: usize = 48;
/// This many passes make as much work as one more stretch.
const PASSES_TO_A_STRETCH: usize = 32;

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

/// The groups that have something in them, sorted by the dimensions of series and then by those of runs.
pub struct Groups<'a> {
    /// Where the dimensions of series stand among all.
    places: Vec<usize>,
    run_groups: RunGroups<'a>,
    sources: Vec<Source<'a>>,
    /// Between each two shares.
    cuts: Vec<Cut<'a>>,
}

/// What one block brings.
struct Source<'a> {
    block: usize,
    reader: Reader<'a>,
    stretches: Stretches<'a>,
    sample: Vec<Stretch>,
}

/// A group is never split, as cuts are made by name.
struct Cut<'a> {
    names: Vec<Option<&'a str>>,
    /// By source, the first stretch after the cut. Whichever thread needs these first finds them.
    places: OnceLock<Vec<usize>>,
}

impl Survey<'_> {
    /// Reads all that the groups need, so that they can be added up on any thread.
    pub fn groups(&self, selection: &Selection, subject: Subject, by: &[Dimension], need: Need) -> Result<Groups<'_>> {
        let run_groups = RunGroups::of(self, selection, by)?;
        let (places, keys): (Vec<_>, Vec<_>) =
            by.iter().enumerate().filter_map(|(place, dimension)| Some((place, Key::of(dimension)?))).unzip();
        let sources = self.map_blocks(|index, block| {
            let find = || Stretches::find(block, subject, &selection.filter, &keys);
            let stretches = (!selection.masks[index].is_nothing()).then(find).transpose()?;
            let Some(stretches) = stretches.filter(|found| !found.all().is_empty()) else { return Ok(None) };
            let reader = Reader::new(block, subject, need, run_groups.slots[index].is_some())?;
            Ok(Some(Source { block: index, sample: sample(&stretches, &reader, index), reader, stretches }))
        })?;
        let sources: Vec<_> = sources.into_iter().flatten().collect();
        Ok(Groups { cuts: cuts(&sources, places.len()), places, run_groups, sources })
    }

    /// Visits every failed attempt, in no particular order.
    pub fn each_failure<'a>(&'a self, selection: &Selection, mut visit: impl FnMut(Record<'a>)) -> Result<()> {
        for (_, block, mask) in self.blocks_of(selection) {
            let reader = Reader::new(block, Subject::Attempts, Need::Failures, false)?;
            for stretch in Stretches::find(block, Subject::Attempts, &selection.filter, &[])?.all() {
                reader.failures(stretch.series(), mask).for_each(&mut visit);
            }
        }
        Ok(())
    }
}

/// Stretches at even steps of work. Blocks are much alike, so each begins at another offset.
fn sample(stretches: &Stretches, reader: &Reader, block: usize) -> Vec<Stretch> {
    let (mut sample, mut work) = (Vec::new(), block * 97 % SAMPLE_EVERY);
    for &stretch in stretches.all() {
        work += 1 + reader.passes_in(stretch.series()) / PASSES_TO_A_STRETCH;
        while work >= SAMPLE_EVERY {
            sample.push(stretch);
            work -= SAMPLE_EVERY;
        }
    }
    sample
}

fn cuts<'a>(sources: &[Source<'a>], width: usize) -> Vec<Cut<'a>> {
    let mut columns = vec![Vec::new(); width];
    sources.iter().for_each(|source| source.stretches.list_names(&source.sample, &mut columns));
    let order = Order::of(&columns, sources.iter().map(|source| source.sample.len()).sum());
    let firsts = order.groups().flatten().step_by(SAMPLES_IN_A_SHARE).skip(1);
    let mut firsts: Vec<Vec<_>> = firsts.map(|row| columns.iter().map(|names| names[row]).collect()).collect();
    firsts.dedup();
    firsts.into_iter().map(|names| Cut { names, places: OnceLock::new() }).collect()
}

impl<'a> Groups<'a> {
    pub fn shares(&self) -> usize {
        self.cuts.len() + 1
    }

    /// Each source with its stretches in this share.
    fn share(&self, share: usize) -> impl Iterator<Item = (&Source<'a>, &[Stretch])> + Clone {
        let places = |cut: usize| {
            let Cut { names, places } = self.cuts.get(cut)?;
            Some(places.get_or_init(|| self.sources.iter().map(|source| source.stretches.first_from(names)).collect()))
        };
        let (ends, starts) = (places(share), share.checked_sub(1).and_then(places));
        self.sources.iter().enumerate().map(move |(index, source)| {
            let all = source.stretches.all();
            let range = starts.map_or(0, |starts| starts[index])..ends.map_or(all.len(), |ends| ends[index]);
            (source, all.get(range).unwrap_or_default())
        })
    }

    /// Visits every group, with its labels in the order in which the dimensions were given.
    pub fn each(&self, mut visit: impl FnMut(&[Label<'a>], &mut Tally<'a>)) {
        (0..self.shares()).for_each(|share| self.each_in(share, &mut visit));
    }

    /// Like `each`, for the groups of one share.
    pub fn each_in(&self, share: usize, mut visit: impl FnMut(&[Label<'a>], &mut Tally<'a>)) {
        let (width, run_groups) = (self.places.len(), &self.run_groups);
        let share = self.share(share);
        let size = share.clone().map(|(_, stretches)| stretches.len()).sum();
        let mut members = Vec::with_capacity(size);
        let mut columns: Vec<_> = (0..width).map(|_| Vec::with_capacity(size)).collect();
        for (source, stretches) in share {
            members.extend(stretches.iter().map(|&stretch| (source, stretch)));
            source.stretches.list_names(stretches, &mut columns);
        }
        let mut labels = vec![Label::Null; width + run_groups.places.len()];
        let mut tallies = Tallies::new(run_groups.count);
        for rows in Order::of(&columns, size).groups() {
            let mut any_row = 0;
            for row in rows {
                let (source, stretch) = members[row];
                match &run_groups.slots[source.block] {
                    Some(slots) => stretch.series().for_each(|one| source.reader.add_by_run(one, slots, &mut tallies)),
                    None => source.reader.add_whole(stretch.series(), tallies.at(0)),
                }
                any_row = row;
            }
            for (&place, names) in self.places.iter().zip(&columns) {
                labels[place] = names[any_row].into();
            }
            tallies.drain(|slot, tally| {
                for (&place, &label) in run_groups.places.iter().zip(run_groups.labels(slot)) {
                    labels[place] = label;
                }
                visit(&labels, tally);
            });
        }
    }
}
