use std::collections::HashSet;

use pipeline_history::engine::transition::{Action, Notes};
use pipeline_history::model::run::{Evidence, StepError};
use serde_json::{Value, json};

use super::sample::{NOW, advance, begun, export, json_lines, random_runs, recorded, stamp};

fn spans(request: &Value) -> &[Value] {
    request["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap()
}

fn attribute<'a>(span: &'a Value, key: &str) -> Option<&'a str> {
    let value = &span["attributes"].as_array()?.iter().find(|attribute| attribute["key"] == key)?["value"];
    value["stringValue"].as_str().or(value["intValue"].as_str())
}

#[test]
fn every_run_attempt_and_check_is_one_span_of_a_well_formed_tree() {
    let mut runs = random_runs(1, 100);
    let requests = json_lines(&export(&recorded(&runs), &["--format", "otlp"]));
    runs.sort_by_key(|run| run.started_at);
    assert_eq!(requests.len(), runs.len());
    let mut ids = HashSet::new();
    for (request, run) in requests.iter().zip(&runs) {
        let spans = spans(request);
        assert_eq!(spans.len(), 1 + run.steps.iter().map(|step| step.attempts.len()).sum::<usize>() + run.checks.len());
        for (index, span) in spans.iter().enumerate() {
            let id = span["spanId"].as_str().unwrap();
            assert!(id.len() == 16 && ids.insert(id));
            assert_eq!(span["traceId"], run.run_id.to_string().replace('-', ""));
            assert_eq!(index > 0, spans[..index].iter().any(|earlier| earlier["spanId"] == span["parentSpanId"]));
            let nanos = |key: &str| span[key].as_str().unwrap().parse::<u64>().unwrap();
            assert!(nanos("startTimeUnixNano") <= nanos("endTimeUnixNano"));
            let result =
                attribute(span, if index == 0 { "cicd.pipeline.result" } else { "cicd.pipeline.task.run.result" });
            assert!(result.is_none_or(|result| {
                ["success", "failure", "error", "timeout", "cancellation", "skip"].contains(&result)
            }));
            assert_eq!(span["status"]["code"] == 2, attribute(span, "error.type").is_some());
            let went_wrong = matches!(result, Some("failure" | "error" | "timeout"));
            assert_eq!(went_wrong, attribute(span, "error.type").is_some(), "{span}");
        }
    }
}

#[test]
fn a_failed_run_carries_the_ci_names() {
    let mut run = begun(1, NOW);
    (run.branch, run.commit) = (Some("main".into()), Some("abc123".into()));
    run.record(0, Action::Complete, Evidence::Claimed, Notes::default(), stamp(run.updated_at));
    let errors =
        vec![StepError { message: "2 failed".into(), code: Some("TESTS".into()), severity: Default::default() }];
    advance(&mut run, 1, Action::Fail, Notes { errors, ..Notes::default() });
    let requests = json_lines(&export(&recorded(&[run]), &["--format", "otlp"]));
    let [run, build, test] = spans(&requests[0]) else { panic!("{requests:?}") };

    assert_eq!([&run["name"], &test["name"]], ["RUN release", "test"]);
    assert_eq!(attribute(run, "cicd.pipeline.action.name"), Some("RUN"));
    let keys = [
        "cicd.pipeline.name",
        "cicd.pipeline.run.id",
        "cicd.pipeline.result",
        "vcs.ref.head.name",
        "vcs.ref.head.revision",
    ];
    assert_eq!(
        keys.map(|key| attribute(run, key).unwrap()),
        ["release", "00000001-0000-0000-0000-000000000000", "failure", "main", "abc123"]
    );
    let keys = ["cicd.pipeline.task.name", "cicd.pipeline.task.run.result", "error.type", "pipeline.duration_ms"];
    assert_eq!(keys.map(|key| attribute(test, key).unwrap()), ["test", "failure", "TESTS", "1000"]);
    assert_eq!([&test["startTimeUnixNano"], &test["endTimeUnixNano"]], ["1774915200000000000", "1774915201000000000"]);
    assert_eq!(test["status"], json!({"code": 2, "message": "2 failed"}));
    // Its start was not seen.
    assert_eq!(keys.map(|key| attribute(build, key)), [Some("build"), Some("success"), None, None]);
}

#[test]
fn a_warning_is_a_success_that_keeps_its_outcome() {
    let requests = json_lines(&export(&recorded(&random_runs(2, 100)), &["--format", "otlp"]));
    let is_warning = |span: &&Value| attribute(span, "pipeline.check.outcome") == Some("warning");
    let warnings: Vec<_> = requests.iter().flat_map(spans).filter(is_warning).collect();
    assert!(!warnings.is_empty());
    for span in warnings {
        assert_eq!(attribute(span, "cicd.pipeline.task.run.result"), Some("success"));
    }
}
