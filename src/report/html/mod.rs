//! The report: one HTML file with no script, which asks the network for nothing.
//!
//! Every list in it is bounded, so its size does not depend on the history's.

mod chart;
mod overview;
mod recent;
mod steps;

use askama::Template;

use super::scope::describe;
use super::stats::failures::{self, CommonError};
use super::stats::flaky::{self, Flakiness};
use super::stats::{Counts, Grouping, Measure, Row, keep_foremost};
use super::table::Cell;
use crate::error::{Error, Result};
use crate::model::text::one_line;
use crate::model::time::Timestamp;
use crate::store::Store;
use crate::store::query::{Dimension, Filter, Label, Per, Selection};
use overview::Overview;
use recent::RecentRun;
use steps::Steps;

/// Rows in each list of the worst offenders.
const WORST: usize = 10;

#[derive(Template, Default)]
#[template(path = "report.html")]
pub struct Report {
    scope: String,
    per: Per,
    made_at: String,
    overview: Overview,
    steps: Steps,
    failing: Vec<(Names, Counts)>,
    errors: Vec<CommonError>,
    flaky: Vec<(Names, Flakiness)>,
    recent: Vec<RecentRun>,
}

/// A group's pipeline and step, and perhaps its check.
struct Names {
    pipeline: String,
    step: String,
    check: String,
}

impl Names {
    fn of(labels: &[Label]) -> Self {
        let name = |place: usize| labels.get(place).and_then(Label::name).map(tidy);
        Self {
            pipeline: name(0).unwrap_or_default(),
            step: name(1).unwrap_or_else(|| "(any task)".to_owned()),
            check: name(2).unwrap_or_default(),
        }
    }
}

impl Report {
    pub fn gather(store: Option<&Store>, filter: &Filter, per: Per) -> Result<Self> {
        let made_at = filter.now.local().format("%Y-%m-%d %H:%M (UTC%:z)").to_string();
        let mut report = Self { scope: tidy(&describe(filter)), made_at, per, ..Self::default() };
        if let Some(store) = store {
            store.select(filter, |selection| report.fill(selection))?;
        }
        Ok(report)
    }

    pub fn is_empty(&self) -> bool {
        self.overview.runs == 0
    }

    pub fn html(&self) -> Result<String> {
        self.render().map_err(|error| Error::new(format!("the report could not be laid out: {error}")))
    }

    fn fill(&mut self, selection: Selection) -> Result<()> {
        self.overview = Overview::gather(selection)?;
        self.recent = RecentRun::gather(selection)?;

        let by_step = Grouping::new(&[Dimension::Pipeline, Dimension::Step])?.merging_tasks();
        self.steps = Steps::gather(selection, &by_step, self.per)?;
        self.failing = worst(failures::measure(selection, &by_step)?);
        self.failing.retain(|(_, counts)| counts.failures > 0);
        self.errors = failures::commonest_errors(selection, WORST)?;

        let by_check = Grouping::new(&[Dimension::Pipeline, Dimension::Step, Dimension::Check])?.merging_tasks();
        self.flaky = worst(flaky::measure(selection, &by_check)?);
        Ok(())
    }
}

fn worst<M: Measure>(mut rows: Vec<Row<M>>) -> Vec<(Names, M)> {
    keep_foremost(&mut rows, WORST);
    rows.into_iter().map(|row| (Names::of(&row.labels), row.figures)).collect()
}

/// Users' text, on one line of bounded length. The template escapes it.
fn tidy(text: &str) -> String {
    one_line(text, 200)
}

fn rate(share: Option<f64>) -> Cell<'static> {
    share.map_or(Cell::Null, Cell::Rate)
}

fn when(time: &Timestamp) -> Cell<'static> {
    Cell::Time(*time)
}

fn length(millis: &Option<f64>) -> Cell<'static> {
    millis.map_or(Cell::Null, Cell::Average)
}

/// 1,234,567.
fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let thousands: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    thousands.join(",")
}

/// A place across a bar, from its share.
fn percent(share: f64) -> String {
    format!("{:.2}%", share * 100.0)
}
