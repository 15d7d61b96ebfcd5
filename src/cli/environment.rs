//! Everything that the process takes from its environment, read in one place.

use std::env;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use crate::app::{self, Caller, Tracker};
use crate::claude::ClientPaths;
use crate::error::{Error, Result};
use crate::model::event::Source;
use crate::model::run::Origin;
use crate::model::time::Timestamp;
use crate::store::Store;
use crate::workspace::{self, Project};

/// A variable's value. Set and empty counts as unset.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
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
    pub home: Option<PathBuf>,
    pub client: ClientPaths,
}

impl Environment {
    pub fn new(database: Option<PathBuf>) -> Self {
        let path = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let home = path("HOME").or_else(|| path("USERPROFILE"));
        Self {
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

    /// For a command typed here, by a person or by the agent of a session.
    pub fn tracker(&self) -> Result<Tracker> {
        let mut tracker = self.tracker_in(&current_directory()?, variable("CLAUDE_CODE_SESSION_ID"), Source::Cli);
        if std::io::stderr().is_terminal() {
            tracker.caller.on_check = Box::new(|name| super::remark(format_args!("Checking: {name}")));
        }
        Ok(tracker)
    }

    pub fn tracker_in(&self, directory: &Path, session: Option<String>, source: Source) -> Tracker {
        let project = Project::locate(directory, self.home.as_deref());
        let caller = Caller {
            session,
            source,
            home: self.home.clone(),
            client: ClientPaths { cwd: Some(directory.to_owned()), ..self.client.clone() },
            clock: now,
            origin,
            variables: || env::vars_os().collect(),
            deadline: None,
            on_check: Box::new(|_| ()),
        };
        let history = self.history_path_of(&project);
        Tracker::new(project, history, caller)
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
        Store::open(&self.history_path()?)
    }

    pub fn user(&self, project: &Project) -> Option<String> {
        origin(project).user
    }
}

fn current_directory() -> Result<PathBuf> {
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
