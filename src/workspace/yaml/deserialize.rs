//! Hands a YAML tree to serde's derives.
//!
//! A scalar stays text until its field asks for a flag or a number, so `command: true` and a step named `1.10` mean
//! what they say. A key with no value counts as absent. Every error gets the line of the innermost value.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Expected, Unexpected, Visitor};

use super::typed::TypedMap;
use super::{Entry, Node, Value};
use crate::error::Error;
use crate::model::text::one_line;

#[derive(Debug)]
pub enum Fault {
    /// It names its line.
    Located(Error),
    Unlocated(Error),
    /// What should have stood in place of a value.
    Expected(String),
    MissingKey(&'static str),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Located(error) | Self::Unlocated(error) => error.fmt(f),
            Self::Expected(what) => write!(f, "expected {what}"),
            Self::MissingKey(key) => write!(f, "there is no `{key}`"),
        }
    }
}

impl std::error::Error for Fault {}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Located(error)
    }
}

impl de::Error for Fault {
    /// Serde passes an error on only as text, so its hint is taken out again.
    fn custom<T: fmt::Display>(error: T) -> Self {
        let text = error.to_string();
        Self::Unlocated(match text.split_once("\n  hint: ") {
            Some((message, hint)) => Error::new(message).hint(hint),
            None => Error::new(text),
        })
    }

    fn invalid_value(_: Unexpected, expected: &dyn Expected) -> Self {
        Self::Expected(expected.to_string())
    }

    fn missing_field(key: &'static str) -> Self {
        Self::MissingKey(key)
    }
}

impl Node {
    pub fn deserialize<T: de::DeserializeOwned>(&self) -> Result<T, Error> {
        T::deserialize(self).map_err(|fault| self.locate(fault))
    }

    fn locate(&self, fault: Fault) -> Error {
        match fault {
            Fault::Located(error) => error,
            Fault::Unlocated(error) => error.at(format_args!("line {}", self.line)),
            Fault::Expected(what) => self.expected(&what),
            Fault::MissingKey(_) => self.error(fault.to_string()),
        }
    }

    /// Gives the visitor the keys that it knows and that have a value. `what` names the mapping in an error.
    pub(super) fn visit_fields<'de, V: Visitor<'de>>(
        &self,
        what: &str,
        fields: &[&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let is_given = |entry: &&Entry| fields.contains(&&*entry.key) && !entry.value.is_null();
        let entries = self.entries()?.iter().filter(is_given).map(|entry| (&*entry.key, &entry.value));
        visitor.visit_map(Entries::new(entries)).map_err(|fault| match fault {
            Fault::MissingKey(key) => self.error(format!("this {what} has no `{key}`")).hint("add it").into(),
            other => other,
        })
    }

    /// Which of these names it is, in any case.
    pub(super) fn variant(&self, what: &str, names: &[&'static str]) -> Result<&'static str, Error> {
        let text = self.text()?;
        names.iter().copied().find(|name| name.eq_ignore_ascii_case(text)).ok_or_else(|| {
            self.error(format!("unknown {what} \"{}\"", one_line(text, 60)))
                .detail(format!("{what}s: {}", names.join(", ")))
                .suggest(text, names.iter().copied())
        })
    }
}

type Names = &'static [&'static str];

impl<'de> Deserializer<'de> for &Node {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bool(self.flag()?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_u32(self.count()?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_seq(Items(self.items()?.iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_map(Entries::new(self.entries()?.iter().map(|entry| (&*entry.key, &entry.value))))
    }

    /// A `OneOrMany` takes a lone value as a list of one.
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Fault> {
        if name == "OneOrMany" {
            visitor.visit_newtype_struct(&Node { line: self.line, value: Value::List(self.one_or_many().into()) })
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    /// A struct whose first field is `name` can be written as its name alone. One whose first is `type` is a [`TypedMap`].
    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, fields: Names, visitor: V) -> Result<V::Value, Fault> {
        match fields {
            ["name", ..] if self.is_scalar() => visitor.visit_map(Entries::new([("name", self)].into_iter())),
            ["type", common @ ..] => TypedMap { node: self, what: name, common }.visit(visitor),
            _ => {
                self.allow(fields)?;
                self.visit_fields(name, fields, visitor)
            }
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, name: &str, variants: Names, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_enum(StrDeserializer::new(self.variant(&name.to_lowercase(), variants)?))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u64 f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct identifier
        ignored_any
    }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        self.0.next().map(|item| seed.deserialize(item).map_err(|fault| item.locate(fault).into())).transpose()
    }
}

pub(super) struct Entries<'a> {
    entries: std::vec::IntoIter<(&'a str, &'a Node)>,
    /// What the first key stands for, if the mapping has a `type`.
    pub typed: Option<TypedMap<'a>>,
}

impl<'a> Entries<'a> {
    pub fn new(entries: impl Iterator<Item = (&'a str, &'a Node)>) -> Self {
        Self { entries: entries.collect::<Vec<_>>().into_iter(), typed: None }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        self.entries.as_slice().first().map(|(key, _)| seed.deserialize(StrDeserializer::new(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let (_, value) = self.entries.next().ok_or(Fault::Expected("another key".to_owned()))?;
        match self.typed.take() {
            Some(typed) => seed.deserialize(typed),
            None => seed.deserialize(value).map_err(|fault| value.locate(fault).into()),
        }
    }
}
