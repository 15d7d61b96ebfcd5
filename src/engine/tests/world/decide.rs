//! What `app` does for a rule: load its state, answer its needs, and save its changes.

use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::repository::MAIN;
use super::tools::Tool;
use super::{CHECK_TIME, LIST, SKILL, World};
use crate::engine::facts::{Facts, Need, SkillFacts};
use crate::engine::jobs::CheckJob;
use crate::engine::{self, Break, Context, Situation, State};
use crate::error::Result;
use crate::model::event::{Actor, Source, Stamp};
use crate::model::live::{LiveRun, Location, Mode, Place};
use crate::model::run::{Origin, RunStatus};
use crate::model::verdict::{CheckResult, Outcome};

/// Far more than any rule needs, so that one that asks without end fails and does not hang.
const MOST_NEEDS: usize = 500;

/// How an input arrives.
#[derive(Clone, Copy, PartialEq)]
pub enum Channel {
    Command,
    /// An event that leaves time for checks.
    Hook,
    QuickHook,
}

/// Which runs are loaded, besides the caller's own and the tree's that have no owner.
#[derive(Clone, Copy, Default)]
pub struct Query {
    pub others: bool,
    pub execs: bool,
    pub latest: bool,
    /// Those that follow this tree's list, wherever they are.
    pub list: bool,
    /// A place in `World::runs`.
    pub named: Option<usize>,
}

impl World {
    pub(super) fn decide<T>(
        &mut self,
        channel: Channel,
        query: Query,
        rule: impl Fn(&mut State, &Context) -> engine::Result<T>,
    ) -> Result<T> {
        let (keys, before) = self.load(query);
        let lists: Vec<_> = self.active_keys().filter_map(|key| self.runs[key].task_file()).collect();
        let situation = self.situation(channel);
        let source = if channel == Channel::Command { Source::Cli } else { Source::Hook };
        let actor = self.session.map_or(Actor::Terminal, |session| Actor::Agent(Some(session)));
        let id_seed = Uuid::new_v5(&Uuid::nil(), self.runs.len().to_string().as_bytes());
        let mut facts = Facts::default();
        facts.asked_at = Some(self.now);
        for _ in 0..MOST_NEEDS {
            let cx = Context::new(&facts, Stamp::new(self.now, source, actor), &situation, &lists, id_seed);
            match engine::apply(&before, &cx, &rule) {
                Ok((after, decision)) => {
                    self.notices.extend(cx.into_notices());
                    self.save(&keys, &before, after);
                    return Ok(decision);
                }
                Err(Break::Refused(error)) => return Err(error),
                Err(Break::Needs(need)) => {
                    let runs_checks = matches!(*need, Need::Checks(_));
                    assert!(situation.may_run_checks || !runs_checks, "a quick event asked for checks");
                    self.answer(*need, &mut facts);
                }
            }
        }
        panic!("the rule keeps asking for facts");
    }

    #[expect(clippy::field_reassign_with_default, reason = "whatever else a situation holds keeps its default")]
    fn situation(&self, channel: Channel) -> Situation {
        let mut situation = Situation::default();
        situation.place = Place { tree: self.tree.clone(), root: PathBuf::new() };
        situation.main_checkout = (self.tree != Path::new(MAIN)).then(|| MAIN.into());
        situation.is_main_agent_here = channel != Channel::Command;
        situation.may_run_checks = channel != Channel::QuickHook;
        situation
    }

    fn answer(&mut self, need: Need, facts: &mut Facts) {
        match need {
            Need::Origin => {
                let commit = Some(self.repository.trees[&self.tree].head.to_string());
                facts.origin = Some(Origin { user: Some("dev".to_owned()), commit, ..Origin::default() });
            }
            Need::Settings(place) => drop(facts.settings.insert(place, Ok(self.settings.clone()))),
            Need::Skill(query) => {
                let skill = (query.name == SKILL).then(|| self.skill_facts());
                facts.skills.insert(query, Ok(skill));
            }
            Need::TaskList(path) => {
                let list = self.repository.task_list(&path);
                facts.missing_lists.extend(list.is_err().then(|| path.clone()));
                facts.task_lists.insert(path, list);
            }
            Need::FailedFiles(key) => {
                facts.failed_files.insert(key, self.failed_files.get(&key).cloned().unwrap_or_default());
            }
            Need::LastFailure(key @ (check, before)) => {
                let mut results = self.runs.iter().flat_map(|live| &live.run.checks).map(|record| &record.result);
                let last = results.rfind(|result| result.check_hash == Some(check) && result.started_at <= before);
                let failed_on = last.filter(|last| last.outcome.blocks()).and_then(|last| last.tree.clone());
                facts.last_failures.insert(key, failed_on.map(|tree| tree.snapshot));
            }
            Need::Cost(run) => drop(facts.costs.insert(run, self.costs.get(&run).copied().unwrap_or_default())),
            Need::Snapshot(query) => {
                let snapshot = self.repository.snapshot(&query.scope.place.tree, &query.scope.left_out);
                facts.snapshots.insert(query, snapshot);
            }
            Need::Diff(query) => {
                let changes = self.repository.diff(&query.from, &query.to, &query.scope.left_out);
                facts.diffs.insert(query, Ok(changes));
            }
            Need::Checks(batch) => {
                let results = batch.jobs.iter().map(|job| self.run_check(job, &batch.scope.place.tree)).collect();
                facts.add_round(batch, results);
            }
        }
    }

    pub(super) fn skill_facts(&self) -> SkillFacts {
        let validation = self.validation();
        SkillFacts { file: validation.directory.join("SKILL.md"), validation: Ok(Some(validation)) }
    }

    fn run_check(&mut self, job: &CheckJob, tree: &Path) -> CheckResult {
        if job.is_skipped() {
            return job.result(Outcome::Skipped, self.now);
        }
        let tool = Tool::of(&job.check);
        let given: Vec<_> = job.files().map(|path| path.display().to_string()).collect();
        self.executed.push(format!("{tool} {}", given.join(" ")).trim_end().to_owned());
        let files = self.repository.files_mut(tree);
        let outcome = if tool.passes(files, &given) { Outcome::Passed } else { Outcome::Failed };
        tool.rewrite(files, self.executed.len());
        let result = CheckResult { duration_ms: CHECK_TIME, ..job.result(outcome, self.now) };
        self.wait(CHECK_TIME);
        result
    }

    fn active_keys(&self) -> impl Iterator<Item = usize> {
        (0..self.runs.len()).filter(|&key| {
            let live = &self.runs[key];
            let is_abandoned = live.run.status == RunStatus::Running && live.run.has_expired(self.now);
            self.active[key] && (live.is_owned_by(self.session) || (live.place.tree == self.tree && !is_abandoned))
        })
    }

    /// The state, and the place in `runs` of each of its runs.
    fn load(&self, query: Query) -> (Vec<usize>, State) {
        let is_wanted = |live: &LiveRun| match live.state.mode {
            Mode::LoneExec => query.execs,
            _ => query.others || live.owner.is_none() || live.is_owned_by(self.session),
        };
        let here = (0..self.runs.len()).filter(|&key| query.latest && self.runs[key].place.tree == self.tree);
        let latest = here.max_by_key(|&key| {
            let live = &self.runs[key];
            (live.state.mode != Mode::LoneExec, live.is_owned_by(self.session), live.run.updated_at)
        });
        let mut keys: Vec<_> = self.active_keys().filter(|&key| is_wanted(&self.runs[key])).collect();
        let follows_list = |&key: &usize| self.active[key] && self.runs[key].task_file() == Some(self.tree.join(LIST));
        keys.extend((0..self.runs.len()).filter(|_| query.list).filter(follows_list));
        keys.extend(latest.into_iter().chain(query.named));
        keys.sort_unstable();
        keys.dedup();

        let runs: Vec<_> = keys.iter().map(|&key| self.as_loaded(key)).collect();
        let ids = runs.iter().filter_map(|live| live.owner.as_deref()).chain(self.session);
        let sessions = ids.map(|id| (id.to_owned(), self.sessions.get(id).cloned().unwrap_or_default())).collect();
        let index_of = |key: Option<usize>| keys.iter().position(|known| Some(*known) == key);
        let state =
            State { runs, sessions, named: index_of(query.named), latest: index_of(latest), ..State::default() };
        (keys, state)
    }

    fn as_loaded(&self, key: usize) -> LiveRun {
        let mut live = self.runs[key].clone();
        live.run.events.clear();
        live.run.checks.clear();
        live.run.apply_expiry(self.now);
        let exists = self.repository.trees.contains_key(&live.place.tree);
        live.location = if exists { Location::SameRepository } else { Location::Gone };
        live
    }

    fn save(&mut self, keys: &[usize], before: &State, after: State) {
        self.sessions.extend(after.sessions);
        for (index, mut live) in after.runs.into_iter().enumerate() {
            if before.runs.get(index) == Some(&live) {
                continue;
            }
            self.failed_files.extend(std::mem::take(&mut live.failed_files));
            // Each input is a new process, which knows only what was stored.
            live.state = serde_json::from_str(&serde_json::to_string(&live.state).unwrap()).unwrap();
            let is_active = live.is_active(self.now);
            let Some(&key) = keys.get(index) else {
                self.active.push(is_active);
                self.runs.push(live);
                continue;
            };
            live.run.events.splice(..0, self.runs[key].run.events.drain(..));
            live.run.checks.splice(..0, self.runs[key].run.checks.drain(..));
            self.active[key] = is_active;
            self.runs[key] = live;
        }
    }
}
