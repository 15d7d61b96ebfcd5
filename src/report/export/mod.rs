//! The history as CSV, JSON Lines and OTLP, a few runs at a time and from one state of the database.

mod otlp;
mod parallel;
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
    /// Gives `write` whole lines, earliest run first. Returns how many there were, apart from a header.
    pub fn run(
        self,
        store: Option<&Store>,
        filter: &Filter,
        write: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<usize> {
        if let Self::Rows(table, dialect) = self {
            write(&table.header(dialect)?)?;
        }
        let Some(store) = store else { return Ok(0) };
        store.read_with_connections(parallel::threads(), |connections| {
            let keys = store.oldest_first(filter)?;
            let batches: Vec<_> = keys.chunks(self.runs_per_batch()).collect();
            let render = |store: &Store, keys: &[RunKey]| self.render(store, keys, filter);
            let mut count = 0;
            parallel::render_in_order(store, connections, &batches, render, |lines| {
                count += lines.count;
                write(&lines.bytes)
            })?;
            Ok(count)
        })
    }

    /// A batch is held in memory, so it is small where a run brings the output of its checks.
    fn runs_per_batch(self) -> usize {
        match self {
            Self::Rows(Table::Runs | Table::Steps | Table::Events, _) => 512,
            Self::Rows(Table::Checks, _) | Self::History | Self::Traces => 32,
        }
    }

    fn render(self, store: &Store, keys: &[RunKey], filter: &Filter) -> Result<Lines> {
        if let Self::Rows(table, dialect) = self {
            return table.render(dialect, store, keys, filter);
        }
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
