//! The commands that record a run, steer it, or say where it stands. `run` is the start of an id, from `--run`.

use std::path::{Path, PathBuf};

use super::{FileUse, Query, Tracker};
use crate::checks::Environment;
use crate::engine::approvals::{self, Ruling};
use crate::engine::exec;
use crate::engine::jobs;
use crate::engine::moved::Moved;
use crate::engine::overview::{self, Overview};
use crate::engine::pauses::{self, Resumed};
use crate::engine::start::{self, Start, Started};
use crate::engine::steps::{self, Transition};
use crate::engine::transition::Notes;
use crate::engine::{task_commands, tasks, trial, turn_runs};
use crate::error::{Error, Result};
use crate::model::id::RunId;
use crate::model::live::{LiveRun, Mode};
use crate::model::run::{Evidence, Run};
use crate::model::text::relative_path;
use crate::model::verdict::{Phase, Verdict};
use crate::os;
use crate::store::Detail;
use crate::workspace;

fn for_command(run: Option<&str>) -> Query<'_> {
    Query { others: true, latest: run.is_none(), named: run, ..Query::default() }
}

impl Tracker {
    pub fn start(&mut self, pipeline: &str, request: &Start) -> Result<Started> {
        let query = Query { file: FileUse::TakeOver, ..Query::default() };
        self.decide(&query, |state, cx| start::pipeline(state, pipeline, request, cx))
    }

    pub fn start_tasks(&mut self, file: &Path, request: &Start) -> Result<Started> {
        // The list's own message about a missing file is the more helpful one.
        let path = os::real_path(file).or_else(|_| workspace::tasks::require(file).map(|_| file.to_owned()))?;
        let query = Query { others: true, list: Some(&path), ..Query::default() };
        self.decide(&query, |state, cx| tasks::start(state, &path, request, cx))
    }

    pub fn transition(&mut self, run: Option<&str>, request: &Transition) -> Result<Moved> {
        let query =
            Query { execs: request.evidence == Evidence::Executed, step: Some(request.step), ..for_command(run) };
        self.decide(&query, |state, cx| steps::transition(state, request, cx))
    }

    pub fn defer(&mut self, run: Option<&str>, task: &str, reason: &str) -> Result<Moved> {
        self.decide(&for_command(run), |state, cx| task_commands::defer(state, task, reason, cx))
    }

    pub fn begin_exec(&mut self, run: Option<&str>, step: &str, notes: &Notes) -> Result<RunId> {
        let query = Query { execs: true, latest: false, ..for_command(run) };
        let begun = self.decide(&query, |state, cx| exec::begin(state, step, notes, cx))?;
        begun.obstacle.map_or(Ok(begun.live.run.run_id), |obstacle| Err(obstacle.error(&begun.live, begun.position)))
    }

    /// For a command. Checks run without the session's variables, and the agent writes what they run.
    pub fn approve(&mut self, run: Option<&str>, ruling: &Ruling) -> Result<Moved> {
        let variables = (self.caller.variables)();
        let is_in_check =
            Environment { variables: &variables, is_clients: self.caller.is_clients_variable }.depth() > 0;
        if self.caller.is_agent || is_in_check {
            let place = if is_in_check { "a check" } else { "an agent's shell" };
            return Err(Error::new(format!("only a person approves a step, and this is {place}"))
                .hint("end your turn; a person can run this in a terminal, or type `/approve` in Claude Code"));
        }
        self.decide(&for_command(run), |state, cx| approvals::rule(state, ruling, cx))
    }

    /// For a prompt in an attended session.
    pub fn approve_in_session(&mut self, ruling: &Ruling) -> Result<Moved> {
        self.decide(&for_command(None), |state, cx| approvals::rule(state, ruling, cx))
    }

    pub fn pause(&mut self, run: Option<&str>, reason: Option<&str>) -> Result<LiveRun> {
        self.decide(&for_command(run), |state, cx| pauses::pause(state, reason, cx))
    }

    pub fn resume(&mut self, run: Option<&str>, reason: Option<&str>) -> Result<Resumed> {
        self.decide(&for_command(run), |state, cx| pauses::resume(state, reason, cx))
    }

    pub fn cancel(&mut self, run: Option<&str>, reason: Option<&str>) -> Result<LiveRun> {
        self.decide(&for_command(run), |state, cx| pauses::cancel(state, reason, cx))
    }

    pub(super) fn overview(&mut self, run: Option<&str>) -> Result<Option<Overview>> {
        let query = Query { execs: true, file: FileUse::TakeOver, ..for_command(run) };
        let (overview, loaded) = self.look(&query, overview::overview)?;
        let is_stale_mirror = |shown: &Overview| run.is_none() && shown.live.state.mode == Mode::HandWritten;
        match loaded.unreadable_file() {
            Some(error) if overview.as_ref().is_none_or(is_stale_mirror) => Err(error.clone()),
            _ => Ok(overview),
        }
    }

    /// Runs the project's checks, and keeps the result as a run. `None` if it has none.
    pub fn record_checks(&mut self) -> Result<Option<(Run, Verdict)>> {
        self.decide(&Query::default(), turn_runs::record_checks)
    }

    /// Runs the named checks, or the project's, and records nothing. `files` are absolute.
    /// `None` if nothing has that name.
    pub fn try_checks(&mut self, name: Option<&str>, phase: Phase, files: &[PathBuf]) -> Result<Option<Verdict>> {
        let files: Vec<_> = files.iter().map(|file| relative_path(file, &self.project.tree)).collect();
        let (plan, _) = self.look(&for_command(None), |state, cx| trial::plan(state, name, phase, &files, cx))?;
        let Some(trial) = plan else { return Ok(None) };
        let settings = workspace::settings::load(&self.project_at(&trial.place))?;
        let results = self.run_checks(&trial.place, &settings, &trial.jobs, phase);
        let mut verdict = jobs::verdict(trial.jobs.iter().zip(&results));
        verdict.add_failure(trial.failure);
        Ok(Some(verdict))
    }

    /// The session's outermost open run, without its attempts. The status line asks on every message, so this reads little.
    pub fn glance(&mut self) -> Result<Option<LiveRun>> {
        self.open()?;
        let Some((store, session)) = self.store.as_ref().zip(self.caller.session.as_deref()) else { return Ok(None) };
        let now = (self.caller.clock)();
        store.snapshot(|| {
            let mut own = store.active_runs(&self.tree_names(), Some(session), now)?;
            own.retain(|row| row.owner.as_deref() == Some(session) && row.state.mode.takes_commands());
            own.sort_by_key(|row| {
                (row.state.pause.is_some(), row.state.mode.is_looping(), row.state.mode != Mode::Skill)
            });
            for row in own.into_iter().rev() {
                let live = self.live_run(store.load(row.key, Detail::Steps)?, Some(row), now);
                if live.is_open(now) {
                    return Ok(Some(live));
                }
            }
            Ok(None)
        })
    }
}
