//! Putting rows in groups, as an aggregate function. SQLite hands rows to a function a third quicker than to a caller.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc};

use foldhash::HashMap;
use rusqlite::functions::{Aggregate, Context};
use rusqlite::types::Null;

use super::Dimension;
use crate::model::run::RunKind;
use crate::model::time::Timestamp;

/// Something that puts a record in its group.
#[derive(Clone)]
pub enum Key {
    Name(Dimension),
    /// The step, except that all the tasks of task lists are one, with no name.
    StepMergingTasks,
    /// The period that holds the run's start.
    Period(Arc<dyn Fn(Timestamp) -> Range<Timestamp> + Send + Sync>),
}

impl Key {
    pub(super) fn sql(&self) -> String {
        match self {
            Self::Name(dimension) => dimension.sql().to_owned(),
            Self::StepMergingTasks => format!("iif(run.kind = {}, NULL, record.step)", RunKind::Tasks as u8),
            Self::Period(_) => Dimension::Day.sql().to_owned(),
        }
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

pub struct Group<R> {
    /// One for each key.
    pub labels: Vec<Label>,
    /// Never empty, and in no particular order.
    pub records: Vec<R>,
}

/// The function's arguments are those that `read` takes, and then one for each key. At most one key is a period.
pub(super) struct Collect<R> {
    pub read: fn(&Context) -> rusqlite::Result<R>,
    pub keys: Vec<Key>,
    pub result: mpsc::Sender<Vec<Group<R>>>,
}

pub(super) struct Collected<R> {
    groups: Vec<Group<R>>,
    /// Each group's place, by its labels joined together. Such a lookup allocates nothing.
    places: HashMap<Vec<u8>, usize>,
    joined_labels: Vec<u8>,
    /// The last row's. Neighbours mostly share a period, and local time is slow to work out.
    period: Range<Timestamp>,
}

impl<R> Collect<R> {
    /// Each key with the number of its argument.
    fn arguments(&self, row: &Context) -> impl Iterator<Item = (usize, &Key)> {
        (row.len() - self.keys.len()..).zip(&self.keys)
    }

    fn join_labels(&self, row: &Context, state: &mut Collected<R>) -> rusqlite::Result<()> {
        // Neither byte occurs in UTF-8.
        const END_OF_NAME: u8 = 0xFF;
        const NO_NAME: u8 = 0xFE;
        state.joined_labels.clear();
        for (argument, key) in self.arguments(row) {
            if let Key::Period(period_around) = key {
                let time = row.get(argument)?;
                if !state.period.contains(&time) {
                    state.period = period_around(time);
                }
                state.joined_labels.extend(state.period.start.0.to_le_bytes());
            } else {
                state.joined_labels.extend(row.get_raw(argument).as_bytes_or_null()?.unwrap_or(&[NO_NAME]));
                state.joined_labels.push(END_OF_NAME);
            }
        }
        Ok(())
    }

    fn labels(&self, row: &Context, period: Timestamp) -> rusqlite::Result<Vec<Label>> {
        let mut labels = Vec::with_capacity(self.keys.len());
        for (argument, key) in self.arguments(row) {
            labels.push(match key {
                Key::Period(_) => Label::Period(period),
                _ => row.get::<Option<String>>(argument)?.map_or(Label::Null, Label::Name),
            });
        }
        Ok(labels)
    }
}

impl<R> Aggregate<AssertUnwindSafe<Collected<R>>, Null> for Collect<R> {
    fn init(&self, _: &mut Context) -> rusqlite::Result<AssertUnwindSafe<Collected<R>>> {
        Ok(AssertUnwindSafe(Collected {
            groups: Vec::new(),
            places: HashMap::default(),
            joined_labels: Vec::new(),
            period: Range::default(),
        }))
    }

    fn step(&self, row: &mut Context, state: &mut AssertUnwindSafe<Collected<R>>) -> rusqlite::Result<()> {
        let state = &mut state.0;
        let record = (self.read)(row)?;
        self.join_labels(row, state)?;
        match state.places.get(&state.joined_labels) {
            Some(&place) => state.groups[place].records.push(record),
            None => {
                state.places.insert(state.joined_labels.clone(), state.groups.len());
                state.groups.push(Group { labels: self.labels(row, state.period.start)?, records: vec![record] });
            }
        }
        Ok(())
    }

    fn finalize(&self, _: &mut Context, state: Option<AssertUnwindSafe<Collected<R>>>) -> rusqlite::Result<Null> {
        // The receiver outlives the statement.
        let _ = self.result.send(state.map_or(Vec::new(), |state| state.0.groups));
        Ok(Null)
    }
}
