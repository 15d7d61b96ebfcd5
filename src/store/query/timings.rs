//! The time and the money that completed steps took.

use std::ops::Add;

use rusqlite::functions::Context;

use super::records::COMPLETED;
use super::{Records, Tally};
use crate::model::time::Millis;

/// What one figure of a statistic is about.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Per {
    /// All the attempts of a completed step together
    #[default]
    Step,
    /// Each completed attempt alone
    Attempt,
}

/// What an attempt took, or a step.
#[derive(Clone, Copy)]
pub struct Spent {
    duration: Option<Millis>,
    /// The part of `duration` that came after the first attempt.
    retries: Millis,
    waiting: Option<Millis>,
    /// NaN if a model has no price, which makes every sum with it unknown too.
    cost_usd: Option<f64>,
}

/// The sum of those that are known, as in SQL.
fn sum_of_known<T: Add<Output = T>>(one: Option<T>, other: Option<T>) -> Option<T> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one + other),
        (one, other) => one.or(other),
    }
}

impl Add for Spent {
    type Output = Self;

    fn add(self, later: Self) -> Self {
        Self {
            duration: sum_of_known(self.duration, later.duration),
            retries: self.retries + later.retries,
            waiting: sum_of_known(self.waiting, later.waiting),
            cost_usd: sum_of_known(self.cost_usd, later.cost_usd),
        }
    }
}

impl Spent {
    const COLUMNS: &[&str] =
        &["record.duration_ms", "record.number", "record.waiting_ms", "record.model NOTNULL", "record.cost_usd"];
    const TIME_COLUMNS: &[&str] = Self::COLUMNS.split_at(3).0;

    /// Of one attempt, whose cost is not known.
    pub(super) fn new(duration: Option<Millis>, number: Option<i64>, waiting: Option<Millis>) -> Self {
        let retries = duration.filter(|_| number > Some(1)).unwrap_or_default();
        Self { duration, retries, waiting, cost_usd: None }
    }

    pub(super) fn costing(self, used_a_model: bool, cost_usd: Option<f64>) -> Self {
        Self { cost_usd: cost_usd.or(used_a_model.then_some(f64::NAN)), ..self }
    }

    pub fn duration(&self) -> Option<Millis> {
        self.duration
    }

    pub fn known_cost_usd(&self) -> Option<f64> {
        self.cost_usd.filter(|cost| cost.is_finite())
    }

    fn read_time(row: &Context) -> rusqlite::Result<Self> {
        Ok(Self::new(row.get(0)?, row.get(1)?, row.get(2)?))
    }

    fn read(row: &Context) -> rusqlite::Result<Self> {
        Ok(Self::read_time(row)?.costing(row.get(3)?, row.get(4)?))
    }
}

/// What a group's steps, or attempts, took.
#[derive(Default)]
pub struct Timings {
    /// In milliseconds, of those that have a duration. `retries` and `waiting` are totals of the same ones.
    pub durations: Vec<i64>,
    pub retries: Millis,
    pub waiting: Option<Millis>,
    /// How many had their waiting measured.
    pub waits: usize,
    /// Of those whose cost is known.
    pub costs_usd: Vec<f64>,
}

impl Tally for Timings {
    type Record = Spent;

    fn add(&mut self, spent: Spent) {
        if let Some(Millis(duration)) = spent.duration {
            self.durations.push(duration);
            self.retries = self.retries + spent.retries;
            self.waiting = sum_of_known(self.waiting, spent.waiting);
            self.waits += usize::from(spent.waiting.is_some());
        }
        if let Some(cost) = spent.known_cost_usd() {
            self.costs_usd.push(cost);
        }
    }

    fn merge(&mut self, other: Self) {
        self.durations.extend(other.durations);
        self.retries = self.retries + other.retries;
        self.waiting = sum_of_known(self.waiting, other.waiting);
        self.waits += other.waits;
        self.costs_usd.extend(other.costs_usd);
    }

    fn is_empty(&self) -> bool {
        self.durations.is_empty() && self.costs_usd.is_empty()
    }

    /// Each thread sorts its own share, so that only a merge is left for the percentiles.
    fn finish(&mut self) {
        self.durations.sort_unstable();
    }
}

impl Records<Timings> {
    /// Completed attempts, or the steps whose last attempt completed. Their costs are not read.
    pub fn durations(per: Per) -> Self {
        Self {
            table: "attempt",
            condition: format!("record.status = {COMPLETED}"),
            columns: Spent::TIME_COLUMNS,
            read: Spent::read_time,
            sum: (per == Per::Step).then_some(Spent::add),
        }
    }

    pub fn durations_and_costs(per: Per) -> Self {
        Self { columns: Spent::COLUMNS, read: Spent::read, ..Self::durations(per) }
    }
}
