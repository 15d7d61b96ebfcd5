//! Skills: refusing one that lacks its prerequisites, and starting its step when it loads.

use std::path::Path;

use super::facts::{Need, Scope, SkillFacts, SkillQuery};
use super::gates::{self, Guard};
use super::jobs::{self, Batch, BatchKey};
use super::transition::{Action, Notes};
use super::{Context, Result, State, approvals, claims, lifecycle, order, ownership, snapshots, success};
use crate::error::Error;
use crate::model::check::Gate;
use crate::model::event::{EventKind, Stamp};
use crate::model::live::{LiveRun, Mode, Worker};
use crate::model::run::{Evidence, Run, RunKind, Step, StepStatus};
use crate::model::settings::StepSettings;
use crate::model::snapshot::ObjectId;
use crate::model::text::one_line;
use crate::model::time::Timestamp;
use crate::model::verdict::{CheckRecord, Verdict};

/// A skill that an agent is about to load, or has loaded.
#[derive(Debug, Clone)]
pub struct Invocation {
    /// Its own name, which may not be the one that was used for it.
    pub name: String,
    /// Every name that it answers to.
    pub aliases: Vec<String>,
    /// `None` for one that is built in, or that cannot be found.
    pub skill: Option<SkillFacts>,
}

/// Why a skill may not start.
#[derive(Debug, Clone)]
pub enum Refusal {
    Prerequisites(Verdict),
    Unreadable(Error),
    /// Its step needs another that does not hold.
    OutOfOrder(Error),
}

fn gate_of(invocation: &Invocation, cx: &Context) -> Result<Result<Gate, Error>> {
    let settings = cx.facts.settings(&cx.here.place)?;
    let Some(skill) = &invocation.skill else { return Ok(Ok(Gate::default())) };
    Ok(Guard::of(Gate::default(), settings).with_skill(&skill.validation, settings).map(|guard| guard.gate))
}

/// Has the skill's prerequisites run. Their results are kept until it has loaded, which the person may yet refuse.
pub fn request(state: &mut State, invocation: &Invocation, cx: &Context) -> Result<Option<Refusal>> {
    let jobs = match gate_of(invocation, cx)? {
        Ok(gate) => gate.skill.as_ref().map(jobs::of_prerequisites).unwrap_or_default(),
        Err(error) => return Ok(Some(Refusal::Unreadable(error))),
    };
    if let Some(error) = out_of_order(state, invocation, cx)? {
        return Ok(Some(Refusal::OutOfOrder(error)));
    }
    if jobs.is_empty() {
        return Ok(None);
    }
    let Some(round) = cx.facts.rounds_of(BatchKey::Prerequisites).pop() else {
        let scope = Scope { place: cx.here.place.clone(), left_out: Default::default() };
        let snapshot = cx.facts.snapshot(scope.clone(), 0)?.clone().ok();
        return Err(Need::Checks(Batch { key: BatchKey::Prerequisites, scope, snapshot, jobs }).into());
    };
    let mut verdict = jobs::verdict(round.batch.jobs.iter().zip(&round.results));
    if let Some(snapshot) = &round.batch.snapshot {
        verdict.results = verdict.results.into_iter().map(|result| result.on(snapshot)).collect();
    }
    if !verdict.passed {
        return Ok(Some(Refusal::Prerequisites(verdict)));
    }
    if let Some(session) = cx.session() {
        state.session_mut(session).prerequisites.insert(invocation.name.clone(), verdict.results);
    }
    Ok(None)
}

fn out_of_order(state: &mut State, invocation: &Invocation, cx: &Context) -> Result<Option<Error>> {
    let Some((index, position)) = step_of(state, invocation, cx)? else {
        let names_it = |step: &StepSettings| step.skill.as_ref().is_some_and(|name| invocation.aliases.contains(name));
        return order::outside_its_run(state, names_it, cx);
    };
    let Some(obstacle) = order::obstacle(&mut state[index], position, cx)? else { return Ok(None) };
    approvals::follow(false, &mut state[index], cx)?;
    Ok(Some(obstacle.error(&state[index], position)))
}

/// Records that a skill was refused. In a pipeline its step stays as it was; alone, it is a run that failed at once.
pub fn deny(state: &mut State, invocation: &Invocation, refusal: &Refusal, cx: &Context) -> Result<()> {
    let (verdict, reason) = match refusal {
        Refusal::Prerequisites(verdict) => {
            (verdict.clone(), format!("prerequisite not met: {}", verdict.failed_names()))
        }
        Refusal::Unreadable(error) | Refusal::OutOfOrder(error) => {
            (Verdict { passed: false, results: Vec::new() }, one_line(&error.message, 300))
        }
    };
    if let Some((index, step)) = step_of(state, invocation, cx)? {
        let run = &mut state[index].run;
        run.checks.extend(verdict.results.into_iter().map(|result| CheckRecord { step, attempt: None, result }));
        run.log(EventKind::Denied, Some(step), Some(reason), cx.stamp);
        return Ok(());
    }
    let index = new_run(state, invocation, cx)?;
    let live = &mut state[index];
    let notes = Notes { errors: verdict.errors(), ..Notes::reason(&reason) };
    live.run.record(0, Action::Fail, verdict.evidence(Evidence::Claimed), notes, cx.stamp);
    claims::keep_results(live, 0, &verdict.results);
    live.run.log(EventKind::Denied, Some(0), Some(reason), cx.stamp);
    lifecycle::update_status(live, cx.stamp);
    live.state.retired = true;
    Ok(())
}

/// The step that names this skill, in the session's open run or in one that is free to take.
fn step_of(state: &State, invocation: &Invocation, cx: &Context) -> Result<Option<(usize, usize)>> {
    let is_ours = |live: &LiveRun| live.owner.is_none() || live.is_owned_by(cx.session());
    let mut runs = state.open_here(cx, |live| live.state.mode.is_pipeline() && is_ours(live));
    runs.sort_by_key(|&index| state[index].owner.is_some());
    for index in runs.into_iter().rev() {
        let run = &state[index].run;
        let settings = cx.facts.settings(&state[index].place)?;
        let names_it = |&position: &usize| {
            let skill = settings.step(&run.pipeline, &run.steps[position].name).and_then(|step| step.skill.as_ref());
            skill.is_some_and(|name| invocation.aliases.contains(name))
        };
        // One skill can serve several steps: it is for the one under way, else the first that is not done.
        let rank = |&position: &usize| match run.steps[position].status {
            StepStatus::InProgress => 0,
            StepStatus::Completed => 2,
            _ => 1,
        };
        if let Some(position) = (0..run.steps.len()).filter(names_it).min_by_key(rank) {
            return Ok(Some((index, position)));
        }
    }
    Ok(None)
}

fn new_run(state: &mut State, invocation: &Invocation, cx: &Context) -> Result<usize> {
    let steps = vec![Step::pending(&invocation.name, false)];
    state.add(Run::begin(cx.new_id(), RunKind::Skill, &invocation.name, steps, cx.stamp), Mode::Skill, cx)
}

fn file_of(invocation: &Invocation) -> Option<String> {
    invocation.skill.as_ref().map(|skill| skill.file.to_string_lossy().into_owned())
}

/// The skill's own run: the open one, or else a new one. `None` if it declares nothing to check.
fn own_run(state: &mut State, invocation: &Invocation, worker: &Worker, cx: &Context) -> Result<Option<usize>> {
    let gate = gate_of(invocation, cx)??;
    if gate.skill.is_none() && !gate.require_tests {
        return Ok(None);
    }
    let is_same = |live: &LiveRun| {
        let gate = live.gate(0).cloned().unwrap_or_default();
        // Subagents that load one skill side by side each answer for their own work.
        let is_another_agents =
            matches!((&gate.worker, worker), (Some(Worker::Subagent(a)), Worker::Subagent(b)) if a != b);
        let is_namesake = gate.skill_file.is_some() && gate.skill_file != file_of(invocation);
        live.run.pipeline == invocation.name && (live.is_paused() || !(is_another_agents || is_namesake))
    };
    let open =
        state.open_here(cx, |live| live.state.mode == Mode::Skill && live.is_owned_by(cx.session()) && is_same(live));
    if let Some(&index) = open.last() {
        return Ok(Some(index));
    }
    let index = new_run(state, invocation, cx)?;
    state[index].gate_mut(0).skill_file = file_of(invocation);
    gates::record_baseline(&mut state[index], cx)?;
    Ok(Some(index))
}

/// Starts the step that names the skill or, if the skill declares checks, a run of its own.
pub fn load(state: &mut State, invocation: &Invocation, worker: Worker, cx: &Context) -> Result<()> {
    if cx.session().is_none() {
        return Ok(());
    }
    let found = match step_of(state, invocation, cx)? {
        Some(found) => Some(found),
        None => own_run(state, invocation, &worker, cx)?.map(|index| (index, 0)),
    };
    found.map_or(Ok(()), |(index, position)| begin(state, index, position, invocation, worker, cx))
}

fn begin(
    state: &mut State,
    index: usize,
    position: usize,
    invocation: &Invocation,
    worker: Worker,
    cx: &Context,
) -> Result<()> {
    let Some(session) = cx.session() else { return Ok(()) };
    let prerequisites = state.session_mut(session).prerequisites.remove(&invocation.name).unwrap_or_default();
    ownership::claim(state, index, cx);
    let live = &mut state[index];
    if let Some(file) = file_of(invocation) {
        live.gate_mut(position).skill_file.get_or_insert(file);
    }
    approvals::end_wait(live, "another step has moved", cx.stamp);
    gates::begin_attempt(live, position, Some(worker), Notes::default(), cx)?;
    claims::keep_results(live, position, &prerequisites);
    lifecycle::update_status(live, cx.stamp);
    Ok(())
}

/// Keeps what `load_late` needs of the moment at which a skill loaded.
pub fn remember_unfound(state: &mut State, name: &str, cx: &Context) -> Result<()> {
    let Some(session) = cx.session() else { return Ok(()) };
    let unfound = &mut state.session_mut(session).unfound_skills;
    if !unfound.contains_key(name) && cx.facts.settings(&cx.here.place)?.skills.validation.enabled {
        let scope = Scope { place: cx.here.place.clone(), left_out: Default::default() };
        let snapshot = cx.facts.snapshot(scope, 0)?.as_ref().ok().map(|snapshot| snapshot.id.clone());
        unfound.insert(name.to_owned(), (cx.now(), snapshot));
    }
    Ok(())
}

/// Looks once more for the skills that were not found when they loaded, and starts those that have checks.
pub fn load_late(state: &mut State, cx: &Context) -> Result<()> {
    let Some(session) = cx.session() else { return Ok(()) };
    for (name, (at, snapshot)) in std::mem::take(&mut state.session_mut(session).unfound_skills) {
        let query = SkillQuery { place: cx.here.place.clone(), name: name.clone(), file: None };
        let Ok(Some(skill)) = cx.facts.skill(query)? else { continue };
        let invocation = Invocation { aliases: vec![name.clone()], name, skill: Some(skill.clone()) };
        match gate_of(&invocation, cx)? {
            Ok(gate) if gate.is_empty() => {}
            Ok(_) => start_from(state, &invocation, at, snapshot, cx)?,
            Err(error) => {
                cx.notice(format!("The skill {} was not checked: {error}", one_line(&invocation.name, 100)));
                deny(state, &invocation, &Refusal::Unreadable(error), cx)?;
            }
        }
    }
    Ok(())
}

/// Starts a skill's step as it would have started at that time, on that snapshot.
fn start_from(
    state: &mut State,
    invocation: &Invocation,
    at: Timestamp,
    snapshot: Option<ObjectId>,
    cx: &Context,
) -> Result<()> {
    let then = Context::new(cx.facts, Stamp { at, ..cx.stamp }, cx.here, cx.task_lists, cx.new_id().0);
    let found = match step_of(state, invocation, cx)? {
        Some(found) => Some(found),
        None => own_run(state, invocation, &Worker::Main, &then)?.map(|index| (index, 0)),
    };
    let Some((index, position)) = found else { return Ok(()) };
    let status = state[index].run.steps[position].status;
    // Passing checks must not complete a step that the agent has given up.
    if matches!(status, StepStatus::Failed | StepStatus::Skipped) {
        return Ok(());
    }
    begin(state, index, position, invocation, Worker::Main, if status == StepStatus::Pending { &then } else { cx })?;
    let live = &mut state[index];
    let checks = &mut live.state.checks;
    if checks.by_check.is_empty() && (checks.first_snapshot.is_none() || live.state.mode == Mode::Skill) {
        checks.first_snapshot = snapshot.clone();
    }
    if status == StepStatus::Pending {
        super::changes::set_start(live, position, snapshot.clone());
    }
    live.gate_mut(position).began_on = snapshot;
    Ok(())
}

/// Whether a forked skill of the session is waiting to learn its subagent.
pub fn awaits_fork(state: &State, cx: &Context) -> bool {
    let mut gates = state.own(cx).into_iter().flat_map(|index| state[index].state.gates.values());
    gates.any(|gate| gate.worker == Some(Worker::Fork))
}

/// Hands the step of the forked skill in `directory` to the subagent that turned out to be running it.
pub fn assign_fork(state: &mut State, directory: &Path, agent: &str, cx: &Context) {
    for index in state.own(cx) {
        let mut gates = state[index].state.gates.values_mut().filter(|gate| gate.worker == Some(Worker::Fork));
        if let Some(gate) =
            gates.find(|gate| gate.skill_file.as_deref().and_then(|file| Path::new(file).parent()) == Some(directory))
        {
            gate.worker = Some(Worker::Subagent(agent.to_owned()));
            return;
        }
    }
}

/// Completes the skills whose checks passed with no file changed, if that is still so.
pub(super) fn close_idle_steps(live: &mut LiveRun, cx: &Context) -> Result<()> {
    for (position, gate) in live.state.gates.clone() {
        let Some((at, evidence)) = gate.idle_pass.filter(|_| gate.worker.is_some() && !live.is_paused()) else {
            continue;
        };
        if !snapshots::is_unchanged_since(gate.began_on, live, cx)? {
            continue;
        }
        live.run.record(position, Action::Complete, evidence, Notes::reason("no file was changed"), cx.stamp);
        live.gate_mut(position).idle_pass = None;
        success::finish(live, cx)?;
        live.state.reported = !live.is_open(cx.now());
        let Some(attempt) = live.run.steps[position].attempts.last_mut() else { continue };
        attempt.waiting_ms = gate.waited_until_idle;
        attempt.paused_ms = gate.paused_until_idle;
        attempt.end_at(at);
        if live.state.mode == Mode::Skill && live.run.ended_at.is_some() {
            live.run.ended_at = attempt.ended_at;
            live.run.waiting_ms = attempt.waiting_ms;
            live.run.paused_ms = attempt.paused_ms;
        }
    }
    Ok(())
}

/// The skill that a step names, if it is installed. The default pipeline names some that a project may never have.
pub(super) fn installed_for<'a>(live: &LiveRun, position: usize, cx: &Context<'a>) -> Result<Option<&'a str>> {
    let step = cx.facts.settings(&live.place)?.step(&live.run.pipeline, &live.run.steps[position].name);
    let Some(name) = step.and_then(|step| step.skill.as_deref()) else { return Ok(None) };
    let query = SkillQuery { place: live.place.clone(), name: name.to_owned(), file: None };
    Ok(matches!(cx.facts.skill(query)?, Ok(Some(_))).then_some(name))
}
