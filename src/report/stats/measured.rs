//! Groups with their figures, as the rows of a listing.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Grouping;
use crate::error::Result;
use crate::model::time::Timestamp;
use crate::report::table::Cell;
use crate::store::query::{Groups, Label, Tally};
use crate::threads;

const ROWS_IN_A_SHARE: usize = 8192;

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
        let begin = || Ranked { limit, period, kept: BinaryHeap::new(), rows: Vec::new(), offered: 0 };
        let (mut best, mut all) = (begin(), 0);
        self.gather(begin, Ranked::offer, |share| {
            all += share.offered;
            share.into_order().iter().for_each(|(labels, figures)| best.offer(labels, figures));
            Ok(())
        })?;
        Ok((best.into_order(), all))
    }
}

/// Keeps the rows of the latest period, then the heaviest, then the first offered.
struct Ranked<'a, M> {
    limit: usize,
    period: Option<usize>,
    /// The last in order is on top.
    kept: BinaryHeap<(Rank, usize)>,
    rows: Vec<Row<'a, M>>,
    offered: usize,
}

type Rank = (Reverse<(Option<Timestamp>, i64)>, usize);

impl<'a, M: Measure> Ranked<'a, M> {
    fn offer(&mut self, labels: &[Label<'a>], figures: &M) {
        let rank = (Reverse((self.period.and_then(|place| labels[place].period()), figures.weight())), self.offered);
        self.offered += 1;
        if self.rows.len() < self.limit {
            self.kept.push((rank, self.rows.len()));
            self.rows.push((labels.to_vec(), figures.clone()));
        } else if let Some(mut last) = self.kept.peek_mut().filter(|last| rank < last.0) {
            last.0 = rank;
            self.rows[last.1] = (labels.to_vec(), figures.clone());
        }
    }

    fn into_order(self) -> Vec<Row<'a, M>> {
        let (mut kept, mut rows) = (self.kept.into_vec(), self.rows.into_iter().map(Some).collect::<Vec<_>>());
        kept.sort_unstable();
        kept.into_iter().filter_map(|(_, index)| rows[index].take()).collect()
    }
}
