//! A project, its history and its clock, in memory.
//!
//! Only `decide` and `inputs` know how the engine is called.

mod decide;
mod inputs;
pub mod repository;
pub mod tools;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use repository::{Files, MAIN, Repository, WORKTREE};
use tools::{FINE, Tool, declare};

use crate::model::check::Validation;
use crate::model::event::EventKind;
use crate::model::id::{Fingerprint, RunId};
use crate::model::live::LiveRun;
use crate::model::run::{RunStatus, StepStatus};
use crate::model::session::Session;
use crate::model::settings::{Pipeline, Settings, StepSettings};
use crate::model::snapshot::FailedFile;
use crate::model::time::{Millis, Timestamp};

pub const PIPELINE: &str = "release";
pub const APPROVAL: &str = "sign-off";
pub const LIST: &str = "tasks.md";
pub const SKILL: &str = "maker";
/// What every check takes.
pub const CHECK_TIME: Millis = Millis(100);

pub struct World {
    pub repository: Repository,
    pub settings: Settings,
    /// The post checks of the one skill there is.
    pub skill: Vec<Tool>,
    pub now: Timestamp,
    /// Who gives the next inputs: a session's agent, or else a person at a terminal.
    pub session: Option<&'static str>,
    /// The work tree that they are in.
    pub tree: PathBuf,
    /// Oldest first, each with all of its events.
    pub runs: Vec<LiveRun>,
    /// Each check that has really run, as its name and the files that it was given.
    pub executed: Vec<String>,
    pub notices: Vec<String>,
    /// Of each run: whether the hook had anything to do with it when it was last saved.
    active: Vec<bool>,
    sessions: BTreeMap<String, Session>,
    /// In US dollars.
    costs: HashMap<RunId, f64>,
    failed_files: HashMap<Fingerprint, Vec<FailedFile>>,
}

impl World {
    /// A project with two sound files and three open tasks, in which the agent of session A is at work.
    pub fn new() -> Self {
        let list = "- [ ] 1. Parser\n- [ ] 2. Printer\n- [ ] 3. Manual\n";
        let files = [("a.rs", FINE), ("b.rs", FINE), (LIST, list)];
        Self {
            repository: Repository::new(files.map(|(path, text)| (path.to_owned(), text.to_owned())).into()),
            settings: Settings::default(),
            skill: Vec::new(),
            now: Timestamp(1_800_000_000_000),
            session: Some("A"),
            tree: MAIN.into(),
            runs: Vec::new(),
            executed: Vec::new(),
            notices: Vec::new(),
            active: Vec::new(),
            sessions: BTreeMap::new(),
            costs: HashMap::new(),
            failed_files: HashMap::new(),
        }
    }

    /// With a run of a pipeline of these steps under way.
    pub fn running(steps: &[(&str, &[Tool])]) -> Self {
        let mut world = Self::new();
        world.declare_steps(steps);
        world.start(false).unwrap();
        world
    }

    /// With a run of the task list under way.
    pub fn listing(checks: &[Tool]) -> Self {
        let mut world = Self::new();
        world.settings.tasks.checks = Some(declare(checks));
        world.start_tasks().unwrap();
        world
    }

    /// With these as the project's checks, in a turn that has just begun.
    pub fn prompted(checks: &[Tool]) -> Self {
        let mut world = Self::new();
        world.settings.checks = declare(checks);
        world.prompt();
        world
    }

    pub fn declare_steps(&mut self, steps: &[(&str, &[Tool])]) {
        let step = |(name, tools): &(&str, &[Tool])| StepSettings {
            name: (*name).to_owned(),
            skill: None,
            checks: declare(tools),
            ..Pipeline::built_in().steps.remove(0)
        };
        let pipeline = Pipeline { steps: steps.iter().map(step).collect(), ..Pipeline::default() };
        self.settings.pipelines.insert(PIPELINE.to_owned(), pipeline);
    }

    /// Puts an approval between the first step and the second, which each need the one before.
    pub fn require_approval(&mut self) {
        let Some(Pipeline { steps, .. }) = self.settings.pipelines.get_mut(PIPELINE) else { return };
        steps[1].needs = vec![APPROVAL.to_owned()];
        let needs = vec![steps[0].name.clone()];
        steps.push(StepSettings { name: APPROVAL.to_owned(), approval: true, needs, ..StepSettings::default() });
    }

    fn validation(&self) -> Validation {
        let directory = Path::new(MAIN).join(SKILL);
        Validation { pre: Vec::new(), post: declare(&self.skill), require_all: true, max_retries: None, directory }
    }

    pub fn files(&self) -> &Files {
        self.repository.files(&self.tree)
    }

    pub fn write(&mut self, path: &str, text: &str) {
        self.repository.files_mut(&self.tree).insert(path.to_owned(), text.to_owned());
    }

    pub fn delete(&mut self, path: &str) {
        self.repository.files_mut(&self.tree).remove(path);
    }

    /// Puts `mark` in the box of the task with this number. No hook hears of it.
    pub fn mark(&mut self, number: usize, mark: char) {
        let Some(list) = self.files().get(LIST) else { return };
        let line = |(index, line): (usize, &str)| match index + 1 == number {
            true => format!("- [{mark}{}\n", &line["- [ ".len()..]),
            false => format!("{line}\n"),
        };
        self.write(LIST, &list.lines().enumerate().map(line).collect::<String>());
    }

    pub fn tick(&mut self, number: usize) {
        self.mark(number, 'x');
    }

    pub fn commit(&mut self) {
        self.repository.commit(&self.tree);
    }

    pub fn enter_worktree(&mut self) {
        self.repository.add_worktree();
        self.tree = WORKTREE.into();
    }

    pub fn remove_worktree(&mut self) {
        self.repository.trees.remove(Path::new(WORKTREE));
        self.tree = MAIN.into();
    }

    pub fn wait(&mut self, time: Millis) {
        self.now = self.now + time;
    }

    /// A response of the model, which counts for the session's newest open run.
    pub fn spend(&mut self, usd: f64) {
        if let Some(live) = self.runs.iter().rfind(|live| live.is_owned_by(self.session) && live.is_open(self.now)) {
            *self.costs.entry(live.run.run_id).or_default() += usd;
        }
    }

    pub fn cost(&self, live: &LiveRun) -> f64 {
        self.costs.get(&live.run.run_id).copied().unwrap_or_default()
    }

    /// The newest run.
    pub fn last(&self) -> &LiveRun {
        self.runs.last().unwrap()
    }

    pub fn status(&self) -> RunStatus {
        self.last().run.status
    }

    /// How each attempt at a step of the newest run stands.
    pub fn attempts(&self, position: usize) -> Vec<StepStatus> {
        self.last().run.steps[position].attempts.iter().map(|attempt| attempt.status).collect()
    }

    /// The details of the newest run's events of one kind.
    pub fn logged(&self, kind: EventKind) -> Vec<&str> {
        let events = self.last().run.events.iter().filter(|event| event.kind == kind);
        events.map(|event| event.detail.as_deref().unwrap_or_default()).collect()
    }
}
