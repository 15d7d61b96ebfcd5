//! Every statistic worked out in the plainest way from whole runs, to hold the commands to. Time is UTC.

use std::collections::BTreeMap;

use chrono::Datelike;
use pipeline_history::model::run::{Attempt, Run, Step, StepStatus};
use pipeline_history::model::time::{Millis, Timestamp};
use pipeline_history::model::verdict::Outcome;
use serde_json::{Value, json};

use super::fixture::{History, NOW, column, time};

pub const FILTERS: [&str; 23] = [
    "",
    "--since 2027-03-10",
    "--until 2027-03-10",
    "--since 2027-02-20 --until 2027-03-31",
    "--status succeeded,paused",
    "--status abandoned",
    "--status running",
    "--kind tasks,skill",
    "--kind turn",
    "--evidence checked",
    "--evidence claimed,executed --step build",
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

/// An attempt, a whole step or a check result, with its run.
struct Row<'a> {
    run: &'a Run,
    step: &'a str,
    /// A step's last, or the one that was checked.
    attempt: Option<&'a Attempt>,
    model: Option<&'a str>,
    check: Option<&'a str>,
    code: Option<&'a str>,
    passed: bool,
    first: bool,
    /// The attempts whose times are summed.
    timed: &'a [Attempt],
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
    let attempts = || run.steps.iter().flat_map(|step| &step.attempts);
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
        && allows(filter, "--evidence", |name| attempts().any(|attempt| evidence(attempt) == Some(name)))
        && allows(filter, "--commit", |prefix| commit.to_lowercase().starts_with(&prefix.to_lowercase()))
        && allows(filter, "--session", |prefix| sessions().any(|session| session.starts_with(prefix)))
}

fn evidence(attempt: &Attempt) -> Option<&str> {
    Some(attempt.evidence?.as_str())
}

fn costliest_model(attempts: &[Attempt]) -> Option<&str> {
    let mut costs: BTreeMap<&str, f64> = BTreeMap::new();
    for usage in attempts.iter().flat_map(|attempt| &attempt.usage) {
        *costs.entry(&usage.model).or_default() += usage.cost_usd.unwrap_or(0.0);
    }
    costs.into_iter().min_by(|a, b| b.1.total_cmp(&a.1)).map(|(model, _)| model)
}

fn sum<'a>(attempts: impl IntoIterator<Item = &'a Attempt>, part: fn(&Attempt) -> Option<Millis>) -> Option<i64> {
    attempts.into_iter().filter_map(part).map(|length| length.0).reduce(|a, b| a + b)
}

impl<'a> Row<'a> {
    /// `None` unless the last of these attempts has completed or failed.
    fn of(run: &'a Run, step: &'a Step, attempts: &'a [Attempt]) -> Option<Self> {
        let last = attempts.last().filter(|last| matches!(last.status, StepStatus::Completed | StepStatus::Failed))?;
        Some(Row {
            run,
            step: &step.name,
            attempt: Some(last),
            model: costliest_model(attempts),
            check: None,
            code: last.errors.last().and_then(|error| error.code.as_deref()),
            passed: last.status == StepStatus::Completed,
            first: last.number == Some(1),
            timed: attempts,
            at: last.ended_at,
            files: None,
        })
    }

    fn duration(&self) -> Option<i64> {
        sum(self.timed, |attempt| attempt.duration_ms)
    }

    fn meta(&self, key: &str) -> Option<String> {
        let sources = self.attempt.map(|attempt| &attempt.metadata).into_iter().chain([&self.run.metadata]);
        let value = sources.filter_map(|metadata| metadata.get(key)).find(|value| !value.is_null())?;
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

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
            "model" => json!(self.model),
            "evidence" => json!(self.attempt.and_then(evidence)),
            _ => json!(self.meta(by.strip_prefix("meta.").unwrap())),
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

    fn keeps(&self, row: &Row) -> bool {
        allows(self.filter, "--step", |name| name == row.step)
            && allows(self.filter, "--evidence", |name| row.attempt.and_then(evidence) == Some(name))
    }

    fn whole_steps(&self) -> Vec<Row<'_>> {
        let rows =
            self.runs.iter().flat_map(|run| run.steps.iter().filter_map(|step| Row::of(run, step, &step.attempts)));
        rows.filter(|row| self.keeps(row)).collect()
    }

    fn rows(&self, checks: bool) -> Vec<Row<'_>> {
        let mut rows = Vec::new();
        for run in &self.runs {
            for step in &run.steps {
                rows.extend(step.attempts.chunks(1).filter_map(|alone| Row::of(run, step, alone)));
            }
            for check in run.checks.iter().filter(|check| check.result.outcome != Outcome::Skipped) {
                let step = &run.steps[check.step];
                let attempt = step.attempts.iter().find(|it| it.number.is_some() && it.number == check.attempt);
                rows.push(Row {
                    run,
                    step: &step.name,
                    attempt,
                    model: attempt.and_then(|attempt| Some(&*attempt.usage.as_ref()?.model)),
                    check: Some(&check.result.name),
                    code: None,
                    passed: check.result.outcome == Outcome::Passed,
                    first: check.attempt == Some(1),
                    timed: &[],
                    at: Some(check.result.started_at),
                    files: check.result.fingerprint.map(|files| files.0),
                });
            }
        }
        rows.retain(|row| row.check.is_some() == checks && self.keeps(row));
        rows
    }

    fn durations(&self, by: &[&str], rows: Vec<Row>) -> Vec<Value> {
        let figures = |group: Vec<&Row>| {
            let mut values: Vec<i64> = group.iter().filter_map(|row| row.duration()).collect();
            values.sort_unstable();
            let percentile = |share: f64| {
                let place = (values.len() - 1) as f64 * share;
                let (lower, upper) = (values[place.floor() as usize] as f64, values[place.ceil() as usize] as f64);
                lower + (upper - lower) * place.fract()
            };
            let total: i64 = values.iter().sum();
            let attempts = || group.iter().flat_map(|row| row.timed);
            let figures = json!({
                "count": values.len(), "min_ms": values[0], "max_ms": values.last(), "total_ms": total,
                "mean_ms": total as f64 / values.len() as f64,
                "p50_ms": percentile(0.5), "p95_ms": percentile(0.95), "p99_ms": percentile(0.99),
                "retry_ms": sum(attempts().filter(|it| it.number > Some(1)), |it| it.duration_ms).unwrap_or(0),
                "waiting_ms": sum(attempts(), |it| it.waiting_ms),
            });
            labelled(group[0], by, figures)
        };
        groups(rows.iter().filter(|row| row.passed && row.duration().is_some()), by).into_iter().map(figures).collect()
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
            "durations" => self.durations(&by, self.whole_steps()),
            "durations --per attempt" => self.durations(&by, self.rows(false)),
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
