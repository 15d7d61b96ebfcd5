//! Everything that the process takes from its environment, read in one place.

use std::env;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use crate::app::{self, Caller, Tracker};
use crate::claude::ClientPaths;
use crate::claude::hook::Payload;
use crate::claude::{environment as claude, skills};
use crate::error::{Error, Result};
use crate::model::check::has_extension;
use crate::model::event::Source;
use crate::model::run::Origin;
use crate::model::time::Timestamp;
use crate::os;
use crate::ralph;
use crate::store::Store;
use crate::workspace::{self, Project};

/// A variable's value. Set and empty counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Like `variable`, for a value that need not be text.
pub fn raw_variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

pub fn is_set(name: &str) -> bool {
    variable(name).is_some()
}

/// The time, which tests fix through `PIPELINE_TEST_NOW`.
pub fn now() -> Timestamp {
    variable("PIPELINE_TEST_NOW")
        .and_then(|text| text.parse().ok())
        .unwrap_or_else(|| Timestamp(chrono::Utc::now().timestamp_millis()))
}

pub struct Environment {
    /// From `--db` or `PIPELINE_DB`.
    database: Option<PathBuf>,
    /// It is from `--db`.
    is_database_typed: bool,
    pub home: Option<PathBuf>,
    pub client: ClientPaths,
}

impl Environment {
    pub fn new(database: Option<PathBuf>) -> Self {
        let path = |name: &str| raw_variable(name).map(PathBuf::from);
        let home = os::HOME_VARIABLES.into_iter().find_map(path);
        Self {
            is_database_typed: database.is_some(),
            // Absolute, so that SQLite never takes it for ":memory:" or a URI.
            database: database
                .or_else(|| path("PIPELINE_DB"))
                .map(|database| std::path::absolute(&database).unwrap_or(database)),
            client: ClientPaths {
                config: path("CLAUDE_CONFIG_DIR").or_else(|| Some(home.as_ref()?.join(".claude"))),
                plugin_cache: path("CLAUDE_CODE_PLUGIN_CACHE_DIR"),
                start: path("CLAUDE_PROJECT_DIR"),
                ..ClientPaths::default()
            },
            home,
        }
    }

    /// The project of the current directory.
    pub fn project(&self) -> Result<Project> {
        Ok(Project::locate(&current_directory()?, self.home.as_deref()))
    }

    /// For a command typed here, by a person or by an agent.
    pub fn tracker(&self) -> Result<Tracker> {
        self.command_tracker(self.project()?)
    }

    /// Like `tracker`, but in a project around this one if only that has runs of the calling session.
    pub fn session_tracker(&self) -> Result<Tracker> {
        let here = self.tracker()?;
        let around = here.project.around(self.home.as_deref()).take_while(|_| is_set(claude::SESSION));
        let around = around.map(|project| self.command_tracker(project)).collect::<Result<_>>()?;
        Ok(app::with_session_runs(here, around).swap_remove(0))
    }

    /// One for this project in each work tree of its repository. They belong to no session.
    pub fn work_tree_trackers(&self) -> Result<Vec<Tracker>> {
        let tracker = |root: PathBuf| {
            let caller = caller(Source::Cli, self.client_in(&root));
            Tracker::new(Project::locate(&root, self.home.as_deref()), self.database.clone(), caller)
        };
        Ok(self.project()?.roots().into_iter().map(tracker).collect())
    }

    fn command_tracker(&self, project: Project) -> Result<Tracker> {
        let session = variable(claude::SESSION);
        let mut caller = caller(Source::Cli, self.client_in(&current_directory()?));
        caller.is_agent = session.is_some() || claude::OTHER_AGENTS.into_iter().any(is_set);
        caller.session = session;
        if std::io::stderr().is_terminal() {
            caller.on_check = Box::new(|name| super::remark(format_args!("Checking: {name}")));
        }
        Ok(Tracker::new(project, self.database.clone(), caller))
    }

    pub fn client_in(&self, directory: &Path) -> ClientPaths {
        ClientPaths { cwd: Some(directory.to_owned()), ..self.client.clone() }
    }

    pub fn client_of(&self, payload: &Payload) -> ClientPaths {
        ClientPaths {
            transcript: payload.transcript_path.as_ref().map(Into::into),
            ..self.client_in(payload.directory())
        }
    }

    /// The projects in which the payload's session has runs: that of its directory, those around it, and the one where
    /// the client was started. If it has none, just the project that new runs belong in.
    pub fn hook_trackers(&self, payload: &Payload) -> Vec<Tracker> {
        let tracker = |project| {
            let session = payload.session().map(str::to_owned);
            let is_main_agent = payload.agent_id.is_none();
            let caller =
                Caller { is_agent: true, session, is_main_agent, ..caller(Source::Hook, self.client_of(payload)) };
            Tracker::new(project, self.database.clone(), caller)
        };
        let home = self.home.as_deref();
        let here = Project::locate(payload.directory(), home);
        let started_in = self.client.start.as_ref().filter(|start| **start != here.root);
        let started_in = started_in.map(|start| Project::locate(start, home));
        let others: Vec<_> = here.around(home).chain(started_in.clone()).collect();
        // An agent that has wandered into a directory with no settings is still at work for its own project.
        let has_wandered = |start: &Project| start.history_path() != here.history_path() && !here.has_settings();
        match started_in.filter(has_wandered) {
            Some(start) => {
                app::with_session_runs(tracker(start), [here].into_iter().chain(others).map(tracker).collect())
            }
            None => app::with_session_runs(tracker(here), others.into_iter().map(tracker).collect()),
        }
    }

    pub fn history_path_of(&self, project: &Project) -> PathBuf {
        self.database.clone().unwrap_or_else(|| app::history_path(project))
    }

    pub fn history_path(&self) -> Result<PathBuf> {
        match &self.database {
            Some(database) => Ok(database.clone()),
            None => Ok(app::history_path(&self.project()?)),
        }
    }

    /// The history, or `None` if nothing has been recorded yet.
    pub fn history(&self) -> Result<Option<Store>> {
        self.refuse_missing_database()?;
        Store::open(&self.history_path()?)
    }

    /// An empty answer would hide a typing error. `PIPELINE_DB` is set once, and often before the first run.
    pub fn refuse_missing_database(&self) -> Result<()> {
        let Some(path) = self.database.as_ref().filter(|path| self.is_database_typed && !path.exists()) else {
            return Ok(());
        };
        let beside = path.parent().into_iter().flat_map(std::fs::read_dir).flatten().flatten();
        let beside = beside.map(|entry| entry.path()).filter(|file| has_extension(file, "db sqlite sqlite3"));
        let names: Vec<_> = beside.filter_map(|file| Some(file.file_name()?.to_str()?.to_owned())).collect();
        Err(Error::new(format!("there is no history at {}", path.display()))
            .hint("correct --db, or leave it out to read the project's history")
            .suggest(&path.file_name().unwrap_or_default().to_string_lossy(), names.iter().map(String::as_str)))
    }

    pub fn user(&self, project: &Project) -> Option<String> {
        origin(project).user
    }
}

/// A caller that is nobody in particular.
fn caller(source: Source, client: ClientPaths) -> Caller {
    Caller {
        is_agent: false,
        session: None,
        source,
        is_main_agent: false,
        deadline: None,
        may_run_checks: true,
        clock: now,
        origin,
        variables: || env::vars_os().collect(),
        is_clients_variable: claude::is_withheld,
        find_skill: Box::new(move |project, query| skills::facts(query, project, &client)),
        tool_files: [&claude::TOOL_FILES[..], &ralph::TOOL_FILES].concat(),
        on_check: Box::new(|_| ()),
    }
}

pub fn current_directory() -> Result<PathBuf> {
    env::current_dir().map_err(|error| {
        Error::new(format!("the current directory cannot be read: {error}"))
            .hint("if it was deleted, `cd` to the project")
    })
}

/// Who set off the job, on GitHub, GitLab, Buildkite, CircleCI and Azure.
const CI_USER: [&str; 5] = [
    "GITHUB_ACTOR",
    "GITLAB_USER_EMAIL",
    "BUILDKITE_BUILD_CREATOR_EMAIL",
    "CIRCLE_USERNAME",
    "BUILD_REQUESTEDFOREMAIL",
];
const LOGIN: [&str; 3] = ["USER", "LOGNAME", "USERNAME"];
/// A pull request's own branch comes before the ref that the job was given.
const CI_BRANCH: [&str; 10] = [
    "GITHUB_HEAD_REF",
    "GITHUB_REF",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
    "CI_COMMIT_BRANCH",
    "BUILDKITE_BRANCH",
    "CIRCLE_BRANCH",
    "SYSTEM_PULLREQUEST_SOURCEBRANCH",
    "BUILD_SOURCEBRANCH",
    "BITBUCKET_BRANCH",
    "BRANCH_NAME",
];

/// Who is recorded as having started a run, and where. A CI job's clone is detached and has no user.
fn origin(project: &Project) -> Origin {
    let git = workspace::origin::from_git(project);
    let ci_branch = || {
        let name = CI_BRANCH.into_iter().find_map(variable)?;
        let branch = name.strip_prefix("refs/heads/").unwrap_or(&name);
        (!branch.starts_with("refs/")).then(|| branch.to_owned())
    };
    Origin {
        user: variable("PIPELINE_USER").or(git.user).or_else(|| CI_USER.into_iter().chain(LOGIN).find_map(variable)),
        branch: git.branch.or_else(ci_branch),
        ..git
    }
}
