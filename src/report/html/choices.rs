//! What a reader can narrow a report by.

use std::cmp::Reverse;

use foldhash::HashMap;
use strum::VariantArray;

use super::format::{EVIDENCE, part_of, tidy};
use super::history::{History, RunEntry, started_since};
use super::interner::Id;
use super::window::Window;
use crate::model::run::{Evidence, RunStatus};
use crate::model::text::{count, shell_word};
use crate::store::query::Filter;

/// A menu has the names with the most runs, and then the latest.
const BUSIEST: usize = 30;
const MOST_NAMES: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Facet {
    Period,
    Pipeline,
    Project,
    User,
    Branch,
    Status,
    Evidence,
}

impl Facet {
    pub const NAMED: [Self; 4] = [Self::Pipeline, Self::Project, Self::User, Self::Branch];

    pub fn name_of(self, run: &RunEntry) -> Option<Id> {
        match self {
            Self::Pipeline => Some(run.pipeline),
            Self::Project => run.project,
            Self::User => run.user,
            Self::Branch => run.branch,
            Self::Period | Self::Status | Self::Evidence => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    Period(Window),
    Name(Facet, Id),
    Status(RunStatus),
    Evidence(Evidence),
}

pub struct Choice {
    pub value: Value,
    pub label: String,
    /// The filter that gives a command the same runs.
    pub flag: String,
}

pub struct Menu {
    pub facet: Facet,
    /// Places in `Choices::all`.
    pub choices: Vec<usize>,
    /// Such as "50 of 1,204", if some names are not offered.
    pub cut: Option<String>,
}

#[derive(Default)]
pub struct Choices {
    /// Menu by menu.
    pub all: Vec<Choice>,
    pub menus: Vec<Menu>,
    names: HashMap<(Facet, Id), usize>,
}

impl Choices {
    /// `runs` are those that the report covers, the earliest first.
    pub fn new(history: &History, runs: &[&RunEntry], filter: &Filter) -> Self {
        let mut choices = Self::default();
        for &facet in Facet::VARIANTS {
            let (values, known) = values(facet, history, runs, filter);
            let first = choices.all.len();
            for value in values {
                if let Value::Name(facet, name) = value {
                    choices.names.insert((facet, name), choices.all.len());
                }
                choices.all.push(describe(value, history, filter));
            }
            let places: Vec<_> = (first..choices.all.len()).collect();
            if !places.is_empty() {
                let cut = (places.len() < known).then(|| part_of(places.len(), known));
                choices.menus.push(Menu { facet, choices: places, cut });
            }
        }
        choices
    }

    pub fn of_name(&self, facet: Facet, name: Id) -> Option<usize> {
        self.names.get(&(facet, name)).copied()
    }

    /// Visits the choices of a menu that a run meets.
    pub fn met_in(&self, menu: &Menu, run: &RunEntry, mut visit: impl FnMut(usize)) {
        if let Some(name) = menu.facet.name_of(run) {
            return self.of_name(menu.facet, name).into_iter().for_each(visit);
        }
        for &choice in &menu.choices {
            let meets = match self.all[choice].value {
                Value::Period(window) => run.figures.started_at >= window.since,
                Value::Status(status) => run.figures.status == status,
                Value::Evidence(evidence) => run.has_evidence(evidence),
                Value::Name(..) => false,
            };
            if meets {
                visit(choice);
            }
        }
    }
}

/// The values that are offered, and how many there are. A value that would change nothing is not offered.
fn values(facet: Facet, history: &History, runs: &[&RunEntry], filter: &Filter) -> (Vec<Value>, usize) {
    let narrows = |matching: usize| (1..runs.len()).contains(&matching);
    let values: Vec<_> = match facet {
        Facet::Period => {
            let windows = Window::whole(filter).shorter();
            windows.filter(|window| narrows(started_since(runs, window.since).len())).map(Value::Period).collect()
        }
        Facet::Status => {
            let with = |status| runs.iter().filter(|run| run.figures.status == status).count();
            RunStatus::VARIANTS.iter().copied().filter(|&status| narrows(with(status))).map(Value::Status).collect()
        }
        Facet::Evidence => {
            let is_seen = |&evidence: &Evidence| {
                filter.keeps_evidence(Some(evidence.as_str())) && runs.iter().any(|run| run.has_evidence(evidence))
            };
            // It narrows attempts as well as runs, so it makes a difference even if every run has it.
            let seen: Vec<_> = EVIDENCE.into_iter().filter(is_seen).map(Value::Evidence).collect();
            if seen.len() > 1 { seen } else { Vec::new() }
        }
        _ => return names(facet, history, runs),
    };
    let known = values.len();
    (values, known)
}

fn names(facet: Facet, history: &History, runs: &[&RunEntry]) -> (Vec<Value>, usize) {
    struct Seen {
        runs: usize,
        latest: usize,
    }
    let mut seen: HashMap<Id, Seen> = HashMap::default();
    for (latest, name) in runs.iter().enumerate().filter_map(|(place, run)| Some((place, facet.name_of(run)?))) {
        let entry = seen.entry(name).or_insert(Seen { runs: 0, latest });
        *entry = Seen { runs: entry.runs + 1, latest };
    }
    let mut names: Vec<_> = seen.into_iter().filter(|(_, seen)| seen.runs < runs.len()).collect();
    let known = names.len();
    names.sort_unstable_by_key(|(_, seen)| Reverse((seen.runs, seen.latest)));
    names[BUSIEST.min(known)..].sort_unstable_by_key(|(_, seen)| Reverse(seen.latest));
    // A name that cannot be shown as it is could be taken for another, and could not be typed from the page.
    let is_plain = |name: &Id| !history.names[*name].is_empty() && tidy(&history.names[*name]) == history.names[*name];
    let mut names: Vec<_> = names.into_iter().map(|(name, _)| name).filter(is_plain).take(MOST_NAMES).collect();
    names.sort_unstable_by_key(|&name| &history.names[name]);
    (names.into_iter().map(|name| Value::Name(facet, name)).collect(), known)
}

fn describe(value: Value, history: &History, filter: &Filter) -> Choice {
    let named = |facet: Facet, name: &str| {
        let joint = if name.starts_with('-') { '=' } else { ' ' };
        Choice { value, label: name.to_owned(), flag: format!("--{facet}{joint}{}", shell_word(name)) }
    };
    match value {
        Value::Period(Window { days, since, .. }) => {
            let days = days.unwrap_or_default();
            let length = if days == 1 { "24 hours".to_owned() } else { count(days as usize, "day") };
            let since = if filter.before.is_some() { since.to_string() } else { format!("{days}d") };
            Choice { value, label: format!("last {length}"), flag: format!("--since {since}") }
        }
        Value::Name(facet, name) => named(facet, &history.names[name]),
        Value::Status(status) => named(Facet::Status, status.as_str()),
        Value::Evidence(evidence) => named(Facet::Evidence, evidence.as_str()),
    }
}
