//! How many attempts or checks passed and failed.

use std::ops::Add;

use crate::model::time::Timestamp;
use crate::store::query::{Outcome, Tally};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub passes: u32,
    pub failures: u32,
    pub first_passes: u32,
    pub first_failures: u32,
    pub last_failed_at: Option<Timestamp>,
}

impl Counts {
    pub fn of(outcomes: &[Outcome]) -> Self {
        let one = |outcome: &Outcome| Self {
            passes: outcome.passed.into(),
            failures: (!outcome.passed).into(),
            first_passes: (outcome.first && outcome.passed).into(),
            first_failures: (outcome.first && !outcome.passed).into(),
            last_failed_at: outcome.failed_at,
        };
        outcomes.iter().map(one).fold(Self::default(), Add::add)
    }

    pub fn total(&self) -> u32 {
        self.passes + self.failures
    }

    pub fn failure_rate(&self) -> Option<f64> {
        share(self.failures, self.total())
    }

    pub fn first_pass_rate(&self) -> Option<f64> {
        share(self.first_passes, self.first_passes + self.first_failures)
    }

    /// The same attempts, of which only the failures in `part` count as failed.
    pub fn with_failures_of(self, part: Self) -> Self {
        Self {
            passes: self.total() - part.failures,
            failures: part.failures,
            last_failed_at: part.last_failed_at,
            ..self
        }
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            passes: self.passes + other.passes,
            failures: self.failures + other.failures,
            first_passes: self.first_passes + other.first_passes,
            first_failures: self.first_failures + other.first_failures,
            last_failed_at: self.last_failed_at.max(other.last_failed_at),
        }
    }
}

impl Tally for Counts {
    type Record = Outcome;

    fn add(&mut self, outcome: Outcome) {
        self.merge(Self::of(&[outcome]));
    }

    fn merge(&mut self, other: Self) {
        *self = *self + other;
    }

    fn is_empty(&self) -> bool {
        self.total() == 0
    }
}

fn share(part: u32, whole: u32) -> Option<f64> {
    (whole > 0).then(|| f64::from(part) / f64::from(whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_counts_in_the_failure_rate_but_not_in_the_first_pass_rate() {
        let failed = |first, at| Outcome { passed: false, first, failed_at: Some(Timestamp(at)) };
        let passed = |first| Outcome { passed: true, first, failed_at: None };
        let counts = Counts::of(&[failed(true, 9), failed(false, 5), passed(false), passed(true), passed(true)]);
        assert_eq!(counts.failure_rate(), Some(0.4));
        assert_eq!(counts.first_pass_rate(), Some(2.0 / 3.0));
        assert_eq!(counts.last_failed_at, Some(Timestamp(9)));
    }
}
