use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use pipeline_history::model::time::Timestamp;
use serde_json::{Map, Value, json};

use super::sample::{NOW, export, json_lines, random_runs, recorded, succeeded};
use crate::query::measured::with_measurements;
use crate::support::Sandbox;

fn exported(sandbox: &Sandbox, table: &str) -> SerializedFileReader<std::fs::File> {
    export(sandbox, &[table, "-o", "out.parquet"]);
    SerializedFileReader::new(std::fs::File::open(sandbox.path("out.parquet")).unwrap()).unwrap()
}

/// As JSON Lines has it. A column of the wrong type fails here.
fn as_json(name: &str, field: &Field) -> Value {
    let is_time = name == "at" || name.ends_with("_at");
    let is_flag = matches!(name, "dirty" | "completed");
    match field {
        Field::Null => Value::Null,
        Field::TimestampMillis(millis) if is_time => json!(Timestamp(*millis)),
        Field::Bool(flag) if is_flag => json!(u8::from(*flag)),
        Field::Str(text) if name == "metadata" => serde_json::from_str(text).unwrap(),
        Field::Str(text) if !is_time => json!(text),
        Field::Long(number) if !is_flag => json!(number),
        Field::Double(number) => json!(number),
        other => panic!("{name} is {other:?}"),
    }
}

fn rows(file: SerializedFileReader<std::fs::File>) -> impl Iterator<Item = Value> {
    file.into_iter().map(|row| {
        let columns = row.unwrap().into_columns();
        Map::from_iter(columns.iter().map(|(name, field)| (name.clone(), as_json(name, field)))).into()
    })
}

#[test]
fn every_table_has_the_values_of_json_lines_in_typed_columns() {
    let sandbox = recorded(&with_measurements(random_runs(1, 600)));
    for table in ["runs", "steps", "step_totals", "checks", "events"] {
        let expected = json_lines(&export(&sandbox, &[table, "--format", "jsonl"]));
        let found: Vec<_> = rows(exported(&sandbox, table)).collect();
        assert!(found.len() > 100 && found.len() == expected.len(), "{table}");
        for (found, expected) in found.iter().zip(&expected) {
            assert_eq!(found, expected);
        }
    }
}

#[test]
fn a_large_export_is_cut_into_row_groups_and_loses_no_row() {
    let mut runs: Vec<_> = (0..1100).map(|number| succeeded(number, NOW)).collect();
    runs.iter_mut().for_each(|run| run.label = Some("x".repeat(17_000)));
    let file = exported(&recorded(&runs), "runs");
    assert_eq!(file.num_row_groups(), 2);
    assert!(rows(file).map(|row| row["run_id"].clone()).eq(runs.iter().map(|run| json!(run.run_id))));
}

#[test]
fn an_empty_export_still_has_its_columns() {
    let file = exported(&Sandbox::plain(), "events");
    let metadata = file.metadata().file_metadata();
    assert_eq!((metadata.num_rows(), metadata.schema_descr().num_columns()), (0, 12));
}
