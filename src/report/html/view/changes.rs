//! What got better or worse, as `compare` judges it.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Context;
use crate::report::html::format::{Excerpt, StepLabel};
use crate::report::html::history::History;
use crate::report::html::interner::Id;
use crate::report::html::slice::Slice;
use crate::report::html::window::Window;
use crate::report::stats::compare::{Comparison, ENOUGH, Side, Verdict, judge_together};
use crate::report::stats::{Counts, Measure, Spending};
use crate::report::table::Cell;
use crate::store::query::{Tally, Timings};

const SHOWN: usize = 10;

/// Its name in the column `changed`, its name in the page, and its columns: before, after and the change.
const METRICS: [(&str, &str, [&str; 3]); 4] = [
    ("p50", "Median", ["baseline_p50_ms", "p50_ms", "p50_change"]),
    ("p95", "p95", ["baseline_p95_ms", "p95_ms", "p95_change"]),
    ("failure_rate", "Failure rate", ["baseline_failure_rate", "failure_rate", ""]),
    ("cost", "Mean cost", ["baseline_mean_cost_usd", "mean_cost_usd", "cost_change"]),
];

pub struct Changes {
    pub window: Window,
    pub baseline_runs: usize,
    pub recent_runs: usize,
    /// How many steps had enough runs for a verdict.
    pub judged: usize,
    /// The regressions first.
    pub marked: Excerpt<Change>,
    verdicts: HashMap<Id, Verdict>,
}

pub struct Change {
    pub label: StepLabel,
    pub verdict: &'static str,
    pub metrics: Vec<Metric>,
}

pub struct Metric {
    pub name: &'static str,
    /// The verdict rests on it.
    pub is_marked: bool,
    pub before: String,
    pub after: String,
    pub change: String,
}

/// Most tasks have a title of their own. They could never be tested, and a comparison is quicker without them.
pub fn comparable(history: &History) -> Vec<bool> {
    let mut attempts = vec![0; history.steps.values().len()];
    history.runs.iter().flat_map(|run| &run.attempts).for_each(|attempt| attempts[attempt.place.step as usize] += 1);
    attempts.into_iter().map(|attempts: usize| attempts >= 2 * ENOUGH).collect()
}

impl Changes {
    pub fn of(slice: &Slice, context: &Context) -> Self {
        let sides = slice.sides();
        let mut steps: HashMap<Id, [(Counts, Timings); 2]> = HashMap::default();
        let is_comparable = |step: Id| context.comparable[step as usize];
        let has_both = sides.iter().all(|runs| !runs.is_empty());
        for (side, runs) in sides.into_iter().enumerate().filter(|_| has_both) {
            for run in runs {
                for attempt in slice.attempts(run).filter(|attempt| is_comparable(attempt.place.step)) {
                    let (counts, _) = &mut steps.entry(attempt.place.step).or_default()[side];
                    *counts = *counts + Counts::of(&[attempt.outcome]);
                }
                for completion in slice.completions(run).filter(|completion| is_comparable(completion.place.step)) {
                    steps.entry(completion.place.step).or_default()[side].1.add(completion.spent);
                }
            }
        }
        let side = |(counts, timings)| Side { counts, spending: Spending::of(timings) };
        let mut rows = judge_together(steps.into_iter().map(|(step, sides)| (step, sides.map(side))));
        rows.retain(|(_, comparison)| comparison.verdict != Verdict::TooFewRuns);
        let judged = rows.len();
        rows.retain(|(_, comparison)| comparison.verdict != Verdict::NoClearChange);
        rows.sort_unstable_by_key(|(step, comparison)| (Reverse(comparison.weight()), *step));
        let label = |step: Id| StepLabel::of(context.history.steps[step], context.history);
        Self {
            window: slice.window,
            baseline_runs: sides[0].len(),
            recent_runs: sides[1].len(),
            judged,
            verdicts: rows.iter().map(|(step, comparison)| (*step, comparison.verdict)).collect(),
            marked: Excerpt::of(rows, SHOWN, |(step, comparison)| Change::of(label(step), &comparison)),
        }
    }

    /// `regressed` or `improved`.
    pub fn mark(&self, step: Id) -> Option<&'static str> {
        self.verdicts.get(&step).map(|&verdict| verdict.into())
    }
}

impl Change {
    fn of(label: StepLabel, comparison: &Comparison) -> Self {
        let mut cells = Vec::new();
        comparison.cells(&mut cells);
        let text = |column: &str| {
            let cell = Comparison::COLUMNS.iter().position(|name| *name == column).map(|place| cells[place]);
            cell.filter(|cell| *cell != Cell::Null).map(|cell| cell.to_string()).unwrap_or_default()
        };
        let changed = text("changed");
        let metric = |(id, name, columns): (&str, &'static str, [&str; 3])| {
            let [before, after, change] = columns.map(text);
            let is_marked = changed.split(' ').any(|metric| metric == id);
            (!before.is_empty() && !after.is_empty()).then_some(Metric { name, is_marked, before, after, change })
        };
        Self { label, verdict: comparison.verdict.into(), metrics: METRICS.into_iter().filter_map(metric).collect() }
    }
}
