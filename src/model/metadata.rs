//! Metadata as it is typed on the command line.

use serde_json::Value;

use super::run::Metadata;
use super::secrets::mask_json;
use super::text::shorten;
use crate::error::{Error, Result};

const LARGEST: usize = 64 << 10;
/// Well under what JSON readers take, so that an export which holds it can always be read back.
const DEEPEST: usize = 32;

/// A number or boolean if it would print back exactly as given, so `1.10` and `007` stay text.
fn typed(text: &str) -> Value {
    match serde_json::from_str::<Value>(text) {
        Ok(value @ (Value::Number(_) | Value::Bool(_)))
            if serde_json::to_string(&value).is_ok_and(|printed| printed == text) =>
        {
            value
        }
        _ => Value::String(text.to_owned()),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// `--meta-json`, then each `--meta` on top of it, with secrets masked.
pub fn parse(json: Option<&str>, pairs: &[String]) -> Result<Metadata> {
    if json.map_or(0, str::len) + pairs.iter().map(String::len).sum::<usize>() > LARGEST {
        return Err(Error::new(format!("the metadata is larger than the limit of {} KiB", LARGEST >> 10))
            .hint("keep the bulk in a file, and record its path"));
    }
    let malformed = |cause: &str| {
        Error::usage(format!("--meta-json {cause}"))
            .hint(r#"give one JSON object in single quotes, like --meta-json '{"files": 3}'"#)
    };
    let mut metadata = match json.map(serde_json::from_str) {
        None => Metadata::new(),
        Some(Ok(Value::Object(fields))) => fields,
        Some(Ok(_)) => return Err(malformed("is not a JSON object")),
        Some(Err(error)) => return Err(malformed(&format!("is not valid JSON: {error}"))),
    };
    for pair in pairs {
        let (key, value) = pair.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or_else(|| {
            Error::usage(format!("--meta \"{}\" is not KEY=VALUE", shorten(pair, 40)))
                .hint("write it like --meta files=3")
        })?;
        metadata.insert(key.trim().to_owned(), typed(value));
    }
    clean(Value::Object(metadata))
}

/// Metadata that is fit to store. Anything but an object gives none.
pub fn clean(mut value: Value) -> Result<Metadata> {
    if depth(&value) > DEEPEST {
        return Err(Error::new(format!("the metadata is nested deeper than the limit of {DEEPEST}")).hint("flatten it"));
    }
    mask_json(&mut value);
    Ok(if let Value::Object(metadata) = value { metadata } else { Metadata::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_always_prints_back_as_it_was_typed() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let text: String = (0..random.usize(0..22))
                .filter_map(|_| random.choice(b"0123456789000..-e+ "))
                .map(|&byte| char::from(byte))
                .collect();
            match typed(&text) {
                Value::String(kept) => assert_eq!(kept, text),
                number => assert_eq!(number.to_string(), text),
            }
        }
    }
}
