//! What `--by` means.

use std::ops::Range;

use foldhash::HashMap;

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

/// Turns labels into cells.
#[derive(Clone)]
pub struct Captions {
    period: Option<(usize, Period)>,
    /// Local time is slow to work out, and the same periods keep coming back.
    names: HashMap<Timestamp, String>,
}

impl Captions {
    pub fn new(grouping: &Grouping) -> Self {
        Self { period: grouping.period(), names: HashMap::default() }
    }

    /// The start of a row, with room for the rest.
    pub fn row<'c>(&'c mut self, labels: &[Label<'c>]) -> Vec<Cell<'c>> {
        let start = self.period.and_then(|(place, period)| Some((labels[place].period()?, period)));
        let period = start.map_or("", |(start, period)| self.names.entry(start).or_insert_with(|| period.name(start)));
        let mut row = Vec::with_capacity(labels.len() + 16);
        row.extend(labels.iter().map(|label| match label {
            Label::Name(name) => Cell::Text(name),
            Label::Period(_) => Cell::Mark(period),
            Label::Null | Label::Among(_) => Cell::Null,
        }));
        row
    }
}
