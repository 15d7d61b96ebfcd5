//! The runs that can be opened: those that the page shows without its script, and as many more as there is room for.

use foldhash::HashSet;
use serde::Serialize;

use super::choices::Choices;
use super::history::{History, RunEntry};
use super::library::{Library, Rendering};
use super::run::RunPage;
use crate::error::Result;
use crate::model::id::RunId;
use crate::model::run::RunStatus;
use crate::store::query::Selection;
use crate::store::{Detail, RunKey};

pub const LATEST: usize = 25;
pub const LATEST_STUCK: usize = 5;
/// In bytes, for each list of the page as it is without its script.
const LIST_ROOM: usize = 200_000;
/// This many of the latest runs come before those that narrowed views want.
const FIRST_IN_LINE: usize = 200;
const MOST_RUNS: usize = 2000;
/// Bounds the time, however long the runs are.
const MOST_RECORDS: usize = 80_000;
const MOST_HTML: usize = 16_000_000;
/// What a `Held` takes up in the page, at most.
const HELD_SIZE: usize = 130;

/// Whether it needs somebody: it failed or is paused.
pub fn is_stuck(run: &RunEntry) -> bool {
    matches!(run.figures.status, RunStatus::Failed | RunStatus::Paused)
}

/// A run of one of the page's own lists.
pub struct Listed {
    /// For links, unless an earlier list has the run too.
    pub anchor: Option<RunId>,
    pub html: String,
}

/// What the script knows of a run in the library.
#[derive(Serialize)]
pub struct Held {
    id: RunId,
    text: usize,
    stuck: bool,
    /// The choices that it meets.
    meets: Vec<usize>,
}

pub struct Loader<'a> {
    selection: Selection<'a>,
    anchored: HashSet<i64>,
    records: usize,
    html: usize,
}

impl<'a> Loader<'a> {
    pub fn new(selection: Selection<'a>) -> Self {
        Self { selection, anchored: HashSet::default(), records: 0, html: 0 }
    }

    fn render(&mut self, key: RunKey) -> Result<(RunId, Rendering)> {
        let mut run = self.selection.store.load(key, Detail::Whole)?;
        run.apply_expiry(self.selection.filter.now);
        let rendering = RunPage::render_within_room(&run, self.selection.filter)?;
        let responses: usize = run.responses.iter().map(|group| group.responses.len()).sum();
        self.records += run.steps.len() + run.checks.len() + run.events.len() + responses / 4;
        self.html += rendering.html.len();
        Ok((run.run_id, rendering))
    }

    pub fn is_listed(&self, key: RunKey) -> bool {
        self.anchored.contains(&key.0)
    }

    /// As many of the first as there is room for, and at least one.
    pub fn list(&mut self, keys: impl IntoIterator<Item = RunKey>) -> Result<Vec<Listed>> {
        let (mut list, mut size) = (Vec::new(), 0);
        for key in keys {
            let (run_id, Rendering { html, .. }) = self.render(key)?;
            size += html.len();
            if size > LIST_ROOM && !list.is_empty() {
                break;
            }
            list.push(Listed { anchor: self.anchored.insert(key.0).then_some(run_id), html });
        }
        Ok(list)
    }

    /// The library of runs, and what it holds, the latest first. `runs` are all of the report's, the earliest first.
    pub fn library(
        &mut self,
        (history, choices): (&History, &Choices),
        runs: &[&RunEntry],
        wanted_by_views: &[Vec<RunKey>],
        room: usize,
    ) -> Result<(Library, Vec<Held>)> {
        let mut library = Library::with_room(room.saturating_sub(runs.len().min(MOST_RUNS) * HELD_SIZE));
        let (mut held, mut seen) = (Vec::new(), HashSet::default());
        (self.records, self.html) = (0, 0);
        let keys = in_order_of_need(runs, wanted_by_views).filter(|key| seen.insert(key.0));
        for run in keys.filter_map(|key| history.run(key)).take(MOST_RUNS) {
            if self.records > MOST_RECORDS || self.html > MOST_HTML {
                break;
            }
            let (id, rendering) = self.render(run.figures.key)?;
            let Some(text) = library.add(&rendering) else { break };
            let mut meets = Vec::new();
            choices.menus.iter().for_each(|menu| choices.met_in(menu, run, |choice| meets.push(choice)));
            held.push(((run.figures.started_at, run.figures.key), Held { id, text, stuck: is_stuck(run), meets }));
        }
        held.sort_unstable_by_key(|(order, _)| *order);
        Ok((library, held.into_iter().rev().map(|(_, run)| run).collect()))
    }
}

/// The first view's runs, the latest runs, each other view's in turn, and then the rest. A run may come again.
fn in_order_of_need(runs: &[&RunEntry], wanted_by_views: &[Vec<RunKey>]) -> impl Iterator<Item = RunKey> {
    let latest = || runs.iter().rev().map(|run| run.figures.key);
    let longest = wanted_by_views.iter().map(Vec::len).max().unwrap_or_default();
    let in_turn = (0..longest).flat_map(move |rank| wanted_by_views.iter().filter_map(move |wanted| wanted.get(rank)));
    let of_first_view = wanted_by_views.iter().take(1).flatten().copied();
    of_first_view.chain(latest().take(FIRST_IN_LINE)).chain(in_turn.copied()).chain(latest())
}
