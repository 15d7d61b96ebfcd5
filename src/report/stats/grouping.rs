//! What `--by` means, and the rows that come of it.

use std::cmp::Reverse;
use std::ops::Range;

use crate::error::{Error, Result};
use crate::model::time::Timestamp;
use crate::report::calendar::Period;
use crate::report::table::Cell;
use crate::store::query::{Dimension, Field, Label, Subject};

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum By {
    Pipeline,
    Step,
    #[strum(to_string = "type", serialize = "project_type")]
    Type,
    Branch,
    User,
    Project,
    Day,
    Week,
    Month,
    #[strum(to_string = "code", serialize = "error_code")]
    Code,
    Check,
}

impl By {
    pub fn column(self) -> String {
        match self {
            Self::Type => "project_type".to_owned(),
            Self::Code => "error_code".to_owned(),
            _ => self.to_string(),
        }
    }

    fn period(self) -> Option<Period> {
        match self {
            Self::Day => Some(Period::Day),
            Self::Week => Some(Period::Week),
            Self::Month => Some(Period::Month),
            _ => None,
        }
    }
}

/// A list of things to group by that makes sense together.
pub struct Grouping {
    by: Vec<By>,
    period_of: Box<dyn Fn(Timestamp) -> Range<Timestamp>>,
    merges_tasks: bool,
}

impl Grouping {
    pub fn new(given: &[By]) -> Result<Self> {
        let mut by: Vec<By> = Vec::new();
        for &next in given {
            let clashes = |earlier: &&By| {
                (earlier.period().is_some() && next.period().is_some())
                    || matches!((earlier, next), (By::Code, By::Check) | (By::Check, By::Code))
            };
            if by.contains(&next) {
                continue;
            }
            if let Some(earlier) = by.iter().find(clashes) {
                return Err(
                    Error::usage(format!("--by cannot take both {earlier} and {next}")).hint("choose one of the two")
                );
            }
            by.push(next);
        }
        let period = by.iter().find_map(|by| by.period()).unwrap_or(Period::Day);
        Ok(Self { by, period_of: Box::new(period.remembering()), merges_tasks: false })
    }

    /// Makes one step, with no name, of all the tasks of task lists.
    pub fn merging_tasks(self) -> Self {
        Self { merges_tasks: true, ..self }
    }

    pub fn by(&self) -> &[By] {
        &self.by
    }

    pub fn place_of(&self, wanted: By) -> Option<usize> {
        self.by.iter().position(|&by| by == wanted)
    }

    pub fn period(&self) -> Option<(usize, Period)> {
        self.by.iter().enumerate().find_map(|(place, by)| Some((place, by.period()?)))
    }

    pub fn subject(&self) -> Subject {
        if self.by.contains(&By::Check) { Subject::Checks } else { Subject::Attempts }
    }

    /// All but `By::Code`, which only a failure has.
    pub(super) fn dimensions(&self) -> Vec<Dimension<'_>> {
        let dimension = |by: &By| {
            Some(match by {
                By::Step if self.merges_tasks => Dimension::Stage,
                By::Step => Dimension::Field(Field::Step),
                By::Pipeline => Dimension::Field(Field::Pipeline),
                By::Type => Dimension::Field(Field::Type),
                By::Branch => Dimension::Field(Field::Branch),
                By::User => Dimension::Field(Field::User),
                By::Project => Dimension::Field(Field::Project),
                By::Day | By::Week | By::Month => Dimension::Period(&*self.period_of),
                By::Check => Dimension::Check,
                By::Code => return None,
            })
        };
        self.by.iter().filter_map(dimension).collect()
    }
}

/// The figures of one group.
pub trait Measure {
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

/// Labels and figures. The labels are kept in one list, as there may be a million groups.
pub struct Groups<'a, M> {
    width: usize,
    period: Option<(usize, Period)>,
    labels: Vec<Label<'a>>,
    measures: Vec<M>,
}

impl<'a, M: Measure> Groups<'a, M> {
    pub fn new(grouping: &Grouping) -> Self {
        Self { width: grouping.by.len(), period: grouping.period(), labels: Vec::new(), measures: Vec::new() }
    }

    pub(super) fn push(&mut self, labels: &[Label<'a>], measure: M) {
        self.labels.extend_from_slice(labels);
        self.measures.push(measure);
    }

    pub fn measures(&self) -> &[M] {
        &self.measures
    }

    pub(super) fn measures_mut(&mut self) -> &mut [M] {
        &mut self.measures
    }

    /// The first `limit` groups: the latest period first, then the heaviest, then by name.
    pub fn ranked(&self, limit: Option<usize>) -> impl Iterator<Item = (&[Label<'a>], &M)> {
        let labels = |index: usize| &self.labels[index * self.width..][..self.width];
        let start = |index: usize| match self.period.map(|(place, _)| labels(index)[place]) {
            Some(Label::Period(start)) => start,
            _ => Timestamp(0),
        };
        let rank = |(index, measure): (usize, &M)| (Reverse(start(index)), Reverse(measure.weight()), index);
        let mut order: Vec<_> = self.measures.iter().enumerate().map(rank).collect();
        if let Some(limit) = limit.filter(|&limit| limit < order.len()) {
            order.select_nth_unstable(limit);
            order.truncate(limit);
            order.sort_unstable();
        } else {
            order.sort_by_key(|&(start, weight, _)| (start, weight));
        }
        order.into_iter().map(move |(_, _, index)| (labels(index), &self.measures[index]))
    }

    /// Gives `write` the ranked groups, each with the cells of its labels and then those that `cells` appends.
    pub fn rows(
        &self,
        limit: Option<usize>,
        cells: for<'m> fn(&'m M, &mut Vec<Cell<'m>>),
        mut write: impl FnMut(&[Cell]) -> Result<()>,
    ) -> Result<()> {
        let mut named = (None, String::new());
        for (labels, measure) in self.ranked(limit) {
            if let Some((place, period)) = self.period
                && let Label::Period(start) = labels[place]
                && named.0 != Some(start)
            {
                named = (Some(start), period.name(start));
            }
            let mut row = Vec::with_capacity(self.width + M::COLUMNS.len());
            row.extend(labels.iter().map(|label| match label {
                Label::Name(name) => Cell::Text(name),
                Label::Period(_) => Cell::Mark(&named.1),
                Label::Null | Label::Among(_) => Cell::Null,
            }));
            cells(measure, &mut row);
            write(&row)?;
        }
        Ok(())
    }
}
