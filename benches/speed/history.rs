//! Seeded histories that look like a team's: a dozen people's year of runs, merged one person after another.

use std::path::Path;

use fastrand::Rng;
use pipeline_history::error::Result;
use pipeline_history::model::check::CheckType;
use pipeline_history::model::event::{EventKind, Source, Stamp};
use pipeline_history::model::id::{Fingerprint, RunId};
use pipeline_history::model::run::{Evidence, Run, RunKind, RunStatus, Severity, Step, StepError};
use pipeline_history::model::time::{Millis, Timestamp};
use pipeline_history::model::transition::{Action, Notes};
use pipeline_history::model::verdict::{CheckRecord, CheckResult, Outcome, Phase};
use pipeline_history::store::Store;
use uuid::Builder;

const USERS: usize = 12;
const YEAR: i64 = 365 * Millis::DAY.0;
const RUNS_PER_TRANSACTION: usize = 20_000;

/// How one step tends to go.
#[derive(Clone, Copy)]
struct Habit {
    name: &'static str,
    median_ms: f64,
    failure_rate: f64,
    check: Option<(CheckType, &'static str, &'static str)>,
}

const fn claimed(name: &'static str, median_ms: f64, failure_rate: f64) -> Habit {
    Habit { name, median_ms, failure_rate, check: None }
}

const fn checked(habit: Habit, check_type: CheckType, name: &'static str, command: &'static str) -> Habit {
    Habit { check: Some((check_type, name, command)), ..habit }
}

const DEFAULT: &[Habit] = &[
    claimed("validation", 4_000.0, 0.04),
    claimed("generation", 45_000.0, 0.08),
    claimed("formatting", 6_000.0, 0.02),
    claimed("verification", 20_000.0, 0.12),
];
const RELEASE: &[Habit] = &[
    claimed("changelog", 15_000.0, 0.01),
    checked(claimed("build", 90_000.0, 0.05), CheckType::TypeCheck, "types", "npx tsc --noEmit"),
    checked(claimed("test", 140_000.0, 0.15), CheckType::TestsPass, "unit tests", "npm test"),
    claimed("package", 25_000.0, 0.02),
    claimed("publish", 12_000.0, 0.03),
];
const REVIEW: &[Habit] = &[
    claimed("read", 30_000.0, 0.01),
    checked(claimed("lint", 8_000.0, 0.1), CheckType::LintPass, "lint", "npx eslint src"),
    claimed("summarize", 18_000.0, 0.02),
];
const COMPONENT: &[Habit] =
    &[checked(claimed("react-component", 70_000.0, 0.2), CheckType::TestsPass, "component tests", "npx vitest run")];
const TASK: Habit = checked(claimed("", 180_000.0, 0.06), CheckType::TestsPass, "unit tests", "npm test");

const TYPES: &[&str] = &["api", "web", "cli", "library", "docs"];
const PROJECTS: &[&str] = &["storefront", "billing", "search", "mobile", "infra", "handbook"];
const VERBS: &[&str] = &["Add", "Test", "Refactor", "Document", "Remove", "Migrate", "Cache", "Validate"];
const PARTS: &[&str] = &["login", "checkout", "invoice", "search", "profile", "upload", "webhook", "audit", "résumé"];
const LAYERS: &[&str] = &["form", "endpoint", "schema", "worker", "client", "page", "query"];
const ERRORS: &[(&str, &str)] = &[
    ("MISSING_INPUT", "requirements.md has no \"Scope\" section"),
    ("TIMEOUT", "no answer from the build server after 30s"),
    ("SCHEMA", "expected a string at /items/3/id, found null"),
    ("RATE_LIMIT", "too many requests, retry later"),
    ("CONFLICT", "merge conflict in src/routes.ts\nresolve it and try again"),
];

/// That many runs, spread over the year before `now`. All but the first person's count as imported.
pub fn of_a_team(runs: usize, now: Timestamp) -> impl Iterator<Item = Run> {
    (0..USERS).flat_map(move |user| runs_of(user, (runs + USERS - 1 - user) / USERS, now))
}

pub fn write(path: &Path, runs: impl Iterator<Item = Run>) -> Result<()> {
    let store = Store::create(path)?;
    let mut all = runs.peekable();
    while all.peek().is_some() {
        let writer = store.write()?;
        for run in all.by_ref().take(RUNS_PER_TRANSACTION) {
            writer.insert(&run)?;
        }
        writer.commit()?;
    }
    Ok(())
}

fn runs_of(user: usize, count: usize, now: Timestamp) -> impl Iterator<Item = Run> {
    let mut random = Rng::with_seed(user as u64);
    let gap = YEAR / count.max(1) as i64;
    // The margin lets the latest run end before now.
    let first = now - Millis(YEAR) - Millis(6 * Millis::HOUR.0);
    (0..count as i64).map(move |index| {
        let at = first + Millis(index * gap + random.i64(0..gap));
        let session = Builder::from_random_bytes(random.u128(..).to_le_bytes()).into_uuid().to_string();
        Author { random: &mut random, at, session: &session }.run(user)
    })
}

/// Plays out one run, moving its own clock.
struct Author<'a> {
    random: &'a mut Rng,
    at: Timestamp,
    session: &'a str,
}

impl<'a> Author<'a> {
    fn run(mut self, user: usize) -> Run {
        let (kind, pipeline, habits) = match self.random.u32(0..100) {
            0..2 => (RunKind::Tasks, "tasks", vec![TASK; self.random.usize(5..40)]),
            2..8 => (RunKind::Skill, COMPONENT[0].name, COMPONENT.to_vec()),
            8..18 => (RunKind::Steps, "review", REVIEW.to_vec()),
            18..30 => (RunKind::Steps, "release", RELEASE.to_vec()),
            _ => (RunKind::Steps, "default", DEFAULT.to_vec()),
        };
        let name = |(position, habit): (usize, &Habit)| match kind {
            RunKind::Tasks => self.task_title(position),
            _ => habit.name.to_owned(),
        };
        let steps = habits.iter().enumerate().map(name).map(|name| Step::pending(name, false)).collect();
        let id = RunId(Builder::from_random_bytes(self.random.u128(..).to_le_bytes()).into_uuid());
        let mut run = Run::begin(id, kind, pipeline, steps, self.stamp(Source::Cli));
        self.describe(&mut run, user);
        for (position, habit) in habits.iter().enumerate() {
            if !self.work_on(&mut run, position, habit) {
                break;
            }
        }
        if matches!(run.status, RunStatus::Running | RunStatus::Failed) {
            run.expires_at = Some(run.updated_at + Millis::DAY);
        }
        run
    }

    fn describe(&mut self, run: &mut Run, user: usize) {
        run.imported = user > 0;
        run.user = Some(format!("user-{:02}@example.com", user + 1));
        run.project = Some(PROJECTS[(user + self.random.usize(0..3)) % PROJECTS.len()].to_owned());
        run.project_type = (run.kind == RunKind::Steps).then(|| self.pick(TYPES).to_owned());
        run.branch = Some(match self.chance(0.55) {
            true => "main".to_owned(),
            false => format!("feature/{}-{}", self.pick(PARTS), self.pick(LAYERS)),
        });
        run.commit = Some(format!("{:032x}{:08x}", self.random.u128(..), self.random.u32(..)));
        run.label = self.chance(0.2).then(|| format!("{} {}, take 2", self.pick(PARTS), self.pick(LAYERS)));
    }

    fn task_title(&mut self, position: usize) -> String {
        let (verb, part, layer) = (self.pick(VERBS), self.pick(PARTS), self.pick(LAYERS));
        format!("{}.{} {verb} the {part} {layer} (#{})", position / 6 + 1, position % 6 + 1, self.random.u32(1..400))
    }

    /// Returns whether the run goes on to its next step.
    fn work_on(&mut self, run: &mut Run, position: usize, habit: &Habit) -> bool {
        let mut files = Fingerprint(self.random.u64(..));
        let mut failure_rate = habit.failure_rate;
        loop {
            self.at = self.at + Millis(self.random.i64(50..1500));
            run.force(position, Action::Start, Evidence::Claimed, Notes::default(), self.stamp(Source::Hook));
            run.settle(self.stamp(Source::Hook));
            if self.interrupted(run) {
                return false;
            }
            self.at = self.at + self.duration(habit.median_ms);
            let passed = !self.chance(failure_rate);
            self.end_attempt(run, position, habit, passed, files);
            if passed {
                if run.kind == RunKind::Tasks && run.status == RunStatus::Running {
                    run.log(EventKind::Blocked, None, Some("tasks remain".to_owned()), self.stamp(Source::Hook));
                }
                return true;
            }
            if run.steps[position].failures() == 3 || self.chance(0.15) {
                return false;
            }
            if habit.check.is_some() {
                run.log(EventKind::Blocked, Some(position), Some("checks failed".to_owned()), self.stamp(Source::Hook));
            }
            // A retry on unchanged files that passes is what makes a check flaky.
            if self.chance(0.9) {
                files = Fingerprint(self.random.u64(..));
            }
            failure_rate = 0.3;
        }
    }

    /// Now and then a person pauses, cancels or walks away. Returns whether that was the end of the run.
    fn interrupted(&mut self, run: &mut Run) -> bool {
        match self.random.u32(0..1000) {
            0..4 => return true,
            4..7 => run.set_status(RunStatus::Cancelled, Some("no longer needed".to_owned()), self.stamp(Source::Cli)),
            7..12 => {
                run.set_status(RunStatus::Paused, Some("which database?".to_owned()), self.stamp(Source::Cli));
                self.at = self.at + self.duration(120_000.0);
                run.set_status(RunStatus::Running, None, self.stamp(Source::Hook));
            }
            _ => {}
        }
        run.status == RunStatus::Cancelled
    }

    fn end_attempt(&mut self, run: &mut Run, position: usize, habit: &Habit, passed: bool, files: Fingerprint) {
        let mut notes = Notes::default();
        if let Some((check_type, name, command)) = habit.check {
            let result = CheckResult {
                name: name.to_owned(),
                check_type,
                phase: Phase::Post,
                outcome: if passed { Outcome::Passed } else { Outcome::Failed },
                started_at: self.at,
                duration_ms: self.duration(3_000.0),
                exit_code: Some(i32::from(!passed)),
                command: Some(command.to_owned()),
                message: (!passed).then(|| format!("{name} failed")),
                output: (!passed).then(|| format!("FAIL src/{}.test.ts\n  expected 200, got 500", self.pick(PARTS))),
                fingerprint: Some(files),
            };
            self.at = self.at + result.duration_ms;
            notes.errors.extend(result.message.as_deref().map(|message| error("CHECK_FAILED", message)));
            run.checks.push(CheckRecord { step: position, attempt: Some(run.steps[position].attempts_made()), result });
        } else if !passed {
            let (code, message) = self.pick(ERRORS);
            notes.errors.push(error(code, message));
        } else if self.chance(0.25) {
            notes.metadata.insert("files".to_owned(), self.random.u32(1..30).into());
            notes.metadata.insert("area".to_owned(), self.pick(PARTS).into());
        }
        let (evidence, source) = match habit.check {
            Some(_) => (Evidence::Checked, Source::Hook),
            None => (Evidence::Claimed, Source::Cli),
        };
        run.force(position, if passed { Action::Complete } else { Action::Fail }, evidence, notes, self.stamp(source));
        run.settle(self.stamp(source));
    }

    fn stamp(&self, source: Source) -> Stamp<'a> {
        Stamp { at: self.at, source, session: Some(self.session) }
    }

    /// Close to log-normal, as real durations are.
    fn duration(&mut self, median_ms: f64) -> Millis {
        let bell: f64 = (0..4).map(|_| self.random.f64() - 0.5).sum();
        Millis((median_ms * bell.exp()) as i64)
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.random.f64() < probability
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(0..items.len())]
    }
}

fn error(code: &str, message: &str) -> StepError {
    StepError { message: message.to_owned(), code: Some(code.to_owned()), severity: Severity::Error }
}
