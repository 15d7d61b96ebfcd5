//! `report`, driven in headless Chromium by the scripts of tests/browser.

use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use pipeline_history::engine::transition::Notes;
use pipeline_history::model::run::{Evidence, Run};
use pipeline_history::model::time::{Millis, Timestamp};
use pipeline_history::model::verdict::Outcome;
use serde_json::{Value, json};
use strum::VariantArray;

use super::fixture::{History, NOW, attempt, begin, check, error, quick_run, random_run, time};
use super::report::{run_made_of, usage};

/// Writes the report, and gives what the script prints about it. The script fails on any console error or request.
fn drive(script: &str, history: &History, filters: &str, argument: Value) -> Value {
    history.ask(&format!("report -o report.html {filters}")).ok();
    let output = Command::new("node")
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser").join(script))
        .arg(history.sandbox.path("report.html"))
        .arg(argument.to_string())
        .env("HOME", &history.sandbox.home)
        .output()
        .expect("these tests need node");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

fn hours_ago(hours: i64) -> Timestamp {
    time(NOW) - Millis(hours * Millis::HOUR.0)
}

/// Random runs with every kind of evidence, and a pipeline whose step became slower a week ago.
fn varied_history() -> History {
    let random = &mut Rng::with_seed(2);
    let mut runs: Vec<_> = (0..300).map(|_| random_run(random)).collect();
    for hours in (1..900).step_by(6) {
        let mut run = Run { user: Some("u1".to_owned()), ..begin("release", &["test"], hours_ago(hours)) };
        attempt(&mut run, 0, random.i64(900..1100) * if hours < 168 { 2 } else { 1 }, Notes::default());
        runs.push(run);
    }
    for run in &mut runs {
        for made in run.steps.iter_mut().flat_map(|step| &mut step.attempts) {
            made.evidence = made.evidence.and(random.choice(Evidence::VARIANTS).copied());
            made.waiting_ms = random.bool().then(|| Millis(random.i64(0..5000)));
            made.usage = random.bool().then(|| usage(f64::from(random.u8(..)) / 4.0));
        }
        run.checks.iter_mut().for_each(|check| check.result.fingerprint.iter_mut().for_each(|files| files.0 %= 20));
    }
    History::of(&runs)
}

/// What the commands answer, spelled as the page should spell it.
struct Commands<'a> {
    history: &'a History,
    filters: String,
    per: &'a str,
}

impl Commands<'_> {
    fn rows(&self, command: &str) -> Vec<Value> {
        self.history.rows(&format!("{command} {}", self.filters))
    }

    /// Each row as its names and these columns, in order of name. All tasks are one step.
    fn table(&self, command: &str, last_key: &str, columns: &[&str], keeps: fn(&Value) -> bool) -> Value {
        let steps = self.rows(&format!("{command} --kind steps,skill,turn --by pipeline,step{last_key}"));
        let tasks = self.rows(&format!("{command} --kind tasks --by pipeline{last_key}"));
        let spell = |row: &Value| {
            let step =
                format!("{} / {}", row["pipeline"].as_str().unwrap(), row["step"].as_str().unwrap_or("(any task)"));
            let name = row["check"].as_str().map_or(step.clone(), |check| format!("{check} {step}"));
            (name, columns.iter().map(|column| shown(row, column)).collect())
        };
        Value::Object(steps.iter().chain(&tasks).filter(|row| keeps(row)).map(spell).collect())
    }

    fn marked(&self) -> Value {
        let mut rows = self.rows(&format!("compare {}", self.per));
        rows.retain(|row| row["verdict"] == "regressed" || row["verdict"] == "improved");
        let spell = |row: &Value| {
            let name = format!("{} / {}", row["pipeline"].as_str().unwrap(), row["step"].as_str().unwrap());
            (name, json!([row["verdict"], format!("{} → {}", shown(row, "baseline_p50_ms"), shown(row, "p50_ms"))]))
        };
        Value::Object(rows.iter().map(spell).collect())
    }

    fn assert_same(&self, page: &Value) {
        let same = |part: &str, expected: Value| assert_eq!(page[part], expected, "{part} with {}", self.filters);
        let runs = self.rows("history");
        let with = |statuses: &[&str]| runs.iter().filter(|run| statuses.iter().any(|is| run["status"] == *is)).count();
        same("runs", json!(runs.len().to_string()));
        let ended = with(&["succeeded", "failed", "abandoned", "cancelled"]);
        same("ended", json!(format!("{} of {ended} that ended", with(&["succeeded"]))));
        let of_u1 = runs.iter().filter(|run| run["user"] == "u1").count();
        same("of_u1", json!(of_u1.to_string()));

        let durations = ["total_ms", "count", "p50_ms", "p95_ms", "retry_ms", "waiting_ms"];
        same("steps", self.table(&format!("durations {}", self.per), "", &durations, |_| true));
        let failures = ["failures", "attempts", "failure_rate", "first_pass_rate"];
        same("failing", self.table("failures", "", &failures, |row| row["failures"] != 0));
        same("changes", self.marked());
        // The page has ten checks at most, so each of its rows is looked up.
        let checks = self.table("failures", ",check", &["attempts", "failures", "failure_rate"], |_| true);
        let flaky = self.table("flaky", ",check", &["file_states"], |_| true);
        let shown = page["checks"].as_object().unwrap();
        assert_eq!(shown.len(), checks.as_object().unwrap().len().min(10));
        for (name, cells) in shown {
            let expected = [&checks[name][0], &checks[name][1], &checks[name][2], &flaky[name][0]];
            assert_eq!([0, 1, 2, 3].map(|column| &cells[column]), expected, "{name} with {}", self.filters);
        }
    }
}

fn shown(row: &Value, column: &str) -> String {
    match row[column].as_f64() {
        None => "-".to_owned(),
        Some(millis) if column.ends_with("_ms") => Millis(millis.round() as i64).to_string(),
        Some(share) if column.ends_with("_rate") => format!("{:.1}%", share * 100.0),
        Some(count) => count.to_string(),
    }
}

#[test]
#[ignore = "needs Chromium"]
fn narrowed_figures_are_those_of_the_commands_or_say_what_they_cover() {
    let history = varied_history();
    let choices = json!([
        {},
        {"period": "last 7 days"},
        {"pipeline": "ci"},
        {"project": "p"},
        {"user": "ü2"},
        {"branch": "main"},
        {"status": "failed"},
        {"evidence": "checked"},
        {"period": "last 30 days", "user": "u1"},
        {"branch": "fix", "evidence": "approved"},
        {"pipeline": "ci", "project": "p", "user": "u1", "status": "failed", "evidence": "claimed"},
        {"pipeline": "release", "status": "failed"},
    ]);
    let pages = drive("figures.mjs", &history, "", choices);
    let [exact @ .., wider, nothing] = &pages.as_array().unwrap()[..] else { panic!("{pages}") };
    let commands = |flags: &Value| Commands { history: &history, filters: flags.as_str().unwrap().to_owned(), per: "" };
    for page in exact.iter().chain([wider]) {
        commands(&page["covered"]).assert_same(page);
        let runs = commands(&page["chosen"]).rows("history");
        let latest: Vec<_> = runs.iter().take(25).map(|run| &run["run_id"].as_str().unwrap()[..8]).collect();
        assert_eq!(page["latest"], json!(latest));
        assert!(page["count"].as_str().unwrap().contains(&format!("{} run", runs.len())), "{page}");
    }
    assert!(exact.iter().all(|page| page["covered"] == page["chosen"]));
    assert_eq!(exact[0]["changes"]["release / test"][0], "regressed");
    assert_ne!(wider["covered"], wider["chosen"]);
    assert_eq!(wider["advice"], format!("pipeline report {}", wider["chosen"].as_str().unwrap()));
    assert!(nothing.is_null());
}

#[test]
#[ignore = "needs Chromium"]
fn a_reports_own_filters_hold_in_every_view() {
    let history = varied_history();
    for (filters, per) in [("--step test --until 2d", ""), ("--since 7d", "--per attempt")] {
        let choices = json!([{}, {"user": "u1"}, {"evidence": "executed"}]);
        for page in drive("figures.mjs", &history, &format!("{filters} {per}"), choices).as_array().unwrap() {
            let filters = format!("{filters} {}", page["covered"].as_str().unwrap());
            Commands { history: &history, filters, per }.assert_same(page);
        }
    }
}

#[test]
#[ignore = "needs Chromium"]
fn it_can_be_read_by_keyboard_by_touch_and_without_its_script() {
    let user = |index: i64| Some(format!("user-{}@example.com", index % 2));
    let branch = |index: i64| Some(if index % 3 == 0 { "fix" } else { "main" }.to_owned());
    let mut runs: Vec<_> = (1..60)
        .map(|index| Run { user: user(index), branch: branch(index), ..quick_run(hours_ago(index * 9), 900) })
        .collect();
    let mut failed = Run { user: user(0), ..begin("ci", &["build", &"unbroken".repeat(20)], hours_ago(400)) };
    attempt(&mut failed, 0, 70, Notes::default());
    attempt(&mut failed, 1, 50, error(Some("E1"), &format!("{} and its end", "a long message ".repeat(30))));
    check(&mut failed, 1, "unit", Outcome::Failed, None).output = Some(format!("expected 200\n{}", "x".repeat(500)));
    failed.steps[1].attempts[0].usage = Some(usage(12_345.0));
    failed.steps[0].attempts[0].usage = Some(usage(1.0));
    runs.push(failed);
    drive("reading.mjs", &History::of(&runs), "", Value::Null);
}

#[test]
#[ignore = "needs Chromium"]
fn users_text_is_still_text() {
    let text = "\"'></script><img src=x onerror=alert(1)><!--&amp;${x}";
    let history = History::of(&[run_made_of(text), quick_run(hours_ago(90), 5)]);
    drive("text.mjs", &history, "", json!(text));
}

#[test]
#[ignore = "needs Chromium"]
fn a_file_that_holds_only_some_runs_or_none_says_so() {
    let history = History::of(&(1..=2100).map(|hours| quick_run(hours_ago(hours), 5)).collect::<Vec<_>>());
    drive("partial.mjs", &history, "", json!("2,000 of 2,100"));
    drive("partial.mjs", &history, "--pipeline none", Value::Null);
}
