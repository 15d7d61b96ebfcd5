//! What each key of a check may hold, for `deserialize_with`.

use std::path::{Component, Path, is_separator};

use serde::de::{Error as _, Unexpected};
use serde::{Deserialize, Deserializer};

use super::{Script, glob};
use crate::error::{Error, Result};
use crate::model::settings::{expected, parsed};

pub(super) const MAX_TIMEOUT: f64 = 86_400.0;
const MAX_COMMAND: usize = 32 << 10;
const MAX_PATH: usize = 1000;

impl TryFrom<String> for Script {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        if text.len() > MAX_COMMAND {
            return Err(Error::new(format!("this command is longer than the limit of {} KiB", MAX_COMMAND >> 10))
                .hint("move it into a script"));
        }
        Ok(Self(text))
    }
}

fn checked_path(text: &str) -> Result<String> {
    if text.len() > MAX_PATH {
        return Err(Error::new(format!("this path is longer than the limit of {MAX_PATH} bytes")));
    }
    if text.contains('$') && Script::VARIABLES.iter().any(|variable| text.contains(variable)) {
        return Err(Error::new("$OUTPUT_PATH and $OUTPUT_FILE work only in a command")
            .hint("name a path or a glob; schema_valid with no `path` takes the changed JSON files"));
    }
    Ok(text.to_owned())
}

pub(super) fn path<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    parsed(value, checked_path)
}

pub(super) fn pattern<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    parsed(value, |text| {
        let pattern = checked_path(text)?;
        if pattern.contains(['[', '{', '}', '\\']) {
            glob(&pattern)?;
        }
        Ok(pattern)
    })
}

pub(super) fn optional_pattern<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    pattern(value).map(Some)
}

pub(super) fn patterns<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    struct OneOrMany(Vec<Pattern>);
    #[derive(Deserialize)]
    struct Pattern(#[serde(deserialize_with = "pattern")] String);

    Ok(OneOrMany::deserialize(value)?.0.into_iter().map(|pattern| pattern.0).collect())
}

/// Without `./` or a final slash. The project root itself is `None`.
pub(super) fn directory<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    parsed(value, |text| {
        let path = checked_path(text)?;
        let parts: Vec<_> = path.split(is_separator).filter(|part| !matches!(*part, "" | ".")).collect();
        let is_absolute =
            matches!(Path::new(&path).components().next(), Some(Component::Prefix(_) | Component::RootDir));
        if path.starts_with('~') || is_absolute || parts.contains(&"..") {
            return Err(expected("a directory inside the project", text)
                .hint("give `cwd` a path from the project root, such as packages/web"));
        }
        Ok((!parts.is_empty()).then(|| parts.join("/")))
    })
}

pub(super) fn package<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    let is_name = |part: &str| {
        part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    };
    parsed(value, |text| match text.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) if is_name(scope) && is_name(name) => Ok(text.to_owned()),
        None if is_name(text) => Ok(text.to_owned()),
        _ => Err(expected("one package's name, with no version", text)),
    })
}

fn number(text: &str, unit: char) -> Option<f64> {
    text.strip_suffix(unit).unwrap_or(text).trim_end().parse().ok()
}

pub(super) fn timeout<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    let text = String::deserialize(value).unwrap_or_default();
    number(&text, 's').filter(|seconds| *seconds > 0.0 && *seconds <= MAX_TIMEOUT).ok_or_else(|| {
        let wanted = format!("a number of seconds above 0 and up to {MAX_TIMEOUT}");
        D::Error::invalid_value(Unexpected::Str(&text), &wanted.as_str())
    })
}

pub(super) fn percent<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    let text = String::deserialize(value).unwrap_or_default();
    let wanted = "a percentage from 0 to 100, such as 80 or 80%";
    let percent = number(&text, '%').filter(|percent| (0.0..=100.0).contains(percent));
    let percent = percent.ok_or_else(|| D::Error::invalid_value(Unexpected::Str(&text), &wanted))?;
    // Read as 0.8%, a threshold meant as 80% would pass nearly anything.
    if percent > 0.0 && percent < 1.0 && !text.ends_with('%') {
        let error = Error::new(format!("the threshold {percent} could be a fraction or a percentage"));
        return Err(D::Error::custom(error.hint(format!("write {:.0}% or {percent}%", percent * 100.0))));
    }
    Ok(percent)
}
