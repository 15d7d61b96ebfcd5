//! Which checks guard a step, and whether they are still the ones that the run began with.

use super::facts::SkillQuery;
use super::limits::AttemptLimit;
use super::transition::{Action, Notes};
use super::{Context, Result, lifecycle, snapshots};
use crate::error::Error;
use crate::model::check::{Gate, Validation};
use crate::model::id::Fingerprint;
use crate::model::live::{LiveRun, Mode, PauseCause, Place, Worker};
use crate::model::run::{Evidence, RunKind, StepStatus};
use crate::model::settings::Settings;
use crate::model::snapshot::Baseline;

/// A step's checks, and how often it may fail them.
#[derive(Debug, Clone)]
pub struct Guard {
    pub gate: Gate,
    pub limit: AttemptLimit,
}

impl Guard {
    pub fn of(gate: Gate, settings: &Settings) -> Self {
        Self { gate, limit: AttemptLimit::of(&settings.limits) }
    }

    pub fn of_tasks(settings: &Settings) -> Self {
        let checks = settings.tasks.checks.as_ref().unwrap_or(&settings.checks);
        Self::of(Gate { checks: checks.clone(), ..Gate::default() }, settings)
    }

    pub fn of_project(settings: &Settings) -> Self {
        Self::of(Gate { checks: settings.checks.clone(), ..Gate::default() }, settings)
    }

    /// Adds what a skill brings. `validation` is its block, if it has one.
    pub fn with_skill(
        mut self,
        validation: &Result<Option<Validation>, Error>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let rules = &settings.skills.validation;
        if !rules.enabled {
            return Ok(self);
        }
        self.gate.skill = validation.clone()?;
        self.gate.require_tests = rules.require_tests_for_code_gen;
        if self.gate.skill.is_some() || self.gate.require_tests {
            let declared = self.gate.skill.as_ref().and_then(|skill| skill.max_retries);
            self.limit =
                AttemptLimit { attempts: declared.unwrap_or(rules.default_max_retries), setting: "max_retries" };
        }
        Ok(self)
    }
}

/// Adds the checks of the skill that `query` finds, if it finds one.
pub fn with_named_skill(guard: Guard, query: SkillQuery, cx: &Context) -> Result<Result<Guard, Error>> {
    let settings = cx.facts.settings(&query.place)?;
    Ok(match cx.facts.skill(query)? {
        Ok(Some(skill)) => guard.with_skill(&skill.validation, settings),
        Ok(None) => Ok(guard),
        Err(error) => Err(error.clone()),
    })
}

/// What the settings put on a pipeline's step. `file` is that of its skill, if it has been loaded.
pub fn of_step(
    place: &Place,
    pipeline: &str,
    step: &str,
    file: Option<String>,
    cx: &Context,
) -> Result<Result<Guard, Error>> {
    let settings = cx.facts.settings(place)?;
    let step = settings.step(pipeline, step);
    let checks = step.map(|step| step.checks.clone()).unwrap_or_default();
    let guard = Guard::of(Gate { checks, ..Gate::default() }, settings);
    match step.and_then(|step| step.skill.clone()) {
        Some(name) => with_named_skill(guard, SkillQuery { place: place.clone(), name, file }, cx),
        None => Ok(Ok(guard)),
    }
}

/// What is declared for a step now. The inner error is a declaration that cannot be read.
pub fn declared(live: &LiveRun, position: usize, cx: &Context) -> Result<Result<Guard, Error>> {
    let settings = cx.facts.settings(&live.place)?;
    let unguarded = Guard::of(Gate::default(), settings);
    let file = live.gate(position).and_then(|gate| gate.skill_file.clone());
    let run = &live.run;
    match live.state.mode {
        Mode::Tasks(_) | Mode::External(_) => Ok(Ok(Guard::of_tasks(settings))),
        Mode::Turn => Ok(Ok(Guard::of_project(settings))),
        Mode::Pipeline { .. } => of_step(&live.place, &run.pipeline, &run.steps[position].name, file, cx),
        Mode::Skill => {
            let query = SkillQuery { place: live.place.clone(), name: run.pipeline.clone(), file };
            with_named_skill(unguarded, query, cx)
        }
        Mode::LoneExec | Mode::HandWritten => Ok(Ok(unguarded)),
    }
}

/// All tasks of a loop share one hash.
pub fn hash(live: &LiveRun, position: usize) -> Option<Fingerprint> {
    match &live.state.mode {
        Mode::Tasks(tasks) => tasks.gate_hash,
        Mode::External(external) => external.gate_hash,
        _ => live.gate(position)?.hash,
    }
}

/// Makes `gate` the one to trust. A skill's run is gated even with no check to run, so that Stop completes it.
fn trust(live: &mut LiveRun, position: usize, gate: &Gate) {
    let hash = (!gate.is_empty() || live.state.mode == Mode::Skill).then(|| gate.digest());
    let is_needless = hash.is_none() && live.gate(position).is_none();
    match &mut live.state.mode {
        Mode::Tasks(tasks) => tasks.gate_hash = hash,
        Mode::External(external) => external.gate_hash = hash,
        _ if is_needless => {}
        _ => live.gate_mut(position).hash = hash,
    }
}

/// Takes the hash of a step's checks, unless it has one. A declaration that is broken is reported when its checks
/// are due, and may be mended before then. Returns whether the step has, or may have, checks.
pub fn note(live: &mut LiveRun, position: usize, cx: &Context) -> Result<bool> {
    if hash(live, position).is_none() {
        let Ok(guard) = declared(live, position, cx)? else { return Ok(true) };
        trust(live, position, &guard.gate);
    }
    Ok(hash(live, position).is_some())
}

/// The project's checks, if it has any and they gate the run's success. Takes their hash, unless the run has one.
fn note_project(live: &mut LiveRun, cx: &Context) -> Result<Option<Gate>> {
    if matches!(live.state.mode, Mode::LoneExec | Mode::HandWritten | Mode::Turn) {
        return Ok(None);
    }
    let gate = Guard::of_project(cx.facts.settings(&live.place)?).gate;
    if !gate.is_empty() {
        live.state.project_hash.get_or_insert(gate.digest());
    }
    Ok(live.state.project_hash.map(|_| gate))
}

/// One position for each gate of the run.
pub fn positions(live: &LiveRun) -> std::ops::Range<usize> {
    0..if live.run.kind == RunKind::Tasks { 1 } else { live.run.steps.len() }
}

/// Takes the hashes and the first snapshot of a new run.
pub fn record_baseline(live: &mut LiveRun, cx: &Context) -> Result<()> {
    let mut has_checks = note_project(live, cx)?.is_some();
    for position in positions(live) {
        has_checks |= note(live, position, cx)?;
    }
    snapshots::take_first(live, has_checks, cx)
}

/// What a step must pass.
pub enum Required {
    Nothing,
    Checks(Guard),
    /// Its checks have changed or cannot be read, so the run has been paused for a person. With the reason.
    Person(String),
}

pub fn required(live: &mut LiveRun, position: usize, cx: &Context) -> Result<Required> {
    note(live, position, cx)?;
    let reason = match (declared(live, position, cx)?, hash(live, position)) {
        (Ok(_), None) => return Ok(Required::Nothing),
        (Ok(guard), Some(hash)) if guard.gate.digest() == hash => return Ok(Required::Checks(guard)),
        (Ok(_), Some(_)) => format!("the checks of \"{}\" changed after the work began", live.run.steps[position].name),
        (Err(error), _) => format!("its checks cannot be run: {}", error.message),
    };
    lifecycle::pause(live, PauseCause::Halted, reason.clone(), cx.stamp);
    Ok(Required::Person(reason))
}

/// Like `required`, with the project's checks added.
pub fn required_to_succeed(live: &mut LiveRun, position: usize, cx: &Context) -> Result<Required> {
    let own = required(live, position, cx)?;
    let Some(project) = note_project(live, cx)? else { return Ok(own) };
    let mut guard = match own {
        Required::Person(_) => return Ok(own),
        Required::Checks(guard) => guard,
        Required::Nothing => Guard::of(Gate::default(), cx.facts.settings(&live.place)?),
    };
    if live.state.project_hash != Some(project.digest()) {
        let reason = "the project's checks changed after the work began".to_owned();
        lifecycle::pause(live, PauseCause::Halted, reason.clone(), cx.stamp);
        return Ok(Required::Person(reason));
    }
    let own_checks = guard.gate.checks.clone();
    guard.gate.checks.extend(project.checks.into_iter().filter(|check| !own_checks.contains(check)));
    Ok(Required::Checks(guard))
}

/// A person has looked, so the checks as they are now are the ones to trust.
pub fn trust_present(live: &mut LiveRun, cx: &Context) -> Result<()> {
    live.state.project_hash = None;
    let project = note_project(live, cx)?.unwrap_or_default();
    let mut current: Vec<_> = super::jobs::of_gate(&project, 0).iter().map(|job| job.hash).collect();
    for position in positions(live) {
        if hash(live, position).is_some() {
            let gate = declared(live, position, cx)??.gate;
            current.extend(super::jobs::of_gate(&gate, position).iter().map(|job| job.hash));
            trust(live, position, &gate);
        }
    }
    live.state.checks.by_check.retain(|hash, _| current.contains(hash));
    forget_lost_snapshots(live, cx)
}

/// Once a damaged store has been deleted, the run goes on as if nothing had been checked.
fn forget_lost_snapshots(live: &mut LiveRun, cx: &Context) -> Result<()> {
    let Some(first) = live.state.checks.first_snapshot.clone() else { return Ok(()) };
    let Some(present) = snapshots::present_id(live, cx)? else { return Ok(()) };
    let passes = live.state.checks.by_check.values().filter_map(|check| check.passed_on.clone());
    for earlier in passes.chain([first]).collect::<Vec<_>>() {
        if snapshots::changes(snapshots::scope(live, cx), Baseline::Snapshot(earlier), &present, cx)?.is_err() {
            live.state.checks.first_snapshot = None;
            live.state.checks.by_check.clear();
            break;
        }
    }
    Ok(())
}

/// The one place where an attempt begins. If one is under way already, it only gains the notes and the worker.
pub fn begin_attempt(
    live: &mut LiveRun,
    position: usize,
    worker: Option<Worker>,
    notes: Notes,
    cx: &Context,
) -> Result<()> {
    if live.is_executing(position) {
        let notes = Notes::reason("its command was never seen to end");
        live.run.record(position, Action::Skip, Evidence::Claimed, notes, cx.stamp);
        live.run.forget_duration(position);
    }
    let has_checks = live.run.kind != RunKind::Tasks && note(live, position, cx)?;
    if has_checks && live.run.steps[position].attempts_made() == 0 {
        live.gate_mut(position).began_on = snapshots::present_id(live, cx)?;
    }
    live.state.gates.entry(position).and_modify(|gate| drop(gate.worker.take_if(|earlier| *earlier == Worker::Exec)));
    if let Some(worker) = worker.filter(|worker| has_checks || *worker == Worker::Exec) {
        live.gate_mut(position).worker = Some(worker);
    }
    let is_new = live.run.steps[position].status != StepStatus::InProgress;
    live.run.record(position, Action::Start, Evidence::Claimed, notes, cx.stamp);
    if is_new { super::changes::note_start(live, position, cx) } else { Ok(()) }
}
