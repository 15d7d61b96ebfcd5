//! The runs of a report, read once and held in memory.

use foldhash::HashMap;

use super::interner::{Id, Interner};
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::{Evidence, RunKind};
use crate::model::time::{Millis, Timestamp};
use crate::report::stats::Grouping;
use crate::store::RunKey;
use crate::store::query::{
    AttemptFigures, CheckOnFiles, Dimension, Filter, Group, Outcome, Per, Records, RunFigures, Selection, Spent,
};

#[derive(Default)]
pub struct History {
    /// In the order of their keys.
    pub runs: Vec<RunEntry>,
    pub names: Interner<String>,
    pub steps: Interner<StepName>,
    /// Code and message.
    pub errors: Interner<(Option<String>, String)>,
    pub checks: Interner<(StepName, Id)>,
    /// By the inputs of a result, whether another result has the same.
    pub is_repeated: Vec<bool>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StepName {
    pub pipeline: Id,
    /// None for all the tasks of task lists together.
    pub step: Option<Id>,
}

pub struct RunEntry {
    pub figures: RunFigures,
    pub pipeline: Id,
    pub project: Option<Id>,
    pub user: Option<Id>,
    pub branch: Option<Id>,
    /// A bit for each kind that one of its attempts has.
    evidence: u8,
    pub attempts: Vec<EndedAttempt>,
    pub completions: Vec<Completion>,
    pub results: Vec<CheckEntry>,
}

/// Where an attempt is counted, in `History::steps`.
#[derive(Clone, Copy)]
pub struct Place {
    /// Under its own name, as the commands have it.
    pub step: Id,
    /// In the report's tables, where all tasks are one step.
    pub row: Id,
}

/// An attempt that completed or failed.
pub struct EndedAttempt {
    pub place: Place,
    pub evidence: Option<Evidence>,
    pub outcome: Outcome,
    pub duration: Option<Millis>,
    pub error: Option<Id>,
}

/// A completed step with all its attempts or, with `Per::Attempt`, a completed attempt.
pub struct Completion {
    pub place: Place,
    pub evidence: Option<Evidence>,
    pub spent: Spent,
    pub tests_only: bool,
}

pub struct CheckEntry {
    pub check: Id,
    pub evidence: Option<Evidence>,
    pub result: CheckOnFiles<Id>,
}

impl RunEntry {
    pub fn has_evidence(&self, evidence: Evidence) -> bool {
        self.evidence & 1 << evidence as u8 != 0
    }
}

/// The attempts of one step, as far as they have been read.
#[derive(Default)]
struct OpenStep {
    spent: Option<Spent>,
    /// Its run's place in `History::runs`, and what it comes to if no attempt follows.
    completion: Option<(usize, Completion)>,
}

impl History {
    pub fn read(selection: Selection, per: Per) -> Result<Self> {
        let mut history = Self::default();
        let Selection { store, filter, .. } = selection;
        store.run_figures(filter, |figures, names| history.add_run(figures, names))?;

        let (mut run, mut open) = (0, OpenStep::default());
        store.attempt_figures(filter, |attempt| {
            if attempt.begins_step || per == Per::Attempt {
                history.close(std::mem::take(&mut open));
            }
            // Both come in the order of the runs' keys.
            while history.runs.get(run).is_some_and(|entry| entry.figures.key.0 < attempt.run.0) {
                run += 1;
            }
            if history.runs.get(run).is_some_and(|entry| entry.figures.key == attempt.run) {
                history.add_attempt(run, attempt, filter, &mut open);
            }
        })?;
        history.close(open);
        history.read_checks(selection)?;
        Ok(history)
    }

    fn add_run(&mut self, figures: RunFigures, names: [Option<&str>; 4]) {
        let [pipeline, project, user, branch] = names.map(|name| Some(self.names.id(name?)));
        self.runs.push(RunEntry {
            figures,
            pipeline: pipeline.unwrap_or_else(|| self.names.id("")),
            project,
            user,
            branch,
            evidence: 0,
            attempts: Vec::new(),
            completions: Vec::new(),
            results: Vec::new(),
        });
    }

    fn add_attempt(&mut self, run: usize, attempt: AttemptFigures, filter: &Filter, open: &mut OpenStep) {
        let entry = &mut self.runs[run];
        let evidence = attempt.evidence;
        entry.evidence |= evidence.map_or(0, |evidence| 1 << evidence as u8);
        if !filter.keeps_step(attempt.step) {
            return;
        }
        let spent = open.spent.map_or(attempt.spent, |earlier| earlier + attempt.spent);
        *open = OpenStep { spent: Some(spent), completion: None };
        let Some(outcome) = attempt.outcome.filter(|_| filter.keeps_evidence(evidence.map(Evidence::as_str))) else {
            return;
        };
        let name = StepName { pipeline: entry.pipeline, step: Some(self.names.id(attempt.step)) };
        let step = self.steps.id(&name);
        let is_task = entry.figures.kind == RunKind::Tasks;
        let place = Place { step, row: if is_task { self.steps.id(&StepName { step: None, ..name }) } else { step } };
        let error = attempt.error.map(|error| self.errors.id(&(error.code, error.message)));
        entry.attempts.push(EndedAttempt { place, evidence, outcome, duration: attempt.spent.duration(), error });
        let completion = Completion { place, evidence, spent, tests_only: attempt.tests_only };
        open.completion = outcome.passed.then_some((run, completion));
    }

    fn close(&mut self, step: OpenStep) {
        if let Some((run, completion)) = step.completion {
            self.runs[run].completions.push(completion);
        }
    }

    fn read_checks(&mut self, selection: Selection) -> Result<()> {
        let by = Grouping::new(&[Dimension::Pipeline, Dimension::Step, Dimension::Check, Dimension::Evidence])?;
        let mut files = HashMap::default();
        for Group { labels, records } in selection.groups(&Records::checks_on_files(), &by.merging_tasks().keys())? {
            let [pipeline, step, name] = [0, 1, 2].map(|place| Some(self.names.id(labels[place].name()?)));
            let step = StepName { pipeline: pipeline.unwrap_or_default(), step };
            let check = self.checks.id(&(step, name.unwrap_or_default()));
            let evidence = labels[3].name().and_then(|name| name.parse().ok());
            for CheckOnFiles { run, started_at, passed, inputs } in records {
                let inputs = inputs.map(|inputs| self.number_inputs(inputs, &mut files));
                let result = CheckOnFiles { run, started_at, passed, inputs };
                if let Some(place) = self.place_of(run) {
                    self.runs[place].results.push(CheckEntry { check, evidence, result });
                }
            }
        }
        Ok(())
    }

    fn number_inputs(&mut self, inputs: String, numbers: &mut HashMap<String, Id>) -> Id {
        let number = *numbers.entry(inputs).or_insert(self.is_repeated.len() as Id);
        match self.is_repeated.get_mut(number as usize) {
            Some(is_repeated) => *is_repeated = true,
            None => self.is_repeated.push(false),
        }
        number
    }

    fn place_of(&self, key: RunKey) -> Option<usize> {
        self.runs.binary_search_by_key(&key.0, |entry| entry.figures.key.0).ok()
    }

    pub fn run(&self, key: RunKey) -> Option<&RunEntry> {
        Some(&self.runs[self.place_of(key)?])
    }

    pub fn run_id(&self, key: RunKey) -> Option<RunId> {
        Some(self.run(key)?.figures.run_id)
    }

    /// The earliest first.
    pub fn by_start(&self) -> Vec<&RunEntry> {
        let mut runs: Vec<_> = self.runs.iter().collect();
        runs.sort_by_key(|entry| entry.figures.started_at);
        runs
    }
}

/// Those of `runs` that started at `since` or later. The earliest is first in both.
pub fn started_since<'s, 'h>(runs: &'s [&'h RunEntry], since: Timestamp) -> &'s [&'h RunEntry] {
    &runs[runs.partition_point(|entry| entry.figures.started_at < since)..]
}
