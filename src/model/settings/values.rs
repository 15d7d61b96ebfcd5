//! What each setting may hold, for `deserialize_with`.

use std::path::{Component, Path, PathBuf};

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::error::{Error, Result};
use crate::model::text::one_line;

/// The most that a count can be. The least is 1.
pub const MAX_COUNT: u32 = 1_000_000;
pub(super) const MAX_NAME: usize = 200;

/// Reads text, and makes a value of it.
pub(in crate::model) fn parsed<'de, D: Deserializer<'de>, T>(
    value: D,
    parse: impl FnOnce(&str) -> Result<T>,
) -> Result<T, D::Error> {
    parse(&String::deserialize(value)?).map_err(D::Error::custom)
}

pub(in crate::model) fn expected(what: &str, found: &str) -> Error {
    Error::new(format!("expected {what}, found \"{}\"", one_line(found, 60)))
}

/// A pipeline's or a step's name, which people type as an argument.
pub fn checked_name(text: &str) -> Result<String> {
    let text = text.trim();
    if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) || text.chars().count() > MAX_NAME {
        let message = format!("a name must be one line of 1 to {MAX_NAME} characters that does not start with `-`");
        return Err(Error::new(message));
    }
    Ok(text.to_owned())
}

pub(super) fn name<'de, D: Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    parsed(value, checked_name)
}

pub(super) fn names<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    struct OneOrMany(Vec<Name>);
    #[derive(Deserialize)]
    struct Name(#[serde(deserialize_with = "name")] String);

    Ok(OneOrMany::deserialize(value)?.0.into_iter().map(|name| name.0).collect())
}

pub(super) fn skill<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    parsed(value, |text| Ok(Some(text.trim_start_matches('/').to_owned())))
}

/// The hook writes this file unasked, so a cloned project must not be able to aim it elsewhere.
pub(super) fn state_file<'de, D: Deserializer<'de>>(value: D) -> Result<PathBuf, D::Error> {
    parsed(value, |text| {
        let path: PathBuf = Path::new(text).components().filter(|part| *part != Component::CurDir).collect();
        let is_inside = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        let is_file = path.file_name().is_some() && !text.ends_with('/');
        if !is_file || text.starts_with('~') || !path.components().all(is_inside) {
            return Err(expected("a file inside the project and outside .git", text)
                .hint("give `stateFile` a path from the project root, such as .claude/current-run.json"));
        }
        Ok(path)
    })
}

pub(super) fn dollars<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    parsed(value, |text| {
        let amount = text.trim().trim_start_matches('$').parse().ok().filter(|usd: &f64| usd.is_finite() && *usd > 0.0);
        amount.map(Some).ok_or_else(|| expected("an amount above 0, such as 12.50", text))
    })
}
