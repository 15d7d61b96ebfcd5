//! Histories written straight to the store, so that tests choose every time and outcome.

use fastrand::Rng;
use pipeline_history::engine::transition::{Action, Notes};
use pipeline_history::model::check::CheckType;
use pipeline_history::model::event::{Actor, EventKind, Source, Stamp};
use pipeline_history::model::id::{Fingerprint, RunId};
use pipeline_history::model::run::{Evidence, Run, RunKind, RunStatus, Severity, Step, StepError};
use pipeline_history::model::time::{Millis, Timestamp};
use pipeline_history::model::verdict::{CheckRecord, CheckResult, Outcome, Phase};
use pipeline_history::store::{RunKey, Store};
use serde_json::Value;
use strum::VariantArray;

use crate::support::{Call, Sandbox};

/// A Thursday.
pub const NOW: &str = "2027-04-15T12:00:00Z";

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

pub fn stamp(at: Timestamp) -> Stamp<'static> {
    Stamp::new(at, Source::Cli, Actor::Terminal)
}

pub fn begin(pipeline: &str, steps: &[&str], at: Timestamp) -> Run {
    let steps = steps.iter().map(|name| Step::pending(*name, false)).collect();
    Run::begin(RunId(uuid::Uuid::new_v4()), RunKind::Steps, pipeline, steps, stamp(at))
}

pub fn error(code: Option<&str>, message: &str) -> Notes {
    let error = StepError { message: message.to_owned(), code: code.map(str::to_owned), severity: Severity::Error };
    Notes { errors: vec![error], ..Notes::default() }
}

/// One whole attempt, right after the run's last event. It fails if `notes` has an error.
pub fn attempt(run: &mut Run, step: usize, millis: i64, notes: Notes) {
    let (start, end) = (stamp(run.updated_at), stamp(run.updated_at + Millis(millis)));
    run.record(step, Action::Start, Evidence::Claimed, Notes::default(), start);
    run.record(
        step,
        if notes.errors.is_empty() { Action::Complete } else { Action::Fail },
        Evidence::Claimed,
        notes,
        end,
    );
    run.update_status(end);
}

/// A result for the step's latest attempt.
pub fn check<'a>(
    run: &'a mut Run,
    step: usize,
    name: &str,
    outcome: Outcome,
    files: Option<u64>,
) -> &'a mut CheckResult {
    let result = CheckResult {
        name: name.to_owned(),
        check_type: CheckType::TestsPass,
        phase: Phase::Post,
        outcome,
        started_at: run.updated_at,
        duration_ms: Millis(20),
        exit_code: None,
        command: None,
        message: None,
        output: None,
        tree: None,
        check_hash: None,
        fingerprint: files.map(Fingerprint),
    };
    let attempt = run.steps[step].attempts.last().and_then(|attempt| attempt.number);
    &mut run.checks.push_mut(CheckRecord { step, attempt, result }).result
}

/// A run of `ci` whose one step, `test`, completed.
pub fn quick_run(at: Timestamp, millis: i64) -> Run {
    let mut run = begin("ci", &["test"], at);
    attempt(&mut run, 0, millis, Notes::default());
    run
}

/// Any kind of run, in any state, from the 80 days before `NOW`.
pub fn random_run(random: &mut Rng) -> Run {
    let mut pick = |names: &[&str]| names.get(random.usize(0..=names.len())).map(|name| (*name).to_owned());
    let (project_type, branch, user) = (pick(&["api", "web"]), pick(&["main", "fix", ""]), pick(&["u1", "ü2"]));
    let (project, commit, session_id) = (pick(&["p", "q"]), pick(&["ab12", "ab34", "CD56"]), pick(&["s-1", "s-2"]));
    let task = format!("task {}", random.u32(0..30));
    let (kind, pipeline, steps) = match random.u32(0..6) {
        0 => (RunKind::Tasks, "tasks", vec![&*task, "build"]),
        1 => (RunKind::Skill, "lint", vec!["lint"]),
        2 => (RunKind::Turn, "turn", vec!["checks"]),
        _ => (RunKind::Steps, "ci", vec!["build", "test", "ship"]),
    };
    // Whole hours, so that runs often start together and at the very edge of a day.
    let at = time(NOW) - Millis(random.i64(1..80 * 24) * Millis::HOUR.0);
    let mut run = Run { kind, project_type, branch, user, project, commit, session_id, ..begin(pipeline, &steps, at) };
    for _ in 0..random.usize(0..12) {
        change(&mut run, random);
    }
    run
}

/// Makes one random move.
pub fn change(run: &mut Run, random: &mut Rng) {
    let (step, longest) = (random.usize(0..run.steps.len()), [50, 9000, 9000, 9000, 1 << 26][random.usize(0..5)]);
    let millis = random.i64(0..longest);
    let now = Stamp { actor: Actor::Agent(random.bool().then_some("t-9")), ..stamp(run.updated_at + Millis(millis)) };
    let mut notes = error([None, Some("A"), Some("B")][random.usize(0..3)], ["boom", "bang"][random.usize(0..2)]);
    match random.u32(0..14) {
        0..6 => attempt(run, step, millis, Notes::default()),
        6..8 => {
            notes.errors.splice(0..0, error(Some("EARLIER"), "not the last").errors);
            attempt(run, step, millis, notes);
        }
        8 => {
            run.set_status([RunStatus::Paused, RunStatus::Cancelled, RunStatus::Running][random.usize(0..3)], None, now)
        }
        9 => run.log(EventKind::RunAdopted, None, None, now),
        action => {
            let action = [Action::Start, Action::Complete, Action::Fail, Action::Skip][action as usize - 10];
            run.record(step, action, Evidence::Claimed, if random.bool() { notes } else { Notes::default() }, now);
            run.update_status(now);
        }
    }
    if random.bool() {
        let files = Some(random.u64(0..200)).filter(|files| files % 10 != 0);
        check(run, step, ["unit", "types"][random.usize(0..2)], *random.choice(Outcome::VARIANTS).unwrap(), files);
    }
    let is_open = matches!(run.status, RunStatus::Running | RunStatus::Failed);
    run.expires_at = is_open.then(|| run.updated_at + Millis(10 * Millis::DAY.0));
}

pub struct History {
    pub sandbox: Sandbox,
}

impl History {
    pub fn of(runs: &[Run]) -> Self {
        let history = Self { sandbox: Sandbox::plain() };
        history.add(runs);
        history
    }

    pub fn store(&self) -> Store {
        Store::create(&self.sandbox.database()).unwrap()
    }

    pub fn add(&self, runs: &[Run]) -> Vec<RunKey> {
        let store = self.store();
        let writer = store.write().unwrap();
        let keys = runs.iter().map(|run| writer.insert(run).unwrap()).collect();
        writer.commit().unwrap();
        keys
    }

    /// Arguments are split at spaces.
    pub fn ask(&self, line: &str) -> Call {
        self.sandbox.pipeline(&line.split_whitespace().collect::<Vec<_>>()).at(NOW)
    }

    #[track_caller]
    pub fn rows(&self, line: &str) -> Vec<Value> {
        rows(self.ask(&format!("{line} --format json")))
    }
}

#[track_caller]
pub fn rows(call: Call) -> Vec<Value> {
    call.ok().json().as_array().unwrap().clone()
}

/// One column, as text.
pub fn column(rows: &[Value], name: &str) -> Vec<String> {
    rows.iter().map(|row| row[name].as_str().map_or_else(|| row[name].to_string(), str::to_owned)).collect()
}
