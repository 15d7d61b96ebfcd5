//! Putting rows in groups, as an aggregate function. SQLite hands rows to a function a third quicker than to a caller.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc};

use foldhash::HashMap;
use rusqlite::functions::{Aggregate, Context};
use rusqlite::types::{Null, Value, ValueRef};

use super::{By, Dimension};
use crate::model::run::RunKind;
use crate::model::time::Timestamp;

/// Something that puts a record in its group.
#[derive(Clone)]
pub enum Key {
    Name(Dimension),
    /// As `By::Meta`.
    Meta(String),
    /// The step, except that all the tasks of task lists are one, with no name.
    StepMergingTasks,
    /// The period that holds the run's start.
    Period(Arc<dyn Fn(Timestamp) -> Range<Timestamp> + Send + Sync>),
}

impl Key {
    pub(super) fn sql(&self, of_whole_step: bool) -> String {
        match self {
            Self::Name(dimension) if of_whole_step => dimension.step_sql().to_owned(),
            Self::Meta(_) => By::META_SQL.to_owned(),
            Self::Name(dimension) => dimension.sql().to_owned(),
            Self::StepMergingTasks => format!("iif(run.kind = {}, NULL, record.step)", RunKind::Tasks as u8),
            Self::Period(_) => Dimension::Day.sql().to_owned(),
        }
    }

    /// For the parameters of its SQL.
    pub(super) fn values(&self) -> Vec<Value> {
        if let Self::Meta(key) = self { vec![key.clone().into(); 2] } else { Vec::new() }
    }
}

/// A group's value for one key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    Null,
    Name(String),
    /// Its first instant.
    Period(Timestamp),
}

impl Label {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn period(&self) -> Option<Timestamp> {
        match self {
            Self::Period(start) => Some(*start),
            _ => None,
        }
    }
}

/// What a group keeps of its records.
pub trait Tally: Default + Send + 'static {
    type Record: Send;

    fn add(&mut self, record: Self::Record);
    fn merge(&mut self, other: Self);
    fn is_empty(&self) -> bool;

    /// Is called after the last record, on the thread that read them.
    fn finish(&mut self) {}
}

impl<R: Send + 'static> Tally for Vec<R> {
    type Record = R;

    fn add(&mut self, record: R) {
        self.push(record);
    }

    fn merge(&mut self, other: Self) {
        self.extend(other);
    }

    fn is_empty(&self) -> bool {
        self.is_empty()
    }
}

pub struct Group<T> {
    /// One for each key.
    pub labels: Vec<Label>,
    /// Never empty, and in no particular order.
    pub records: T,
}

/// Adds the record of an attempt to that of the attempts before it.
pub(super) type Sum<R> = fn(R, R) -> R;

/// The function's arguments are those that `read` takes, and then one for each key. At most one key is a period.
pub(super) struct Collect<T: Tally> {
    pub read: fn(&Context) -> rusqlite::Result<T::Record>,
    /// With this, a step's rows make one record, and must come one after another. Two more arguments then come before
    /// the keys: the row's `seq`, and whether the step counts if this row is its last. The last row gives the labels.
    pub sum: Option<Sum<T::Record>>,
    pub keys: Vec<Key>,
    pub result: mpsc::Sender<Vec<Group<T>>>,
}

pub(super) struct Collected<T: Tally> {
    groups: Vec<Group<T>>,
    /// Each group's place, by its labels joined together. Such a lookup allocates nothing.
    places: HashMap<Vec<u8>, usize>,
    joined_labels: Vec<u8>,
    /// The last row's. Neighbours mostly share a period, and local time is slow to work out.
    period: Range<Timestamp>,
    /// The step that is being summed, and the place of its group if it counts so far.
    open_step: Option<(T::Record, Option<usize>)>,
}

impl<T: Tally> Collected<T> {
    fn close_step(&mut self) {
        if let Some((record, Some(place))) = self.open_step.take() {
            self.groups[place].records.add(record);
        }
    }
}

impl<T: Tally> Collect<T> {
    /// Each key with the number of its argument.
    fn arguments(&self, row: &Context) -> impl Iterator<Item = (usize, &Key)> {
        (row.len() - self.keys.len()..).zip(&self.keys)
    }

    fn join_labels(&self, row: &Context, state: &mut Collected<T>) -> rusqlite::Result<()> {
        // Neither byte occurs in UTF-8.
        const END_OF_NAME: u8 = 0xFF;
        const NO_NAME: u8 = 0xFE;
        let joined = &mut state.joined_labels;
        joined.clear();
        for (argument, key) in self.arguments(row) {
            match (key, row.get_raw(argument)) {
                (Key::Period(period_around), value) => {
                    let time = Timestamp(value.as_i64()?);
                    if !state.period.contains(&time) {
                        state.period = period_around(time);
                    }
                    joined.extend(state.period.start.0.to_le_bytes());
                }
                (_, ValueRef::Integer(code)) => joined.extend(code.to_le_bytes()),
                (_, value) => joined.extend(value.as_bytes_or_null()?.unwrap_or(&[NO_NAME])),
            }
            joined.push(END_OF_NAME);
        }
        Ok(())
    }

    fn labels(&self, row: &Context, period: Timestamp) -> rusqlite::Result<Vec<Label>> {
        let mut labels = Vec::with_capacity(self.keys.len());
        for (argument, key) in self.arguments(row) {
            labels.push(match (key, row.get_raw(argument)) {
                (Key::Period(_), _) => Label::Period(period),
                (Key::Name(dimension), ValueRef::Integer(code)) => Label::Name(dimension.name_of(code)),
                (_, value) => value.as_str_or_null()?.map_or(Label::Null, |name| Label::Name(name.to_owned())),
            });
        }
        Ok(labels)
    }

    /// The place of the row's group, which is made if need be.
    fn place(&self, row: &Context, state: &mut Collected<T>) -> rusqlite::Result<usize> {
        self.join_labels(row, state)?;
        if let Some(&place) = state.places.get(&state.joined_labels) {
            return Ok(place);
        }
        let place = state.groups.len();
        state.places.insert(state.joined_labels.clone(), place);
        state.groups.push(Group { labels: self.labels(row, state.period.start)?, records: T::default() });
        Ok(place)
    }

    fn add_to_step(&self, row: &Context, state: &mut Collected<T>, sum: Sum<T::Record>) -> rusqlite::Result<()> {
        let first_key = row.len() - self.keys.len();
        let seq: i64 = row.get(first_key - 2)?;
        let counts = row.get::<Option<bool>>(first_key - 1)? == Some(true);
        if seq == 0 {
            state.close_step();
        }
        let mut record = (self.read)(row)?;
        if let Some((earlier, _)) = state.open_step.take() {
            record = sum(earlier, record);
        }
        let place = counts.then(|| self.place(row, state)).transpose()?;
        state.open_step = Some((record, place));
        Ok(())
    }
}

impl<T: Tally> Aggregate<AssertUnwindSafe<Collected<T>>, Null> for Collect<T> {
    fn init(&self, _: &mut Context) -> rusqlite::Result<AssertUnwindSafe<Collected<T>>> {
        Ok(AssertUnwindSafe(Collected {
            groups: Vec::new(),
            places: HashMap::default(),
            joined_labels: Vec::new(),
            period: Range::default(),
            open_step: None,
        }))
    }

    fn step(&self, row: &mut Context, state: &mut AssertUnwindSafe<Collected<T>>) -> rusqlite::Result<()> {
        if let Some(sum) = self.sum {
            return self.add_to_step(row, state, sum);
        }
        let place = self.place(row, state)?;
        state.groups[place].records.add((self.read)(row)?);
        Ok(())
    }

    fn finalize(&self, _: &mut Context, state: Option<AssertUnwindSafe<Collected<T>>>) -> rusqlite::Result<Null> {
        if let Some(AssertUnwindSafe(mut state)) = state {
            state.close_step();
            state.groups.retain(|group| !group.records.is_empty());
            state.groups.iter_mut().for_each(|group| group.records.finish());
            // The receiver outlives the statement.
            let _ = self.result.send(state.groups);
        }
        Ok(Null)
    }
}
