//! Groups with their figures, as the rows of a listing.

use std::cmp::Reverse;

use super::Grouping;
use crate::error::Result;
use crate::model::time::Timestamp;
use crate::report::table::Cell;
use crate::store::query::{Groups, Label, Tally};
use crate::threads;

pub const ROWS_IN_A_SHARE: usize = 2048;

/// The figures of one group.
pub trait Measure: Clone + Send + Sync {
    /// For JSON and CSV.
    const COLUMNS: &[&str];
    /// For people.
    const HEADINGS: &[&str];
    /// The headings that a narrow screen can do without, the least needed first.
    const OPTIONAL: &[&str];

    /// Appends a cell for each column.
    fn cells<'a>(&'a self, row: &mut Vec<Cell<'a>>);

    /// Appends a cell for each heading.
    fn shown<'a>(&'a self, row: &mut Vec<Cell<'a>>) {
        self.cells(row);
    }

    /// Heavier groups are listed first.
    fn weight(&self) -> i64;
}

/// Takes each group's labels and figures, in the order of their names.
pub type Sink<'s, 'a, M> = &'s mut dyn FnMut(&[Label<'a>], &M);

type Share<'a, M> = dyn Fn(usize, Sink<'_, 'a, M>) + Sync + 'a;

/// Rows that are worked out when they are asked for, a share at a time: there may be a million.
pub struct Measured<'a, M> {
    shares: usize,
    share: Box<Share<'a, M>>,
}

pub type Row<'a, M> = (Vec<Label<'a>>, M);

impl<'a, M: Measure + 'a> Measured<'a, M> {
    /// The rows that `measure` makes of each group.
    pub fn of(groups: Groups<'a>, measure: impl Fn(&[Label<'a>], &mut Tally<'a>, Sink<'_, 'a, M>) + Sync + 'a) -> Self {
        let shares = groups.shares();
        Self { shares, share: Box::new(move |share, sink| groups.each_in(share, |by, tally| measure(by, tally, sink))) }
    }

    /// Rows that are already known.
    pub fn listed(rows: Vec<Row<'a, M>>) -> Self {
        let shares = rows.len().div_ceil(ROWS_IN_A_SHARE);
        let share = move |share, sink: Sink<'_, 'a, M>| {
            let rows = rows.chunks(ROWS_IN_A_SHARE).nth(share).unwrap_or_default();
            rows.iter().for_each(|(labels, figures)| sink(labels, figures));
        };
        Self { shares, share: Box::new(share) }
    }

    /// On several threads, adds the rows of each share to something that `begin` makes. `take` gets those in order.
    pub fn gather<T: Send>(
        &self,
        begin: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, &[Label<'a>], &M) + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let work = |share| {
            let mut gathered = begin();
            (self.share)(share, &mut |labels, figures| add(&mut gathered, labels, figures));
            gathered
        };
        threads::map_in_order(self.shares, work, take)
    }

    /// The rows that come first in a table, and how many there are in all.
    pub fn first(&self, grouping: &Grouping, limit: usize) -> Result<(Vec<Row<'a, M>>, usize)> {
        let period = grouping.period().map(|(place, _)| place);
        let begin = || Ranked { limit, period, kept: Vec::new(), bar: None, offered: 0 };
        let mut best = begin();
        self.gather(begin, Ranked::offer, |share| {
            best.absorb(share);
            Ok(())
        })?;
        let all = best.offered;
        Ok((best.into_order(), all))
    }
}

/// Keeps the rows of the latest period, then the heaviest, then the first offered.
struct Ranked<'a, M> {
    limit: usize,
    period: Option<usize>,
    /// In no order, and at most twice the limit.
    kept: Vec<(Rank, Row<'a, M>)>,
    /// Enough rows are known to come before this.
    bar: Option<Rank>,
    offered: usize,
}

type Rank = (Reverse<(Option<Timestamp>, i64)>, usize);

impl<'a, M: Measure> Ranked<'a, M> {
    fn offer(&mut self, labels: &[Label<'a>], figures: &M) {
        let rank = (Reverse((self.period.and_then(|place| labels[place].period()), figures.weight())), self.offered);
        self.offered += 1;
        self.keep(rank, || (labels.to_vec(), figures.clone()));
    }

    /// As if the rows that it was offered came next.
    fn absorb(&mut self, later: Self) {
        for ((merit, place), row) in later.kept {
            self.keep((merit, self.offered + place), || row);
        }
        self.offered += later.offered;
    }

    fn keep(&mut self, rank: Rank, row: impl FnOnce() -> Row<'a, M>) {
        if self.bar.is_some_and(|bar| rank > bar) {
            return;
        }
        self.kept.push((rank, row()));
        if self.kept.len() > self.limit.saturating_mul(2) {
            self.bar = Some(self.kept.select_nth_unstable_by_key(self.limit, |(rank, _)| *rank).1.0);
            self.kept.truncate(self.limit);
        }
    }

    fn into_order(mut self) -> Vec<Row<'a, M>> {
        // Rows are too large to move about at each step of a sort.
        self.kept.sort_by_cached_key(|(rank, _)| *rank);
        self.kept.into_iter().take(self.limit).map(|(_, row)| row).collect()
    }
}
