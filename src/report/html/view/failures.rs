//! The steps that fail, the time that goes into failing, and the errors.

use std::cmp::Reverse;
use std::ops::Add;

use foldhash::HashMap;

use crate::model::id::RunId;
use crate::model::text::one_line;
use crate::model::time::{Millis, Timestamp};
use crate::report::html::format::{Excerpt, StepLabel, passage, tidy};
use crate::report::html::history::{EndedAttempt, History, RunEntry};
use crate::report::html::interner::Id;
use crate::report::html::slice::Slice;
use crate::report::stats::Counts;
use crate::report::stats::failures::{Sightings, commonest};
use crate::store::RunKey;

const SHOWN: usize = 10;
/// The runs, and the steps, that an error names.
pub const EXAMPLES: usize = 3;
const HEADLINE: usize = 140;
const MESSAGE: usize = 3000;

pub struct Failures {
    /// Those that failed at least once.
    pub steps: Excerpt<FailingStep>,
    pub errors: Excerpt<ErrorRow>,
    /// Of every step.
    pub counts: Counts,
    /// The working time of failed attempts.
    pub lost: Option<Millis>,
}

pub struct FailingStep {
    pub id: Id,
    pub label: StepLabel,
    pub counts: Counts,
    pub lost: Option<Millis>,
}

pub struct ErrorRow {
    pub count: usize,
    pub last_seen_at: Timestamp,
    pub code: Option<String>,
    pub headline: String,
    /// Unless the headline is all of it.
    pub message: Option<String>,
    /// With how often it ended each.
    pub steps: Excerpt<(StepLabel, usize)>,
    /// The latest first.
    pub runs: Excerpt<Example>,
}

pub struct Example {
    pub key: RunKey,
    pub run_id: RunId,
    pub failed_at: Option<Timestamp>,
}

type Failure<'h> = (&'h RunEntry, &'h EndedAttempt);

impl Failures {
    pub fn of(slice: &Slice, history: &History) -> Self {
        let mut steps: HashMap<Id, (Counts, Option<Millis>)> = HashMap::default();
        let mut failures = Vec::new();
        for &run in slice.runs() {
            for attempt in slice.attempts(run) {
                let (counts, lost) = steps.entry(attempt.place.row).or_default();
                *counts = *counts + Counts::of(&[attempt.outcome]);
                if !attempt.outcome.passed {
                    *lost = lost.iter().copied().chain(attempt.duration).reduce(Add::add);
                    failures.push((run, attempt));
                }
            }
        }
        let counts = steps.values().map(|(counts, _)| *counts).fold(Counts::default(), Add::add);
        let lost = steps.values().filter_map(|(_, lost)| *lost).reduce(Add::add);
        let steps: Vec<_> = steps.into_iter().filter(|(_, (counts, _))| counts.failures > 0).collect();
        let order = |&(id, (counts, _)): &(Id, (Counts, _))| (Reverse(counts.failures), id);
        let step =
            |(id, (counts, lost))| FailingStep { id, label: StepLabel::of(history.steps[id], history), counts, lost };

        let with_error = |(run, attempt): &Failure| Some((attempt.error?, attempt.outcome.failed_at, run.figures.key));
        let errors = commonest(failures.iter().filter_map(with_error));
        let error = |(error, sightings)| ErrorRow::of(error, sightings, &failures, history);
        Self {
            steps: Excerpt::first_by(steps, SHOWN, order, step),
            errors: Excerpt::of(errors, SHOWN, error),
            counts,
            lost,
        }
    }
}

impl ErrorRow {
    fn of(error: Id, sightings: Sightings, failures: &[Failure], history: &History) -> Self {
        let mut steps: HashMap<Id, usize> = HashMap::default();
        let mut runs: Vec<Example> = Vec::new();
        for (run, attempt) in failures.iter().filter(|(_, attempt)| attempt.error == Some(error)) {
            *steps.entry(attempt.place.row).or_default() += 1;
            let (key, failed_at) = (run.figures.key, attempt.outcome.failed_at);
            // A run's attempts come together.
            match runs.last_mut().filter(|last| last.key == key) {
                Some(last) => last.failed_at = last.failed_at.max(failed_at),
                None => runs.push(Example { key, run_id: run.figures.run_id, failed_at }),
            }
        }
        let mut steps = Vec::from_iter(steps);
        steps.sort_unstable_by_key(|&(step, times)| (Reverse(times), step));

        let (code, message) = &history.errors[error];
        let headline = one_line(message, HEADLINE);
        Self {
            count: sightings.count,
            last_seen_at: sightings.last.0,
            code: code.as_deref().map(tidy),
            message: (headline != *message).then(|| passage(message, MESSAGE)),
            headline,
            steps: Excerpt::of(steps, EXAMPLES, |(step, times)| (StepLabel::of(history.steps[step], history), times)),
            runs: Excerpt::first_by(runs, EXAMPLES, |run| Reverse((run.failed_at, run.key)), |run| run),
        }
    }
}
