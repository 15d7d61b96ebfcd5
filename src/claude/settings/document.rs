//! Edits JSON as text, so that every byte outside an edit stays, and removing what was added gives the first text back.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

use crate::error::{Error, Result};

#[derive(Debug, Clone)]
pub struct JsonText {
    text: String,
    value: Value,
}

/// Where an object or array and its members lie in the text.
struct Container {
    /// Between the brackets.
    inside: Range<usize>,
    members: Vec<Range<usize>>,
}

impl JsonText {
    /// Accepts only strict JSON.
    pub fn parse(text: String) -> Result<Self> {
        let value = serde_json::from_str(&text).map_err(invalid)?;
        Ok(Self { text, value })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The value that these keys and array indexes lead to.
    pub fn get(&self, path: &[&str]) -> Option<&Value> {
        path.iter().try_fold(&self.value, |value, part| match value {
            Value::Array(elements) => elements.get(part.parse::<usize>().ok()?),
            _ => value.get(part),
        })
    }

    /// Adds an element to the array at `path`, which is made if need be.
    pub fn push(&mut self, path: &[&str], element: Value) -> Result<()> {
        match self.get(path) {
            Some(Value::Array(elements)) if elements.is_empty() => {
                self.splice(self.container(path)?.inside, &element.to_string())
            }
            Some(_) => self.append(path, None, &element),
            None => self.insert(path, Value::Array(vec![element])),
        }
    }

    /// Whether the array at `path` was there before `push`: it fills an empty one in line, and spreads out a new one.
    pub fn predates_push(&self, path: &[&str]) -> bool {
        let spread = |path| self.container(path).is_ok_and(|container| self.is_spread(&container));
        path.split_last().is_some_and(|(_, parent)| spread(parent) && !spread(path))
    }

    /// Adds a key that is absent, and the objects that lead to it.
    pub fn insert(&mut self, path: &[&str], value: Value) -> Result<()> {
        let Some((key, parent)) = path.split_last() else { return Ok(()) };
        match self.get(parent) {
            Some(_) => self.append(parent, Some(key), &value),
            None => self.insert(parent, Value::from_iter([(*key, value)])),
        }
    }

    /// Removes the elements of the array at `path` that `unwanted` picks, and returns how many there were.
    pub fn remove_elements(&mut self, path: &[&str], unwanted: impl Fn(&Value) -> bool) -> Result<usize> {
        let elements = self.get(path).and_then(Value::as_array).into_iter().flatten();
        let doomed: Vec<_> = elements.map(unwanted).collect();
        let count = doomed.iter().filter(|doomed| **doomed).count();
        if count > 0 {
            self.remove_members(path, |index| doomed[index])?;
        }
        Ok(count)
    }

    pub fn remove_key(&mut self, path: &[&str]) -> Result<()> {
        let Some((key, parent)) = path.split_last() else { return Ok(()) };
        let position = self.with_node(parent, |node| position_of(node.as_object()?, key).transpose())?.transpose()?;
        self.remove_members(parent, |index| Some(index) == position)
    }

    fn remove_members(&mut self, path: &[&str], doomed: impl Fn(usize) -> bool) -> Result<()> {
        let Container { inside, members } = self.container(path)?;
        let mut kept = String::new();
        for (index, member) in members.iter().enumerate().filter(|(index, _)| !doomed(*index)) {
            let before =
                if kept.is_empty() { inside.start..members[0].start } else { members[index - 1].end..member.start };
            kept.extend([&self.text[before], &self.text[member.clone()]]);
        }
        if let Some(last) = members.last().filter(|_| !kept.is_empty()) {
            kept.push_str(&self.text[last.end..inside.end]);
        }
        self.splice(inside, &kept)
    }

    /// Adds a last member, laid out like the first.
    fn append(&mut self, path: &[&str], key: Option<&str>, value: &Value) -> Result<()> {
        let container = self.container(path)?;
        let spread = self.is_spread(&container);
        let Container { inside, members } = container;
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        let pretty = self.pretty(value)?;
        let on_new_line = |indent: &str| format!("\n{key}{pretty}").replace('\n', &format!("{newline}{indent}"));
        let (Some(first), Some(last)) = (members.first(), members.last()) else {
            let outer = self.indent_at(inside.start);
            let member = on_new_line(&format!("{outer}{}", self.indent_unit()));
            return self.splice(inside, &format!("{member}{newline}{outer}"));
        };
        let member = match spread {
            true => on_new_line(self.indent_at(first.start)),
            false => format!(" {key}{value}"),
        };
        self.splice(last.end..last.end, &format!(",{member}"))
    }

    /// Whether the first member starts a line.
    fn is_spread(&self, container: &Container) -> bool {
        container.members.first().is_some_and(|first| self.text[container.inside.start..first.start].contains('\n'))
    }

    fn splice(&mut self, range: Range<usize>, replacement: &str) -> Result<()> {
        *self = Self::parse([&self.text[..range.start], replacement, &self.text[range.end..]].concat())?;
        Ok(())
    }

    fn pretty(&self, value: &Value) -> Result<String> {
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.indent_unit().as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter)).map_err(invalid)?;
        String::from_utf8(bytes).map_err(invalid)
    }

    fn indent_unit(&self) -> &str {
        self.text.trim().lines().map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    fn indent_at(&self, offset: usize) -> &str {
        indent_of(self.text[..offset].rsplit('\n').next().unwrap_or_default())
    }

    fn container(&self, path: &[&str]) -> Result<Container> {
        let span = |range: jsonc_parser::common::Range| range.start..range.end;
        self.with_node(path, |node| Container {
            inside: node.start() + 1..node.end() - 1,
            members: match node {
                ast::Value::Object(object) => object.properties.iter().map(|member| span(member.range())).collect(),
                ast::Value::Array(array) => array.elements.iter().map(|member| span(member.range())).collect(),
                _ => Vec::new(),
            },
        })
    }

    fn with_node<T>(&self, path: &[&str], read: impl FnOnce(&ast::Value) -> T) -> Result<T> {
        let missing = || Error::new(format!("there is nothing at \"{}\"", path.join(".")));
        let tree = jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default()).map_err(invalid)?;
        let mut node = tree.value.as_ref().ok_or_else(missing)?;
        for part in path {
            let child = match node {
                ast::Value::Object(object) => position_of(object, part)?.map(|index| &object.properties[index].value),
                ast::Value::Array(array) => part.parse().ok().and_then(|index: usize| array.elements.get(index)),
                _ => None,
            };
            node = child.ok_or_else(missing)?;
        }
        Ok(read(node))
    }
}

fn position_of(object: &ast::Object, key: &str) -> Result<Option<usize>> {
    let mut found = (0..).zip(&object.properties).filter(|(_, property)| property.name.as_str() == key);
    match (found.next(), found.next()) {
        (first, None) => Ok(first.map(|(index, _)| index)),
        _ => Err(Error::new(format!("the key \"{key}\" appears twice in one object, and only the last counts"))
            .hint("merge the two, then try again")),
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn invalid(error: impl std::fmt::Display) -> Error {
    Error::new(format!("not valid JSON: {error}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// An object of non-empty lists, with any white space between its tokens.
    fn scattered(random: &mut fastrand::Rng) -> String {
        let mut tokens = vec!["{".to_owned()];
        for key in 0..random.usize(1..4) {
            tokens.extend([format!("\"k{key}\""), ":".into(), "[".into(), "\"é,]\"".into()]);
            (0..random.usize(0..3)).for_each(|_| tokens.extend([",".into(), "1.50".into()]));
            tokens.extend(["]".into(), ",".into()]);
        }
        *tokens.last_mut().unwrap() = "}".into();
        let spaces = ["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n    "];
        tokens.iter().map(|token| format!("{token}{}", random.choice(spaces).unwrap())).collect()
    }

    #[test]
    fn removing_what_was_added_restores_any_layout() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let original = scattered(&mut random);
            let mut document = JsonText::parse(original.clone()).unwrap();
            let added = json!({"line": "a\nb", "list": [1, 2]});
            document.push(&["k0"], added.clone()).unwrap();
            document.push(&["new", "list"], added.clone()).unwrap();
            assert_eq!(document.get(&["k0"]).unwrap().as_array().unwrap().last(), Some(&added));
            assert_eq!(document.get(&["new"]), Some(&json!({"list": [added]})));

            assert_eq!(document.remove_elements(&["k0"], |element| *element == added), Ok(1));
            document.remove_key(&["new"]).unwrap();
            assert_eq!(document.text(), original);
        }
    }

    #[test]
    fn members_can_go_from_the_start_and_the_middle() {
        let mut document = JsonText::parse("[\n  1,\n  2,\n  1,\n  3\n]".into()).unwrap();
        document.remove_elements(&[], |element| element == 1).unwrap();
        assert_eq!(document.text(), "[\n  2,\n  3\n]");
    }
}
