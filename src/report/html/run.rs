//! One run: a line that opens to its attempts, reasons and check output.

use std::collections::BTreeMap;

use askama::Template;

use super::bar::{self, Stroke};
use super::format::{self, EVIDENCE, Excerpt};
use super::library::Rendering;
use crate::error::Result;
use crate::model::event::{Event, EventKind};
use crate::model::run::{Attempt, Evidence, Run, Step, StepError, StepStatus};
use crate::model::time::Millis;
use crate::model::verdict::{CheckResult, Outcome, Phase};
use crate::report::show::timeline::Timeline;
use crate::store::query::Filter;

/// In bytes. A longer run is rendered again with less detail.
const ROOM: usize = 64_000;
const DETAILS: [Limits; 4] = [
    Limits { rows: 60, characters: 4000 },
    Limits { rows: 30, characters: 3000 },
    Limits { rows: 15, characters: 1000 },
    Limits { rows: 6, characters: 200 },
];
const MOST_ERRORS: usize = 3;
const MOST_CHECKS: usize = 8;
/// The events that explain something which the attempts do not.
const NOTABLE: [EventKind; 10] = [
    EventKind::RunPaused,
    EventKind::RunResumed,
    EventKind::RunCancelled,
    EventKind::RunReopened,
    EventKind::Released,
    EventKind::Denied,
    EventKind::StopFailed,
    EventKind::StepDeferred,
    EventKind::StepApproved,
    EventKind::StepRejected,
];

#[derive(Clone, Copy)]
struct Limits {
    rows: usize,
    /// For each message and each output.
    characters: usize,
}

#[derive(Template)]
#[template(path = "run.html")]
pub struct RunPage<'r> {
    run: &'r Run,
    elapsed: Millis,
    /// Of its completed steps.
    evidence: Vec<(Evidence, usize)>,
    /// Of its failed steps.
    failures: Vec<(Evidence, usize)>,
    bar: Vec<Stroke>,
    rows: Excerpt<Row<'r>>,
    events: Excerpt<&'r Event>,
    characters: usize,
}

/// An attempt, or what there is to say of a step outside its attempts.
struct Row<'r> {
    step: &'r Step,
    attempt: Option<&'r Attempt>,
    status: &'static str,
    bar: Vec<Stroke>,
    checks: Vec<&'r CheckResult>,
}

impl<'r> Row<'r> {
    fn is_remarkable(&self) -> bool {
        let is_marked = self.attempt.is_some_and(|attempt| attempt.tests_only || attempt.decided_by.is_some());
        is_marked || self.step.attempts.len() > 1 || !matches!(self.status, "completed" | "pending")
    }

    /// The last is the one that counts, so it comes first.
    fn errors(&self) -> Excerpt<&'r StepError> {
        let errors = self.attempt.iter().flat_map(|attempt| attempt.errors.iter().rev());
        Excerpt::of(errors.collect(), MOST_ERRORS, |error| error)
    }

    fn shown_checks(&self) -> Excerpt<&'r CheckResult> {
        let mut checks = self.checks.clone();
        checks.sort_by_key(|check| matches!(check.outcome, Outcome::Passed | Outcome::Skipped));
        Excerpt::of(checks, MOST_CHECKS, |check| check)
    }
}

impl<'r> RunPage<'r> {
    pub fn render_within_room(run: &'r Run, filter: &Filter) -> Result<Rendering> {
        let mut rendering = Rendering::default();
        for limits in DETAILS {
            rendering = Rendering::of(&Self::new(run, filter, limits))?;
            if rendering.html.len() <= ROOM {
                break;
            }
        }
        Ok(rendering)
    }

    fn new(run: &'r Run, filter: &Filter, limits: Limits) -> Self {
        let timeline = Timeline::of(run, filter.now);
        let rows = rows(run, filter);
        let attempts: Vec<_> = rows.iter().filter_map(|row| row.attempt).collect();
        let mut rows = most_telling(rows, limits.rows);
        for row in &mut rows.items {
            row.bar = bar::strokes(&timeline, row.attempt.as_slice(), run.has_ended());
        }
        let notable = run.events.iter().rev().filter(|event| NOTABLE.contains(&event.kind));
        let mut events = Excerpt::of(notable.collect(), limits.rows / 3, |event| event);
        events.items.reverse();
        Self {
            run,
            elapsed: run.elapsed(filter.now),
            evidence: count_evidence(run, StepStatus::Completed),
            failures: count_evidence(run, StepStatus::Failed),
            bar: bar::strokes(&timeline, &attempts, run.has_ended()),
            rows,
            events,
            characters: limits.characters,
        }
    }

    fn passage(&self, text: &str) -> String {
        format::passage(text, self.characters)
    }

    fn cost(&self) -> Option<f64> {
        self.run.usage.as_ref()?.cost_usd
    }

    /// How many of its passes changed only test files.
    fn tests_only(&self) -> usize {
        self.run.steps.iter().flat_map(|step| &step.attempts).filter(|attempt| attempt.tests_only).count()
    }

    fn step_of(&self, event: &Event) -> Option<String> {
        Some(format::tidy(&self.run.steps.get(event.step?)?.name))
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let run = self.run;
        let (done, all) = run.progress();
        let unless_zero = |length: Millis| (!length.is_zero()).then(|| length.to_string());
        let facts = [
            ("Steps completed", Some(format::part_of(done, all))),
            ("Ended", run.ended_at.map(|time| time.local_minute().to_string())),
            ("Waiting", run.waiting_ms.and_then(unless_zero)),
            ("Paused", unless_zero(run.paused_ms)),
            ("Project", run.project.clone()),
            ("Started on commit", run.commit.as_ref().map(|commit| commit.chars().take(10).collect())),
            ("Model", run.usage.as_ref().map(|usage| usage.model.clone())),
        ];
        facts.into_iter().filter_map(|(name, value)| Some((name, format::tidy(&value?)))).collect()
    }
}

/// How many of the steps with this status have each kind. A step has that of its last attempt.
fn count_evidence(run: &Run, status: StepStatus) -> Vec<(Evidence, usize)> {
    let steps = || run.steps.iter().filter(|step| step.status == status);
    let kinds = || steps().filter_map(|step| step.attempts.last()?.evidence);
    let counts = EVIDENCE.into_iter().map(|wanted| (wanted, kinds().filter(|&kind| kind == wanted).count()));
    counts.filter(|(_, steps)| *steps > 0).collect()
}

/// In the order of the steps.
fn rows<'r>(run: &'r Run, filter: &Filter) -> Vec<Row<'r>> {
    let mut checks: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for record in &run.checks {
        checks.entry((record.step, record.attempt)).or_default().push(&record.result);
    }
    let mut rows = Vec::new();
    for (position, step) in run.steps.iter().enumerate().filter(|(_, step)| filter.keeps_step(&step.name)) {
        let row = |attempt, status, checks| Row { step, attempt, status, bar: Vec::new(), checks };
        rows.extend(checks.remove(&(position, None)).map(|checks| row(None, "prerequisites", checks)));
        for attempt in &step.attempts {
            let checks = checks.remove(&(position, attempt.number)).unwrap_or_default();
            rows.push(row(Some(attempt), attempt.status.shown(run.has_ended()), checks));
        }
        // Also a step that was reset, and a task that was ticked before the run began.
        if step.attempts.last().is_none_or(|last| last.status != step.status) {
            rows.push(row(None, step.status.shown(run.has_ended()), Vec::new()));
        }
    }
    rows.retain(|row| filter.keeps_evidence(row.attempt.and_then(|attempt| attempt.evidence).map(Evidence::as_str)));
    rows
}

/// Keeps the latest of those that did not simply pass first time, and then the first of the others.
fn most_telling(rows: Vec<Row>, limit: usize) -> Excerpt<Row> {
    let all = rows.len();
    let mut rows: Vec<_> = (0_i64..).zip(rows).collect();
    rows.sort_by_key(|(place, row)| if row.is_remarkable() { -place - 1 } else { *place });
    rows.truncate(limit);
    rows.sort_by_key(|(place, _)| *place);
    Excerpt { items: rows.into_iter().map(|(_, row)| row).collect(), all }
}

/// Such as "failed (checked)".
fn failure_words(evidence: Evidence) -> String {
    match evidence {
        Evidence::Rejected => evidence.to_string(),
        _ => format!("failed ({evidence})"),
    }
}
