use pipeline_history::model::check::CheckType;
use pipeline_history::model::event::{EventKind, Source};
use pipeline_history::model::run::{Evidence, RunKind, RunStatus, StepStatus};
use pipeline_history::model::verdict::{Outcome, Phase};
use serde_json::{Value, json};
use strum::VariantArray;

use super::sample::{self, NOW, begun, export, json_lines, query, random_runs, recorded};
use crate::query::measured::with_measurements;

const VIEWS: [&str; 5] = ["runs", "steps", "step_totals", "checks", "events"];

#[test]
fn each_view_has_the_columns_and_values_of_its_export() {
    let sandbox = recorded(&with_measurements(random_runs(1, 300)));
    let sorted = |rows: Vec<Value>| {
        let mut lines: Vec<_> = rows.iter().map(Value::to_string).collect();
        lines.sort();
        lines
    };
    for view in VIEWS {
        let mut exported = json_lines(&export(&sandbox, &[view, "--format", "jsonl"]));
        for metadata in exported.iter_mut().filter_map(|row| row.get_mut("metadata")).filter(|value| value.is_object())
        {
            *metadata = metadata.to_string().into();
        }
        let (exported, viewed) = (sorted(exported), sorted(query(&sandbox, &format!("SELECT * FROM {view}"))));
        assert!(exported.len() > 50 && exported.len() == viewed.len(), "{view}");
        for (exported, viewed) in exported.iter().zip(&viewed) {
            assert_eq!(exported, viewed);
        }
    }
}

#[test]
fn the_views_name_every_code_as_the_model_does() {
    let sandbox = recorded(&random_runs(2, 20));
    let connection = sample::connect(&sandbox);
    connection.execute("UPDATE run SET expires_at = NULL", []).unwrap();
    let check = |table: &str, column: &str, view: &str, shown: &str, code: u8, name: &str| {
        connection.execute(&format!("UPDATE {table} SET {column} = ?"), [code]).unwrap();
        let sql = format!("SELECT group_concat(DISTINCT {shown}) FROM {view}");
        assert_eq!(connection.query_row(&sql, [], |row| row.get::<_, String>(0)).unwrap(), name, "{view}.{shown}");
    };
    macro_rules! all {
        ($variants:expr, $($place:expr),+) => {
            for &variant in $variants {
                check($($place),+, variant as u8, variant.as_str());
            }
        };
    }
    all!(RunKind::VARIANTS, "run", "kind", "runs", "kind");
    all!(RunKind::VARIANTS, "run", "kind", "steps", "kind");
    all!(RunKind::VARIANTS, "run", "kind", "step_totals", "kind");
    all!(RunStatus::VARIANTS, "run", "status", "runs", "status");
    // In a run that has ended, `in_progress` would read as `stopped`.
    connection.execute("UPDATE run SET status = ?", [RunStatus::Running as u8]).unwrap();
    all!(StepStatus::VARIANTS, "step", "status", "step_totals", "status");
    all!(
        StepStatus::VARIANTS.iter().filter(|status| **status != StepStatus::Pending),
        "attempt",
        "status",
        "steps",
        "status"
    );
    all!(Evidence::VARIANTS, "attempt", "evidence", "steps", "evidence");
    all!(Evidence::VARIANTS, "attempt", "evidence", "step_totals", "evidence");
    all!(CheckType::VARIANTS, "check_result", "type", "checks", "check_type");
    all!(Phase::VARIANTS, "check_result", "phase", "checks", "phase");
    all!(Outcome::VARIANTS, "check_result", "outcome", "checks", "outcome");
    all!(EventKind::VARIANTS, "event", "kind", "events", "event");
    all!(Source::VARIANTS, "event", "source", "events", "source");
}

#[test]
fn a_run_reads_as_abandoned_from_the_millisecond_that_it_expires() {
    let sandbox = recorded(&[begun(1, NOW)]);
    let at = |now: &str| {
        let sql = "SELECT status, reason, ended_at, duration_ms FROM runs";
        sandbox.pipeline(&["sql", sql, "--format", "json"]).at(now).ok().json()
    };
    assert_eq!(
        at("2026-03-31T23:59:59.999Z"),
        json!([{"status": "running", "reason": null, "ended_at": null, "duration_ms": null}])
    );
    assert_eq!(
        at("2026-04-01T00:00:00Z"),
        json!([{"status": "abandoned", "reason": "expired", "ended_at": "2026-03-31T00:00:00.000Z", "duration_ms": 0}])
    );
}

#[test]
fn another_client_sees_expiry_by_its_own_clock() {
    let sandbox = recorded(&[begun(1, "2001-01-01T00:00:00Z"), begun(2, "2999-01-01T00:00:00Z")]);
    let sql = "SELECT group_concat(status ORDER BY started_at) FROM runs";
    assert_eq!(
        sample::connect(&sandbox).query_row(sql, [], |row| row.get::<_, String>(0)).unwrap(),
        "abandoned,running"
    );
}

#[test]
fn one_run_is_found_without_a_scan() {
    let sandbox = recorded(&random_runs(3, 5));
    for view in VIEWS {
        for condition in ["run_id = 'x'", "run_id GLOB '7f3a*'"] {
            let plan = query(&sandbox, &format!("EXPLAIN QUERY PLAN SELECT * FROM {view} WHERE {condition}"));
            // A view that groups is scanned, but only for the rows that the search inside it has found.
            let mut details = plan.iter().map(|step| step["detail"].as_str().unwrap());
            assert!(
                details.all(|detail| !detail.starts_with("SCAN") || detail == "SCAN step_totals"),
                "{view}: {plan:?}"
            );
        }
    }
}
