//! Local days, weeks and months. Days are not all 24 hours long.

use std::collections::BTreeSet;
use std::ops::Range;

use chrono::{DateTime, Datelike, Days, Local, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone};

use crate::model::time::{Millis, Timestamp};

/// The first instant of a local date. Where clocks jump over midnight, that is the end of the jump.
pub fn start_of(date: NaiveDate) -> Timestamp {
    let midnight = date.and_time(NaiveTime::MIN);
    let later = |quarters: i64| midnight.checked_add_signed(TimeDelta::minutes(15 * quarters));
    let first = (0..=96).find_map(|quarters| instants(later(quarters)?).first().copied());
    first.unwrap_or_else(|| Timestamp(midnight.and_utc().timestamp_millis()))
}

/// When the local clock shows `time`, in order: once or, as clocks change, twice or never.
pub fn instants(time: NaiveDateTime) -> Vec<Timestamp> {
    let found = Local.from_local_datetime(&time);
    // At the very edge of a change chrono also offers an instant at which the clock has just left that time.
    let shows_it = |instant: &DateTime<Local>| Local.from_utc_datetime(&instant.naive_utc()).naive_local() == time;
    let found = [found.earliest(), found.latest()].into_iter().flatten().filter(shows_it);
    found.map(|instant| Timestamp(instant.timestamp_millis())).collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn day(date: NaiveDate) -> Range<Timestamp> {
    start_of(date)..start_of(date.succ_opt().unwrap_or(date))
}

/// A unit of local time. Weeks begin on Monday.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    Minute,
    Hour,
    Day,
    Week,
    Month,
}

impl Period {
    pub fn around(self, time: Timestamp) -> Range<Timestamp> {
        let local = time.local();
        let date = local.date_naive();
        let fixed = |length: i64| {
            let start = time - Millis(local.naive_local().and_utc().timestamp_millis().rem_euclid(length));
            start..start + Millis(length)
        };
        let (first, next) = match self {
            Self::Minute => return fixed(60_000),
            Self::Hour => return fixed(Millis::HOUR.0),
            Self::Day => (date, date + Days::new(1)),
            Self::Week => {
                let monday = date - Days::new(date.weekday().num_days_from_monday().into());
                (monday, monday + Days::new(7))
            }
            Self::Month => {
                let first = date - Days::new(date.day0().into());
                (first, first + Months::new(1))
            }
        };
        start_of(first)..start_of(next)
    }

    /// The name of the period that begins at `start`. A week has its Monday's.
    pub fn name(self, start: Timestamp) -> String {
        // Not `Timestamp::local`, which stops at 1970: that year's first week began before it.
        let start = DateTime::from_timestamp_millis(start.0).unwrap_or_default().with_timezone(&Local);
        let pattern = match self {
            Self::Minute | Self::Hour => "%Y-%m-%d %H:%M",
            Self::Day | Self::Week => "%Y-%m-%d",
            Self::Month => "%Y-%m",
        };
        start.format(pattern).to_string()
    }
}
