//! Masking whole records, so that no field depends on its writer having thought of secrets.

use std::borrow::Cow;

use serde_json::Value;

use super::names::holds_secret;
use super::{MASK, mask, mask_name};
use crate::model::run::{Metadata, Run};
use crate::model::usage::ResponseGroup;

/// Masks every free text of a run. The names of its pipeline and steps stay, as the settings are looked up by them.
pub fn mask_run(run: &mut Run) {
    run.label.iter_mut().chain(&mut run.project_type).for_each(|text| replace(text, mask));
    run.reason.iter_mut().for_each(|text| replace(text, mask));
    mask_fields(&mut run.metadata);
    for attempt in run.steps.iter_mut().flat_map(|step| &mut step.attempts) {
        attempt.reason.iter_mut().for_each(|text| replace(text, mask));
        mask_fields(&mut attempt.metadata);
        for error in &mut attempt.errors {
            error.code.iter_mut().chain([&mut error.message]).for_each(|text| replace(text, mask));
        }
    }
    for result in run.checks.iter_mut().map(|check| &mut check.result) {
        replace(&mut result.name, mask_name);
        let texts = [&mut result.command, &mut result.message, &mut result.output];
        texts.into_iter().flatten().for_each(|text| replace(text, mask));
    }
    run.events.iter_mut().flat_map(|event| &mut event.detail).for_each(|text| replace(text, mask));
}

/// Masks a run from another history, names and all.
pub fn mask_imported_run(run: &mut Run) {
    mask_run(run);
    let origin = [&mut run.user, &mut run.project, &mut run.branch].into_iter().flatten();
    let steps = run.steps.iter_mut().map(|step| &mut step.name);
    origin.chain(steps).chain([&mut run.pipeline]).for_each(|name| replace(name, mask_name));
    mask_responses(&mut run.responses);
}

/// Masks the names that responses from another history come with.
pub fn mask_responses(groups: &mut [ResponseGroup]) {
    for source in groups.iter_mut().map(|group| &mut group.source) {
        let origin = [&mut source.user, &mut source.project, &mut source.branch].into_iter().flatten();
        origin.chain([&mut source.model]).for_each(|name| replace(name, mask_name));
    }
}

/// Masks every key and string, and whatever stands under a key such as `password`.
pub fn mask_json(value: &mut Value) {
    match value {
        Value::String(text) => replace(text, mask),
        Value::Array(items) => items.iter_mut().for_each(mask_json),
        Value::Object(fields) => mask_fields(fields),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

fn mask_fields(fields: &mut Metadata) {
    for (key, field) in fields.iter_mut() {
        if is_secret_field(key, field) {
            *field = MASK.into();
        } else {
            mask_json(field);
        }
    }
    if fields.keys().any(|key| matches!(mask(key), Cow::Owned(_))) {
        *fields = std::mem::take(fields).into_iter().map(|(key, field)| (mask(&key).into(), field)).collect();
    }
}

fn is_secret_field(key: &str, value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(_) => false,
        Value::String(text) => !text.is_empty() && holds_secret(key, text),
        // `input_token: 1200` is a count, while `password: 123456` is a password.
        Value::Number(_) if key.to_ascii_lowercase().contains("token") => false,
        _ => holds_secret(key, ""),
    }
}

fn replace(text: &mut String, mask: fn(&str) -> Cow<'_, str>) {
    if let Cow::Owned(masked) = mask(text) {
        *text = masked;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn json_is_masked_by_key_and_by_value() {
        let mut value = json!({"tokens": 1200, "input_token": 7, "password": 123456, "has_secret": true,
            "db": {"apiKey": "abc", "notes": ["token=abc", "fine"]}});
        mask_json(&mut value);
        let expected = json!({"tokens": 1200, "input_token": 7, "password": MASK, "has_secret": true,
            "db": {"apiKey": MASK, "notes": ["token=[masked]", "fine"]}});
        assert_eq!(value, expected);
    }
}
