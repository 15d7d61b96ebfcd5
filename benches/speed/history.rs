//! Seeded histories that look like a team's: a dozen people's year of runs, merged one person after another.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use chrono::{DateTime, SecondsFormat};
use fastrand::Rng;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::workspace::Workspace;

const USERS: usize = 12;
const START_OF_2025_MS: i64 = 1_735_689_600_000;
const YEAR_MS: i64 = 365 * 86_400_000;
/// A history ten times this size is made by copying rows, which is quicker than importing them.
const LARGEST_IMPORT: usize = 100_000;

/// That many runs, as `pipeline import` reads them.
pub fn export_file(workspace: &Workspace, runs: usize) -> PathBuf {
    workspace.cached(&format!("{runs}.jsonl"), |path| {
        let mut file = BufWriter::new(File::create(path).unwrap());
        let mut random = Rng::with_seed(1);
        let runs_each = runs.div_ceil(USERS);
        for index in 0..runs {
            let gap = YEAR_MS / runs_each as i64;
            let start = START_OF_2025_MS + (index % runs_each) as i64 * gap + random.i64(0..gap);
            writeln!(file, "{}", RunBuilder::new(random.fork(), start).build(index / runs_each)).unwrap();
        }
        file.flush().unwrap();
    })
}

/// A database of that many runs, which must only be read.
pub fn database(workspace: &Workspace, runs: usize) -> PathBuf {
    workspace.cached(&format!("{runs}.db"), |path| {
        if runs == 10 * workspace.scaled(LARGEST_IMPORT) {
            fs::copy(database(workspace, runs / 10), path).unwrap();
            repeat_runs(path, runs / 10, 9).unwrap();
        } else {
            let file = export_file(workspace, runs);
            workspace.project().with_history(path).pipeline(&["import", file.to_str().unwrap()]).run();
        }
    })
}

/// Adds copies of the first runs under new ids, with their rows in every table that has a column `run`.
fn repeat_runs(path: &Path, runs: usize, copies: usize) -> rusqlite::Result<()> {
    let connection = Connection::open(path)?;
    connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")?;
    let sql = "SELECT t.name, group_concat('\"' || c.name || '\"' ORDER BY cid)
               FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' GROUP BY t.name HAVING t.name = 'run' OR max(c.name = 'run')";
    let tables: Vec<(String, String)> =
        connection.prepare(sql)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (table, columns) in tables {
        let key = if table == "run" { "\"id\"" } else { "\"run\"" };
        for copy in 1..=copies {
            let values = columns
                .replace(key, &format!("{key} + {}", copy * runs))
                .replace("\"uuid\"", &format!("substr(uuid, 1, 28) || '{copy:08}'"));
            connection
                .execute(&format!("INSERT INTO {table} SELECT {values} FROM {table} WHERE {key} <= {runs}"), [])?;
        }
    }
    connection.execute_batch("PRAGMA journal_mode = WAL")
}

/// Plays out one run, moving its own clock.
struct RunBuilder {
    random: Rng,
    now_ms: i64,
    session: String,
    checks: Vec<Value>,
    events: Vec<Value>,
}

impl RunBuilder {
    fn new(mut random: Rng, now_ms: i64) -> Self {
        let session = uuid(&mut random);
        Self { random, now_ms, session, checks: Vec::new(), events: Vec::new() }
    }

    fn build(mut self, user: usize) -> Value {
        let (pipeline, names) = self.choose_pipeline();
        let started_at = self.time();
        self.log("run_started", json!({}));
        let mut steps = Vec::new();
        let mut status = "succeeded";
        for (position, name) in names.iter().enumerate() {
            let is_checked = pipeline == "tasks" || name == "test" || name == "lint";
            let attempts = if status == "failed" { Vec::new() } else { self.attempts(position, is_checked) };
            let step_status = attempts.last().map_or(json!("pending"), |last| last["status"].clone());
            if step_status == "failed" {
                status = "failed";
            }
            steps.push(json!({"name": name, "status": step_status, "attempts": attempts}));
        }
        self.log(&format!("run_{status}"), json!({}));
        json!({
            "history_format": 2,
            "run_id": uuid(&mut self.random),
            "kind": if pipeline == "tasks" { "tasks" } else { "steps" },
            "pipeline": pipeline,
            "project_type": self.random.choice(["api", "web", "cli", "library", "docs"]),
            "status": status,
            "started_at": started_at,
            "ended_at": self.time(),
            "updated_at": self.time(),
            "session_id": self.session,
            "user": format!("user-{user:02}@example.com"),
            "project": self.random.choice(["storefront", "billing", "search", "mobile"]),
            "branch": if self.random.bool() { "main".to_owned() } else { format!("feature/{}", self.random.u8(..60)) },
            "commit": format!("{:032x}{:08x}", self.random.u128(..), self.random.u32(..)),
            "steps": steps,
            "checks": self.checks,
            "events": self.events,
        })
    }

    /// Task lists bring many distinct step names, which is what makes grouping costly.
    fn choose_pipeline(&mut self) -> (&'static str, Vec<String>) {
        let steps = |names: &str| names.split(' ').map(str::to_owned).collect();
        match self.random.u8(0..100) {
            0..2 => {
                let numbers = 1..self.random.usize(6..40);
                ("tasks", numbers.map(|task| format!("{task}. Add form {}", self.random.u32(..5000))).collect())
            }
            2..15 => ("review", steps("read lint summarize")),
            15..30 => ("release", steps("changelog build test package publish")),
            _ => ("default", steps("validation generation formatting verification")),
        }
    }

    /// Until one passes, or the person gives up.
    fn attempts(&mut self, step: usize, is_checked: bool) -> Vec<Value> {
        let mut attempts = Vec::new();
        loop {
            let number = attempts.len() + 1;
            let passed = self.random.f64() > 0.08;
            let status = if passed { "completed" } else { "failed" };
            let started_at = self.time();
            self.log("step_started", json!({"step": step, "attempt": number}));
            // Skewed, as real durations are.
            let duration_ms = (2000.0 * (4.0 * self.random.f64()).exp()) as i64;
            let waiting_ms = if self.random.u8(..10) == 0 { self.random.i64(1000..60_000) } else { 0 };
            self.now_ms += duration_ms + waiting_ms;
            if is_checked {
                self.check(step, number, passed);
            }
            self.log(&format!("step_{status}"), json!({"step": step, "attempt": number}));
            let error = json!({"message": "expected a string, found null", "code": "SCHEMA", "severity": "error"});
            attempts.push(json!({
                "attempt": number,
                "status": status,
                "evidence": if is_checked { "checked" } else { "claimed" },
                "started_at": started_at,
                "ended_at": self.time(),
                "duration_ms": duration_ms,
                "waiting_ms": waiting_ms,
                "errors": if passed { vec![] } else { vec![error] },
            }));
            if passed || self.random.f64() < 0.15 {
                return attempts;
            }
        }
    }

    fn check(&mut self, step: usize, attempt: usize, passed: bool) {
        let result = json!({
            "name": "unit tests",
            "type": "tests_pass",
            "phase": "post",
            "outcome": if passed { "passed" } else { "failed" },
            "started_at": self.time(),
            "duration_ms": self.random.u32(500..5000),
            "exit_code": i32::from(!passed),
            "command": "npm test",
            "output": (!passed).then_some("FAIL src/login.test.ts\n  expected 200, got 500"),
        });
        self.checks.push(json!({"step": step, "attempt": attempt, "result": result}));
    }

    fn log(&mut self, kind: &str, mut event: Value) {
        event["at"] = json!(self.time());
        event["event"] = json!(kind);
        event["source"] = json!("cli");
        event["session_id"] = json!(self.session);
        self.events.push(event);
    }

    fn time(&self) -> String {
        DateTime::from_timestamp_millis(self.now_ms).unwrap().to_rfc3339_opts(SecondsFormat::Millis, true)
    }
}

fn uuid(random: &mut Rng) -> String {
    uuid::Builder::from_random_bytes(random.u128(..).to_le_bytes()).into_uuid().to_string()
}
