//! The report: one HTML file that asks the network for nothing.
//!
//! Every figure and all markup are made here. The page's script only chooses among views that are ready, so it has no
//! arithmetic that could disagree with the commands'. Every part has a bound, so the file's size has one too.

mod bar;
mod choices;
mod format;
mod history;
mod interner;
mod library;
mod run;
mod runs;
mod slice;
mod view;
mod views;
mod window;

use std::collections::BTreeMap;
use std::fmt::Display;

use askama::Template;
use serde::Serialize;

use super::scope::describe;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::query::{Filter, Per, Selection};
use choices::Choices;
use format::Excerpt;
use history::History;
use library::{Packed, script_json};
use runs::{Held, LATEST, LATEST_STUCK, Listed, Loader, is_stuck};
use slice::Slice;
use view::{Context, View};
use views::Views;
use window::Window;

/// In bytes, for the whole file.
const ROOM: usize = 4_800_000;
/// Of what is left for the script's data, the views may take this many tenths, and the runs the rest.
const VIEWS_TENTHS: usize = 7;

#[derive(Template, Default)]
#[template(path = "report.html")]
pub struct Report {
    scope: String,
    is_filtered: bool,
    made_at: String,
    choices: Choices,
    /// None if there are no runs.
    body: Option<Body>,
    data: String,
    /// Lets our script run and no other. It is a hash of the users' text, so that text cannot contain it.
    nonce: String,
}

/// The page as it is without its script.
struct Body {
    view: String,
    stuck: Excerpt<Listed>,
    latest: Excerpt<Listed>,
    /// Other runs that the view links to.
    named: Vec<Listed>,
}

/// What the script is given.
#[derive(Serialize)]
struct Data<'a> {
    views: Packed<'a>,
    view_by_choices: &'a BTreeMap<String, usize>,
    complete_to: usize,
    runs: Packed<'a>,
    held: &'a [Held],
    all_runs: usize,
}

impl Report {
    pub fn gather(store: Option<&Store>, filter: &Filter, per: Per) -> Result<Self> {
        let mut report = Self {
            scope: format::tidy(&describe(filter)),
            is_filtered: !filter.is_all(),
            made_at: filter.now.local().format("%Y-%m-%d %H:%M (UTC%:z)").to_string(),
            ..Self::default()
        };
        if let Some(store) = store {
            store.select(filter, |selection| report.fill(selection, per))?;
        }
        Ok(report)
    }

    pub fn is_empty(&self) -> bool {
        self.body.is_none()
    }

    pub fn html(&self) -> Result<String> {
        self.render().map_err(layout_failed)
    }

    fn fill(&mut self, selection: Selection, per: Per) -> Result<()> {
        let filter = selection.filter;
        let history = History::read(selection.with_filter(&Window::widen(filter)), per)?;
        let whole = Slice::whole(history.by_start(), Window::whole(filter));
        let runs = whole.runs().to_vec();
        if runs.is_empty() {
            return Ok(());
        }
        self.choices = Choices::new(&history, &runs, filter);
        let context = Context::new(&history, &self.choices, &runs, filter, per);
        let mut loader = Loader::new(selection);
        let view = View::of(&whole, &context);
        self.body = Some(Body::of(&whole, &view, &mut loader)?);

        let room = ROOM.saturating_sub(self.html()?.len());
        let views = Views::of(whole, &view, &context, room / 10 * VIEWS_TENTHS)?;
        let room = room.saturating_sub(views.size());
        let (library, held) = loader.library((&history, &self.choices), &runs, &views.wanted_runs, room)?;
        self.data = script_json(&Data {
            views: views.library.packed(),
            view_by_choices: &views.by_choices,
            complete_to: views.complete_to,
            runs: library.packed(),
            held: &held,
            all_runs: runs.len(),
        })?;
        self.nonce = blake3::hash(self.data.as_bytes()).to_hex()[..32].to_owned();
        Ok(())
    }
}

impl Body {
    fn of(whole: &Slice, view: &View, loader: &mut Loader) -> Result<Self> {
        let latest = || whole.runs().iter().rev();
        let stuck = || latest().filter(|run| is_stuck(run));
        let stuck_items = loader.list(stuck().take(LATEST_STUCK).map(|run| run.figures.key))?;
        let latest_items = loader.list(latest().take(LATEST).map(|run| run.figures.key))?;
        let mut named = view.linked_runs();
        named.retain(|&key| !loader.is_listed(key));
        Ok(Self {
            stuck: Excerpt { items: stuck_items, all: stuck().count() },
            latest: Excerpt { items: latest_items, all: whole.runs().len() },
            named: loader.list(named)?,
            view: view.render().map_err(layout_failed)?,
        })
    }
}

fn layout_failed(error: impl Display) -> Error {
    Error::new(format!("the report could not be laid out: {error}"))
}
