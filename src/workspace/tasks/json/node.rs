//! JSON values that know their place in the file.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::super::item::{Item, range_in};
use crate::error::{Error, Result};
use crate::model::secrets::mask;
use crate::model::text::one_line;

pub struct Source<'a> {
    text: &'a str,
    line_ends: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    source: &'a Source<'a>,
    raw: &'a str,
}

pub struct Object<'a> {
    pub node: Node<'a>,
    fields: BTreeMap<String, &'a RawValue>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect() }
    }

    pub fn root(&self) -> Result<Node<'_>> {
        let raw: &RawValue = serde_json::from_str(self.text).map_err(|error| {
            let hint = if error.is_eof() {
                "the file ends too soon: write all of it"
            } else {
                "correct it; JSON has no comments or trailing commas"
            };
            Error::new(format!("not valid JSON: {error}")).hint(hint)
        })?;
        Ok(Node { source: self, raw: raw.get() })
    }
}

impl<'a> Node<'a> {
    pub fn span(self) -> Range<usize> {
        range_in(self.source.text, self.raw)
    }

    pub fn line(self) -> usize {
        let start = self.span().start;
        self.source.line_ends.partition_point(|&end| end < start) + 1
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(message).at(format_args!("line {}", self.line()))
    }

    pub fn expected(self, what: &str) -> Error {
        self.error(format!("expected {what}, found {}", one_line(&mask(self.raw), 60)))
    }

    fn read<T: Deserialize<'a>>(self, what: &str) -> Result<T> {
        serde_json::from_str(self.raw).map_err(|_| self.expected(what))
    }

    pub fn is_array(self) -> bool {
        self.raw.starts_with('[')
    }

    pub fn elements(self) -> Result<Vec<Self>> {
        let elements: Vec<&RawValue> = self.read("an array")?;
        Ok(elements.into_iter().map(|element| Self { raw: element.get(), ..self }).collect())
    }

    pub fn object(self) -> Result<Object<'a>> {
        Ok(Object { node: self, fields: self.read("an object")? })
    }

    /// A string, number or boolean as text. Models write `"3"` and `3` alike.
    pub fn text(self) -> Result<String> {
        match self.raw.as_bytes().first() {
            Some(b'"' | b'[' | b'{') => self.read::<String>("text").map(|text| text.trim().to_owned()),
            _ => Ok(self.raw.strip_suffix(".0").unwrap_or(self.raw).to_owned()),
        }
    }
}

impl<'a> Object<'a> {
    /// The value under `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        let raw = self.fields.get(key)?.get();
        (raw != "null").then_some(Node { raw, ..self.node })
    }

    pub fn first_of(&self, keys: &[&str]) -> Option<Node<'a>> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    /// The elements of the array under `key`, which may be absent.
    pub fn elements_of(&self, key: &str) -> Result<Vec<Node<'a>>> {
        self.get(key).map_or(Ok(Vec::new()), Node::elements)
    }

    /// An open item that is this object.
    pub fn item(&self, id: Option<&str>, title: &str) -> Item<'static> {
        let title = id.map_or_else(|| title.to_owned(), |id| format!("{id} {title}"));
        Item { title: title.into(), line: self.node.line(), span: self.node.span(), ..Item::default() }
    }
}
