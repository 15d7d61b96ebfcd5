//! A JSON document that keeps its layout when it is edited.

use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use crate::error::{Error, Result};

/// A path is a list of keys and array indexes.
pub struct Document {
    root: CstRootNode,
    value: Value,
}

impl Document {
    /// Accepts only strict JSON, as Claude Code does.
    pub fn parse(text: &str) -> Result<Self> {
        let value = serde_json::from_str(text).map_err(invalid)?;
        Ok(Self { root: CstRootNode::parse(text, &Default::default()).map_err(invalid)?, value })
    }

    pub fn text(&self) -> String {
        self.root.to_string()
    }

    pub fn get(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(&self.value, |value, part| match value {
            Value::Array(elements) => elements.get(part.parse::<usize>().ok()?),
            _ => value.get(part),
        })
    }

    /// Adds an element to the array at `path`, which is made if need be.
    pub(super) fn push(&mut self, path: &[&str], element: Value) -> Result<()> {
        match self.node(path)?.and_then(|node| node.as_array()) {
            Some(array) if array.elements().is_empty() || is_in_line(&array.children()) => {
                return self.append_in_line(&array.children(), &element.to_string());
            }
            Some(array) => drop(array.append(input(element))),
            None => {
                self.insert(path, Value::Array(vec![element]))?;
                self.node(path)?.and_then(|node| node.as_array()).inspect(|array| array.ensure_multiline());
            }
        }
        self.refresh()
    }

    /// Whether the array at `path` was there before `push`, which fills an empty one in line and spreads out a new one.
    pub(super) fn predates_push(&self, path: &[&str]) -> bool {
        let in_line = |path| self.node(path).ok().flatten().is_some_and(|node| is_in_line(&node.children()));
        path.split_last().is_some_and(|(_, parent)| in_line(path) && !in_line(parent))
    }

    /// Adds a key that is absent, and the objects that lead to it.
    pub(super) fn insert(&mut self, path: &[&str], value: Value) -> Result<()> {
        let Some((key, parent)) = path.split_last() else { return Ok(()) };
        match self.node(parent)?.and_then(|node| node.as_object()) {
            Some(object) if is_in_line(&object.children()) => {
                return self.append_in_line(&object.children(), &format!("{}: {value}", Value::from(*key)));
            }
            Some(object) => drop(object.append(key, input(value))),
            None => self.insert(parent, Value::from_iter([(*key, value)]))?,
        }
        self.refresh()
    }

    /// The library would spread the container over several lines, which removing the member would not undo.
    fn append_in_line(&mut self, children: &[CstNode], member: &str) -> Result<()> {
        let Some(last) = children.iter().rfind(|child| is_member(child)).or(children.first()) else { return Ok(()) };
        let comma = if is_member(last) { ", " } else { "" };
        let enclosing = last.ancestors().flat_map(|ancestor| ancestor.previous_siblings().collect::<Vec<_>>());
        let before = enclosing.chain(last.previous_siblings()).chain([last.clone()]);
        let mut text = self.text();
        text.insert_str(before.map(|node| node.to_string().len()).sum(), &format!("{comma}{member}"));
        *self = Self::parse(&text)?;
        Ok(())
    }

    /// Removes the elements of the array at `path` that `unwanted` picks, and returns how many there were.
    pub(super) fn remove_elements(&mut self, path: &[&str], unwanted: impl Fn(&Value) -> bool) -> Result<usize> {
        let Some(array) = self.node(path)?.and_then(|node| node.as_array()) else { return Ok(0) };
        let mut elements = array.elements();
        elements.retain(|element| element.to_serde_value().is_some_and(|value| unwanted(&value)));
        let count = elements.len();
        elements.into_iter().rev().for_each(CstNode::remove);
        self.refresh().map(|()| count)
    }

    pub(super) fn remove_key(&mut self, path: &[&str]) -> Result<()> {
        if let Some(property) = self.node(path)?.and_then(|node| node.parent()) {
            property.remove();
        }
        self.refresh()
    }

    fn refresh(&mut self) -> Result<()> {
        *self = Self::parse(&self.text())?;
        Ok(())
    }

    fn node(&self, path: &[&str]) -> Result<Option<CstNode>> {
        let Some((last, parent)) = path.split_last() else { return Ok(self.root.value()) };
        let Some(parent) = self.node(parent)? else { return Ok(None) };
        Ok(match parent.as_object() {
            Some(object) => property(&object, last)?.and_then(|property| property.value()),
            None => parent.as_array().and_then(|array| array.elements().into_iter().nth(last.parse().ok()?)),
        })
    }
}

fn is_member(child: &CstNode) -> bool {
    !child.is_trivia() && !child.is_token()
}

/// Whether a container's first member is on the line of its bracket.
fn is_in_line(children: &[CstNode]) -> bool {
    children.iter().take_while(|child| !child.is_newline()).any(is_member)
}

fn property(object: &CstObject, key: &str) -> Result<Option<CstObjectProp>> {
    let mut found = object.properties();
    found.retain(|property| property.decoded_name().is_some_and(|name| name == key));
    if found.len() > 1 {
        return Err(Error::new(format!("the key \"{key}\" appears twice in one object, and only the last counts"))
            .hint("merge the two, then try again"));
    }
    Ok(found.pop())
}

fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, field)| (key, input(field))).collect())
        }
    }
}

fn invalid(error: impl std::fmt::Display) -> Error {
    Error::new(format!("not valid JSON: {error}"))
}
