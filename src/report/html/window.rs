//! The stretches of time that a reader can choose, each with the two sides that `compare` would give it.

use crate::model::time::{Millis, Timestamp};
use crate::report::stats::compare::{RECENT, baseline_length};
use crate::store::query::Filter;

const DAYS: [i64; 4] = [90, 30, 7, 1];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Window {
    /// None for all that the report covers.
    pub days: Option<i64>,
    /// The earliest start of a run that its figures count.
    pub since: Timestamp,
    /// Where the recent side of its comparison begins.
    pub recent: Timestamp,
    /// Where the baseline begins. That may be before anything else that the report covers.
    pub baseline: Timestamp,
    pub end: Timestamp,
}

impl Window {
    fn new(days: Option<i64>, since: Timestamp, recent: Timestamp, end: Timestamp) -> Self {
        Self { days, since, recent, baseline: recent - baseline_length(end - recent), end }
    }

    pub fn whole(filter: &Filter) -> Self {
        let end = filter.before.unwrap_or(filter.now);
        let since = filter.since.unwrap_or(Timestamp(i64::MIN));
        Self::new(None, since, since.max(end - RECENT), end)
    }

    /// The last days of this one, the longest first.
    pub fn shorter(self) -> impl Iterator<Item = Self> {
        let last = move |days: i64| {
            let since = self.end - Millis(days * Millis::DAY.0);
            Self::new(Some(days), since, since, self.end)
        };
        DAYS.into_iter().map(last).filter(move |window| window.since > self.since)
    }

    /// The earliest start of a run that it needs.
    pub fn earliest(self) -> Timestamp {
        self.since.min(self.baseline)
    }

    /// `filter`, reaching back to the baseline of every window.
    pub fn widen(filter: &Filter) -> Filter {
        let whole = Self::whole(filter);
        let earliest = whole.shorter().map(Self::earliest).fold(whole.earliest(), Timestamp::min);
        Filter { since: filter.since.map(|_| earliest), ..filter.clone() }
    }
}
