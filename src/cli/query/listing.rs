//! What the commands that print a row for each group share.

use std::sync::mpsc;
use std::{mem, thread};

use super::empty;
use super::filters::{FilterArgs, words};
use super::output::{self, FormatArg};
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::os;
use crate::report::stats::trend::Trend;
use crate::report::stats::{By, Captions, Grouping, Measure, Ranked, Sink};
use crate::report::table::{Cell, Format, TerminalTable};
use crate::store::query::{Filter, Label, Selection, Survey};

const SCREENFUL: usize = 40;
const BATCH: usize = 1024;
/// From here on, faulting in small pages is a good part of a query's time.
const MANY_RUNS: usize = 200_000;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct ListingArgs {
    /// Show at most this many rows; 0 for all [default: 40 in a table, otherwise all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: FormatArg,
    #[command(flatten)]
    pub filters: FilterArgs,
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
    let (mut rows, mut captions) = (output::rows(format, &columns), Captions::new(grouping));
    let write = |labels: &[Label], figures: &M| {
        let mut row = captions.row(labels);
        figures.cells(&mut row);
        rows.row(&row)
    };
    write_meanwhile(grouping, write, |sink| match limit {
        None => measure(sink),
        Some(limit) => {
            let first = Ranked::of(grouping, limit, measure)?.into_order();
            first.into_iter().for_each(|(labels, figures)| sink(&labels, figures));
            Ok(())
        }
    })?;
    rows.finish()
}

/// Hands the groups to `write` on a second thread, since writing them takes about as long as finding them.
fn write_meanwhile<'a, M: Measure>(
    grouping: &Grouping,
    mut write: impl FnMut(&[Label], &M) -> Result<()> + Send,
    measure: impl FnOnce(Sink<'_, 'a, M>) -> Result<()>,
) -> Result<()> {
    let width = grouping.by().len();
    let empty = || (Vec::with_capacity(BATCH * width), Vec::with_capacity(BATCH));
    thread::scope(|scope| {
        let (sender, batches) = mpsc::sync_channel::<(Vec<Label>, Vec<M>)>(8);
        let writer = thread::Builder::new().spawn_scoped(scope, move || {
            batches.iter().try_for_each(|(labels, measures)| {
                // The names lie all over memory. Touching a batch of them first lets the waits overlap.
                let ends = |name: &str| name.bytes().next() < name.bytes().next_back();
                std::hint::black_box(labels.iter().filter_map(|label| label.name()).filter(|name| ends(name)).count());
                labels.chunks(width).zip(&measures).try_for_each(|(labels, figures)| write(labels, figures))
            })
        })?;
        let mut batch = empty();
        // A send fails only when the writer has stopped, and joining it gives the reason.
        measure(&mut |labels, figures| {
            batch.0.extend_from_slice(labels);
            batch.1.push(figures);
            if batch.1.len() == BATCH {
                let _ = sender.send(mem::replace(&mut batch, empty()));
            }
        })?;
        let _ = sender.send(batch);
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
        Some(store) => store.survey(|survey| {
            if survey.count_runs(&Filter::all(filter.now))? >= MANY_RUNS {
                os::expect_large_heap();
            }
            list(survey, &survey.select(filter)?)
        })?,
        None => listing.print::<M>(grouping, None, |_| Ok(()))?,
    };
    if rows == 0 {
        empty::explain(environment, store.as_ref(), filter, lacking)?;
    }
    Ok(())
}
