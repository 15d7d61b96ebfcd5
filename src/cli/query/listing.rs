//! What the commands that print a row for each group share.

use super::empty;
use super::filters::words;
use super::output::{self, FormatArg};
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::report::stats::trend::Trend;
use crate::report::stats::{By, Grouping, Groups, Measure};
use crate::report::table::{Cell, Format, TerminalTable};
use crate::store::query::{Filter, Selection, Survey};

const SCREENFUL: usize = 40;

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

    /// Returns the number of groups. The trend is drawn only on a terminal.
    pub fn print<'a, M: Measure>(
        &self,
        grouping: &Grouping,
        groups: &Groups<'a, M>,
        trend: Option<(Trend, &'a Survey, &Selection)>,
    ) -> Result<usize> {
        let (limit, all) = (self.format.limit(self.limit, SCREENFUL), groups.measures().len());
        if !self.is_table() {
            let labels: Vec<_> = grouping.by().iter().map(|by| by.column()).collect();
            let columns: Vec<_> = labels.iter().map(String::as_str).chain(M::COLUMNS.iter().copied()).collect();
            let mut rows = output::rows(self.format.format, &columns);
            groups.rows(limit, M::cells, |row| rows.row(row))?;
            return rows.finish().map(|_| all);
        }

        let has_trend =
            output::screen().width.is_some() && grouping.period().is_none() && grouping.place_of(By::Code).is_none();
        let mut lines = match trend.filter(|_| has_trend) {
            Some((trend, survey, selection)) => {
                let shown: Vec<_> = groups.ranked(limit).map(|(labels, _)| labels).collect();
                trend.lines(survey, selection, grouping, &shown)?.into_iter()
            }
            None => Vec::new().into_iter(),
        };
        let labels: Vec<_> = grouping.by().iter().map(|by| by.to_string().to_uppercase()).collect();
        let headings: Vec<_> =
            labels.iter().map(String::as_str).chain(M::HEADINGS.iter().copied()).chain(["TREND"]).collect();
        let mut table = TerminalTable::new(&headings).optional(&[M::OPTIONAL, &["TREND"]].concat());
        groups.rows(limit, M::shown, |row| {
            let line = lines.next().filter(|line| !line.is_empty());
            table.row(&[row, &[line.as_deref().map_or(Cell::Null, Cell::Mark)]].concat());
            Ok(())
        })?;
        output::print_table(&table)?;
        if self.limit.is_none() && all > SCREENFUL {
            remark(format_args!("these are the first {SCREENFUL} of {all} rows; -n 0 shows all"));
        }
        Ok(all)
    }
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
        None => listing.print::<M>(grouping, &Groups::new(grouping), None)?,
    };
    if rows == 0 {
        empty::explain(environment, store.as_ref(), filter, lacking)?;
    }
    Ok(())
}
