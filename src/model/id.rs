//! Identifiers.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use uuid::Uuid;
use uuid::fmt::Simple;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId(pub Uuid);

impl RunId {
    /// The first eight digits, which is how people see and type it.
    pub fn short(self) -> String {
        self.short_in(&mut [0; _]).to_owned()
    }

    fn short_in(self, buffer: &mut [u8; Simple::LENGTH]) -> &str {
        &self.0.simple().encode_lower(buffer)[..8]
    }

    /// Every id that starts with `prefix`, or `None` if no id could.
    pub fn starting_with(prefix: &str) -> Option<RangeInclusive<Self>> {
        let digits = prefix.trim().replace('-', "");
        let padded = |filler: char| {
            let all: String =
                digits.chars().chain(std::iter::repeat_n(filler, 32usize.checked_sub(digits.len())?)).collect();
            Uuid::try_parse(&all).ok().map(Self)
        };
        if digits.is_empty() { None } else { Some(padded('0')?..=padded('f')?) }
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A 64-bit hash of some content, such as a work tree or a step's checks. Written as 16 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }
}

impl From<blake3::Hash> for Fingerprint {
    fn from(hash: blake3::Hash) -> Self {
        Self(u64::from_be_bytes(std::array::from_fn(|index| hash.as_bytes()[index])))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(&text, 16).map(Self).map_err(|_| "a fingerprint is 16 hex digits")
    }
}
