//! Instants and durations, in milliseconds.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use chrono::{DateTime, Datelike, Local, NaiveDate, NaiveDateTime, Timelike, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::Error;

/// Milliseconds since 1970, UTC. Written as RFC 3339 with milliseconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

/// A length of time. Displays as people read it: `850ms`, `12.3s`, `4m 05s`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Millis(pub i64);

impl Millis {
    pub const HOUR: Self = Self(3_600_000);
    pub const DAY: Self = Self(86_400_000);

    pub fn is_zero(&self) -> bool {
        self.0 == 0
    }

    /// What `Display` writes.
    pub fn show(self, out: &mut impl fmt::Write) -> fmt::Result {
        let (seconds, minutes, hours) = (self.0 / 1000, self.0 / 60_000, self.0 / 3_600_000);
        // The lesser number is raised by a power of ten, whose 1 is then dropped, to give it leading zeros.
        let (greater, between, lesser, unit) = match self.0 {
            ..1000 => (self.0, "", 1, "ms"),
            1000..60_000 => (seconds, ".", 10 + self.0 % 1000 / 100, "s"),
            60_000..3_600_000 => (minutes, "m ", 100 + seconds % 60, "s"),
            3_600_000..172_800_000 => (hours, "h ", 100 + minutes % 60, "m"),
            _ => (hours / 24, "d ", 100 + hours % 24, "h"),
        };
        let [mut one, mut other] = [itoa::Buffer::new(); 2];
        [one.format(greater), between, &other.format(lesser)[1..], unit]
            .into_iter()
            .try_for_each(|part| out.write_str(part))
    }
}

impl Timestamp {
    /// The last instant that four digits of year can spell.
    const LAST: i64 = 253_402_300_799_999;
    const BLANK: [u8; 24] = *b"0000-00-00T00:00:00.000Z";

    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0.clamp(0, Self::LAST)).unwrap_or_default()
    }

    pub fn local(self) -> DateTime<Local> {
        self.utc().into()
    }

    pub fn rfc3339(self) -> [u8; 24] {
        Self::spell(self.utc().naive_utc())
    }

    /// Like `2027-01-31 14:05`.
    pub fn local_minute(self) -> [u8; 16] {
        let text = Self::spell(self.local().naive_local().min(Self(Self::LAST).utc().naive_utc()));
        std::array::from_fn(|index| if index == 10 { b' ' } else { text[index] })
    }

    /// Digits are placed by hand because exports write millions of these, and format strings took most of their time.
    #[inline]
    fn spell(time: NaiveDateTime) -> [u8; 24] {
        let mut text = Self::BLANK;
        let mut put = |at: usize, value: u32| {
            text[at] = b'0' + (value / 10) as u8;
            text[at + 1] = b'0' + (value % 10) as u8;
        };
        let (year, millis) = (time.year() as u32, time.nanosecond() / 1_000_000);
        put(0, year / 100);
        put(2, year % 100);
        put(5, time.month());
        put(8, time.day());
        put(11, time.hour());
        put(14, time.minute());
        put(17, time.second());
        put(20, millis / 10);
        text[22] = b'0' + (millis % 10) as u8;
        text
    }

    /// The inverse of `rfc3339`, for the millions that an import reads. `None` for any other spelling.
    fn from_own_text(text: &str) -> Option<Self> {
        let text: &[u8; 24] = text.as_bytes().try_into().ok()?;
        let fits = |(byte, blank): (&u8, u8)| if blank == b'0' { byte.is_ascii_digit() } else { *byte == blank };
        if !text.iter().zip(Self::BLANK).fold(true, |all, pair| all & fits(pair)) {
            return None;
        }
        let number =
            |at: usize, digits| text[at..][..digits].iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
        let date = NaiveDate::from_ymd_opt(number(0, 4) as i32, number(5, 2), number(8, 2))?;
        let time = date.and_hms_milli_opt(number(11, 2), number(14, 2), number(17, 2), number(20, 3))?;
        Some(Self(time.and_utc().timestamp_millis())).filter(|time| time.0 >= 0)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(str::from_utf8(&self.rfc3339()).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    /// Reads RFC 3339, also with a space for the `T`, no fraction, or a short offset. Without an offset it could be any of 24 instants.
    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let parsed = DateTime::parse_from_rfc3339(text).or_else(|_| text.parse()).or_else(|_| {
            let text = text.replacen(' ', "T", 1);
            DateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M:%S%.f%#z")
                .or_else(|_| DateTime::parse_from_str(&text, "%Y-%m-%dT%H:%M%#z"))
        });
        let shown = fmt::from_fn(|f| f.write_str(&super::text::shorten(text, 40)));
        match parsed.map(|time| time.timestamp_millis()) {
            Ok(millis @ 0..=Self::LAST) => Ok(Self(millis)),
            Ok(_) => Err(Error::new(format!("the time \"{shown}\" is outside the years 1970 to 9999"))),
            Err(_) if text.replacen(' ', "T", 1).parse::<NaiveDateTime>().is_ok() => Err(Error::new(format!(
                "the time \"{shown}\" is ambiguous, as it has no time zone: add Z for UTC, or an offset such as +02:00"
            ))),
            Err(_) => {
                Err(Error::new(format!("\"{shown}\" is not an unambiguous time: write it like 2027-01-31T14:05:00Z")))
            }
        }
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl de::Visitor<'_> for Visitor {
            type Value = Timestamp;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a time such as \"2027-01-31T14:05:00Z\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Timestamp, E> {
                Timestamp::from_own_text(text).map_or_else(|| text.parse().map_err(E::custom), Ok)
            }
        }
        deserializer.deserialize_str(Visitor)
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.show(f)
    }
}

impl Sub for Timestamp {
    type Output = Millis;

    fn sub(self, earlier: Self) -> Millis {
        Millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Millis> for Timestamp {
    type Output = Self;

    fn add(self, length: Millis) -> Self {
        Self(self.0.saturating_add(length.0))
    }
}

impl Sub<Millis> for Timestamp {
    type Output = Self;

    fn sub(self, length: Millis) -> Self {
        Self(self.0.saturating_sub(length.0))
    }
}

impl Add for Millis {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Millis {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2025-11-07T10:30:00Z",
            "2025-11-07 10:30:00.000z",
            "2025-11-07T12:30:00+02:00",
            "2025-11-07 12:30:00 +0200",
            "2025-11-07 10:30:00 UTC",
            "2025-11-07 05:30:00-05",
            "2025-11-07T10:30Z",
        ] {
            assert_eq!(text.parse::<Timestamp>().unwrap().to_string(), "2025-11-07T10:30:00.000Z", "{text}");
        }
    }

    #[test]
    fn a_time_without_a_zone_is_refused() {
        assert!("2025-11-07 10:30:00".parse::<Timestamp>().unwrap_err().message.contains("no time zone"));
        assert!("01/02/2025 10:30".parse::<Timestamp>().is_err());
    }

    #[test]
    fn text_agrees_with_chrono_and_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let time = Timestamp(random.i64(0..=Timestamp::LAST));
            assert_eq!(time.to_string(), time.utc().to_rfc3339_opts(chrono::SecondsFormat::Millis, true));
            assert_eq!(time.to_string().parse(), Ok(time));
            assert_eq!(time.local_minute(), time.local().format("%Y-%m-%d %H:%M").to_string().as_bytes());
        }
    }

    #[test]
    fn the_quick_reading_takes_our_own_text_and_nothing_that_chrono_reads_otherwise() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let time = Timestamp(random.i64(0..=Timestamp::LAST) >> random.u8(0..20));
            assert_eq!(Timestamp::from_own_text(&time.to_string()), Some(time));
            let mut text = time.rfc3339();
            text[random.usize(0..24)] = random.u8(b'+'..=b';');
            let text = str::from_utf8(&text).unwrap();
            assert!(Timestamp::from_own_text(text).is_none_or(|time| text.parse() == Ok(time)), "{text}");
        }
    }

    #[test]
    fn durations_read_well() {
        let shown = [850, 12_340, 245_000, 7_380_000, 266_400_000].map(|ms| Millis(ms).to_string());
        assert_eq!(shown, ["850ms", "12.3s", "4m 05s", "2h 03m", "3d 02h"]);
    }
}
