//! Seeded histories with every kind of run, row and awkward text.

use fastrand::Rng;
use pipeline_history::engine::transition::{Action, Notes};
use pipeline_history::model::check::CheckType;
use pipeline_history::model::event::{Actor, EventKind, Source, Stamp};
use pipeline_history::model::id::{Fingerprint, RunId};
use pipeline_history::model::run::{Evidence, Run, RunKind, RunStatus, Severity, Step, StepError};
use pipeline_history::model::time::{Millis, Timestamp};
use pipeline_history::model::verdict::{CheckRecord, CheckResult, Outcome, Phase};
use pipeline_history::store::Store;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::support::Sandbox;

/// Sample runs start in the 30 days before this.
pub const NOW: &str = "2026-03-31T00:00:00Z";

const TEXTS: [&str; 10] = [
    "plain",
    "a, b; c",
    "say \"hi\"",
    "two\r\nlines",
    "=1+1",
    "größe 日本語 🎉",
    "'; DROP TABLE run; --",
    "\u{1b}[31m",
    "1.10",
    "\\",
];

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub fn stamp(at: Timestamp) -> Stamp<'static> {
    Stamp::new(at, Source::Cli, Actor::Agent(Some("session-1")))
}

/// A run of the steps `build` and `test`, none begun, which expires after a day.
pub fn begun(number: u32, at: &str) -> Run {
    let id = RunId(uuid::Uuid::from_fields(number, 0, 0, &[0; 8]));
    let steps = vec![Step::pending("build", false), Step::pending("test", false)];
    Run {
        expires_at: Some(time(at) + Millis::DAY),
        ..Run::begin(id, RunKind::Steps, "release", steps, stamp(time(at)))
    }
}

/// Takes a second to bring a step to `action`.
pub fn advance(run: &mut Run, position: usize, action: Action, notes: Notes) {
    run.record(position, Action::Start, Evidence::Claimed, Notes::default(), stamp(run.updated_at));
    let end = stamp(run.updated_at + Millis(1000));
    run.record(position, action, Evidence::Claimed, notes, end);
    run.update_status(end);
    run.expires_at = (run.status != RunStatus::Succeeded).then(|| end.at + Millis::DAY);
}

pub fn succeeded(number: u32, at: &str) -> Run {
    let mut run = begun(number, at);
    advance(&mut run, 0, Action::Complete, Notes::default());
    advance(&mut run, 1, Action::Complete, Notes::default());
    run
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn text(random: &mut Rng) -> Option<String> {
    random.bool().then(|| pick(random, &TEXTS).to_owned())
}

fn notes(random: &mut Rng) -> Notes {
    let mut notes = Notes { reason: text(random), ..Notes::default() };
    for _ in 0..random.usize(..3) {
        let (message, code) = (pick(random, &TEXTS).to_owned(), text(random));
        notes.errors.push(StepError { message, code, severity: pick(random, Severity::VARIANTS) });
    }
    if random.bool() {
        let metadata =
            json!({"z": random.f64(), "a": [u64::MAX, -1, null, {"text": text(random)}], "currentRun": 1e300});
        notes.metadata = serde_json::from_value(metadata).unwrap();
    }
    notes
}

fn check(random: &mut Rng, started_at: Timestamp) -> CheckResult {
    CheckResult {
        name: pick(random, &TEXTS).to_owned(),
        check_type: pick(random, CheckType::VARIANTS),
        phase: pick(random, Phase::VARIANTS),
        outcome: pick(random, Outcome::VARIANTS),
        started_at,
        duration_ms: Millis(random.i64(0..5000)),
        exit_code: random.bool().then(|| random.i32(-1..3)),
        command: text(random),
        message: text(random),
        output: text(random),
        tree: None,
        check_hash: None,
        fingerprint: random.bool().then(|| Fingerprint(random.u64(..) >> random.u32(..20))),
    }
}

fn random_run(random: &mut Rng) -> Run {
    let mut at = time(NOW) - Millis(random.i64(1..=30 * 24) * Millis::HOUR.0);
    let steps = ["build", "test", pick(random, &TEXTS)].map(|name| Step::pending(name, random.u8(..4) == 0));
    let id = RunId(uuid::Uuid::from_u128(random.u128(..)));
    let kind = pick(random, RunKind::VARIANTS);
    let mut run = Run::begin(id, kind, pick(random, &["release", "docs", "@odd"]), steps.into(), stamp(at));
    [run.label, run.project_type, run.user, run.project, run.branch, run.commit] =
        std::array::from_fn(|_| text(random));
    for _ in 0..random.usize(..10) {
        at = at + Millis(random.i64(0..90_000));
        let session = pick(random, &[None, Some("session-1"), Some("session-2")]);
        let stamp = Stamp::new(
            at,
            pick(random, Source::VARIANTS),
            session.map_or(Actor::Terminal, |id| Actor::Agent(Some(id))),
        );
        let position = random.usize(..run.steps.len());
        let action = pick(
            random,
            &[Action::Start, Action::Start, Action::Complete, Action::Complete, Action::Fail, Action::Skip],
        );
        match random.u8(..10) {
            0 => run.set_status(RunStatus::Paused, text(random), stamp),
            1 => run.set_status(RunStatus::Running, None, stamp),
            2 => run.reset(position, "again", stamp),
            3 => run.log(EventKind::Blocked, None, text(random), stamp),
            4 => {
                let attempt = run.steps[position].attempts.last().and_then(|attempt| attempt.number);
                run.checks.push(CheckRecord { step: position, attempt, result: check(random, at) });
            }
            _ => run.record(position, action, pick(random, Evidence::VARIANTS), notes(random), stamp),
        }
        run.update_status(stamp);
    }
    if random.u8(..6) == 0 {
        run.set_status(pick(random, &[RunStatus::Cancelled, RunStatus::Abandoned]), text(random), stamp(at));
    }
    run.expires_at = matches!(run.status, RunStatus::Running | RunStatus::Failed).then(|| at + Millis::DAY);
    run
}

/// Not in the order of their starts, some of which are equal.
pub fn random_runs(seed: u64, count: usize) -> Vec<Run> {
    let mut random = Rng::with_seed(seed);
    (0..count).map(|_| random_run(&mut random)).collect()
}

/// A project in which these runs were recorded.
pub fn recorded(runs: &[Run]) -> Sandbox {
    let sandbox = Sandbox::plain();
    record(&sandbox, runs);
    sandbox
}

pub fn record(sandbox: &Sandbox, runs: &[Run]) {
    let store = Store::create(&sandbox.database()).unwrap();
    let writer = store.write().unwrap();
    for run in runs {
        writer.insert(run).unwrap();
    }
    writer.commit().unwrap();
}

pub fn export(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox.pipeline(&[&["export"], arguments].concat()).at(NOW).ok().stdout
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn query(sandbox: &Sandbox, sql: &str) -> Vec<Value> {
    serde_json::from_value(sandbox.pipeline(&["sql", sql, "--format", "json"]).at(NOW).ok().json()).unwrap()
}

/// As another SQLite client would open the history.
pub fn connect(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.database()).unwrap()
}

#[track_caller]
pub fn assert_sound(database: &std::path::Path) -> usize {
    let audit = Store::open(database).unwrap().unwrap().audit().unwrap();
    assert!(audit.damage.is_empty() && audit.disagreements == 0, "{audit:?}");
    audit.runs
}

/// The names in the project's top directory.
pub fn files(sandbox: &Sandbox) -> Vec<String> {
    let entries = std::fs::read_dir(&sandbox.root).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The files anywhere in the project that have this text in them.
pub fn files_holding(sandbox: &Sandbox, text: &str) -> Vec<String> {
    let entries = walkdir::WalkDir::new(&sandbox.root).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    let holding =
        files.filter(|file| memchr::memmem::find(&std::fs::read(file.path()).unwrap(), text.as_bytes()).is_some());
    holding.map(|file| file.path().display().to_string()).collect()
}
