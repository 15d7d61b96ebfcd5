//! Every statistic worked out in the plainest way from whole runs, to hold the commands to. Time is UTC.

use std::collections::BTreeMap;

use chrono::Datelike;
use pipeline_history::model::run::{Run, StepStatus};
use pipeline_history::model::time::{Millis, Timestamp};
use pipeline_history::model::verdict::Outcome;
use serde_json::{Value, json};

use super::fixture::{History, NOW, column, time};

pub const FILTERS: [&str; 20] = [
    "",
    "--since 2027-03-10",
    "--until 2027-03-10",
    "--since 2027-02-20 --until 2027-03-31",
    "--status succeeded,paused",
    "--status abandoned",
    "--status running",
    "--kind tasks,skill",
    "--pipeline ci",
    "--type api",
    "--step build",
    "--step ship --step lint",
    "--branch main,fix",
    "--user ü2",
    "--project q",
    "--commit ab,cd5",
    "--commit AB3",
    "--session s-2",
    "--session t-",
    "--type web --branch main --status failed --since 2027-03-01 --step test",
];

/// An attempt or a check result, with its run.
struct Row<'a> {
    run: &'a Run,
    step: &'a str,
    check: Option<&'a str>,
    code: Option<&'a str>,
    passed: bool,
    first: bool,
    duration: Option<i64>,
    at: Option<Timestamp>,
    files: Option<u64>,
}

pub struct Naive {
    /// The matching runs, in the order in which they were stored.
    runs: Vec<Run>,
    filter: &'static str,
}

fn given<'a>(filter: &'a str, flag: &str) -> Vec<&'a str> {
    let words: Vec<_> = filter.split_whitespace().collect();
    words.chunks(2).filter(|pair| pair[0] == flag).flat_map(|pair| pair[1].split(',')).collect()
}

fn allows(filter: &str, flag: &str, test: impl Fn(&str) -> bool) -> bool {
    let values = given(filter, flag);
    values.is_empty() || values.into_iter().any(test)
}

fn matches(run: &Run, filter: &str) -> bool {
    let named = |flag, name: Option<&str>| allows(filter, flag, |value| Some(value) == name);
    let (day, commit) = (run.started_at.utc().date_naive().to_string(), run.commit.clone().unwrap_or_default());
    let sessions = || run.events.iter().flat_map(|event| &event.session_id).chain(&run.session_id);
    allows(filter, "--since", |since| *day >= *since)
        && allows(filter, "--until", |until| *day <= *until)
        && allows(filter, "--on", |on| *day <= *on && *run.ended_at.unwrap_or(time(NOW)).to_string() >= *on)
        && named("--status", Some(run.status.as_str()))
        && named("--kind", Some(run.kind.as_str()))
        && named("--pipeline", Some(&run.pipeline))
        && named("--type", run.project_type.as_deref())
        && named("--branch", run.branch.as_deref())
        && named("--user", run.user.as_deref())
        && named("--project", run.project.as_deref())
        && allows(filter, "--step", |name| run.position(name).is_some())
        && allows(filter, "--commit", |prefix| commit.to_lowercase().starts_with(&prefix.to_lowercase()))
        && allows(filter, "--session", |prefix| sessions().any(|session| session.starts_with(prefix)))
}

impl Row<'_> {
    fn label(&self, by: &str) -> (String, Value) {
        let (run, date) = (self.run, self.run.started_at.utc().date_naive());
        let value = match by {
            "type" => return ("project_type".to_owned(), json!(run.project_type)),
            "code" => return ("error_code".to_owned(), json!(self.code)),
            "pipeline" => json!(run.pipeline),
            "step" => json!(self.step),
            "check" => json!(self.check),
            "branch" => json!(run.branch),
            "user" => json!(run.user),
            "project" => json!(run.project),
            "day" => json!(date.to_string()),
            "week" => json!(date.week(chrono::Weekday::Mon).first_day().to_string()),
            "month" => json!(format!("{}-{:02}", date.year(), date.month())),
            _ => unreachable!("{by}"),
        };
        (by.to_owned(), value)
    }
}

fn groups<'r, 'a>(rows: impl IntoIterator<Item = &'r Row<'a>>, by: &[&str]) -> Vec<Vec<&'r Row<'a>>> {
    let mut groups: BTreeMap<Vec<String>, Vec<_>> = BTreeMap::new();
    for row in rows {
        groups.entry(by.iter().map(|by| row.label(by).1.to_string()).collect()).or_default().push(row);
    }
    groups.into_values().collect()
}

fn labelled(row: &Row, by: &[&str], mut figures: Value) -> Value {
    figures.as_object_mut().unwrap().extend(by.iter().map(|by| row.label(by)));
    figures
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

impl Naive {
    pub fn new(runs: &[Run], filter: &'static str) -> Self {
        let mut runs = runs.to_vec();
        runs.iter_mut().for_each(|run| run.apply_expiry(time(NOW)));
        runs.retain(|run| matches(run, filter));
        Self { runs, filter }
    }

    fn rows(&self, checks: bool) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        for run in &self.runs {
            let attempts = run.steps.iter().flat_map(|step| step.attempts.iter().map(move |attempt| (step, attempt)));
            let ended = attempts.filter(|(_, it)| matches!(it.status, StepStatus::Completed | StepStatus::Failed));
            rows.extend(ended.map(|(step, attempt)| Row {
                run,
                step: &step.name,
                check: None,
                code: attempt.errors.last().and_then(|error| error.code.as_deref()),
                passed: attempt.status == StepStatus::Completed,
                first: attempt.number == Some(1),
                duration: attempt.duration_ms.map(|Millis(millis)| millis),
                at: attempt.ended_at,
                files: None,
            }));
            rows.extend(run.checks.iter().filter(|check| check.result.outcome != Outcome::Skipped).map(|check| Row {
                run,
                step: &run.steps[check.step].name,
                check: Some(&check.result.name),
                code: None,
                passed: check.result.outcome == Outcome::Passed,
                first: check.attempt == Some(1),
                duration: None,
                at: Some(check.result.started_at),
                files: check.result.fingerprint.map(|files| files.0),
            }));
        }
        rows.retain(|row| row.check.is_some() == checks && allows(self.filter, "--step", |name| name == row.step));
        rows
    }

    fn durations(&self, by: &[&str]) -> Vec<Value> {
        let rows = self.rows(false);
        let figures = |group: Vec<&Row>| {
            let mut values: Vec<i64> = group.iter().filter_map(|row| row.duration).collect();
            values.sort_unstable();
            let percentile = |share: f64| {
                let place = (values.len() - 1) as f64 * share;
                let (lower, upper) = (values[place.floor() as usize] as f64, values[place.ceil() as usize] as f64);
                lower + (upper - lower) * place.fract()
            };
            let total: i64 = values.iter().sum();
            let figures = json!({
                "count": values.len(), "min_ms": values[0], "max_ms": values.last(), "total_ms": total,
                "mean_ms": total as f64 / values.len() as f64,
                "p50_ms": percentile(0.5), "p95_ms": percentile(0.95), "p99_ms": percentile(0.99),
            });
            labelled(group[0], by, figures)
        };
        groups(rows.iter().filter(|row| row.passed && row.duration.is_some()), by).into_iter().map(figures).collect()
    }

    fn failures(&self, by: &[&str]) -> Vec<Value> {
        let rows = self.rows(by.contains(&"check"));
        let without_code: Vec<_> = by.iter().copied().filter(|by| *by != "code").collect();
        let mut found = Vec::new();
        for group in groups(&rows, &without_code) {
            let failed: Vec<_> = group.iter().copied().filter(|row| !row.passed).collect();
            let firsts: Vec<_> = group.iter().filter(|row| row.first).collect();
            for failed in if by.contains(&"code") { groups(failed, &["code"]) } else { vec![failed] } {
                let figures = json!({
                    "attempts": group.len(), "failures": failed.len(), "failure_rate": share(failed.len(), group.len()),
                    "first_pass_rate": share(firsts.iter().filter(|row| row.passed).count(), firsts.len()),
                    "last_failed_at": failed.iter().filter_map(|row| row.at).max(),
                });
                found.push(labelled(failed.first().unwrap_or(&group[0]), by, figures));
            }
        }
        found
    }

    fn flaky(&self, by: &[&str]) -> Vec<Value> {
        let rows = self.rows(true);
        let figures = |group: Vec<&Row>| {
            let mut states: BTreeMap<_, Vec<&Row>> = BTreeMap::new();
            for row in group.iter().filter(|row| row.files.is_some()) {
                states.entry((&row.run.pipeline, row.step, row.check, row.files)).or_default().push(row);
            }
            states.retain(|_, rows| rows.iter().any(|row| row.passed) && rows.iter().any(|row| !row.passed));
            let (passes, failures): (Vec<&Row>, _) = states.values().flatten().partition(|row| row.passed);
            let last = failures.iter().max_by_key(|row| row.at)?;
            let figures = json!({
                "results": group.len(), "file_states": states.len(), "passes": passes.len(), "failures": failures.len(),
                "last_failed_at": last.at,
            });
            Some(labelled(group[0], by, figures))
        };
        groups(&rows, by).into_iter().filter_map(figures).collect()
    }

    /// Holds one of `durations`, `failures` and `flaky` to the plain calculation. Returns the number of rows.
    #[track_caller]
    pub fn agrees(&self, history: &History, command: &str, by: &str) -> usize {
        let line = format!("{command} --by {by} {}", self.filter);
        let by: Vec<_> = by.split(',').collect();
        let mut expected = match command {
            "durations" => self.durations(&by),
            "failures" => self.failures(&by),
            _ => self.flaky(&by),
        };
        let mut found = history.rows(&line);
        assert_eq!(found.len(), expected.len(), "{line}");
        for rows in [&mut expected, &mut found] {
            let names = |by: &str| by.replace("type", "project_type").replace("code", "error_code");
            rows.sort_by_cached_key(|row| by.iter().map(|by| row[names(by)].to_string()).collect::<Vec<_>>());
        }
        for (found, expected) in found.iter().zip(&expected) {
            for (name, value) in expected.as_object().unwrap() {
                let close = value.as_f64().zip(found[name].as_f64()).is_some_and(|(a, b)| (a - b).abs() <= a * 1e-9);
                assert!(close || found.get(name) == Some(value), "{line}: {name} in {found}, expected {expected}");
            }
        }
        found.len()
    }

    #[track_caller]
    pub fn agrees_on_history(&self, history: &History, limit: usize) {
        let mut runs: Vec<_> = self.runs.iter().collect();
        runs.sort_by_key(|run| run.started_at);
        let newest = runs.iter().rev().take(if limit == 0 { usize::MAX } else { limit });
        let line = format!("history -n {limit} {}", self.filter);
        let rows = history.rows(&line);
        let found: Vec<_> = column(&rows, "run_id").into_iter().zip(column(&rows, "status")).collect();
        assert_eq!(
            found,
            newest.map(|run| (run.run_id.to_string(), run.status.to_string())).collect::<Vec<_>>(),
            "{line}"
        );
    }
}
