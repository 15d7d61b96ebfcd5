//! YAML as a tree that remembers its lines, so that every complaint can name one.
//!
//! The YAML readers made for serde guess the type of a scalar wherever a value has two forms, so that `1.10` becomes
//! `1.1`, and they drop the `!` of `command: ! grep x`.

mod deserialize;
mod typed;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarStyle};

use crate::error::{Error, Result};
use crate::model::settings::MAX_COUNT;
use crate::model::text::one_line;

const MAX_DEPTH: usize = 32;
/// Bytes of text plus 16 for each value, with every alias expanded.
const MAX_WEIGHT: usize = 4 << 20;
const QUOTE_HINT: &str =
    "check the indentation, and quote a value that holds \": \" or starts with one of * ! & [ { @ `";

#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    value: Value,
}

#[derive(Debug, Clone)]
enum Value {
    Null,
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: Rc<str>,
    pub line: usize,
    pub value: Node,
}

pub fn error_at(line: usize, message: impl Into<String>) -> Error {
    Error::new(message).at(format_args!("line {line}"))
}

/// Reads one document, whose first line is line `first_line` of its file.
pub fn parse(text: &str, first_line: usize) -> Result<Node> {
    let mut reader =
        Reader { text, events: Parser::new_from_str(text), first_line, anchors: HashMap::new(), weight: 0 };
    let mut document = Node { line: first_line, value: Value::Null };
    while let Some(node) = reader.node(0)? {
        match (document.is_null(), node.is_null()) {
            (true, _) => document = node,
            (false, true) => {}
            (false, false) => return Err(node.error("a second YAML document starts here").hint("remove the `---`")),
        }
    }
    Ok(document)
}

struct Reader<'a> {
    text: &'a str,
    events: Parser<'a, granit_parser::StrInput<'a>>,
    first_line: usize,
    /// Each with its weight.
    anchors: HashMap<usize, (Node, usize)>,
    weight: usize,
}

impl Reader<'_> {
    /// The next value, or `None` at the end of a collection or of the text.
    fn node(&mut self, depth: usize) -> Result<Option<Node>> {
        let (event, line) = loop {
            let line_of = |marker: &granit_parser::Marker| self.first_line + marker.line().saturating_sub(1);
            match self.events.next() {
                None | Some(Ok((Event::SequenceEnd { .. } | Event::MappingEnd { .. }, _))) => return Ok(None),
                Some(Ok((event, span))) if event.is_node() => break (event, line_of(&span.start)),
                Some(Ok(_)) => {}
                Some(Err(error)) => {
                    let message = format!("this is not valid YAML: {}", one_line(&error.info(), 200));
                    return Err(
                        error_at(line_of(error.marker()), message).hint(likely_fix(self.text, error.marker().line()))
                    );
                }
            }
        };
        if depth > MAX_DEPTH {
            return Err(error_at(line, format!("this is nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        // YAML would drop the `!` of `command: ! grep x`, and the check would mean its opposite.
        if event.tag().is_some_and(|tag| !tag.is_yaml_core_schema()) {
            return Err(error_at(line, "YAML reads a leading `!` as a tag").hint("put the value in quotes"));
        }
        let anchor = event.anchor_id();
        let weight_before = self.weight;
        let (value, weight) = match event {
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if is_null(&value) => (Value::Null, 0),
            Event::Scalar { value, .. } => (Value::Text(value.as_ref().into()), value.len()),
            Event::SequenceStart { .. } => (Value::List(self.children(depth)?.into()), 0),
            Event::MappingStart { .. } => (Value::Map(pair_up(&self.children(depth)?)?.into()), 0),
            _ => match event.alias_id().and_then(|id| self.anchors.get(&id)) {
                Some((node, weight)) => (node.value.clone(), *weight),
                None => return Err(error_at(line, "this alias refers to itself")),
            },
        };
        self.weight += weight + 16;
        if self.weight > MAX_WEIGHT {
            let message = format!("with its aliases expanded, this passes the limit of {} MiB", MAX_WEIGHT >> 20);
            return Err(error_at(line, message));
        }
        let node = Node { line, value };
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, (node.clone(), self.weight - weight_before));
        }
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Node>> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }
}

/// The parser's messages describe its own state, and miss the causes that cannot be seen in an editor.
fn likely_fix(text: &str, line: usize) -> &'static str {
    let fix = |line: &str| match line.trim_start_matches([' ', '-']) {
        rest if rest.starts_with('\t') => Some("indent with spaces, not tabs"),
        rest if rest.starts_with("```") => Some("remove the Markdown code fence"),
        rest if rest.contains('\u{a0}') => Some("replace the no-break space (U+00A0) near this line with a plain one"),
        rest if rest.contains(|c: char| c.is_control() && c != '\t') => {
            Some("remove the control character near this line")
        }
        _ => None,
    };
    text.lines().take(line).skip(line.saturating_sub(2)).find_map(fix).unwrap_or(QUOTE_HINT)
}

fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// A mapping's entries from its keys and values in turn, with `<<` merged in.
fn pair_up(nodes: &[Node]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut merged = Vec::new();
    let mut keys = HashSet::new();
    for [key, value] in nodes.as_chunks().0 {
        let Value::Text(name) = &key.value else {
            return Err(key.error("a key must be text").hint(QUOTE_HINT));
        };
        if &**name == "<<" {
            for source in value.one_or_many() {
                merged.extend(source.entries()?);
            }
        } else if keys.insert(name) {
            entries.push(Entry { key: name.clone(), line: key.line, value: value.clone() });
        } else {
            return Err(key
                .error(format!("the key \"{}\" is given twice", one_line(name, 60)))
                .hint("remove one, or check for a missing `-` before a list item"));
        }
    }
    entries.extend(merged.into_iter().filter(|entry| keys.insert(&entry.key)).cloned());
    Ok(entries)
}

impl Node {
    pub fn error(&self, message: impl Into<String>) -> Error {
        error_at(self.line, message)
    }

    /// An error that says what should have stood here, and what does.
    fn expected(&self, what: &str) -> Error {
        let found = match &self.value {
            Value::Null => "nothing".to_owned(),
            Value::Text(text) => format!("\"{}\"", one_line(text, 60)),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "keys and values".to_owned(),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.value, Value::Null | Value::Text(_))
    }

    /// Any scalar as it was written, so `command: true` is the program of that name. It must not be blank.
    pub fn text(&self) -> Result<&str> {
        match &self.value {
            Value::Text(text) if !text.trim().is_empty() && !text.contains('\0') => Ok(text.trim()),
            Value::List(_) | Value::Map(_) => Err(self.expected("text").hint("put the value in quotes")),
            _ => Err(self.expected("some text")),
        }
    }

    pub fn flag(&self) -> Result<bool> {
        match self.text().unwrap_or_default().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(self.expected("true or false")),
        }
    }

    fn count(&self) -> Result<u32> {
        let number = self.text().ok().and_then(|text| text.parse().ok());
        number
            .filter(|number| (1..=MAX_COUNT).contains(number))
            .ok_or_else(|| self.expected(&format!("a whole number from 1 to {MAX_COUNT}")))
    }

    pub fn items(&self) -> Result<&[Node]> {
        match &self.value {
            Value::List(items) => Ok(items),
            Value::Null => Ok(&[]),
            _ => Err(self.expected("a list").hint("start each item with `- `")),
        }
    }

    /// The items of a list, or the value itself.
    pub fn one_or_many(&self) -> &[Node] {
        self.items().unwrap_or(std::slice::from_ref(self))
    }

    pub fn entries(&self) -> Result<&[Entry]> {
        match &self.value {
            Value::Map(entries) => Ok(entries),
            Value::Null => Ok(&[]),
            _ => Err(self.expected("keys and values").hint("write `key: value`, with a space after the colon")),
        }
    }

    /// The value under `key`, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|entry| &*entry.key == key).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    /// Reads the value under `key`, if there is one.
    pub fn read<'a, T>(&'a self, key: &str, read: impl FnOnce(&'a Node) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    /// Requires a mapping with none but the `known` keys.
    fn allow(&self, known: &[&str]) -> Result<()> {
        match self.entries()?.iter().find(|entry| !known.contains(&&*entry.key)) {
            None => Ok(()),
            Some(Entry { key, line, .. }) => Err(error_at(*line, format!("unknown key \"{}\"", one_line(key, 60)))
                .detail(format!("keys here: {}", known.join(", ")))
                .hint("remove it, or check its indentation")
                .suggest(key, known.iter().copied())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_and_merges_are_expanded() {
        let node = parse("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}\n", 1).unwrap();
        let read = |key| node.get("b").unwrap().get(key).unwrap().count().unwrap();
        assert_eq!((read("x"), read("y")), (1, 3));
    }

    #[test]
    fn runaway_input_is_refused() {
        let mut bomb = "a0: &a0 [x, x]\n".to_owned();
        for level in 1..60 {
            bomb += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
        }
        for (text, cause) in
            [(bomb, "aliases"), ("[".repeat(40) + &"]".repeat(40), "nested"), ("&a [*a]".into(), "itself")]
        {
            assert!(parse(&text, 1).unwrap_err().message.contains(cause), "{cause}");
        }
    }
}
