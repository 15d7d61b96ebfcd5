//! The history as CSV, JSON Lines and OTLP, in constant memory and from one state of the database.

mod columns;
mod encoder;
mod otlp;
mod parallel;
mod sink;

use std::path::Path;

use super::table::RowEncoder;
use crate::app::import::{history_line, sanity};
use crate::error::Result;
use crate::store::query::Filter;
use crate::store::{Detail, RunKey, Store};
pub use columns::Table;
use encoder::Encoder;
pub use encoder::{Dialect, EXCEL_ROWS};
use sink::Sink;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Export {
    Rows(Table, Dialect),
    /// Whole runs, as `import` reads them.
    History,
    Traces,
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
            write(&dialect.header(table.columns()))?;
        }
        let Some(store) = store else { return Ok(0) };
        let mut lines = 0;
        let mut write = |bytes: &[u8], count| write(bytes).map(|()| lines += count);
        store.shared_snapshot(|helpers| {
            let render = |store: &Store, keys: &[RunKey], sink: &mut Sink| self.render(store, keys, filter, sink);
            parallel::in_order(store, helpers, &store.oldest_first(filter)?, &mut write, render)
        })?;
        Ok(lines)
    }

    fn render(self, store: &Store, keys: &[RunKey], filter: &Filter, sink: &mut Sink) -> Result<()> {
        match self {
            Self::Rows(table, dialect) => {
                sink.by_way_of_stored_order(keys, |keys, sink| render_rows(table, dialect, store, keys, filter, sink))
            }
            Self::History => keys.iter().try_for_each(|&key| {
                history_line::push(&mut sink.buffer, &store.load(key, Detail::Whole)?);
                sink.line_done(key)
            }),
            Self::Traces => keys.iter().try_for_each(|&key| {
                otlp::push(&mut sink.buffer, store.load(key, Detail::Whole)?, filter);
                sink.line_done(key)
            }),
        }
    }
}

/// The matching runs as rows of `history`, latest start first.
pub fn newest_runs(
    store: &Store,
    filter: &Filter,
    limit: usize,
    encoder: &RowEncoder,
    write: parallel::Write,
) -> Result<()> {
    let render = |store: &Store, keys: &[RunKey], sink: &mut Sink| {
        sink.by_way_of_stored_order(keys, |keys, sink| {
            store.scan_runs(keys, filter.now, |run| {
                super::runs::push(encoder, &mut sink.buffer, run);
                sink.line_done(run.key)
            })
        })
    };
    // The index of starts serves these at once, whatever state the statistics are in.
    if filter.has_only_times() {
        return store.shared_snapshot(|helpers| {
            let mut keys = store.oldest_first(filter)?;
            keys.reverse();
            keys.truncate(limit);
            parallel::in_order(store, helpers, &keys, write, render)
        });
    }
    store.survey(|survey| {
        let keys = survey.newest_keys(filter, limit)?;
        parallel::in_order(store, survey.take_helpers(), &keys, write, render)
    })
}

/// Writes, as `Export::History` does, the runs of a damaged file that `import` will take. Returns their number, and that of the others.
pub fn salvage(database: &Path, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<(usize, usize)> {
    let (mut saved, mut lost, mut line) = (0, 0, Vec::new());
    Store::salvage(database, |run| {
        let Some(run) = run.filter(|run| sanity::check(run).is_ok()) else {
            lost += 1;
            return Ok(());
        };
        saved += 1;
        line.clear();
        history_line::push(&mut line, &run);
        write(&line)
    })?;
    Ok((saved, lost))
}

fn render_rows(
    table: Table,
    dialect: Dialect,
    store: &Store,
    keys: &[RunKey],
    filter: &Filter,
    sink: &mut Sink,
) -> Result<()> {
    let mut encoder = Encoder::new(dialect, table.columns());
    let wanted = |step: Option<&str>| filter.steps.is_empty() || step.is_some_and(|step| filter.keeps_step(step));
    match table {
        Table::Runs => store.scan_runs(keys, filter.now, |run| {
            encoder.row(&mut sink.buffer, run.key, || [], &super::runs::cells(run));
            sink.line_done(run.key)
        }),
        Table::Steps => store.scan_attempts(keys, filter.now, |run, attempt| {
            if !wanted(Some(attempt.step)) {
                return Ok(());
            }
            encoder.row(&mut sink.buffer, run.key, || columns::run_of_attempt(run), &columns::attempt(attempt));
            sink.line_done(run.key)
        }),
        Table::Checks => store.scan_checks(keys, filter.now, |run, check| {
            if !wanted(check.step) {
                return Ok(());
            }
            let fingerprint = check.fingerprint.map(String::from);
            let cells = columns::check(check, fingerprint.as_deref());
            encoder.row(&mut sink.buffer, run.key, || columns::run_of_check(run), &cells);
            sink.line_done(run.key)
        }),
        Table::Events => store.scan_events(keys, filter.now, |run, event| {
            if !wanted(event.step) {
                return Ok(());
            }
            encoder.row(&mut sink.buffer, run.key, || columns::run_of_event(run), &columns::event(event));
            sink.line_done(run.key)
        }),
    }
}
