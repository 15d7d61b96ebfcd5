//! Reading records and grouping them in memory, which is several times quicker than sorting them in SQLite.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::mpsc;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use rusqlite::functions::FunctionFlags;
use rusqlite::params_from_iter;

use super::collect::Collect;
use super::{Filter, Group, Key, Records, Tally};
use crate::error::Result;
use crate::store::Store;

/// Fewer runs than this take less time than another connection and its thread.
const RUNS_PER_THREAD: i64 = 2000;
const MOST_THREADS: usize = 4;
/// A scan reads each page once, so a larger cache would only be memory to set up.
const SCAN_CACHE_KIB: i64 = 256;

/// The runs that a filter chooses, in one state of the database.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub store: &'a Store,
    pub filter: &'a Filter,
    /// More connections to the same state, one for each further thread.
    connections: &'a RefCell<Vec<Store>>,
}

impl Store {
    /// Every answer that `ask` gets is about the same state of the database.
    pub fn select<T>(&self, filter: &Filter, ask: impl FnOnce(Selection) -> Result<T>) -> Result<T> {
        let keys = self.key_range()?;
        let useful = ((keys.end - keys.start) / RUNS_PER_THREAD) as usize;
        let threads = useful.min(MOST_THREADS).min(std::thread::available_parallelism().map_or(1, usize::from));
        self.read_with_connections(threads.saturating_sub(1), |connections| {
            ask(Selection { store: self, filter, connections: &RefCell::new(connections) })
        })
    }

    fn key_range(&self) -> Result<Range<i64>> {
        let sql = "SELECT ifnull((SELECT min(id) FROM run), 0), ifnull((SELECT max(id) + 1 FROM run), 0)";
        Ok(self.connection.query_row(sql, [], |row| Ok(row.get(0)?..row.get(1)?))?)
    }

    /// The groups of the records of the runs with these keys, in the order of their labels.
    fn read_groups<T: Tally>(
        &self,
        records: &Records<T>,
        filter: &Filter,
        by: &[Key],
        runs: Range<i64>,
    ) -> Result<Vec<Group<T>>> {
        let (result, collected) = mpsc::channel();
        let collect = Collect { read: records.read, sum: records.sum, keys: by.to_vec(), result };
        self.connection.create_aggregate_function("collect", -1, FunctionFlags::SQLITE_UTF8, collect)?;
        self.connection.pragma_update(None, "cache_size", -SCAN_CACHE_KIB)?;

        let mut arguments: Vec<_> = records.columns.iter().map(|&column| column.to_owned()).collect();
        let mut counts = format!("{} AND {}", records.condition, filter.evidence_condition());
        let whole_steps = records.sum.is_some();
        if whole_steps {
            // Every attempt is summed, and the condition is put to the last one.
            arguments.extend(["record.seq".to_owned(), std::mem::replace(&mut counts, "1".to_owned())]);
        }
        arguments.extend(by.iter().map(|key| key.sql(whole_steps)));
        let arguments = arguments.join(", ");
        let table = records.table;
        let keys = format!("BETWEEN {} AND {}", runs.start, runs.end - 1);
        // Finding each record's run is quicker than finding each run's records, unless a filter rules runs out.
        // Either way a step's attempts come in the order of the primary key.
        let source = match filter.is_all() {
            true => format!("{table} AS record CROSS JOIN run ON run.id = record.run WHERE record.run {keys}"),
            false => format!("run CROSS JOIN {table} AS record ON record.run = run.id WHERE run.id {keys}"),
        };
        let condition = filter.record_condition();
        let sql = format!("SELECT collect({arguments}) FROM {source} AND {counts} AND {}", condition.sql);
        let values = by.iter().flat_map(Key::values).chain(condition.values);
        self.connection.query_row(&sql, params_from_iter(values), |_| Ok(()))?;

        let mut groups = collected.try_recv().unwrap_or_default();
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
    pub fn groups<T: Tally>(self, records: &Records<T>, by: &[Key]) -> Result<Vec<Group<T>>> {
        let filter = self.filter;
        let keys = self.store.key_range()?;
        let connections = &mut *self.connections.borrow_mut();
        let pool = (!connections.is_empty()).then(|| ThreadPoolBuilder::new().num_threads(connections.len()).build());
        let Some(Ok(pool)) = pool else { return self.store.read_groups(records, filter, by, keys) };

        let parts = connections.len() as i64 + 1;
        let boundary = |part: usize| keys.start + (keys.end - keys.start) * part as i64 / parts;
        let read_part =
            |part: usize, store: &Store| store.read_groups(records, filter, by, boundary(part)..boundary(part + 1));
        let mut later: Result<Vec<_>> = Ok(Vec::new());
        let first = pool.in_place_scope(|scope| {
            let others = connections.par_iter_mut().enumerate();
            scope.spawn(|_| later = others.map(|(index, store)| read_part(index + 1, store)).collect());
            read_part(0, self.store)
        });
        Ok(merge(first?, later?))
    }
}

/// Joins the groups that have the same labels.
fn merge<T: Tally>(mut groups: Vec<Group<T>>, more: Vec<Vec<Group<T>>>) -> Vec<Group<T>> {
    more.into_iter().for_each(|part| groups.extend(part));
    // The stable sort notices that each part is in order already.
    groups.sort_by(|a, b| a.labels.cmp(&b.labels));
    groups.dedup_by(|later, earlier| {
        let same = later.labels == earlier.labels;
        if same {
            earlier.records.merge(std::mem::take(&mut later.records));
        }
        same
    });
    groups
}
