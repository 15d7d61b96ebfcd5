//! Recording what a model's responses used and cost.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};

use super::Tracker;
use crate::error::Result;
use crate::model::run::Origin;
use crate::model::usage::{Bookmark, Price, Reading, ResponseGroup, TranscriptId};
use crate::store::Store;

impl Tracker {
    /// Whether the project has asked for a history. The hook may be set up for every project on the machine.
    pub fn keeps_usage(&self) -> bool {
        self.store.is_some() || self.history.exists() || self.project.our_directory().is_dir()
    }

    pub fn has_had_runs(&mut self, session: &str) -> Result<bool> {
        self.open()?;
        self.store.as_ref().map_or(Ok(false), |store| store.has_had_runs(session))
    }

    /// How far the transcripts of a session, or of all sessions, have been read.
    pub fn bookmarks(&mut self, session: Option<&str>) -> Result<HashMap<TranscriptId, Bookmark>> {
        self.open()?;
        self.store.as_ref().map_or_else(|| Ok(HashMap::new()), |store| store.bookmarks(session))
    }

    /// Stores the responses that the history lacks, gives them to their attempts and moves the bookmarks, all at once.
    /// `own_origin` keeps what git has said from one call to the next.
    pub fn record_usage(
        &mut self,
        mut readings: Vec<Reading>,
        prices: &BTreeMap<String, Price>,
        own_origin: &OnceCell<Origin>,
    ) -> Result<()> {
        self.open()?;
        let has_responses = readings.iter().any(|reading| !reading.groups.is_empty());
        if self.store.is_none() && has_responses {
            self.store = Some(self.create_store()?);
        }
        let Some(store) = self.store.as_ref().filter(|_| !readings.is_empty()) else { return Ok(()) };
        for group in readings.iter_mut().flat_map(|reading| &mut reading.groups) {
            self.complete(group, store, own_origin, prices)?;
        }
        let writer = store.write()?;
        writer.add_readings(&readings, prices, (self.caller.clock)())?;
        writer.commit()
    }

    /// Adds what a transcript does not say. Asking git takes processes, so it is done once for a session.
    fn complete(
        &self,
        group: &mut ResponseGroup,
        store: &Store,
        own_origin: &OnceCell<Origin>,
        prices: &BTreeMap<String, Price>,
    ) -> Result<()> {
        let ask_git = || own_origin.get_or_init(|| (self.caller.origin)(&self.project)).clone();
        let origin = store.origin_of_session(&group.source.session_id)?.unwrap_or_else(ask_git);
        group.source.user = origin.user;
        group.source.project = origin.project;
        let price = prices.get(&group.source.model);
        for response in &mut group.responses {
            response.cost_usd = price.map(|price| price.cost_usd(&response.used));
        }
        Ok(())
    }

    /// Works out again the costs of the project's own responses whose model has another price now.
    pub fn reprice_usage(&mut self, prices: &BTreeMap<String, Price>) -> Result<()> {
        self.open()?;
        let Some(store) = &self.store else { return Ok(()) };
        let mut outdated = store.priced_otherwise(prices)?;
        if !outdated.is_empty() {
            // Projects that share a history may have different prices.
            let project = (self.caller.origin)(&self.project).project;
            outdated.retain(|source| source.project == project);
        }
        if outdated.is_empty() {
            return Ok(());
        }
        let writer = store.write()?;
        writer.reprice(&outdated, prices)?;
        writer.commit()
    }
}
