//! The published schemas and the readers accept the same documents.

use pipeline_history::claude::skills;
use pipeline_history::workspace::settings;
use serde_json::{Value, json};

use super::SKILL;
use crate::support::Sandbox;

fn schema(name: &str) -> Value {
    let path = format!("{}/schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn every_check() -> Value {
    json!([
        {"type": "file_exists", "path": "a", "name": "n", "message": "m", "timeout": 1.5, "files": ["*.rs"]},
        {"type": "dependency_installed", "package": "a", "manager": "pip", "files": "*.py"},
        {"type": "tests_pass", "command": "a", "cwd": "web", "once": true, "parallel": true},
        {"type": "lint_pass", "command": "a", "fix": "b"},
        {"type": "type_check", "command": "a"},
        {"type": "coverage_threshold", "threshold": "80%", "report": "a", "command": "b"},
        {"type": "schema_valid", "schema": "a", "path": "b"},
        {"type": "custom_command", "command": "a"},
    ])
}

fn pointers(value: &Value, here: String) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, field)| (key.clone(), field)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(key, child)| pointers(child, format!("{here}/{key}")))
        .chain([here.clone()])
        .collect()
}

/// Takes each key out of a full document in turn, spoils each value, and offers each object every key that the reader names.
fn agree(schema: &Value, full: &Value, read: impl Fn(&Value) -> Result<(), String>) {
    let validator = jsonschema::validator_for(schema).unwrap();
    assert_eq!(read(full), Ok(()));
    assert!(validator.is_valid(full));
    for pointer in pointers(full, String::new()) {
        let with = |value: Value| {
            let mut document = full.clone();
            *document.pointer_mut(&pointer).unwrap() = value;
            document
        };
        let mut others = vec![json!([[1]])];
        match full.pointer(&pointer).unwrap() {
            Value::Object(fields) => {
                others.extend(
                    fields.keys().map(|gone| fields.clone().into_iter().filter(|(key, _)| key != gone).collect()),
                );
                let added =
                    |key: &str| fields.clone().into_iter().chain([(key.to_owned(), json!("x"))]).collect::<Value>();
                others.extend(["unheard_of", "fix", "report"].map(added));
                let complaint = read(&with(added("unheard_of"))).unwrap_err();
                for key in complaint
                    .lines()
                    .filter_map(|line| line.trim().strip_prefix("keys here: "))
                    .flat_map(|keys| keys.split(", "))
                {
                    assert!(full.to_string().contains(&format!("\"{key}\":")), "the full document lacks {key}");
                }
            }
            Value::Number(_) => others.extend([json!(0), json!(-1), json!(2_000_000), json!("many")]),
            Value::Bool(_) => others.push(json!("perhaps")),
            Value::String(_) => others.push(json!("")),
            _ => {}
        }
        for document in others.into_iter().map(with) {
            assert_eq!(validator.is_valid(&document), read(&document).is_ok(), "at {pointer}: {document}");
        }
    }
}

#[test]
fn the_settings_schema_matches_the_reader() {
    let step = json!({"name": "a", "skill": "s", "optional": false, "checks": every_check(), "needs": [], "approval": false, "once": true});
    let validation = json!({"enabled": true, "defaultMaxRetries": 2, "requireTestsForCodeGen": true, "autoFixLint": true, "blockOnTypeErrors": true});
    let full = json!({
        "pipelines": {"default": {"loop": true, "steps": ["a"]}, "release": {"loop": true, "steps": [step, "b"]}},
        "tasks": {"checks": []},
        "loop": {"maxIterations": 1, "maxStalls": 1, "maxAttempts": 1, "maxCostUsd": 2.5, "maxMinutes": 1},
        "checks": [],
        "prices": {"m": {"input": 1, "output": 1, "cacheWrite": 1, "cacheWrite1h": 1, "cacheRead": 1, "fastFactor": 1, "longPrompt": {"above": 1, "factor": 2}}},
        "skills": {"validation": validation},
        "stateFile": "state.json",
        "expireAfterHours": 1,
    });
    agree(&schema("settings"), &full, |document| {
        settings::parse(&document.to_string()).map(drop).map_err(|error| error.to_string())
    });
}

#[test]
fn the_validation_schema_matches_the_reader() {
    let sandbox = Sandbox::plain();
    let full = json!({"pre": [], "post": every_check(), "completion": {"require_all": false, "max_retries": 2}});
    agree(&schema("validation"), &full, |document| {
        sandbox.write(SKILL, format!("---\nvalidation: {document}\n---\n"));
        skills::find("demo", &pipeline_history::workspace::Project::locate(&sandbox.root, None), &Default::default())
            .unwrap()
            .unwrap()
            .validation
            .map(drop)
            .map_err(|error| error.to_string())
    });
}

#[test]
fn the_defaults_in_the_schema_are_the_readers() {
    fn defaults(schema: &Value, root: &Value) -> Option<Value> {
        let schema = schema["$ref"].as_str().and_then(|address| root.pointer(&address[1..])).unwrap_or(schema);
        let inner = || {
            let fields = schema["properties"].as_object()?.iter();
            Some(fields.filter_map(|(key, field)| Some((key.clone(), defaults(field, root)?))).collect())
        };
        schema.get("default").cloned().or_else(inner)
    }
    let schema = schema("settings");
    let defaults = defaults(&schema, &schema).unwrap();
    assert_eq!(defaults["loop"]["maxStalls"], 3);
    assert_eq!(settings::parse(&defaults.to_string()), settings::parse(""));
}
