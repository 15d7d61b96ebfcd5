//! Times as people type them after `--since`, `--until` and `--on`.

use std::ops::Range;

use chrono::{Datelike, Days, Months, NaiveDate, NaiveDateTime, Weekday};

use crate::error::{Error, Result};
use crate::model::text::shorten;
use crate::model::time::{Millis, Timestamp};
use crate::report::calendar;

const SPELLINGS: &str = "write an age (90min, 12h, 7d, 2w, 3mo, 1y), today, yesterday, a weekday, \
                         a local date (2027-01-31) or a time (2027-01-31T14:05:00Z)";

/// The stretch of time that `text` names: a whole local day or month, or one millisecond.
pub fn period(text: &str, now: Timestamp) -> Result<Range<Timestamp>> {
    let typed = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    let unclear = |why: &str, hint: &str| Error::usage(format!("\"{}\" {why}", shorten(text, 40))).hint(hint);
    let instant = |time: Timestamp| Ok(time..time + Millis(1));

    if let Some(date) = named_day(&typed, now.local().date_naive()) {
        return Ok(calendar::day(date));
    }
    match dates(&typed)[..] {
        [] => {}
        [date] => return Ok(calendar::day(date)),
        [one, other, ..] => {
            return Err(unclear(
                "is ambiguous: the day or the month may come first",
                &format!("write {one} or {other}"),
            ));
        }
    }
    if let Some(first) = NaiveDate::parse_from_str(&format!("{typed}-01"), "%Y-%m-%d").ok().filter(is_plausible) {
        return Ok(calendar::start_of(first)..calendar::start_of(first + Months::new(1)));
    }
    if let Some(local) = local_time(&typed) {
        return match calendar::instants(local)[..] {
            [time] => instant(time),
            _ => Err(unclear(
                "is ambiguous: the clocks changed then, so it happened twice or never",
                "add the offset that you mean, such as +01:00, or Z for UTC",
            )),
        };
    }
    if typed.strip_suffix('m').is_some_and(|number| number.parse::<u32>().is_ok()) {
        return Err(unclear("is ambiguous: minutes or months?", &format!("write {typed}in or {typed}o")));
    }
    instant(
        age(&typed, now).or_else(|| text.parse().ok()).ok_or_else(|| unclear("is not a date or a time", SPELLINGS))?,
    )
}

/// A weekday is the latest one before today.
fn named_day(typed: &str, today: NaiveDate) -> Option<NaiveDate> {
    let days_back = match typed {
        "today" => 0,
        "yesterday" => 1,
        _ => {
            let weekday: Weekday = typed.strip_prefix("last ").unwrap_or(typed).parse().ok()?;
            today.weekday().pred().days_since(weekday) + 1
        }
    };
    today.checked_sub_days(Days::new(days_back.into()))
}

/// Every date that the text could mean.
fn dates(typed: &str) -> Vec<NaiveDate> {
    let plain = typed.replace(", ", " ").replace(['/', '.', ' '], "-");
    let formats = ["%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%B-%Y", "%B-%d-%Y"];
    let compact = (plain.len() == 8).then_some("%Y%m%d");
    let read = |format| NaiveDate::parse_from_str(&plain, format).ok();
    let mut dates: Vec<_> = formats.into_iter().chain(compact).filter_map(read).filter(is_plausible).collect();
    dates.dedup();
    dates
}

/// Keeps a two-digit year from being read as one in the first century.
fn is_plausible(date: &NaiveDate) -> bool {
    (1900..=9999).contains(&date.year())
}

fn local_time(typed: &str) -> Option<NaiveDateTime> {
    let typed = typed.replacen('t', " ", 1);
    let read = |format| NaiveDateTime::parse_from_str(&typed, format).ok();
    ["%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M"].into_iter().find_map(read).filter(|time| is_plausible(&time.date()))
}

fn age(typed: &str, now: Timestamp) -> Option<Timestamp> {
    if typed == "now" {
        return Some(now);
    }
    let typed = typed.strip_suffix(" ago").unwrap_or(typed);
    let (number, unit) = typed.split_at(typed.find(|c: char| !c.is_ascii_digit())?);
    let number: u32 = number.parse().ok()?;
    let months_back = |months| Some(Timestamp(now.utc().checked_sub_months(Months::new(months))?.timestamp_millis()));
    let unit = match unit.trim() {
        "s" | "sec" | "second" | "seconds" => 1000,
        "min" | "mins" | "minute" | "minutes" => 60_000,
        "h" | "hour" | "hours" => Millis::HOUR.0,
        "d" | "day" | "days" => Millis::DAY.0,
        "w" | "week" | "weeks" => 7 * Millis::DAY.0,
        "mo" | "month" | "months" => return months_back(number),
        "y" | "year" | "years" => return months_back(number.checked_mul(12)?),
        _ => return None,
    };
    Some(now - Millis(unit * i64::from(number)))
}
