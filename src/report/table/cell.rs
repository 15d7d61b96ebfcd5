//! One value, with enough of a type to be written well for people and for programs.

use std::fmt;

use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;

use crate::model::id::RunId;
use crate::model::time::{Millis, Timestamp};
use crate::store::transfer::Value;

/// `Display` is the form for people, and `Serialize` the form for programs.
#[derive(Debug, Clone, Copy, PartialEq)]
// With a tag of one byte, an id would lie unaligned and make every copy of a cell slow.
#[repr(u64)]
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
    /// In US dollars.
    Cost(f64),
}

/// As tables show a time.
pub fn local_time(time: Timestamp) -> impl fmt::Display {
    time.local_minute()
}

impl Cell<'_> {
    pub fn cost(dollars: Option<f64>) -> Self {
        dollars.map_or(Self::Null, Self::Cost)
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Null => f.write_str("-"),
            Self::Text(text) | Self::Mark(text) | Self::Word(text) | Self::Json(text) => f.write_str(text),
            Self::Id(id) => f.write_str(&id.short()),
            Self::Bool(value) => f.write_str(if value { "yes" } else { "no" }),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Real(value) => write!(f, "{value}"),
            Self::Time(time) => write!(f, "{}", time.local_minute()),
            Self::Duration(length) => write!(f, "{length}"),
            Self::Average(millis) => write!(f, "{}", Millis(millis.round() as i64)),
            // Rounding must not turn "almost" into "never" or "always".
            Self::Rate(share) if share > 0.0 && share < 0.001 => f.write_str("<0.1%"),
            Self::Rate(share) if share > 0.999 && share < 1.0 => f.write_str(">99.9%"),
            Self::Rate(share) => write!(f, "{:.1}%", share * 100.0),
            Self::Change(change) => write!(f, "{:+}%", (change * 100.0).round() as i64),
            Self::Cost(dollars) if dollars > 0.0 && dollars < 0.0001 => f.write_str("<$0.0001"),
            Self::Cost(dollars) if dollars > 0.0 && dollars < 0.1 => write!(f, "${dollars:.4}"),
            Self::Cost(dollars) => write!(f, "${dollars:.2}"),
        }
    }
}

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Null => serializer.serialize_none(),
            Self::Text(text) | Self::Mark(text) | Self::Word(text) => serializer.serialize_str(text),
            Self::Json(json) => {
                serde_json::from_str::<&RawValue>(json).map_err(ser::Error::custom)?.serialize(serializer)
            }
            Self::Id(id) => id.serialize(serializer),
            Self::Bool(value) => serializer.serialize_bool(value),
            Self::Integer(value) | Self::Duration(Millis(value)) => serializer.serialize_i64(value),
            Self::Time(time) => time.serialize(serializer),
            // Adding zero turns -0.0 into 0.0.
            Self::Real(value) | Self::Average(value) | Self::Rate(value) | Self::Change(value) | Self::Cost(value) => {
                serializer.serialize_f64(value + 0.0)
            }
        }
    }
}

impl<'a> From<&'a Value<'_>> for Cell<'a> {
    fn from(value: &'a Value) -> Self {
        match *value {
            Value::Null => Self::Null,
            Value::Integer(number) => Self::Integer(number),
            Value::Real(number) => Self::Real(number),
            Value::Text(ref text) => Self::Text(text),
            Value::Word(word) => Self::Word(word),
            Value::Json(json) => Self::Json(json),
            Value::Id(id) => Self::Id(id),
            Value::Time(time) => Self::Time(time),
        }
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
