//! Local days, which are not all 24 hours long.

use std::ops::Range;

use chrono::{Local, NaiveDate, NaiveTime, TimeDelta, TimeZone};

use crate::model::time::Timestamp;

/// The first instant of a local date. Where clocks jump over midnight, that is the end of the jump.
pub fn start_of(date: NaiveDate) -> Timestamp {
    let midnight = date.and_time(NaiveTime::MIN);
    let first = (0..=96).find_map(|quarters| {
        let time = Local.from_local_datetime(&midnight.checked_add_signed(TimeDelta::minutes(15 * quarters))?);
        Some(time.earliest()?.min(time.latest()?).timestamp_millis())
    });
    Timestamp(first.unwrap_or_else(|| midnight.and_utc().timestamp_millis()))
}

pub fn day(date: NaiveDate) -> Range<Timestamp> {
    start_of(date)..start_of(date.succ_opt().unwrap_or(date))
}
