//! All the figures of one slice of the runs.

mod axis;
mod breakdown;
mod changes;
mod chart;
mod checks;
mod failures;
mod outcomes;
mod over_time;
mod steps;

use askama::Template;
use foldhash::{HashMap, HashSet};
use strum::VariantArray;

use super::choices::{Choices, Facet, Value};
use super::format::{self, EVIDENCE};
use super::history::{History, RunEntry, started_since};
use super::runs::{LATEST, LATEST_STUCK, is_stuck};
use super::slice::Slice;
use super::window::Window;
use crate::model::run::{Evidence, RunStatus};
use crate::model::time::Timestamp;
use crate::store::RunKey;
use crate::store::query::{Filter, Per};
use axis::Axis;
use breakdown::Breakdown;
use changes::Changes;
use checks::Checks;
use failures::Failures;
use outcomes::Outcomes;
use over_time::OverTime;
use steps::Steps;

/// What all the views of a report share.
pub struct Context<'a> {
    history: &'a History,
    pub choices: &'a Choices,
    per: Per,
    /// One for each window, so that narrowing by anything else leaves the charts' dates where they are.
    axes: HashMap<Window, Axis>,
    /// By step, whether it has enough attempts in the whole history for any comparison to test it.
    comparable: Vec<bool>,
}

impl<'a> Context<'a> {
    /// `runs` are those that the report covers, the earliest first.
    pub fn new(history: &'a History, choices: &'a Choices, runs: &[&RunEntry], filter: &Filter, per: Per) -> Self {
        let chosen = choices.all.iter().filter_map(|choice| match choice.value {
            Value::Period(window) => Some(window),
            _ => None,
        });
        let axis = |window: Window| (window, Axis::of(started_since(runs, window.since), filter.now));
        let axes = chosen.chain([Window::whole(filter)]).map(axis).collect();
        Self { history, choices, per, axes, comparable: changes::comparable(history) }
    }
}

#[derive(Template)]
#[template(path = "view.html")]
pub struct View {
    per: Per,
    first: Timestamp,
    last: Timestamp,
    all: Outcomes,
    stuck: usize,
    statuses: Vec<(RunStatus, usize)>,
    /// Of completed steps.
    evidence: Vec<(Evidence, usize)>,
    tests_only: usize,
    changes: Changes,
    over_time: OverTime,
    steps: Steps,
    failures: Failures,
    checks: Checks,
    breakdowns: Vec<Breakdown>,
}

impl View {
    pub fn of(slice: &Slice, context: &Context) -> Self {
        let runs = slice.runs();
        let start = |run: Option<&&RunEntry>| run.map(|run| run.figures.started_at).unwrap_or_default();
        let (mut statuses, mut evidence) = ([0; RunStatus::VARIANTS.len()], [0; EVIDENCE.len()]);
        let mut tests_only = 0;
        for run in runs {
            statuses[run.figures.status as usize] += 1;
            for completion in slice.completions(run) {
                tests_only += usize::from(completion.tests_only);
                if let Some(kind) = completion.evidence {
                    evidence[kind as usize] += 1;
                }
            }
        }
        let mut statuses: Vec<_> = RunStatus::VARIANTS.iter().map(|&kind| (kind, statuses[kind as usize])).collect();
        statuses.retain(|(_, runs)| *runs > 0);
        let evidence = EVIDENCE.into_iter().map(|kind| (kind, evidence[kind as usize]));
        let changes = Changes::of(slice, context);
        let axis = &context.axes[&slice.window];
        Self {
            per: context.per,
            first: start(runs.first()),
            last: start(runs.last()),
            all: Outcomes::of(runs),
            stuck: runs.iter().filter(|run| is_stuck(run)).count(),
            statuses,
            evidence: evidence.filter(|(_, steps)| *steps > 0).collect(),
            tests_only,
            over_time: OverTime::of(runs, axis),
            steps: Steps::of(slice, context.history, axis, &changes),
            changes,
            failures: Failures::of(slice, context.history),
            checks: Checks::of(slice, context.history),
            breakdowns: Facet::NAMED.into_iter().filter_map(|facet| Breakdown::of(facet, runs, context)).collect(),
        }
    }

    /// Each once. Every error's latest run comes before any error's second.
    pub fn linked_runs(&self) -> Vec<RunKey> {
        let errors = &self.failures.errors.items;
        let of_errors = |rank: usize| errors.iter().filter_map(move |error| Some(error.runs.items.get(rank)?.key));
        let of_checks = self.checks.rows.items.iter().filter_map(|check| Some(check.flaky.as_ref()?.run_id));
        let mut seen = HashSet::default();
        let linked = of_errors(0).chain(of_checks).chain((1..failures::EXAMPLES).flat_map(of_errors));
        linked.filter(|key| seen.insert(key.0)).collect()
    }

    /// The runs that its reader is likeliest to open, in that order.
    pub fn wanted_runs(&self, slice: &Slice) -> Vec<RunKey> {
        let latest = || slice.runs().iter().rev();
        let stuck = latest().filter(|run| is_stuck(run)).take(LATEST_STUCK);
        let keys = |runs: &mut dyn Iterator<Item = &&RunEntry>| runs.map(|run| run.figures.key).collect::<Vec<_>>();
        let lists = [keys(&mut latest().take(LATEST)), keys(&mut { stuck }), self.linked_runs()];
        let longest = lists.iter().map(Vec::len).max().unwrap_or_default();
        (0..longest).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank).copied())).collect()
    }

    fn completed_noun(&self) -> String {
        format!("completed {}", self.per)
    }

    fn completed(&self) -> usize {
        self.evidence.iter().map(|(_, steps)| steps).sum()
    }
}
