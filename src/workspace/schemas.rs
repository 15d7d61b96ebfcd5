//! Keeps the published JSON Schemas equal to what the settings' types accept.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;

use crate::model::check::ValidationBlock;
use crate::model::settings::Settings;
use crate::model::settings::schema::add_common_rules;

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
