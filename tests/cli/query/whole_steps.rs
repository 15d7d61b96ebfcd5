//! A step's figures are those of all its attempts, and say what went to retries, to waiting and to the model.

use pipeline_history::engine::transition::Notes;
use pipeline_history::model::run::{Run, RunKind};
use pipeline_history::model::snapshot::TreeState;
use pipeline_history::model::time::Millis;
use pipeline_history::model::verdict::Outcome;
use serde_json::{Value, json};

use super::fixture::{History, NOW, attempt, begin, check, column, error, quick_run, rows, time};
use super::measured::{id, usage};
use crate::support::{Sandbox, assert_has};

fn picked(row: &Value, names: &str) -> Value {
    names.split(' ').map(|name| row.get(name).unwrap_or_else(|| panic!("no {name} in {row}")).clone()).collect()
}

fn sql(sandbox: &Sandbox, query: &str) -> Vec<Value> {
    rows(sandbox.pipeline(&["sql", query, "--format", "json"]).at(NOW))
}

/// `test` fails after 3 s and passes 1 s later. The run waited 20 s and cost 75 cents.
fn retried_run(days_ago: i64) -> Run {
    let mut run = begin("ci", &["test"], time(NOW) - Millis(days_ago * Millis::DAY.0));
    attempt(&mut run, 0, 23_000, error(None, "boom"));
    attempt(&mut run, 0, 1000, Notes::default());
    let [first, second] = &mut run.steps[0].attempts[..] else { unreachable!() };
    first.duration_ms = Some(Millis(3000));
    first.waiting_ms = Some(Millis(20_000));
    first.check_ms = Some(Millis(400));
    first.usage = usage("large", Some(0.5));
    second.usage = usage("small", Some(0.25));
    run.waiting_ms = Some(Millis(20_000));
    run.usage = usage("large", Some(0.75));
    run.metadata.insert("ticket".to_owned(), json!("T-7"));
    run
}

/// As a release that measured neither waiting nor checks recorded it.
fn old_run(at: &str, millis: i64) -> Run {
    let mut run = quick_run(time(at), millis);
    run.steps[0].attempts[0].waiting_ms = None;
    run.steps[0].attempts[0].check_ms = None;
    run
}

#[test]
fn a_step_that_fails_its_check_and_is_fixed_at_once_took_all_its_time() {
    let project = Sandbox::new();
    project.configure(
        "pipelines: { ci: { steps: [{ name: test, checks: [{ type: tests_pass, command: test -e fixed }] }] } }",
    );
    let at = |time: &str, arguments: &[&str]| project.pipeline(arguments).at(&format!("2027-04-15T11:00:{time}Z"));
    at("00.000", &["start", "ci"]).ok();
    at("00.000", &["step", "start", "test"]).ok();
    at("03.000", &["step", "complete", "test"]).exits(1);
    project.write("fixed", "");
    at("03.000", &["step", "start", "test"]).ok();
    at("03.028", &["step", "complete", "test"]).ok();
    let figures = |per| {
        picked(&rows(at("09.000", &["durations", "--per", per, "--format", "json"]))[0], "count total_ms retry_ms")
    };
    assert_eq!(figures("step"), json!([1, 3028, 28]));
    assert_eq!(figures("attempt"), json!([1, 28, 28]));
}

#[test]
fn a_step_that_got_slower_through_retries_is_not_called_faster() {
    let earlier = (0..30).map(|_| old_run("2027-04-01T00:00:00Z", 3400));
    let history = History::of(&earlier.chain((0..30).map(|_| retried_run(1))).collect::<Vec<_>>());
    let names =
        "changed baseline_p50_ms p50_ms baseline_mean_retry_ms mean_retry_ms baseline_mean_waiting_ms mean_waiting_ms";
    let expected = json!(["p50 failure_rate", 3400.0, 4000.0, 0.0, 1000.0, null, 20_000.0]);
    assert_eq!(picked(&history.rows("compare")[0], names), expected);
    assert_eq!(history.rows("compare --per attempt")[0]["p50_ms"], 1000.0);
}

#[test]
fn a_step_that_became_dearer_has_regressed() {
    let costing = |days_ago, first_attempt| {
        let mut run = retried_run(days_ago);
        run.steps[0].attempts[0].usage = usage("large", first_attempt);
        run
    };
    let mut runs = [vec![costing(10, Some(0.25)); 20], vec![costing(1, Some(0.5)); 20]].concat();
    // A part that has no price must not make a step look cheap.
    runs.push(costing(1, None));
    runs.iter_mut().for_each(|run| run.run_id.0 = uuid::Uuid::new_v4());
    let history = History::of(&runs);
    let row = picked(&history.rows("compare")[0], "verdict changed baseline_mean_cost_usd mean_cost_usd cost_change");
    assert_eq!(row, json!(["regressed", "cost", 0.5, 0.75, 0.5]));
    assert_has(&history.ask("compare").ok().stdout, "$0.50  $0.75    +50%");
}

#[test]
fn step_totals_sum_the_attempts_and_leave_the_unknown_null() {
    let mut unpriced = retried_run(2);
    unpriced.steps[0].attempts[1].usage = usage("new", None);
    let history = History::of(&[
        retried_run(1),
        unpriced,
        old_run("2027-01-02T00:00:00Z", 5),
        begin("ci", &["test"], time("2027-01-01T00:00:00Z")),
    ]);
    let names = "status attempts failures duration_ms retry_ms waiting_ms check_ms model output_tokens cost_usd";
    let totals = sql(&history.sandbox, "SELECT * FROM step_totals ORDER BY started_at DESC");
    let expected = json!([
        ["completed", 2, 1, 4000, 1000, 20_000, 400, "large", 40, 0.75],
        ["completed", 2, 1, 4000, 1000, 20_000, 400, "large", 40, null],
        ["completed", 1, 0, 5, 0, null, null, null, null, null],
        ["pending", 0, 0, null, null, null, null, null, null, null],
    ]);
    assert_eq!(totals.iter().map(|row| picked(row, names)).collect::<Value>(), expected);
}

#[test]
fn waiting_and_cost_are_shown_wherever_a_run_is() {
    let history = History::of(&[Run { kind: RunKind::Turn, ..retried_run(1) }]);
    let listed = picked(&history.rows("history --kind turn")[0], "duration_ms waiting_ms cost_usd metadata");
    assert_eq!(listed, json!([4000, 20_000, 0.75, {"ticket": "T-7"}]));
    let page = history.ask("show --full").ok().stdout;
    assert_has(
        &page,
        "Duration  4.0s, not counting 20.0s waiting
Cost      $0.75, an estimate at list price
",
    );
    assert_has(&page, "Metadata  ticket=\"T-7\"");
    assert_has(&page, "3.0s   400ms    20.0s  $0.50");
    let report = history.ask("report --kind turn").ok().stdout;
    for part in [r#"data-figure="cost">$0.75<"#, "They waited 20.0s", r#"data-figure="median">4.0s<"#] {
        assert_has(&report, part);
    }
    let traces = history.ask("export --format otlp").ok().stdout;
    for cost in [0.75, 0.5, 0.25] {
        assert_has(&traces, &json!({"key": "pipeline.cost_usd", "value": {"doubleValue": cost}}).to_string());
    }
}

#[test]
fn a_run_that_waits_does_no_work_even_if_it_expires() {
    let mut run = begin("ci", &["build", "test"], time("2027-04-15T10:00:00Z"));
    attempt(&mut run, 0, 9000, Notes::default());
    run.waiting_at = Some(run.updated_at - Millis(2000));
    run.expires_at = Some(time("2027-04-16T00:00:00Z"));
    let history = History::of(&[run]);
    assert_has(&history.ask("show --full").ok().stdout, "Duration  7.0s so far");
    let later = |line| history.ask(line).at("2027-05-01T00:00:00Z").ok().json();
    for run in [&later("history --format json")[0], &later("show --format json")] {
        assert_eq!(picked(run, "status duration_ms waiting_ms"), json!(["abandoned", 7000, 2000]));
    }
}

#[test]
fn an_attempt_is_stopped_once_its_run_is_cancelled_or_has_expired() {
    for (ending, then) in [(&["cancel"][..], "2027-04-15T12:00:01Z"), (&["history"], "2028-01-01T00:00:00Z")] {
        let project = Sandbox::plain();
        project.pipeline(&["start"]).at(NOW).ok();
        project.pipeline(&["step", "start", "validation"]).at(NOW).ok();
        assert_eq!(column(&sql(&project, "SELECT status FROM steps"), "status"), ["in_progress"]);
        project.pipeline(ending).at(NOW).ok();
        for reader in [
            &["show", "--full"][..],
            &["show", "--format", "json"],
            &["export", "steps"],
            &["export", "step_totals"],
            &["sql", "SELECT status FROM steps"],
            &["sql", "SELECT status FROM step_totals"],
        ] {
            let shown = project.pipeline(reader).at(then).ok().stdout;
            assert!(shown.contains("stopped") && !shown.contains("in_progress"), "{reader:?}: {shown}");
        }
        assert_has(&project.pipeline(&["report"]).at(then).ok().stdout, r#"class="status stopped""#);
    }
}

#[test]
fn a_pass_on_uncommitted_edits_is_not_presented_as_the_commit_s() {
    let passed_on = |head: char, dirty| {
        let tree = Some(TreeState { snapshot: id('5'), head_commit: Some(id(head)), dirty, scope: Default::default() });
        let mut run = Run { commit: Some(id('a').to_string()), ..quick_run(time(NOW), 5) };
        run.steps[0].attempts[0].tree = tree.clone();
        check(&mut run, 0, "unit", Outcome::Passed, None).tree = tree;
        History::of(&[run])
    };
    for (history, ended_on) in [(passed_on('a', true), "aaaaaaa+edits"), (passed_on('b', false), "bbbbbbb")] {
        let listed = history.ask("history --commit aaaa").env("COLUMNS", "40").ok();
        assert_has(&listed.stdout, ended_on);
        assert_has(&listed.stderr, "1 run started on this commit but succeeded on other files");
    }
    assert_eq!(passed_on('a', false).ask("history --commit aaaa").ok().stderr, "");

    let dirty = passed_on('a', true);
    assert_eq!(dirty.rows("history --commit aaaa")[0]["dirty"], 1);
    let result = "passed: unit (20ms)\n            on uncommitted edits over commit aaaaaaa, snapshot 5555555";
    assert_has(&dirty.ask("show --full").ok().stdout, result);
    let shown = dirty.ask("show --format json").ok().json();
    assert_eq!(picked(&shown["checks"][0], "snapshot head_commit dirty"), json!([id('5'), id('a'), 1]));
}
