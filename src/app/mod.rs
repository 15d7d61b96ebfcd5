//! The use cases that commands and the hook share: start, transition, check, observe.

mod current_file;
mod gate;
mod history;
pub mod import;
mod ledger;
mod overview;
pub mod prune;
mod ralph;
mod skill;
mod start;
mod steer;
mod target;
mod tasks;
mod transition;
mod trial;

use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use crate::checks::Snapshot;
use crate::error::Result;
use crate::model::event::Source;
use crate::model::run::Origin;
use crate::model::settings::Settings;
use crate::model::time::Timestamp;
use crate::store::Store;
use crate::workspace::{self, Project};
pub use current_file::StateFileOwner;
pub use gate::{Due, Finding, Plan};
pub use history::history_path;
pub use ledger::{Ledger, Slot};
pub use overview::Overview;
pub use ralph::SpecRun;
pub use skill::Invocation;
pub use start::{Start, Started};
pub use transition::{Moved, Transition};

/// Who is asking, and what the library may not read from the environment itself.
pub struct Caller {
    pub session: Option<String>,
    pub source: Source,
    pub home: Option<PathBuf>,
    pub client: crate::claude::ClientPaths,
    pub clock: fn() -> Timestamp,
    /// These two are functions because few calls need them.
    pub origin: fn(&Project) -> Origin,
    pub variables: fn() -> Vec<(OsString, OsString)>,
    /// When checks must be over.
    pub deadline: Option<Instant>,
    /// Told each check's name as it starts.
    pub on_check: Box<dyn Fn(&str)>,
}

/// One project root and its settings. A work tree can hold several.
pub struct Site {
    pub project: Project,
    pub settings: Settings,
}

pub struct Tracker {
    pub project: Project,
    pub caller: Caller,
    history: PathBuf,
    store: OnceCell<Store>,
    sites: RefCell<Vec<(PathBuf, Rc<Site>)>>,
    snapshot: RefCell<Option<(PathBuf, Rc<Snapshot>)>>,
    notices: RefCell<Vec<String>>,
}

impl Tracker {
    pub fn new(project: Project, history: PathBuf, caller: Caller) -> Self {
        Self {
            project,
            caller,
            history,
            store: OnceCell::new(),
            sites: RefCell::default(),
            snapshot: RefCell::default(),
            notices: RefCell::default(),
        }
    }

    /// The history, if there is one.
    pub fn store(&self) -> Result<Option<&Store>> {
        if self.store.get().is_none()
            && let Some(store) = Store::open(&self.history)?
        {
            return Ok(Some(self.store.get_or_init(|| store)));
        }
        Ok(self.store.get())
    }

    /// Lets go of the database before a long wait, so that whoever uses it last can leave it whole.
    pub fn close(&mut self) {
        self.store.take();
        self.snapshot.take();
    }

    /// The caller's own project root.
    pub fn here(&self) -> Result<Rc<Site>> {
        self.site(&self.project.root)
    }

    fn site(&self, root: &std::path::Path) -> Result<Rc<Site>> {
        if let Some((_, site)) = self.sites.borrow().iter().find(|(known, _)| known == root) {
            return Ok(site.clone());
        }
        let elsewhere = root != self.project.root && root.is_dir();
        let project = if elsewhere { Project::locate(root, self.caller.home.as_deref()) } else { self.project.clone() };
        let site = Rc::new(Site { settings: workspace::settings::load(&project)?, project });
        self.sites.borrow_mut().push((root.to_owned(), site.clone()));
        Ok(site)
    }

    /// Things that the person should hear about, besides the result.
    pub fn take_notices(&self) -> Vec<String> {
        self.notices.take()
    }

    fn notice(&self, text: String) {
        self.notices.borrow_mut().push(text);
    }

    /// Looks at one consistent state of the history. Changes to the ledger are thrown away.
    pub fn read<T>(&self, look: impl FnOnce(&mut Ledger) -> Result<T>) -> Result<T> {
        match self.store()? {
            Some(store) => store.snapshot(|| look(&mut Ledger::new(self, Some(store)))),
            None => look(&mut Ledger::new(self, None)),
        }
    }

    /// Makes one atomic change. It is first worked out without the lock, so a call that fails or changes nothing
    /// neither waits nor creates a file. `change` runs again, under the lock, only if somebody else wrote meanwhile.
    pub fn update<T>(&self, mut change: impl FnMut(&mut Ledger) -> Result<T>) -> Result<T> {
        let existing = self.store()?;
        let mut ledger = Ledger::new(self, existing);
        let (mut outcome, seen) = match existing {
            Some(store) => store.snapshot(|| Ok((change(&mut ledger)?, Some(store.generation()?))))?,
            None => (change(&mut ledger)?, None),
        };
        if !ledger.has_changes() {
            return Ok(outcome);
        }
        let store = match existing {
            Some(store) => store,
            None => {
                let created = Store::create(&self.history)?;
                self.store.get_or_init(|| created)
            }
        };
        let writer = store.write()?;
        if seen != Some(store.generation()?) {
            ledger = Ledger::new(self, Some(store));
            outcome = change(&mut ledger)?;
        }
        ledger.commit(&writer)?;
        Ok(outcome)
    }
}
