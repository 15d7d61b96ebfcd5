//! What the commands that print a row for each group share.

use std::sync::mpsc;
use std::{mem, thread};

use super::empty;
use super::filters::words;
use super::output::{self, FormatArg};
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::report::stats::trend::Trend;
use crate::report::stats::{By, Captions, Grouping, Measure, Ranked, Sink};
use crate::report::table::{Cell, Format, TableWriter, TerminalTable};
use crate::store::query::{Filter, Label, Selection, Survey};

const SCREENFUL: usize = 40;
const BATCH: usize = 1024;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct ListingArgs {
    /// Show at most this many rows; 0 for all [default: 40 in a table, otherwise all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: FormatArg,
}

/// Reads `--by`. `refused` are the values that this command has no use for.
pub fn grouping(given: &[String], default: &[By], refused: &[By], hint: &str) -> Result<Grouping> {
    let by: Vec<By> = words("--by", given)?;
    if let Some(by) = by.iter().find(|by| refused.contains(by)) {
        return Err(Error::usage(format!("this command cannot group by {by}")).hint(hint));
    }
    Grouping::new(if by.is_empty() { default } else { &by })
}

impl ListingArgs {
    pub fn is_table(&self) -> bool {
        self.format.format == Format::Table
    }

    /// Prints the groups that `measure` finds, and returns how many it found. The trend is drawn only on a terminal.
    pub fn print<'a, M: Measure>(
        &self,
        grouping: &Grouping,
        trend: Option<(Trend, &'a Survey, &Selection)>,
        measure: impl FnOnce(Sink<'_, 'a, M>) -> Result<()>,
    ) -> Result<usize> {
        let limit = self.format.limit(self.limit, SCREENFUL);
        if !self.is_table() {
            return print_data(self.format.format, grouping, limit, measure);
        }
        let ranked = Ranked::of(grouping, limit.unwrap_or(usize::MAX), measure)?;
        let all = ranked.offered();
        print_table(grouping, &ranked.into_order(), trend)?;
        if self.limit.is_none() && all > SCREENFUL {
            remark(format_args!("these are the first {SCREENFUL} of {all} rows; -n 0 shows all"));
        }
        Ok(all)
    }
}

/// Without a limit, rows go out as they are found: there may be a million.
fn print_data<'a, M: Measure>(
    format: Format,
    grouping: &Grouping,
    limit: Option<usize>,
    measure: impl FnOnce(Sink<'_, 'a, M>) -> Result<()>,
) -> Result<usize> {
    let labels: Vec<_> = grouping.by().iter().map(|by| by.column()).collect();
    let columns: Vec<_> = labels.iter().map(String::as_str).chain(M::COLUMNS.iter().copied()).collect();
    let (width, mut captions) = (grouping.by().len(), Captions::new(grouping));
    let (sender, batches) = mpsc::sync_channel::<(Vec<Label>, Vec<M>)>(8);
    let write = move || {
        let mut rows = output::rows(format, &columns);
        for (labels, measures) in batches {
            for (labels, figures) in labels.chunks(width).zip(&measures) {
                let mut row = captions.row(labels);
                figures.cells(&mut row);
                rows.row(&row)?;
            }
        }
        Ok(rows)
    };
    // Writing rows takes about as long as finding them.
    thread::scope(|scope| {
        let (found, complete) = mpsc::channel();
        let writer = thread::Builder::new().spawn_scoped(scope, move || {
            write().and_then(|rows: TableWriter<_>| if complete.recv().is_ok() { rows.finish() } else { Ok(0) })
        })?;
        let mut batch = (Vec::new(), Vec::new());
        let mut add = |labels: &[Label<'a>], figures: M| {
            batch.0.extend_from_slice(labels);
            batch.1.push(figures);
            if batch.1.len() == BATCH {
                // If the writer has stopped, joining it gives the reason.
                let _ = sender
                    .send(mem::replace(&mut batch, (Vec::with_capacity(BATCH * width), Vec::with_capacity(BATCH))));
            }
        };
        match limit {
            None => measure(&mut add)?,
            Some(limit) => Ranked::of(grouping, limit, measure)?
                .into_order()
                .into_iter()
                .for_each(|(labels, figures)| add(&labels, figures)),
        }
        let _ = (sender.send(batch), found.send(()));
        drop(sender);
        writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn print_table<'a, M: Measure>(
    grouping: &Grouping,
    groups: &[(Vec<Label<'a>>, M)],
    trend: Option<(Trend, &'a Survey, &Selection)>,
) -> Result<()> {
    let has_trend =
        output::screen().width.is_some() && grouping.period().is_none() && grouping.place_of(By::Code).is_none();
    let lines = match trend.filter(|_| has_trend && !groups.is_empty()) {
        Some((trend, survey, selection)) => trend.lines(
            survey,
            selection,
            grouping,
            &groups.iter().map(|(labels, _)| &labels[..]).collect::<Vec<_>>(),
        )?,
        None => Vec::new(),
    };
    let labels: Vec<_> = grouping.by().iter().map(|by| by.to_string().to_uppercase()).collect();
    let headings: Vec<_> =
        labels.iter().map(String::as_str).chain(M::HEADINGS.iter().copied()).chain(["TREND"]).collect();
    let mut table = TerminalTable::new(&headings).optional(&[M::OPTIONAL, &["TREND"]].concat());
    let mut captions = Captions::new(grouping);
    for (index, (labels, figures)) in groups.iter().enumerate() {
        let mut row = captions.row(labels);
        figures.shown(&mut row);
        row.push(lines.get(index).filter(|line| !line.is_empty()).map_or(Cell::Null, |line| Cell::Mark(line)));
        table.row(&row);
    }
    output::print_table(&table)
}

/// Has `list` print its rows from the history. If there is no history, or `list` finds no rows, says why.
/// `lacking` is as for `empty::explain`.
pub fn answer<M: Measure>(
    environment: &Environment,
    listing: &ListingArgs,
    (filter, grouping): (&Filter, &Grouping),
    lacking: &str,
    list: impl FnOnce(&Survey, &Selection) -> Result<usize>,
) -> Result<()> {
    let store = environment.history()?;
    let rows = match &store {
        Some(store) => store.survey(|survey| list(survey, &survey.select(filter)?))?,
        None => listing.print::<M>(grouping, None, |_| Ok(()))?,
    };
    if rows == 0 {
        empty::explain(environment, store.as_ref(), filter, lacking)?;
    }
    Ok(())
}
