//! Runs by pipeline, project, user or branch.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Context;
use super::outcomes::Outcomes;
use crate::report::html::choices::Facet;
use crate::report::html::format::{Excerpt, tidy};
use crate::report::html::history::RunEntry;
use crate::report::html::interner::Id;

const SHOWN: usize = 12;

pub struct Breakdown {
    pub facet: Facet,
    /// By their number of runs.
    pub rows: Excerpt<Part>,
}

pub struct Part {
    /// None for the runs that have no such name.
    pub name: Option<String>,
    /// The choice that narrows the page to it.
    pub choice: Option<usize>,
    pub outcomes: Outcomes,
}

impl Breakdown {
    /// None if no run has such a name.
    pub fn of(facet: Facet, runs: &[&RunEntry], context: &Context) -> Option<Self> {
        let mut sizes: HashMap<Option<Id>, usize> = HashMap::default();
        runs.iter().for_each(|run| *sizes.entry(facet.name_of(run)).or_default() += 1);
        sizes.keys().find(|name| name.is_some())?;
        // Of those with as many runs, a name that came later is likelier to be in use.
        let order = |&(name, size): &(Option<Id>, usize)| Reverse((size, name));
        let Excerpt { items: shown, all } = Excerpt::first_by(Vec::from_iter(sizes), SHOWN, order, |part| part);

        let mut parts: HashMap<_, _> = shown.iter().map(|&(name, size)| (name, Vec::with_capacity(size))).collect();
        for &run in runs {
            if let Some(part) = parts.get_mut(&facet.name_of(run)) {
                part.push(run);
            }
        }
        let part = |(name, _): (Option<Id>, usize)| Part {
            name: name.map(|name| tidy(&context.history.names[name])),
            choice: name.and_then(|name| context.choices.of_name(facet, name)),
            outcomes: Outcomes::of(&parts[&name]),
        };
        Some(Self { facet, rows: Excerpt { items: shown.into_iter().map(part).collect(), all } })
    }
}
