//! Finding out what a rule asks for.

use std::path::PathBuf;

use super::{Tracker, history};
use crate::checks::{Environment, Runner};
use crate::engine::facts::{Facts, Need, Scope};
use crate::engine::jobs::CheckJob;
use crate::error::{Error, Result};
use crate::model::live::Place;
use crate::model::settings::Settings;
use crate::model::snapshot::Extent;
use crate::model::verdict::{CheckResult, Phase};
use crate::workspace::snapshot::{Exclusions, SnapshotStore};
use crate::workspace::{settings, tasks};

/// Not the whole directory: a script or a schema that somebody keeps there decides what a check does.
/// The settings are known by the hashes of their checks instead.
const OUR_FILES: [&str; 8] = [
    settings::PATH,
    ".claude/pipeline/history.db",
    ".claude/pipeline/history.db-wal",
    ".claude/pipeline/history.db-shm",
    ".claude/pipeline/history.db-journal",
    ".claude/pipeline/history.db.lock",
    ".claude/pipeline/history.db.snapshots",
    ".claude/pipeline/history.db.output",
];

impl Tracker {
    pub(super) fn settings<'a>(&self, place: &Place, facts: &'a mut Facts) -> Result<&'a Settings> {
        let settings = facts.settings.entry(place.clone()).or_insert_with(|| settings::load(&self.project_at(place)));
        settings.as_ref().map_err(Error::clone)
    }

    /// Adds a fact that takes only a file or a query to find out. Returns false for any other.
    pub(super) fn gather_quickly(&self, need: &Need, facts: &mut Facts) -> Result<bool> {
        match need {
            Need::Settings(place) => drop(self.settings(place, facts)),
            Need::Skill(query) => {
                facts.skills.insert(query.clone(), (self.caller.find_skill)(&self.project_at(&query.place), query));
            }
            Need::TaskList(path) => {
                let list = tasks::require(path);
                if list.is_err() && !path.exists() {
                    facts.missing_lists.insert(path.clone());
                }
                facts.task_lists.insert(path.clone(), list);
            }
            Need::Cost(run) => {
                let spent = self.store.as_ref().map(|store| store.spent_usd(*run)).transpose()?;
                facts.costs.insert(*run, spent.unwrap_or_default());
            }
            Need::LastFailure(key @ (check, before)) => {
                let snapshot = self.store.as_ref().map(|store| store.last_failure(*check, *before)).transpose()?;
                facts.last_failures.insert(*key, snapshot.flatten());
            }
            Need::FailedFiles(check) => {
                let files = self.store.as_ref().map(|store| store.failed_files(*check)).transpose()?;
                facts.failed_files.insert(*check, files.unwrap_or_default());
            }
            Need::Origin | Need::Snapshot(_) | Need::Diff(_) | Need::Checks(_) => return Ok(false),
        }
        Ok(true)
    }

    pub(super) fn gather_slowly(&mut self, need: Need, facts: &mut Facts) -> Result<()> {
        match need {
            Need::Origin => facts.origin = Some((self.caller.origin)(&self.project)),
            Need::Snapshot(query) => {
                let project = self.project_at(&query.scope.place);
                let extent = Extent::new(&query.scope.place.root, &query.scope.left_out);
                let snapshot = self
                    .snapshots_of(&query.scope, facts)
                    .and_then(|(store, left_out)| store.take(&project, &left_out, extent));
                facts.snapshots.insert(query, snapshot);
            }
            Need::Diff(query) => {
                let project = self.project_at(&query.scope.place);
                let found = self.snapshots_of(&query.scope, facts);
                let diff = found.and_then(|(store, left_out)| store.diff(&project, &left_out, &query.from, &query.to));
                facts.diffs.insert(query, diff);
            }
            Need::Checks(batch) => {
                let place = &batch.scope.place;
                let results = self.run_checks(place, self.settings(place, facts)?, &batch.jobs, batch.key.phase());
                facts.add_round(batch, results);
            }
            quick => drop(self.gather_quickly(&quick, facts)?),
        }
        Ok(())
    }

    pub(super) fn run_checks(
        &mut self,
        place: &Place,
        settings: &Settings,
        jobs: &[CheckJob],
        phase: Phase,
    ) -> Vec<CheckResult> {
        self.store = None;
        let variables = (self.caller.variables)();
        let runner = Runner {
            place,
            settings: settings.skills.validation,
            environment: Environment { variables: &variables, is_clients: self.caller.is_clients_variable },
            deadline: self.caller.deadline,
            output_directory: &history::output_directory(&self.history),
            clock: self.caller.clock,
        };
        runner.run(jobs, phase, &*self.caller.on_check)
    }

    /// The snapshot store, and all that a snapshot of this scope leaves out.
    fn snapshots_of(&mut self, scope: &Scope, facts: &mut Facts) -> Result<(&SnapshotStore, Exclusions)> {
        let exclusions = self.exclusions(&scope.place, self.settings(&scope.place, facts)?, &scope.left_out);
        let store = match &mut self.snapshots {
            Some(store) => store,
            unopened => unopened.insert(SnapshotStore::open(&history::snapshot_directory(&self.history))?),
        };
        Ok((store, exclusions))
    }

    pub(super) fn exclusions<'a>(
        &self,
        place: &Place,
        settings: &Settings,
        left_out: impl IntoIterator<Item = &'a String>,
    ) -> Exclusions {
        let mut paths = vec![place.root.join(&settings.state_file)];
        paths.extend(left_out.into_iter().map(PathBuf::from));
        let database = history::own_files(&self.history);
        paths.extend(database.iter().filter_map(|file| file.strip_prefix(&place.tree).ok()).map(PathBuf::from));
        let endings = self.caller.tool_files.iter().copied().chain(OUR_FILES).collect();
        Exclusions::through_links(place, paths, endings)
    }
}
