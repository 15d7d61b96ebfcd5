//! The use cases: gather facts, call the engine, run checks, commit.

mod commands;
mod current_file;
mod decide;
mod diff;
mod facts;
mod history;
pub mod import;
mod places;
pub mod prune;
pub mod sharing;
mod state;
mod summary;
mod usage;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Instant;

pub use current_file::StateFileOwner;
pub use diff::Diff;
pub use history::history_path;
pub use state::{FileUse, Query};
pub use summary::Summary;

use crate::engine::facts::{SkillFacts, SkillQuery};
use crate::error::{Error, Result};
use crate::model::event::{Actor, Source};
use crate::model::run::Origin;
use crate::model::time::Timestamp;
use crate::store::{RunKey, Store};
use crate::workspace::snapshot::SnapshotStore;
use crate::workspace::{Project, settings};

/// In place of an id: the run that started last in the work tree.
pub const LATEST: &str = "latest";

pub type SkillFinder = dyn Fn(&Project, &SkillQuery) -> Result<Option<SkillFacts>>;

/// Who is asking, and what the use cases may not read from the environment themselves.
pub struct Caller {
    pub is_agent: bool,
    pub session: Option<String>,
    pub source: Source,
    /// The call is a hook event of the main agent, whose runs follow it.
    pub is_main_agent: bool,
    /// When checks must be over, or `None` if there is no limit.
    pub deadline: Option<Instant>,
    /// False for an event that must be answered at once.
    pub may_run_checks: bool,
    pub clock: fn() -> Timestamp,
    /// These are functions because few calls need them.
    pub origin: fn(&Project) -> Origin,
    pub variables: fn() -> Vec<(OsString, OsString)>,
    pub is_clients_variable: fn(&str, &[(OsString, OsString)]) -> bool,
    pub find_skill: Box<SkillFinder>,
    /// The files that other tools keep about the work, by the ends of their paths.
    pub tool_files: Vec<&'static str>,
    /// Told each check's name as it starts.
    pub on_check: Box<dyn Fn(&str)>,
}

impl Caller {
    fn actor(&self) -> Actor<'_> {
        if self.is_agent { Actor::Agent(self.session.as_deref()) } else { Actor::Terminal }
    }
}

/// One project and its history, as one caller uses them.
pub struct Tracker {
    pub project: Project,
    pub caller: Caller,
    history: PathBuf,
    /// The history was named by the caller, so other repositories may use it too.
    is_history_shared: bool,
    store: Option<Store>,
    snapshots: Option<SnapshotStore>,
    notices: Vec<String>,
}

impl Tracker {
    /// With no `database`, the history is the project's own.
    pub fn new(project: Project, database: Option<PathBuf>, caller: Caller) -> Self {
        Self {
            is_history_shared: database.is_some(),
            history: database.unwrap_or_else(|| history_path(&project)),
            project,
            caller,
            store: None,
            snapshots: None,
            notices: Vec::new(),
        }
    }

    /// Opens the history, if there is one.
    fn open(&mut self) -> Result<()> {
        if self.store.is_none() {
            self.store = Store::open(&self.history)?;
        }
        Ok(())
    }

    /// By the start of its id, or as `LATEST`.
    fn find_run(&self, store: &Store, name: &str) -> Result<RunKey> {
        if !name.eq_ignore_ascii_case(LATEST) {
            return store.find_run(name);
        }
        store.latest_run(&self.tree_names())?.ok_or_else(|| no_such_run(name))
    }

    /// Lets go of the database before a long wait, so that whoever uses it last can leave it whole.
    pub fn close(&mut self) {
        self.store = None;
        self.snapshots = None;
    }

    /// Whether the calling session has a run here that the hook must attend to.
    pub fn has_session_runs(&mut self) -> Result<bool> {
        self.open()?;
        let Some((store, session)) = self.store.as_ref().zip(self.caller.session.as_deref()) else { return Ok(false) };
        store.has_active_runs(session)
    }

    /// Whether the calling session has a run here, or works under the project's checks.
    pub fn knows_session(&mut self) -> Result<bool> {
        let has_runs = self.has_session_runs()?;
        let Some((store, session)) = self.store.as_ref().zip(self.caller.session.as_deref()) else { return Ok(false) };
        Ok(has_runs || store.session(session)?.turn.is_some())
    }

    /// Whether the main agent, or this subagent, waits for a person. Every tool call asks this, so it reads one row.
    pub fn is_waiting(&mut self, agent: Option<&str>) -> Result<bool> {
        self.open()?;
        let Some((store, session)) = self.store.as_ref().zip(self.caller.session.as_deref()) else { return Ok(false) };
        let session = store.session(session)?;
        Ok(session.waiting_at.is_some() && session.waiting_agent.as_deref() == agent)
    }

    pub fn has_cost_budget(&self) -> bool {
        settings::load(&self.project).is_ok_and(|settings| settings.limits.max_cost_usd.is_some())
    }

    /// Things that the person should hear about, besides the result.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }
}

fn no_such_run(name: &str) -> Error {
    if name.eq_ignore_ascii_case(LATEST) {
        return Error::new("no runs have been recorded yet").hint("`pipeline start` or `pipeline exec` records one");
    }
    Store::no_such_run(name)
}

/// The trackers in which the calling session has runs, one for each history. If there are none, just `usual`.
pub fn with_session_runs(usual: Tracker, others: Vec<Tracker>) -> Vec<Tracker> {
    let mut all = vec![usual];
    for other in others {
        if all.iter().all(|known| known.history != other.history) {
            all.push(other);
        }
    }
    if all.len() == 1 {
        return all;
    }
    // A history that cannot be read may hold a run, and must be reported.
    let holding: Vec<_> = all.iter_mut().map(|tracker| tracker.has_session_runs().unwrap_or(true)).collect();
    let has_any = holding.contains(&true);
    let kept = all.into_iter().enumerate().filter(|(index, _)| if has_any { holding[*index] } else { *index == 0 });
    kept.map(|(_, tracker)| tracker).collect()
}
