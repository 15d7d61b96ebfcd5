//! Moving a step, as `step` and `exec` do.

use super::claims::{self, Claim, Failure};
use super::order::{self, Obstacle};
use super::ownership::{self, Reach};
use super::success::{self, Recheck, Which};
use super::transition::{Action, Notes};
use super::{Context, Result, State, approvals, gates, lifecycle, snapshots, task_commands};
use crate::error::{Error, nearest};
use crate::model::live::{LiveRun, Mode, PauseCause, Worker};
use crate::model::run::{Evidence, Run, RunKind, RunStatus, Step, StepStatus};
use crate::model::settings::StepSettings;

const LONE_PIPELINE: &str = "exec";

/// Its texts are masked.
pub struct Transition<'a> {
    pub step: &'a str,
    pub action: Action,
    pub evidence: Evidence,
    pub notes: Notes,
}

/// What a transition did.
#[derive(Debug)]
pub struct Moved {
    pub live: LiveRun,
    pub position: usize,
    /// The step had that status already.
    pub repeated: bool,
    /// Its checks ran, and passed.
    pub checked: bool,
    /// Of this step, or of completed ones whose checks no longer hold.
    pub failures: Vec<Failure>,
    /// Why the run was paused instead of being checked.
    pub needs_person: Option<String>,
    /// Why it did not move: something has been recorded against the steps that it needs.
    pub obstacle: Option<Obstacle>,
    /// For an agent in a task loop: what it is to do now.
    pub next: Option<String>,
}

impl Moved {
    pub(super) fn new(live: &LiveRun, position: usize) -> Self {
        Self {
            live: live.clone(),
            position,
            repeated: false,
            checked: false,
            failures: Vec::new(),
            needs_person: None,
            obstacle: None,
            next: None,
        }
    }

    /// An error throws the call's changes away, so what checks have shown comes back as a decision.
    pub(super) fn refused(live: &LiveRun, position: usize, obstacle: Obstacle) -> Result<Self> {
        if matches!(obstacle, Obstacle::Unmet(_)) && live.run.checks.is_empty() {
            return Err(obstacle.error(live, position).into());
        }
        Ok(Self { obstacle: Some(obstacle), ..Self::new(live, position) })
    }

    /// Such as "test: completed (2.1s), checks passed. Run 7f3a9c21 (release, 1/3 steps)".
    pub fn outcome(&self) -> String {
        let run = &self.live.run;
        let step = &run.steps[self.position];
        let last = step.attempts.last();
        let already = if self.repeated { "already " } else { "" };
        let took = last.and_then(|attempt| attempt.duration_ms).map(|duration| format!(" ({duration})"));
        let checked = if self.checked { ", checks passed" } else { "" };
        let condition = if run.status == RunStatus::Running { String::new() } else { format!(", {}", run.condition()) };
        let ruling = last.filter(|attempt| attempt.evidence == Some(Evidence::Approved));
        let by = ruling.and_then(|attempt| attempt.decided_by.as_ref()).map(|user| format!(" by {user}"));
        let status = match step.status {
            StepStatus::Completed if ruling.is_some() => "approved",
            StepStatus::Failed if ruling.is_some() => "rejected",
            // No other command leaves a step pending.
            StepStatus::Pending => "deferred",
            status => status.as_str(),
        };
        let details = by.or(took).unwrap_or_default();
        format!("{}: {already}{status}{details}{checked}. Run {}{condition}", step.name, run.headline())
    }

    pub(super) fn after(mut self, recheck: Option<Recheck>, live: &LiveRun) -> Self {
        match recheck {
            Some(Recheck::Failed(failures)) => self.failures.extend(failures),
            Some(Recheck::NeedsPerson(reason)) => self.needs_person = Some(reason),
            _ => {}
        }
        Self { live: live.clone(), ..self }
    }
}

fn has_step(live: &LiveRun, step: &str) -> bool {
    live.run.kind != RunKind::Tasks && live.state.mode != Mode::Turn && live.run.position(step).is_some()
}

fn step_position(run: &Run, step: &str) -> Result<usize, Error> {
    if run.kind == RunKind::Tasks {
        let message = format!("run {} follows a task list, and only the list moves its tasks", run.headline());
        return Err(
            Error::new(message).hint("tick the task's box in the list, or begin a pipeline with `pipeline start`")
        );
    }
    run.step_named(step)
}

pub fn transition(state: &mut State, request: &Transition, cx: &Context) -> Result<Moved> {
    cx.facts.settings(&cx.here.place)?;
    let is_a_steps = state.named.is_none()
        && state
            .own(cx)
            .into_iter()
            .chain(state.open_here(cx, |_| true))
            .any(|index| has_step(&state[index], request.step));
    if request.evidence != Evidence::Executed
        && !is_a_steps
        && let Some(index) = task_commands::target(state, cx)?
    {
        return task_commands::transition(state, index, request, cx);
    }
    let index = target(state, request, cx)?;
    let position = step_position(&state[index].run, request.step)?;
    approvals::refuse_command(&state[index], position, request.action, cx)?;
    if request.evidence == Evidence::Executed && end_late_exec(&mut state[index], position, request, cx)? {
        return Ok(Moved::new(&state[index], position));
    }
    let repeated = state[index].run.steps[position].status == request.action.target();
    let revives = !repeated || request.action == Action::Start || state[index].run.status == RunStatus::Cancelled;
    if revives && !state[index].is_open(cx.now()) {
        lifecycle::reopen(&mut state[index], cx.stamp)?;
    }
    if !repeated {
        ownership::claim(state, index, cx);
        state[index].state.closed_by = Some(position);
    }
    let live = &mut state[index];
    ownership::follow_command(live, cx)?;
    // A command that has run is recorded, whatever it did to the files.
    let must_be_in_order =
        request.evidence != Evidence::Executed && matches!(request.action, Action::Start | Action::Complete);
    if !repeated
        && must_be_in_order
        && let Some(obstacle) = order::obstacle(live, position, cx)?
    {
        approvals::follow(false, live, cx)?;
        return Moved::refused(live, position, obstacle);
    }
    if !repeated {
        approvals::end_wait(live, "another step has moved", cx.stamp);
    }
    let was_killed = live.is_executing(position) && request.evidence != Evidence::Executed;
    let attempt = live.run.steps[position].attempts.len().saturating_sub(1);
    let moved = Moved { repeated, ..move_step(live, position, request, cx)? };
    if request.evidence == Evidence::Executed {
        snapshots::attach_to_ended_attempts(live, cx)?;
    }
    if was_killed {
        live.run.steps[position].attempts[attempt].duration_ms = None;
    }
    if !revives && !live.is_open(cx.now()) && live.run.status != RunStatus::Succeeded {
        return Ok(moved);
    }
    let says_done_again = repeated && request.action == Action::Complete && !success::is_done(live);
    let recheck = if says_done_again {
        let recheck = success::recheck(live, Which::Step(position), true, cx)?;
        approvals::follow(false, live, cx)?;
        Some(recheck)
    } else {
        success::finish(live, cx)?
    };
    if request.action == Action::Complete && live.state.mode == Mode::LoneExec {
        retire_failed_execs(state, request.step, cx);
    }
    let live = &state[index];
    let next = (live.state.pause == Some(PauseCause::Approval)).then(|| live.way_out());
    Ok(Moved { next, ..moved }.after(recheck, live))
}

fn move_step(live: &mut LiveRun, position: usize, request: &Transition, cx: &Context) -> Result<Moved> {
    let notes = request.notes.clone();
    match request.action {
        Action::Start => gates::begin_attempt(live, position, None, notes, cx)?,
        Action::Complete if live.run.steps[position].status != StepStatus::Completed => {
            let claim = Claim { positions: vec![position], evidence: request.evidence, notes };
            // The command has ended, so the step is Stop's to check if it stays open.
            live.state.gates.entry(position).and_modify(|gate| drop(gate.worker.take_if(|one| *one == Worker::Exec)));
            let judgement = match claims::judge(live, &claim, cx)? {
                Ok(judgement) => judgement,
                Err(reason) => return Ok(Moved { needs_person: Some(reason), ..Moved::new(live, position) }),
            };
            let checked = judgement.verdict.passed && judgement.verdict.saw_anything();
            let failures = claims::conclude(live, &claim, judgement, cx)?.into_iter().collect();
            return Ok(Moved { checked, failures, ..Moved::new(live, position) });
        }
        action => {
            let stamp = if action == Action::Skip { cx.signed_stamp()? } else { cx.stamp };
            live.run.apply(position, action, request.evidence, notes, stamp)?;
            live.state.gates.entry(position).and_modify(|gate| gate.idle_pass = None);
        }
    }
    Ok(Moved::new(live, position))
}

/// The run that the command means. Once checks have run for one, it stays that one, whatever has happened meanwhile.
fn target(state: &State, request: &Transition, cx: &Context) -> Result<usize, Error> {
    if let Some(index) = ownership::named(state)? {
        return Ok(index);
    }
    if let Some(index) = cx.facts.checked_runs().next().and_then(|id| state.position_of(id)) {
        let run = &state[index].run;
        if matches!(run.status, RunStatus::Cancelled | RunStatus::Abandoned) {
            let message = format!("run {} closed while the checks ran; it is {}", run.run_id.short(), run.condition());
            return Err(Error::new(message).hint("`pipeline status` shows the current run"));
        }
        return Ok(index);
    }
    match ownership::choose(state, Reach::Free, |live| has_step(live, request.step), cx)? {
        Some(index) => Ok(index),
        None => without_open_run(state, request, cx),
    }
}

/// No open run has the step. That is harmless only if this is the command that closed the last run, again.
fn without_open_run(state: &State, request: &Transition, cx: &Context) -> Result<usize, Error> {
    if let Some(index) = ownership::just_closed(state, cx)
        && let Some(position) = state[index].state.closed_by
        && let step = &state[index].run.steps[position]
        && (step.name.as_str(), step.status) == (request.step, request.action.target())
        && matches!(state[index].run.status, RunStatus::Succeeded | RunStatus::Failed)
    {
        return Ok(index);
    }
    let nearest = match ownership::choose(state, Reach::Free, |live| live.run.kind == RunKind::Steps, cx)? {
        None => ownership::choose(state, Reach::Free, |_| true, cx)?,
        found => found,
    };
    match nearest.map(|index| step_position(&state[index].run, request.step)) {
        Some(Err(error)) => Err(error),
        _ => Err(ownership::no_run(state, cx)),
    }
}

/// Starts the step for `exec`, in the open run that has it or else in a run of its own.
pub fn begin_exec(state: &mut State, step: &str, notes: &Notes, cx: &Context) -> Result<Moved> {
    cx.facts.settings(&cx.here.place)?;
    let found = match ownership::named(state)? {
        Some(index) => Some(index),
        None => ownership::choose(state, Reach::Free, |live| has_step(live, step), cx)?,
    };
    let index = found.map_or_else(|| lone_run(state, step, cx), Ok)?;
    let position = step_position(&state[index].run, step)?;
    approvals::refuse_command(&state[index], position, Action::Start, cx)?;
    if state[index].holds_session() {
        let LiveRun { run, .. } = &state[index];
        let message = format!("nothing was run, as run {} is {}", run.headline(), run.condition());
        return Err(Error::new(message).hint(state[index].way_out()).into());
    }
    if !state[index].is_open(cx.now()) {
        lifecycle::reopen(&mut state[index], cx.stamp)?;
    }
    ownership::claim(state, index, cx);
    let live = &mut state[index];
    ownership::follow_command(live, cx)?;
    if live.place.tree != cx.tree() && snapshots::takes_snapshots(live) {
        let message = format!("nothing was run, as run {} is about another work tree's files", live.run.headline());
        return Err(Error::new(message).hint(format!("run this in {}", live.place.tree.display())).into());
    }
    if let Some(obstacle) = order::obstacle(live, position, cx)? {
        approvals::follow(false, live, cx)?;
        return Moved::refused(live, position, obstacle);
    }
    approvals::end_wait(live, "another step has moved", cx.stamp);
    gates::begin_attempt(live, position, Some(Worker::Exec), notes.clone(), cx)?;
    lifecycle::update_status(live, cx.stamp);
    Ok(Moved::new(live, position))
}

fn is_failed_exec(live: &LiveRun, step: &str) -> bool {
    live.state.mode == Mode::LoneExec && live.run.status == RunStatus::Failed && has_step(live, step)
}

/// The caller's last `exec` of this step if it failed, so that a retry is a second attempt; else a new run.
fn lone_run(state: &mut State, step: &str, cx: &Context) -> Result<usize> {
    let settings = cx.facts.settings(&cx.here.place)?;
    let is_declared = settings.pipelines.values().flat_map(|pipeline| &pipeline.steps).any(|one| one.name == step);
    let is_meant = |one: &StepSettings| one.name == step || (!is_declared && is_slip_for(step, &one.name));
    if let Some(error) = order::outside_its_run(state, is_meant, cx)? {
        return Err(error.at("nothing was run").into());
    }
    let pipelines = state.open_here(cx, |live| live.state.mode.is_pipeline());
    let names = pipelines.iter().flat_map(|&index| &state[index].run.steps).map(|step| step.name.as_str());
    if let Some(meant) = nearest(step, names).filter(|near| *near != step) {
        cx.notice(format!(
            "No open run has a step \"{step}\", so it was recorded on its own. Did you mean \"{meant}\"?"
        ));
    }
    let failed = state.open_here(cx, |live| live.owner.as_deref() == cx.session() && is_failed_exec(live, step));
    if let Some(&index) = failed.last() {
        return Ok(index);
    }
    let run = Run::begin(cx.new_id(), RunKind::Steps, LONE_PIPELINE, vec![Step::pending(step, false)], cx.stamp);
    state.add(run, Mode::LoneExec, cx)
}

/// Differs only by letter case and one slip of a finger.
fn is_slip_for(typed: &str, name: &str) -> bool {
    strsim::damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()) <= usize::from(name.len() > 3)
}

/// A step that has now passed no longer stands failed in this tree, whoever saw it fail.
fn retire_failed_execs(state: &mut State, step: &str, cx: &Context) {
    for index in state.select(|live| live.place.tree == cx.tree() && is_failed_exec(live, step)) {
        state[index].state.retired = true;
    }
}

/// A command can outlast its run. If that only expired, it was not idle after all. If it was cancelled or superseded,
/// the attempt ends and the run stays closed. Returns whether the attempt has been dealt with.
fn end_late_exec(live: &mut LiveRun, position: usize, request: &Transition, cx: &Context) -> Result<bool> {
    let run = &mut live.run;
    if run.status == RunStatus::Abandoned && run.has_expired(cx.now()) {
        run.status = RunStatus::Running;
        run.reason = None;
        run.ended_at = None;
        run.expires_at = None;
    }
    if !matches!(run.status, RunStatus::Abandoned | RunStatus::Cancelled) {
        return Ok(false);
    }
    let mut notes = request.notes.clone();
    let mut action = request.action;
    if action == Action::Complete && gates::note(live, position, cx)? {
        action = Action::Skip;
        notes.reason = Some("the run closed before its checks ran".to_owned());
    }
    live.run.record(position, action, request.evidence, notes, cx.stamp);
    Ok(true)
}
