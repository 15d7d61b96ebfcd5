use serde_json::json;

use super::sample::{NOW, files, query, random_runs, recorded, succeeded};
use crate::support::{Sandbox, assert_has};

#[test]
fn a_query_comes_in_three_formats() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    let sql =
        "SELECT step, duration_ms / 400.0 AS ratio, error_code, x'00ff' AS bytes, '=A1' AS text FROM steps LIMIT 1;";
    assert_eq!(
        query(&sandbox, sql),
        [json!({"step": "build", "ratio": 2.5, "error_code": null, "bytes": "00ff", "text": "=A1"})]
    );
    let csv = sandbox.pipeline(&["sql", "-", "--format", "csv"]).input(format!("\u{feff}{sql}\r\n")).ok().stdout;
    assert_eq!(csv, "step,ratio,error_code,bytes,text\r\nbuild,2.5,,00ff,'=A1\r\n");
    let table = sandbox.pipeline(&["sql", sql]).ok().stdout;
    assert_eq!(
        table.lines().last().unwrap().split_whitespace().collect::<Vec<_>>(),
        ["build", "2.5", "-", "00ff", "=A1"]
    );
}

#[test]
fn joins_windows_json_and_recursion_are_allowed() {
    let sandbox = recorded(&random_runs(1, 30));
    for sql in [
        "SELECT count(*) FROM RUNS",
        "WITH failed AS (SELECT * FROM steps WHERE status = 'failed') SELECT r.label FROM failed JOIN runs r USING (run_id)",
        "SELECT rank() OVER (ORDER BY duration_ms) FROM checks",
        "SELECT key, metadata ->> 'z' FROM steps, json_each(metadata)",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT i FROM n",
        "SELECT name FROM sqlite_schema WHERE type = 'view'",
        "PRAGMA table_info(events)",
    ] {
        assert!(!query(&sandbox, sql).is_empty(), "{sql}");
    }
}

#[test]
fn columns_of_one_name_are_all_kept() {
    assert_eq!(query(&Sandbox::plain(), "SELECT 1 AS a, 2 AS a, 3 AS a_2"), [json!({"a": 1, "a_3": 2, "a_2": 3})]);
}

#[test]
fn nothing_can_be_written() {
    let sandbox = recorded(&random_runs(1, 5));
    let before = std::fs::read(sandbox.database()).unwrap();
    for sql in [
        "DELETE FROM runs",
        "DELETE FROM run",
        "WITH x AS (SELECT 1) UPDATE run SET label = 'x' RETURNING 1",
        "INSERT INTO pruning VALUES (1, 1, 1, 1, 'x')",
        "DROP VIEW runs",
        "CREATE TEMP TABLE notes (x)",
        "ATTACH 'other.db' AS other",
        "VACUUM",
        "VACUUM INTO 'copy.db'",
        "ANALYZE",
        "BEGIN IMMEDIATE",
        "PRAGMA user_version = 9",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = DELETE",
        "PRAGMA wal_checkpoint(TRUNCATE)",
        "SELECT * FROM pragma_optimize(-1)",
        "SELECT 1; PRAGMA user_version = 9",
    ] {
        assert_has(&sandbox.pipeline(&["sql", sql]).exits(1).stderr, "only reads");
    }
    assert!(std::fs::read(sandbox.database()).unwrap() == before);
    assert_eq!(files(&sandbox), [".claude"]);
}

#[test]
fn a_mistake_is_answered_with_the_views_and_a_fix() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    for (sql, fix) in [
        ("SELECT * FROM stpes", "did you mean \"steps\"?"),
        ("SELECT * FROM step WHERE status = 'failed'", "did you mean \"steps\"?"),
        ("SELECT s.stauts FROM steps s", "did you mean \"status\"?"),
        ("SELECT \"comit\" FROM runs", "did you mean \"commit\"?"),
        ("SELECT commit FROM runs", "write the column as \"commit\""),
        ("SELEC 1", "syntax error"),
        ("SELECT json(pipeline) FROM runs", "malformed JSON"),
        ("", "empty"),
    ] {
        let finished = sandbox.pipeline(&["sql", sql]).exits(1);
        assert_has(&finished.stderr, fix);
        assert_has(&finished.stderr, "checks");
    }
    assert_has(&sandbox.pipeline(&["sql", "SELECT 1; SELECT 2"]).exits(1).stderr, "one query at a time");
}

#[test]
fn with_no_history_the_views_are_empty_and_no_file_appears() {
    let sandbox = Sandbox::plain();
    let finished = sandbox.pipeline(&["sql", "SELECT count(*) AS n FROM steps", "--format", "json"]).ok();
    assert_eq!(finished.json(), json!([{"n": 0}]));
    assert_has(&finished.stderr, "no runs have been recorded");
    assert_eq!(sandbox.pipeline(&["db", "path"]).ok().stdout.trim_end(), sandbox.database().to_str().unwrap());
    assert!(files(&sandbox).is_empty());
}

#[test]
fn only_a_table_is_cut_short_and_it_says_so() {
    let sandbox = Sandbox::plain();
    let sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10001) SELECT i FROM n";
    assert_has(&sandbox.pipeline(&["sql", sql]).ok().stderr, "the first 10000 rows");
    assert_eq!(query(&sandbox, sql).len(), 10_001);
}

#[test]
fn percentiles_over_step_totals_are_those_of_durations() {
    let sandbox = recorded(&random_runs(8, 300));
    let sql = "SELECT median(duration_ms) p50_ms, percentile(duration_ms, 95) p95_ms,
                      percentile_cont(duration_ms, 0.99) p99_ms, percentile_disc(duration_ms, 1) max_ms
               FROM step_totals WHERE completed AND step = 'test'";
    let durations = sandbox.pipeline(&["durations", "--by", "step", "--step", "test", "--format", "json"]).ok().json();
    for (name, value) in query(&sandbox, sql)[0].as_object().unwrap() {
        assert!((value.as_f64().unwrap() - durations[0][name].as_f64().unwrap()).abs() < 1e-6, "{name}");
    }
}

#[test]
fn maths_functions_answer_as_those_of_sqlite_do() {
    let sandbox = Sandbox::plain();
    for (expression, expected) in [
        ("sqrt(16) + pow(2, 10) + mod(7, 4)", json!(1031.0)),
        ("log(100) + log(2, 4) + log2(8) + ln(exp(1))", json!(8.0)),
        ("degrees(pi()) + cos(0) + sqrt('9')", json!(184.0)),
        ("ceil(1.2) + floor(-1.2) + trunc(-1.8)", json!(-1.0)),
        ("floor(9007199254740993)", json!(9_007_199_254_740_993_i64)),
        ("coalesce(sqrt(-1), ln(0), log(1, 5), mod(1, 0), exp(NULL), sin('text'), median(NULL))", json!(null)),
    ] {
        assert_eq!(query(&sandbox, &format!("SELECT {expression} AS x"))[0]["x"], expected, "{expression}");
    }
    for (expression, cause) in [
        ("percentile(1, 101)", "from 0 to 100"),
        ("percentile(column1, column1) FROM (VALUES (1), (2))", "the same second argument"),
        ("median('text')", "takes numbers"),
    ] {
        assert_has(&sandbox.pipeline(&["sql", &format!("SELECT {expression}")]).exits(1).stderr, cause);
    }
}
