//! Instants and durations, in milliseconds.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use chrono::{DateTime, Local, NaiveDateTime, SecondsFormat, Utc};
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
}

impl Timestamp {
    /// The last instant that four digits of year can spell.
    const LAST: i64 = 253_402_300_799_999;

    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.0.clamp(0, Self::LAST)).unwrap_or_default()
    }

    pub fn local(self) -> DateTime<Local> {
        self.utc().into()
    }

    /// Like `2027-01-31 14:05`.
    pub fn local_minute(self) -> impl fmt::Display {
        self.local().naive_local().min(Self(Self::LAST).utc().naive_utc()).format("%Y-%m-%d %H:%M")
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::Millis, true))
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
                text.parse().map_err(E::custom)
            }
        }
        deserializer.deserialize_str(Visitor)
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0 / 1000;
        let minutes = seconds / 60;
        let hours = minutes / 60;
        match self.0 {
            ..1000 => write!(f, "{}ms", self.0),
            1000..60_000 => write!(f, "{seconds}.{}s", self.0 % 1000 / 100),
            60_000..3_600_000 => write!(f, "{minutes}m {:02}s", seconds % 60),
            3_600_000..172_800_000 => write!(f, "{hours}h {:02}m", minutes % 60),
            _ => write!(f, "{}d {:02}h", hours / 24, hours % 24),
        }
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
    fn any_time_reads_back_from_its_text() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let time = Timestamp(random.i64(0..=Timestamp::LAST));
            assert_eq!(time.to_string().parse(), Ok(time));
        }
    }

    #[test]
    fn durations_read_well() {
        let shown = [850, 12_340, 245_000, 7_380_000, 266_400_000].map(|ms| Millis(ms).to_string());
        assert_eq!(shown, ["850ms", "12.3s", "4m 05s", "2h 03m", "3d 02h"]);
    }
}
