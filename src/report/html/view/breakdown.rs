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
        let mut parts: HashMap<Option<Id>, Vec<&RunEntry>> = HashMap::default();
        for &run in runs {
            parts.entry(facet.name_of(run)).or_default().push(run);
        }
        parts.keys().find(|name| name.is_some())?;
        // Of those with as many runs, a name that came later is likelier to be in use.
        let order = |(name, runs): &(Option<Id>, Vec<_>)| Reverse((runs.len(), *name));
        let part = |(name, runs): (Option<Id>, Vec<_>)| Part {
            name: name.map(|name| tidy(&context.history.names[name])),
            choice: name.and_then(|name| context.choices.of_name(facet, name)),
            outcomes: Outcomes::of(&runs),
        };
        Some(Self { facet, rows: Excerpt::first_by(Vec::from_iter(parts), SHOWN, order, part) })
    }
}
