//! Reading records and grouping them in memory, which is several times quicker than sorting them in SQLite.

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;
use rusqlite::Row;

use super::{Dimension, Filter, Records};
use crate::error::Result;
use crate::model::run::RunKind;
use crate::model::time::Timestamp;
use crate::store::Store;
use crate::store::values::text;

/// Fewer runs than this take less time than another connection and its thread.
const RUNS_PER_THREAD: i64 = 2000;
const MOST_THREADS: usize = 4;

/// Something that puts a record in its group.
#[derive(Clone, Copy)]
pub enum Key<'a> {
    Name(Dimension),
    /// The step, except that all the tasks of task lists are one, with no name.
    StepMergingTasks,
    /// The period that holds the run's start.
    Period(&'a (dyn Fn(Timestamp) -> Range<Timestamp> + Sync)),
}

impl Key<'_> {
    fn sql(self) -> String {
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
    Period { start: Timestamp, end: Timestamp },
}

impl Label {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            _ => None,
        }
    }

    pub fn period_start(&self) -> Option<Timestamp> {
        match self {
            Self::Period { start, .. } => Some(*start),
            _ => None,
        }
    }

    /// Takes the next row's value. It reuses the last one's memory or period, as doing without doubles a query's time.
    fn update(&mut self, key: Key, row: &Row, column: usize) -> rusqlite::Result<()> {
        if let Key::Period(period_of) = key {
            let time = row.get(column)?;
            if !matches!(*self, Self::Period { start, end } if (start..end).contains(&time)) {
                let Range { start, end } = period_of(time);
                *self = Self::Period { start, end };
            }
            return Ok(());
        }
        match (text(row, column)?, &mut *self) {
            (Some(name), Self::Name(old)) => name.clone_into(old),
            (Some(name), _) => *self = Self::Name(name.to_owned()),
            (None, _) => *self = Self::Null,
        }
        Ok(())
    }
}

pub struct Group<R> {
    /// One for each key.
    pub labels: Vec<Label>,
    /// Never empty, and in no particular order.
    pub records: Vec<R>,
}

/// The runs that a filter chooses, in one state of the database.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub store: &'a Store,
    pub filter: &'a Filter,
    /// More connections to the same state, one for each thread.
    connections: &'a RefCell<Vec<Store>>,
}

impl Store {
    /// Every answer that `ask` gets is about the same state of the database.
    pub fn select<T>(&self, filter: &Filter, ask: impl FnOnce(Selection) -> Result<T>) -> Result<T> {
        let keys = self.key_range()?;
        let useful = ((keys.end - keys.start) / RUNS_PER_THREAD) as usize;
        let threads = useful.min(MOST_THREADS).min(std::thread::available_parallelism().map_or(1, usize::from));
        self.read_with_connections(if threads > 1 { threads } else { 0 }, |connections| {
            ask(Selection { store: self, filter, connections: &RefCell::new(connections) })
        })
    }

    fn key_range(&self) -> Result<Range<i64>> {
        let sql = "SELECT ifnull((SELECT min(id) FROM run), 0), ifnull((SELECT max(id) + 1 FROM run), 0)";
        Ok(self.connection.query_row(sql, [], |row| Ok(row.get(0)?..row.get(1)?))?)
    }

    /// The groups of the records of the runs with these keys, in the order of their labels.
    fn read_groups<R>(
        &self,
        records: &Records<R>,
        filter: &Filter,
        by: &[Key],
        runs: Range<i64>,
    ) -> Result<Vec<Group<R>>> {
        let columns: Vec<_> =
            records.columns.iter().map(|&sql| sql.to_owned()).chain(by.iter().map(|key| key.sql())).collect();
        let condition = filter.record_condition();
        // Finding a record's run is quicker than finding a run's records, unless the filter rules many runs out.
        let tables = match filter.is_all() {
            true => format!("{} AS record CROSS JOIN run", records.table),
            false => format!("run CROSS JOIN {} AS record", records.table),
        };
        let sql = format!(
            "SELECT {} FROM {tables} ON run.id = record.run WHERE {outer} >= {} AND {outer} < {} AND {} AND {}",
            columns.join(", "),
            runs.start,
            runs.end,
            records.condition,
            condition.sql,
            outer = if filter.is_all() { "record.run" } else { "run.id" },
        );
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query(condition.params())?;

        let mut groups: HashMap<Vec<Label>, Vec<R>> = HashMap::default();
        let mut labels = vec![Label::Null; by.len()];
        while let Some(row) = rows.next()? {
            for (place, label) in labels.iter_mut().enumerate() {
                label.update(by[place], row, records.columns.len() + place)?;
            }
            let record = (records.read)(row)?;
            match groups.get_mut(&labels) {
                Some(group) => group.push(record),
                None => drop(groups.insert(labels.clone(), vec![record])),
            }
        }
        let mut groups: Vec<_> = groups.into_iter().map(|(labels, records)| Group { labels, records }).collect();
        groups.sort_unstable_by(|a, b| a.labels.cmp(&b.labels));
        Ok(groups)
    }
}

impl<'a> Selection<'a> {
    /// Other runs, in the same state of the database.
    pub fn with_filter(self, filter: &'a Filter) -> Self {
        Self { filter, ..self }
    }

    /// The selected runs' records in groups, which are in the order of their labels.
    pub fn groups<R: Send>(self, records: &Records<R>, by: &[Key]) -> Result<Vec<Group<R>>> {
        let filter = self.filter;
        let keys = self.store.key_range()?;
        let connections = &mut *self.connections.borrow_mut();
        let threads = connections.len();
        let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
        let Some(Ok(pool)) = pool else { return self.store.read_groups(records, filter, by, keys) };

        let boundary = |part: usize| keys.start + (keys.end - keys.start) * part as i64 / threads as i64;
        let read_part = |(part, store): (usize, &mut Store)| {
            store.read_groups(records, filter, by, boundary(part)..boundary(part + 1))
        };
        let parts = pool.install(|| connections.par_iter_mut().enumerate().map(read_part).collect::<Result<_>>())?;
        Ok(merge(parts))
    }
}

/// Joins the groups that have the same labels.
fn merge<R>(parts: Vec<Vec<Group<R>>>) -> Vec<Group<R>> {
    let mut groups: Vec<_> = parts.into_iter().flatten().collect();
    // The stable sort notices that each part is in order already.
    groups.sort_by(|a, b| a.labels.cmp(&b.labels));
    groups.dedup_by(|later, earlier| {
        let same = later.labels == earlier.labels;
        if same {
            earlier.records.append(&mut later.records);
        }
        same
    });
    groups
}
