//! What the commands that print a row for each group share.

use strum::VariantNames;

use super::empty;
use super::filters::{FilterArgs, unknown_word};
use super::output::{self, FormatArg};
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::report::stats::trend::Trend;
use crate::report::stats::{Captions, Grouping, Measure, Row, keep_foremost, write_data};
use crate::report::table::{Cell, Format};
use crate::store::query::{By, Dimension, Filter, Per, Selection};

const SCREENFUL: usize = 40;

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

#[derive(clap::Args, Clone, Copy)]
#[command(about = None, long_about = None)]
pub struct PerArg {
    /// What one duration is about
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub per: Per,
}

/// Reads `--by`. `refused` are the values that this command has no use for.
pub fn grouping(given: &[String], default: &[Dimension], refused: &[Dimension], hint: &str) -> Result<Grouping> {
    let by: Vec<_> = given.iter().map(|word| read_by(word.trim(), refused)).collect::<Result<_>>()?;
    if let Some(by) = by.iter().filter_map(By::dimension).find(|by| refused.contains(by)) {
        return Err(Error::usage(format!("this command cannot group by {by}")).hint(hint));
    }
    if by.is_empty() { Grouping::new(default) } else { Grouping::of(by) }
}

fn read_by(word: &str, refused: &[Dimension]) -> Result<By> {
    if let Some(key) = word.strip_prefix(By::META_PREFIX).filter(|key| !key.is_empty()) {
        return Ok(By::Meta(key.to_owned()));
    }
    let works = |name: &&str| name.parse().is_ok_and(|dimension| !refused.contains(&dimension));
    let offered = Dimension::VARIANTS.iter().copied().filter(works).chain(["meta.KEY"]);
    let unknown = |_| unknown_word("--by", word, &offered.collect::<Vec<_>>());
    word.parse().map(By::Dimension).map_err(unknown)
}

impl ListingArgs {
    pub fn is_table(&self) -> bool {
        self.format.format == Format::Table
    }

    /// Prints the rows, and returns how many there were before any limit. The trend is drawn only on a terminal.
    pub fn print<M: Measure>(
        &self,
        grouping: &Grouping,
        trend: Option<(Trend, Selection)>,
        mut rows: Vec<Row<M>>,
    ) -> Result<usize> {
        let limit = self.format.limit(self.limit, SCREENFUL);
        let all = rows.len();
        if self.is_table() || limit.is_some() {
            keep_foremost(&mut rows, limit.unwrap_or(usize::MAX));
        }
        if self.is_table() {
            print_table(grouping, &rows, trend)?;
        } else {
            write_data(std::io::stdout(), self.format.format, grouping, &rows)?;
        }
        // The process is about to end, which frees tens of thousands of labels in no time.
        std::mem::forget(rows);
        if self.is_table() && self.limit.is_none() && all > SCREENFUL {
            remark(format_args!("these are the first {SCREENFUL} of {all} rows; -n 0 shows all"));
        }
        Ok(all)
    }
}

fn print_table<M: Measure>(grouping: &Grouping, groups: &[Row<M>], trend: Option<(Trend, Selection)>) -> Result<()> {
    let has_trend = output::screen().width.is_some() && grouping.period().is_none() && !grouping.has(Dimension::Code);
    let lines = match trend.filter(|_| has_trend && !groups.is_empty()) {
        Some((trend, selection)) => {
            let labels: Vec<_> = groups.iter().map(|group| &group.labels[..]).collect();
            trend.lines(selection, grouping, &labels)?
        }
        None => Vec::new(),
    };
    let labels: Vec<_> = grouping.by().iter().map(|by| by.to_string().to_uppercase()).collect();
    let headings: Vec<_> =
        labels.iter().map(String::as_str).chain(M::HEADINGS.iter().copied()).chain(["TREND"]).collect();
    let mut rows = output::rows(Format::Table, &headings).optional(&[M::OPTIONAL, &["TREND"]].concat());
    let mut captions = Captions::new(grouping);
    for (place, Row { labels, figures }) in groups.iter().enumerate() {
        let mut row = captions.row(labels);
        figures.shown(&mut row);
        row.push(lines.get(place).filter(|line| !line.is_empty()).map_or(Cell::Null, |line| Cell::Mark(line)));
        rows.row(&row)?;
    }
    rows.finish().map(drop)
}

/// Has `list` print its rows from the history. If there is no history, or `list` finds no rows, says why.
/// `lacking` is as for `empty::explain`.
pub fn answer<M: Measure>(
    environment: &Environment,
    listing: &ListingArgs,
    filter: &Filter,
    grouping: &Grouping,
    lacking: &str,
    list: impl FnOnce(Selection) -> Result<usize>,
) -> Result<()> {
    let store = environment.history()?;
    let rows = match &store {
        Some(store) => store.select(filter, list)?,
        None => listing.print::<M>(grouping, None, Vec::new())?,
    };
    if rows == 0 {
        empty::explain(environment, store.as_ref(), filter, lacking)?;
    }
    Ok(())
}
