//! One value, with enough of a type to be written well for people and for programs.

use std::fmt;

use crate::model::id::RunId;
use crate::model::time::{Millis, Timestamp};

/// `Display` is the form for people.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Null,
    /// Anything that a user wrote.
    Text(&'a str),
    /// One of our own names, such as a status: it needs no escaping, and may get a colour.
    Word(&'static str),
    /// Text that we made, such as a date or a bar. It is never wrapped.
    Mark(&'a str),
    /// Valid JSON on one line. It is nested in JSON, and text elsewhere.
    Json(&'a str),
    Id(RunId),
    Bool(bool),
    Integer(i64),
    Real(f64),
    Time(Timestamp),
    Duration(Millis),
    /// A mean or a percentile, in milliseconds.
    Average(f64),
    /// A share between 0 and 1.
    Rate(f64),
    /// A signed difference, where 0.3 is 30% more.
    Change(f64),
}

/// As tables show a time.
pub fn local_time(time: Timestamp) -> impl fmt::Display {
    Cell::Time(time)
}

impl Cell<'_> {
    /// What `Display` writes, without the cost of a formatter for the kinds that a long table is made of.
    #[inline(always)]
    pub(super) fn show(&self, out: &mut impl fmt::Write) -> fmt::Result {
        match *self {
            Self::Null => out.write_str("-"),
            Self::Text(text) | Self::Mark(text) | Self::Word(text) | Self::Json(text) => out.write_str(text),
            Self::Id(id) => out.write_str(id.short_in(&mut [0; _])),
            Self::Bool(value) => out.write_str(if value { "yes" } else { "no" }),
            Self::Integer(value) => out.write_str(itoa::Buffer::new().format(value)),
            Self::Real(value) => write!(out, "{value}"),
            Self::Time(time) => out.write_str(str::from_utf8(&time.local_minute()).map_err(|_| fmt::Error)?),
            Self::Duration(length) => length.show(out),
            Self::Average(millis) => Millis(millis.round() as i64).show(out),
            // Rounding must not turn "almost" into "never" or "always".
            Self::Rate(share) if share > 0.0 && share < 0.001 => out.write_str("<0.1%"),
            Self::Rate(share) if share > 0.999 && share < 1.0 => out.write_str(">99.9%"),
            Self::Rate(share) => write!(out, "{:.1}%", share * 100.0),
            Self::Change(change) => write!(out, "{:+}%", (change * 100.0).round() as i64),
        }
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.show(f)
    }
}

macro_rules! cell_from {
    ($($from:ty => |$value:ident| $cell:expr,)+) => {$(
        impl<'a> From<$from> for Cell<'a> {
            fn from($value: $from) -> Self {
                $cell
            }
        }
    )+};
}

cell_from! {
    &'a str => |text| Self::Text(text),
    &'a String => |text| Self::Text(text),
    RunId => |id| Self::Id(id),
    bool => |value| Self::Bool(value),
    i64 => |value| Self::Integer(value),
    i32 => |value| Self::Integer(value.into()),
    u32 => |value| Self::Integer(value.into()),
    usize => |value| Self::Integer(value as i64),
    Timestamp => |time| Self::Time(time),
    Millis => |length| Self::Duration(length),
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
