//! What `--by` means.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Counts, Measure, Row};
use crate::error::{Error, Result};
use crate::model::time::Timestamp;
use crate::report::calendar::Period;
use crate::report::table::Cell;
use crate::store::query::{By, Dimension, Key, Label, Records};

fn period_of(by: &By) -> Option<Period> {
    match by.dimension()? {
        Dimension::Day => Some(Period::Day),
        Dimension::Week => Some(Period::Week),
        Dimension::Month => Some(Period::Month),
        _ => None,
    }
}

/// Rows are sorted by what was run, then by where, when and by whom, and last by how it failed.
fn sort_rank(by: &By) -> u8 {
    match by.dimension() {
        Some(Dimension::Pipeline | Dimension::Type | Dimension::Step | Dimension::Check) => 0,
        Some(Dimension::Code) => 2,
        _ => 1,
    }
}

fn clash(one: &By, other: &By) -> bool {
    let both_periods = period_of(one).is_some() && period_of(other).is_some();
    let has = |dimension| [one, other].contains(&&By::Dimension(dimension));
    both_periods || has(Dimension::Code) && has(Dimension::Check)
}

/// A list of things to group by that makes sense together.
pub struct Grouping {
    /// In the order of the columns, which is as they were given.
    by: Vec<By>,
    /// In the order of each group's labels.
    sorted: Vec<By>,
    merges_tasks: bool,
}

impl Grouping {
    pub fn new(dimensions: &[Dimension]) -> Result<Self> {
        Self::of(dimensions.iter().copied().map(By::Dimension).collect())
    }

    pub fn of(given: Vec<By>) -> Result<Self> {
        let mut by = Vec::new();
        for next in given {
            if by.contains(&next) {
                continue;
            }
            if let Some(earlier) = by.iter().find(|earlier| clash(earlier, &next)) {
                let message = format!("--by cannot take both {earlier} and {next}");
                return Err(Error::usage(message).hint("choose one of the two"));
            }
            by.push(next);
        }
        let mut sorted = by.clone();
        sorted.sort_by_key(sort_rank);
        Ok(Self { by, sorted, merges_tasks: false })
    }

    /// Makes one step, with no name, of all the tasks of task lists.
    pub fn merging_tasks(self) -> Self {
        Self { merges_tasks: true, ..self }
    }

    pub fn by(&self) -> &[By] {
        &self.by
    }

    pub fn has(&self, dimension: Dimension) -> bool {
        self.by.contains(&By::Dimension(dimension))
    }

    pub fn period(&self) -> Option<Period> {
        self.by.iter().find_map(period_of)
    }

    /// What passes and fails in these groups.
    pub(super) fn outcomes(&self) -> Records<Counts> {
        if self.has(Dimension::Check) { Records::checks() } else { Records::attempts() }
    }

    pub fn keys(&self) -> Vec<Key> {
        let key = |by: &By| match (period_of(by), by) {
            (Some(period), _) => Key::Period(Arc::new(move |time| period.around(time))),
            (_, By::Dimension(Dimension::Step)) if self.merges_tasks => Key::StepMergingTasks,
            (_, By::Dimension(dimension)) => Key::Name(*dimension),
            (_, By::Meta(key)) => Key::Meta(key.clone()),
        };
        self.sorted.iter().map(key).collect()
    }
}

/// Keeps the rows that matter most, in this order: the latest period, then the heaviest, then as they were.
pub fn keep_foremost<M: Measure>(rows: &mut Vec<Row<M>>, limit: usize) {
    rows.sort_by_cached_key(|row| Reverse((row.labels.iter().find_map(Label::period), row.figures.weight())));
    rows.truncate(limit);
}

/// Turns labels into cells.
pub struct Captions {
    /// For each column, the place of its label.
    places: Vec<usize>,
    period: Option<Period>,
    /// Local time is slow to work out, and the same periods keep coming back.
    names: HashMap<Timestamp, String>,
}

impl Captions {
    pub fn new(grouping: &Grouping) -> Self {
        let place_of = |wanted| grouping.sorted.iter().position(|by| by == wanted);
        let places = grouping.by.iter().filter_map(place_of).collect();
        Self { places, period: grouping.period(), names: HashMap::default() }
    }

    /// The start of a row, with room for the rest.
    pub fn row<'c>(&'c mut self, labels: &'c [Label]) -> Vec<Cell<'c>> {
        let period_name = match self.period.zip(labels.iter().find_map(Label::period)) {
            Some((period, start)) => self.names.entry(start).or_insert_with(|| period.name(start)),
            None => "",
        };
        let mut row = Vec::with_capacity(labels.len() + 16);
        row.extend(self.places.iter().map(|&place| match &labels[place] {
            Label::Name(name) => Cell::Text(name),
            Label::Period(_) => Cell::Mark(period_name),
            Label::Null => Cell::Null,
        }));
        row
    }
}
