//! What the JSON Schemas say beyond the settings' types.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::json;

use super::values::MAX_NAME;
use super::{MAX_COUNT, Pipeline, StepSettings};

pub(super) fn name(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "maxLength": MAX_NAME, "pattern": "^[^-]"})
}

pub(super) fn pipelines(generator: &mut SchemaGenerator) -> Schema {
    let pipeline = generator.subschema_for::<Pipeline>();
    json_schema!({
        "type": "object",
        "propertyNames": name(generator),
        "properties": {"default": pipeline},
        "additionalProperties": {"allOf": [pipeline], "type": "object", "required": ["steps"]},
    })
}

pub(super) fn steps(generator: &mut SchemaGenerator) -> Schema {
    let step = json!({"anyOf": [name(generator), generator.subschema_for::<StepSettings>()]});
    json_schema!({"type": "array", "minItems": 1, "items": step})
}

pub(in crate::model) fn patterns(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
}

pub(in crate::model) fn percent(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": [
        {"const": 0},
        {"type": "number", "minimum": 1, "maximum": 100},
        {"type": "string", "pattern": r"^(100|[0-9]{1,2}(\.[0-9]+)?) ?%$"},
    ]})
}

pub(super) fn dollars(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "number", "exclusiveMinimum": 0})
}

/// The rules that the reader has for every value of a type.
pub fn add_common_rules(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    let kind = keywords.get("type").cloned().unwrap_or_default();
    let can_be = |name: &str| kind == name || kind[0] == name;
    keywords.shift_remove("format");
    keywords.retain(|keyword, value| keyword != "default" || !(value.is_null() || *value == json!([])));
    if can_be("integer") {
        keywords.extend([("minimum".to_owned(), json!(1)), ("maximum".to_owned(), json!(MAX_COUNT))]);
    } else if can_be("string") && !keywords.contains_key("const") && !keywords.contains_key("enum") {
        keywords.insert("minLength".to_owned(), json!(1));
    } else if (kind == "object" || kind == "array")
        && !["required", "oneOf", "minItems"].iter().any(|keyword| keywords.contains_key(*keyword))
    {
        keywords.insert("type".to_owned(), json!([kind, "null"]));
    }
}
