//! How the model's types are kept in columns.

use rusqlite::Row;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::RunKey;
use crate::model::check::CheckType;
use crate::model::event::{ActorKind, EventKind, Source};
use crate::model::id::{Fingerprint, RunId};
use crate::model::run::{Evidence, RunKind, RunStatus, StepStatus};
use crate::model::snapshot::{Extent, ObjectId};
use crate::model::time::{Millis, Timestamp};
use crate::model::usage::ResponseKind;
use crate::model::verdict::{Outcome, Phase};

macro_rules! integer_column {
    ($($name:ty),+: |$value:ident| $to:expr, |$number:ident| $from:expr) => {$(
        impl ToSql for $name {
            #[inline]
            fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
                let $value = *self;
                Ok(ToSqlOutput::Borrowed(ValueRef::Integer($to)))
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                let $number = value.as_i64()?;
                $from.ok_or(FromSqlError::OutOfRange($number))
            }
        }
    )+};
}

integer_column!(ActorKind, ResponseKind, RunKind, RunStatus, StepStatus, Evidence, EventKind, Source, Phase, Outcome, CheckType: |value| value as i64, |code| u8::try_from(code).ok().and_then(Self::from_repr));
integer_column!(RunKey, Timestamp, Millis: |value| value.0, |number| Some(Self(number)));
integer_column!(Fingerprint: |value| value.0.cast_signed(), |number| Some(Self(number.cast_unsigned())));

impl ToSql for ObjectId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.as_str().into())
    }
}

impl FromSql for ObjectId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::try_from(value.as_str()?.to_owned()).map_err(|cause| FromSqlError::Other(cause.into()))
    }
}

impl ToSql for Extent {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        if self.is_whole() { Ok(rusqlite::types::Null.into()) } else { json_text(self) }
    }
}

impl FromSql for Extent {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Json::column_result(value).map(|Json(extent)| extent)
    }
}

impl ToSql for RunId {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.to_string().into())
    }
}

impl FromSql for RunId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        uuid::Uuid::try_parse_ascii(value.as_bytes()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A column's text, borrowed.
pub fn text<'a>(row: &'a Row, index: usize) -> rusqlite::Result<Option<&'a str>> {
    Ok(row.get_ref(index)?.as_str_or_null()?)
}

/// A JSON column. NULL reads as the type's default.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        json_text(&self.0)
    }
}

fn json_text(value: &impl Serialize) -> rusqlite::Result<ToSqlOutput<'static>> {
    let text = serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
    Ok(text.into())
}

impl<T: DeserializeOwned + Default> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match value.as_str_or_null()? {
            Some(text) => serde_json::from_str(text).map(Self).map_err(FromSqlError::other),
            None => Ok(Self(T::default())),
        }
    }
}
