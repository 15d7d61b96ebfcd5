//! How often each check fails, and whether it is flaky.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::model::id::RunId;
use crate::report::html::format::{Excerpt, StepLabel, tidy};
use crate::report::html::history::History;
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
        let mut checks: HashMap<Id, Vec<CheckOnFiles<Id>>> = HashMap::default();
        for entry in slice.runs().iter().flat_map(|run| slice.results(run)) {
            checks.entry(entry.check).or_default().push(entry.result);
        }
        let results = checks.values().map(Vec::len).sum();
        let on_known_files = checks.values().flatten().filter(|result| result.inputs.is_some()).count();
        let measure = |(id, mut results): (Id, Vec<CheckOnFiles<Id>>)| {
            let outcome = |result: &CheckOnFiles<Id>| Outcome { passed: result.passed, first: false, failed_at: None };
            (id, Counts::of(&results.iter().map(outcome).collect::<Vec<_>>()), Flakiness::of(&mut results))
        };
        let mut checks: Vec<_> = checks.into_iter().map(measure).collect();
        checks.sort_unstable_by_key(|(id, counts, flaky)| {
            (Reverse((flaky.as_ref().map(|flaky| flaky.file_states), counts.failures)), *id)
        });
        let row = |(id, counts, flaky): (Id, Counts, Option<Flakiness<RunKey>>)| {
            let (step, name) = history.checks[id];
            let run_id = flaky.as_ref().and_then(|flaky| history.run_id(flaky.run_id));
            CheckRow { name: tidy(&history.names[name]), label: StepLabel::of(step, history), counts, flaky, run_id }
        };
        let flaky = checks.iter().filter(|(_, _, flaky)| flaky.is_some()).count();
        Self { rows: Excerpt::of(checks, SHOWN, row), flaky, results, on_known_files }
    }
}
