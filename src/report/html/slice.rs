//! The runs that a set of choices leaves.

use super::choices::{Choices, Facet, Value};
use super::history::{CheckEntry, Completion, EndedAttempt, RunEntry, started_since};
use super::window::Window;
use crate::model::run::Evidence;

/// Two sets of choices seldom leave the same runs if those are more than this, and it takes time to find out.
const MOST_COMPARED: usize = 2000;

/// Slices for which this is the same have the same figures.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    Runs(Window, Option<Evidence>, Vec<i64>),
    Choices(Vec<usize>),
}

pub struct Slice<'h> {
    /// Places in `Choices::all`, in order and at most one from each menu.
    pub chosen: Vec<usize>,
    pub window: Window,
    /// As with `--evidence`, only attempts that have it count.
    pub evidence: Option<Evidence>,
    /// The earliest first, from the start of the baseline.
    with_baseline: Vec<&'h RunEntry>,
}

impl<'h> Slice<'h> {
    /// `runs` reach back to every baseline, the earliest first.
    pub fn whole(runs: Vec<&'h RunEntry>, window: Window) -> Self {
        Self { chosen: Vec::new(), window, evidence: None, with_baseline: runs }
    }

    /// Those that its figures count, the earliest first.
    pub fn runs(&self) -> &[&'h RunEntry] {
        started_since(&self.with_baseline, self.window.since)
    }

    /// The baseline's runs, and the recent ones.
    pub fn sides(&self) -> [&[&'h RunEntry]; 2] {
        let both = started_since(&self.with_baseline, self.window.baseline);
        let recent = started_since(both, self.window.recent);
        [&both[..both.len() - recent.len()], recent]
    }

    fn keeps(&self, evidence: Option<Evidence>) -> bool {
        self.evidence.is_none() || self.evidence == evidence
    }

    pub fn attempts(&self, run: &'h RunEntry) -> impl Iterator<Item = &'h EndedAttempt> {
        run.attempts.iter().filter(|attempt| self.keeps(attempt.evidence))
    }

    pub fn completions(&self, run: &'h RunEntry) -> impl Iterator<Item = &'h Completion> {
        run.completions.iter().filter(|completion| self.keeps(completion.evidence))
    }

    pub fn results(&self, run: &'h RunEntry) -> impl Iterator<Item = &'h CheckEntry> {
        run.results.iter().filter(|result| self.keeps(result.evidence))
    }

    /// How long its figures take to work out, in runs. A comparison does less with each than the rest of a view.
    pub fn work(&self) -> usize {
        let [baseline, recent] = self.sides();
        self.runs().len() + (baseline.len() + recent.len()) / 3
    }

    pub fn identity(&self) -> Identity {
        let needed = started_since(&self.with_baseline, self.window.earliest());
        if needed.len() > MOST_COMPARED {
            return Identity::Choices(self.chosen.clone());
        }
        Identity::Runs(self.window, self.evidence, needed.iter().map(|run| run.figures.key.0).collect())
    }

    /// Those with one more choice, from a later menu, that still have a run. So each set of choices is reached once.
    pub fn narrower(&self, choices: &Choices) -> Vec<Self> {
        let mut slices = Vec::new();
        for menu in choices.menus.iter().filter(|menu| menu.choices.first() > self.chosen.last()) {
            let first = slices.len();
            slices.extend(menu.choices.iter().map(|&choice| self.with(choice, choices.all[choice].value)));
            if menu.facet == Facet::Period {
                continue;
            }
            for &run in started_since(&self.with_baseline, self.window.earliest()) {
                choices.met_in(menu, run, |choice| slices[first + choice - menu.choices[0]].with_baseline.push(run));
            }
        }
        slices.retain(|slice| !slice.runs().is_empty());
        slices
    }

    /// A period comes with its runs. Those of any other choice are still to be added.
    fn with(&self, choice: usize, value: Value) -> Self {
        let chosen = [&self.chosen[..], &[choice]].concat();
        let slice = Self { chosen, with_baseline: Vec::new(), ..*self };
        match value {
            Value::Period(window) => {
                Self { window, with_baseline: started_since(&self.with_baseline, window.earliest()).to_vec(), ..slice }
            }
            Value::Evidence(evidence) => Self { evidence: Some(evidence), ..slice },
            Value::Name(..) | Value::Status(_) => slice,
        }
    }
}
