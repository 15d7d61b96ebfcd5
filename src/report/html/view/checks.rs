//! How often each check fails, and whether it is flaky.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::model::id::RunId;
use crate::report::html::format::{Excerpt, StepLabel, tidy};
use crate::report::html::history::{CheckEntry, History};
use crate::report::html::interner::Id;
use crate::report::html::slice::Slice;
use crate::report::stats::Counts;
use crate::report::stats::flaky::Flakiness;
use crate::store::RunKey;
use crate::store::query::{CheckOnFiles, Outcome};

const SHOWN: usize = 10;

pub struct Checks {
    /// The flaky ones first, then those that fail most.
    pub rows: Excerpt<CheckRow>,
    pub flaky: usize,
    pub results: usize,
    /// Only a result whose files are known can show that a check is flaky.
    pub on_known_files: usize,
}

pub struct CheckRow {
    pub name: String,
    pub label: StepLabel,
    pub counts: Counts,
    pub flaky: Option<Flakiness<RunKey>>,
    /// That of its latest flaky failure.
    pub run_id: Option<RunId>,
}

impl Checks {
    pub fn of(slice: &Slice, history: &History) -> Self {
        let mut counts: HashMap<Id, Counts> = HashMap::default();
        let mut repeats: HashMap<Id, Vec<CheckOnFiles<Id>>> = HashMap::default();
        let (mut results, mut on_known_files) = (0, 0);
        for &CheckEntry { check, result, .. } in slice.runs().iter().flat_map(|run| slice.results(run)) {
            let counts = counts.entry(check).or_default();
            *counts = *counts + Counts::of(&[Outcome { passed: result.passed, first: false, failed_at: None }]);
            results += 1;
            on_known_files += usize::from(result.inputs.is_some());
            // The only result on its files has none to disagree with.
            if result.inputs.is_some_and(|inputs| history.is_repeated[inputs as usize]) {
                repeats.entry(check).or_default().push(result);
            }
        }
        let measure = |(check, mut results): (Id, Vec<_>)| Some((check, Flakiness::of(&mut results)?));
        let mut flaky: HashMap<_, _> = repeats.into_iter().filter_map(measure).collect();
        let flaky_checks = flaky.len();
        let with_states = |(check, counts)| (check, counts, flaky.get(&check).map(|flaky| flaky.file_states));
        let checks: Vec<_> = counts.into_iter().map(with_states).collect();
        let order =
            |&(check, counts, states): &(Id, Counts, Option<usize>)| (Reverse((states, counts.failures)), check);
        let row = |(check, counts, _)| {
            let (step, name) = history.checks[check];
            let flaky = flaky.remove(&check);
            let run_id = flaky.as_ref().and_then(|flaky| history.run_id(flaky.run_id));
            CheckRow { name: tidy(&history.names[name]), label: StepLabel::of(step, history), counts, flaky, run_id }
        };
        Self { rows: Excerpt::first_by(checks, SHOWN, order, row), flaky: flaky_checks, results, on_known_files }
    }
}
