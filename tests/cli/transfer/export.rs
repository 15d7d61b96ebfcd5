use std::io::Read;
use std::process::Stdio;

use pipeline_history::engine::transition::{Action, Notes};
use pipeline_history::model::run::{Evidence, StepError};
use serde_json::{Value, json};

use super::sample::{self, NOW, advance, begun, export, files, json_lines, random_runs, recorded, stamp, succeeded};
use crate::support::{Sandbox, assert_has};

fn records(text: &str, separator: u8) -> Vec<csv::StringRecord> {
    let mut reader = csv::ReaderBuilder::new().delimiter(separator).has_headers(false).from_reader(text.as_bytes());
    reader.records().map(Result::unwrap).collect()
}

fn is_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

#[test]
fn steps_are_a_row_for_each_attempt_and_one_for_a_skip() {
    let mut run = begun(1, NOW);
    let error = |message: &str, code: &str| StepError {
        message: message.into(),
        code: Some(code.into()),
        severity: Default::default(),
    };
    advance(
        &mut run,
        0,
        Action::Fail,
        Notes { errors: vec![error("first", "E1"), error("-last, \"really\"", "E2")], ..Notes::default() },
    );
    advance(
        &mut run,
        0,
        Action::Complete,
        Notes { metadata: serde_json::from_value(json!({"n": 3})).unwrap(), ..Notes::default() },
    );
    run.record(1, Action::Skip, Evidence::Claimed, Notes::reason("no time"), stamp(run.updated_at));
    let of_run = "00000001-0000-0000-0000-000000000000,steps,release,,,,,";
    let expected = [
        "run_id,kind,pipeline,project_type,user,project,branch,commit,step,attempt,status,evidence,started_at,ended_at,duration_ms,error_count,error_code,error_message,metadata,reason,snapshot,head_commit,dirty,waiting_ms,check_ms,model,input_tokens,output_tokens,cache_write_tokens,cache_read_tokens,cost_usd,tests_only".to_owned(),
        format!(r#"{of_run},build,1,failed,claimed,2026-03-31T00:00:00.000Z,2026-03-31T00:00:01.000Z,1000,2,E2,"'-last, ""really""",,,,,,0,0,,,,,,,"#),
        format!(r#"{of_run},build,2,completed,claimed,2026-03-31T00:00:01.000Z,2026-03-31T00:00:02.000Z,1000,0,,,"{{""n"":3}}",,,,,0,0,,,,,,,"#),
        format!("{of_run},test,,skipped,claimed,,2026-03-31T00:00:02.000Z,,0,,,,no time,,,,,,,,,,,,"),
    ];
    assert_eq!(export(&recorded(&[run]), &[]), expected.join("\r\n") + "\r\n");
}

#[test]
fn csv_holds_the_values_of_json_lines_with_formulas_defused() {
    let sandbox = recorded(&random_runs(1, 100));
    for (table, separator) in [("steps", ","), ("runs", ";"), ("checks", "\t"), ("events", ",")] {
        let objects = json_lines(&export(&sandbox, &[table, "--format", "jsonl"]));
        let records = records(&export(&sandbox, &[table, "--separator", separator]), separator.as_bytes()[0]);
        assert_eq!(records.len(), objects.len() + 1);
        for (record, object) in records[1..].iter().zip(&objects) {
            let object = object.as_object().unwrap();
            assert!(records[0].iter().eq(object.keys()));
            let cells = object.values().map(|value| match value {
                Value::Null => String::new(),
                Value::String(text) if is_formula(text) => format!("'{text}"),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            });
            assert_eq!(record.iter().collect::<Vec<_>>(), cells.collect::<Vec<_>>());
        }
    }
}

#[test]
fn runs_come_earliest_first_however_they_were_stored() {
    let mut runs = random_runs(2, 1200);
    let sandbox = recorded(&runs);
    runs.sort_by_key(|run| run.started_at);
    let expected = runs.iter().flat_map(|run| {
        run.steps.iter().flat_map(move |step| {
            step.attempts.iter().map(move |attempt| json!([run.run_id, step.name, attempt.number]))
        })
    });
    let rows = json_lines(&export(&sandbox, &["--format", "jsonl"]));
    assert!(rows.iter().map(|row| json!([row["run_id"], row["step"], row["attempt"]])).eq(expected));
}

#[test]
fn filters_choose_runs_and_step_narrows_rows() {
    let sandbox = recorded(&random_runs(3, 100));
    let filters = ["--pipeline", "docs", "--since", "2026-03-10", "--status", "abandoned,failed"];
    let chosen = sandbox.pipeline(&[&["history", "--format", "json"], &filters[..]].concat()).at(NOW).ok().json();
    let chosen = chosen.as_array().unwrap();
    assert!(
        json_lines(&export(&sandbox, &[&["runs", "--format", "jsonl"], &filters[..]].concat()))
            .iter()
            .eq(chosen.iter().rev())
    );
    for table in ["steps", "checks", "events"] {
        let mut expected = json_lines(&export(&sandbox, &[table, "--format", "jsonl"]));
        expected.retain(|row| row["step"] == "test" && chosen.iter().any(|run| run["run_id"] == row["run_id"]));
        assert!(!expected.is_empty(), "{table}");
        assert_eq!(
            json_lines(&export(&sandbox, &[&[table, "--format", "jsonl", "--step", "test"], &filters[..]].concat())),
            expected
        );
    }
    let whole = json_lines(&export(&sandbox, &["history", "--step", "test"]));
    assert!(whole.len() == 100 && whole.iter().all(|run| run["steps"].as_array().unwrap().len() == 3));
}

#[test]
fn excel_gets_a_mark_plain_times_and_text_that_stays_text() {
    let mut run = succeeded(1, "2026-03-30T10:20:30.456Z");
    (run.branch, run.user, run.label) = (Some("1.10".into()), Some("größe".into()), Some("🎉".repeat(20_000)));
    let text = export(&recorded(&[run]), &["runs", "--excel", "--separator", "semicolon"]);
    let records = records(text.strip_prefix('\u{feff}').unwrap(), b';');
    let cell = |name: &str| &records[1][records[0].iter().position(|heading| heading == name).unwrap()];
    assert_eq!(
        ["started_at", "duration_ms", "branch", "user"].map(cell),
        ["2026-03-30 10:20:30", "2000", "'1.10", "größe"]
    );
    assert!(cell("label").ends_with('…') && cell("label").encode_utf16().count() < 32_767);
}

#[test]
fn options_that_contradict_each_other_are_refused() {
    let sandbox = Sandbox::plain();
    for arguments in [
        &["history", "--format", "csv"][..],
        &["history", "--excel"],
        &["--excel", "--format", "jsonl"],
        &["--separator", ";", "--format", "otlp"],
        &["--separator", "x"],
        &["history", "--format", "parquet"],
        &["--status", "fine"],
    ] {
        assert_eq!(sandbox.pipeline(&[&["export"], arguments].concat()).exits(2).stdout, "");
    }
}

#[test]
fn an_empty_export_has_its_header_and_says_why() {
    let sandbox = Sandbox::plain();
    let finished = sandbox.pipeline(&["export", "events"]).ok();
    assert_eq!(finished.stdout, "run_id,pipeline,seq,at,event,source,session_id,step,attempt,detail,actor,user\r\n");
    assert_has(&finished.stderr, "no runs have been recorded");
    assert!(files(&sandbox).is_empty());
    assert_has(&recorded(&[succeeded(1, NOW)]).pipeline(&["export", "checks"]).ok().stderr, "a check result");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix")]
fn a_file_gets_what_stdout_would_in_the_format_of_its_name() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    sandbox.write("out.csv", "old");
    assert_has(&sandbox.pipeline(&["export", "-o", "out.csv"]).ok().stderr, "wrote 2 rows to out.csv");
    assert_eq!(sandbox.read("out.csv"), export(&sandbox, &["-o", "-"]));
    assert_eq!(sandbox.read("out.csv"), export(&sandbox, &["-o", "/dev/stdout"]));
    export(&sandbox, &["-o", "out.jsonl"]);
    assert_eq!(sandbox.read("out.jsonl"), export(&sandbox, &["--format", "jsonl"]));
    export(&sandbox, &["-o", "out.TSV"]);
    assert_eq!(sandbox.read("out.TSV"), export(&sandbox, &["--separator", "tab"]));
    export(&sandbox, &["-o", "out.parquet"]);
    assert!(std::fs::read(sandbox.path("out.parquet")).unwrap().starts_with(b"PAR1"));
}

#[test]
fn a_file_is_never_written_in_another_format_than_its_name_says() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    for (arguments, cause) in [
        ("-o x.json", "cannot write a .json file"),
        ("-o x.xlsx", "add --excel"),
        ("-o x.csv.gz --format csv", "cannot write a .gz file"),
        ("-o x.parquet --format csv", "extension for another"),
        ("-o x.csv --format otlp", "extension for another"),
        ("-o x.jsonl --excel", "are for CSV"),
        ("history -o x.csv", "whole runs do not fit"),
    ] {
        let arguments: Vec<_> = ["export"].into_iter().chain(arguments.split(' ')).collect();
        assert_has(&sandbox.pipeline(&arguments).exits(2).stderr, cause);
    }
    assert_eq!(files(&sandbox), [".claude"]);
}

#[test]
fn evidence_narrows_the_rows_that_have_it() {
    let sandbox = recorded(&random_runs(3, 100));
    for table in ["steps", "step_totals"] {
        let mut expected = json_lines(&export(&sandbox, &[table, "--format", "jsonl"]));
        expected.retain(|row| row["evidence"] == "checked");
        assert!(!expected.is_empty(), "{table}");
        assert_eq!(json_lines(&export(&sandbox, &[table, "--format", "jsonl", "--evidence", "checked"])), expected);
    }
}

#[test]
fn a_failure_half_way_leaves_the_old_file() {
    let sandbox = recorded(&random_runs(4, 600));
    let spoil = "UPDATE attempt SET status = 99 WHERE run IN (SELECT id FROM run ORDER BY started_at DESC LIMIT 10)";
    sample::connect(&sandbox).execute_batch(spoil).unwrap();
    sandbox.write("out.csv", "old");
    assert_has(&sandbox.pipeline(&["export", "-o", "out.csv"]).exits(1).stderr, "pipeline doctor");
    assert_eq!(sandbox.read("out.csv"), "old");
    assert_eq!(files(&sandbox), [".claude", "out.csv"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn no_database_is_ever_overwritten() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    let database = sandbox.database().display().to_string();
    sandbox.program("ln", &["-s", &database, "link.csv"]).ok();
    sandbox.pipeline(&["db", "backup", "copy.db"]).ok();
    for path in
        [&database, &format!("{database}-wal"), ".claude/../.claude/pipeline/history.db.lock", "link.csv", "copy.db"]
    {
        assert_has(&sandbox.pipeline(&["export", "-o", path]).exits(1).stderr, "database");
    }
    assert_eq!(sample::assert_sound(&sandbox.database()) + sample::assert_sound(&sandbox.path("copy.db")), 2);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let sandbox = recorded(&random_runs(5, 1000));
    let mut child =
        sandbox.pipeline(&["export", "history"]).command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let finished = child.wait_with_output().unwrap();
    assert!(finished.status.success() && finished.stderr.is_empty(), "{finished:?}");
}

#[test]
fn writes_go_on_during_an_export_and_it_does_not_see_them() {
    let sandbox = recorded(&random_runs(6, 4000));
    let before = export(&sandbox, &["history"]);
    let mut child = sandbox.pipeline(&["export", "history"]).command.stdout(Stdio::piped()).spawn().unwrap();
    let mut stdout = child.stdout.take().unwrap();
    let mut seen = vec![0; 1];
    stdout.read_exact(&mut seen).unwrap();
    sample::record(&sandbox, &[succeeded(1, NOW)]);
    sample::connect(&sandbox).execute_batch("UPDATE attempt SET reason = 'later'").unwrap();
    stdout.read_to_end(&mut seen).unwrap();
    assert!(child.wait().unwrap().success() && seen == before.as_bytes());
}
