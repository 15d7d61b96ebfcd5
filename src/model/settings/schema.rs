//! Makes the files in `schemas/` from the types that the settings are read into.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::json;

use super::values::MAX_NAME;
use super::{MAX_COUNT, Pipeline, Settings, StepSettings};
use crate::model::check::ValidationBlock;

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

/// The rules that the reader has for every value of a type.
fn add_common_rules(schema: &mut Schema) {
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

fn assert_published<T: JsonSchema>(name: &str, title: &str) {
    let settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(add_common_rules));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.insert("title".to_owned(), title.into());
    let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let path = format!("{}/schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
    if option_env!("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    let published = std::fs::read_to_string(&path).unwrap();
    assert!(published == text, "{path} is out of date: run `UPDATE_SCHEMAS=1 cargo test --lib schema`");
}

#[test]
fn the_published_schemas_are_those_of_the_types() {
    assert_published::<Settings>("settings", "Settings in .claude/pipeline/config.yaml");
    assert_published::<ValidationBlock>("validation", "The validation block of a skill's frontmatter");
}
