//! The history as CSV, JSON Lines, Parquet and OTLP, a few runs at a time and from one state of the database.

mod otlp;
mod parallel;
mod parquet;
mod rows;

use std::path::Path;

use crate::app::import::{history_line, sanity};
use crate::error::Result;
use crate::store::query::Filter;
use crate::store::{Detail, RunKey, Store};
pub use rows::{Dialect, Table};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Export {
    Rows(Table, Dialect),
    Parquet(Table),
    /// Whole runs, as `import` reads them.
    History,
    Traces,
}

/// Whole lines of output.
#[derive(Default)]
struct Lines {
    bytes: Vec<u8>,
    count: usize,
}

impl Export {
    /// Gives `write` the file piece by piece, earliest run first. A piece of text is whole lines.
    /// Returns how many rows or runs there were.
    pub fn run(
        self,
        store: Option<&Store>,
        filter: &Filter,
        write: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<usize> {
        match self {
            Self::Parquet(table) => {
                let mut file = parquet::File::new(table)?;
                let gather = |store: &Store, keys: &[RunKey]| parquet::Rows::gather(table, store, keys, filter);
                self.in_batches(store, filter, gather, |rows| file.add(rows, write))?;
                file.finish(write)
            }
            Self::Rows(table, dialect) => {
                write(&table.header(dialect)?)?;
                self.write_lines(store, filter, |store, keys| table.render(dialect, store, keys, filter), write)
            }
            Self::History | Self::Traces => {
                let runs =
                    self.write_lines(store, filter, |store, keys| self.render_runs(store, keys, filter), write)?;
                if let Some(store) = store.filter(|_| self == Self::History) {
                    write_responses_outside_runs(store, filter, write)?;
                }
                Ok(runs)
            }
        }
    }

    fn write_lines(
        self,
        store: Option<&Store>,
        filter: &Filter,
        render: impl Fn(&Store, &[RunKey]) -> Result<Lines> + Sync,
        write: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<usize> {
        let mut count = 0;
        self.in_batches(store, filter, render, |lines| {
            count += lines.count;
            write(&lines.bytes)
        })?;
        Ok(count)
    }

    fn in_batches<T: Send>(
        self,
        store: Option<&Store>,
        filter: &Filter,
        render: impl Fn(&Store, &[RunKey]) -> Result<T> + Sync,
        write: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let Some(store) = store else { return Ok(()) };
        store.read_with_connections(parallel::threads(), |connections| {
            let keys = store.oldest_first(filter)?;
            let batches: Vec<_> = keys.chunks(self.runs_per_batch()).collect();
            parallel::render_in_order(store, connections, &batches, render, write)
        })
    }

    /// `None` if it has whole runs.
    pub fn table(self) -> Option<Table> {
        match self {
            Self::Rows(table, _) | Self::Parquet(table) => Some(table),
            Self::History | Self::Traces => None,
        }
    }

    /// A batch is held in memory, so it is small where a run brings the output of its checks.
    fn runs_per_batch(self) -> usize {
        match self.table() {
            Some(Table::Checks) | None => 32,
            Some(_) => 512,
        }
    }

    fn render_runs(self, store: &Store, keys: &[RunKey], filter: &Filter) -> Result<Lines> {
        let mut bytes = Vec::new();
        for &key in keys {
            let run = store.load(key, Detail::Whole)?;
            match self {
                Self::Traces => otlp::push(&mut bytes, run, filter),
                _ => history_line::push(&mut bytes, &run),
            }
        }
        Ok(Lines { bytes, count: keys.len() })
    }
}

fn write_responses_outside_runs(
    store: &Store,
    filter: &Filter,
    write: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    store.responses_outside_runs(filter, |groups| {
        let mut bytes = Vec::new();
        groups.iter().for_each(|group| history_line::push_outside_runs(&mut bytes, group));
        write(&bytes)
    })
}

/// Writes, as `Export::History` does, the runs of a damaged file that `import` will take.
/// Returns their number, and that of the others.
pub fn salvage(database: &Path, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<(usize, usize)> {
    let mut saved = 0;
    let mut lost = 0;
    Store::salvage(database, |run| {
        let Some(run) = run.filter(|run| sanity::check(run).is_ok()) else {
            lost += 1;
            return Ok(());
        };
        saved += 1;
        let mut line = Vec::new();
        history_line::push(&mut line, &run);
        write(&line)
    })?;
    Ok((saved, lost))
}
