//! Groups with their figures, as the rows of a listing.

use crate::report::table::Cell;
use crate::store::query::Label;

pub struct Row<M> {
    pub labels: Vec<Label>,
    pub figures: M,
}

/// The figures of one group.
pub trait Measure: Sync {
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
