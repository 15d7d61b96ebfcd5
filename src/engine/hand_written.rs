//! Runs that a project writes into the current-run file by hand.

use uuid::Uuid;

use super::transition::{Action, Notes};
use super::{Context, Result, State, lifecycle};
use crate::model::event::{Actor, EventKind, Source, Stamp};
use crate::model::id::{Fingerprint, RunId};
use crate::model::live::Mode;
use crate::model::run::{Evidence, Run, RunKind, RunStatus, Step, StepStatus};
use crate::model::settings::{DEFAULT_PIPELINE, Settings};
use crate::model::state_file::{StateFile, StepState};
use crate::model::time::Timestamp;

#[derive(Debug, Clone, PartialEq)]
pub struct HandWrittenFile {
    pub content: StateFile,
    /// The run that mirrors it, and the hash of the file when that was last brought up to date.
    pub mirror: Option<(RunId, Fingerprint)>,
}

/// The run that mirrors the hand-written file, if there is such a file, brought up to date.
pub(super) fn mirror(state: &mut State, cx: &Context) -> Result<Option<usize>> {
    let Some(HandWrittenFile { content, mirror }) = state.hand_written.clone() else { return Ok(None) };
    let hash = Fingerprint::of(content.text().as_bytes());
    let previous = mirror.and_then(|(id, _)| state.position_of(id));
    if previous.is_some() && mirror.is_some_and(|(_, seen)| seen == hash) {
        return Ok(previous);
    }
    let stamp = Stamp { source: Source::File, ..cx.stamp };
    let continues = |run: &Run| {
        let same_start = content.start_time.is_none_or(|start| start == run.started_at);
        let is_finished = to_run(&content, cx.now()).status == RunStatus::Succeeded;
        let begun_afresh = run.status == RunStatus::Succeeded && !is_finished;
        same_start && !begun_afresh && run.status != RunStatus::Cancelled
    };
    let index = match previous.filter(|&index| continues(&state[index].run)) {
        Some(index) => lifecycle::reopen(&mut state[index], stamp).map(|()| index)?,
        None => {
            let run = begin(&content, cx.new_id(), stamp);
            if let Some(index) = previous {
                lifecycle::supersede(&mut state[index], &run.run_id.short(), stamp);
            }
            state.add(run, Mode::HandWritten, cx)?
        }
    };
    // The file belongs to the tree, not to whichever session happened to see it.
    state[index].owner = None;
    absorb(&content, &mut state[index].run, stamp, cx.now());
    state.hand_written = Some(HandWrittenFile { mirror: Some((state[index].run.run_id, hash)), content });
    Ok(Some(index))
}

/// An observed run whose steps are all pending, ready for `absorb`.
fn begin(file: &StateFile, id: RunId, stamp: Stamp) -> Run {
    let steps = file.steps.iter().map(|step| Step::pending(&step.name, step.optional)).collect();
    let mut run = Run::begin(id, RunKind::Steps, file.pipeline.as_deref().unwrap_or(DEFAULT_PIPELINE), steps, stamp);
    run.observed = true;
    run.started_at = file.started_at().unwrap_or(stamp.at);
    // Agents write local time with a Z, so the start can lie ahead of us. The run must not end before it.
    run.updated_at = run.updated_at.max(run.started_at);
    run
}

/// The file as a run of its own. The same run always gets the same id.
pub fn to_run(file: &StateFile, now: Timestamp) -> Run {
    let names: std::collections::BTreeSet<_> = file.steps.iter().map(|step| &step.name).collect();
    let identity = match file.start_time {
        Some(start) => format!("{start} {:?} {names:?}", file.project_type),
        None => file.text(),
    };
    let id = file.id.unwrap_or_else(|| RunId(Uuid::new_v5(&Uuid::NAMESPACE_OID, identity.as_bytes())));
    let stamp = Stamp::new(file.started_at().unwrap_or(now), Source::File, Actor::Agent(None));
    let mut run = begin(file, id, stamp);
    absorb(file, &mut run, stamp, now);
    // These three cannot be told from the steps.
    if let Some(status @ (RunStatus::Paused | RunStatus::Abandoned | RunStatus::Cancelled)) = file.status {
        run.set_status(status, None, stamp);
    }
    let open = matches!(run.status, RunStatus::Running | RunStatus::Failed);
    run.expires_at = open.then(|| run.updated_at + Settings::default().lifetime());
    run
}

/// Brings `run` into line with the file. Attempts get the file's times or none; events lie between `stamp` and `now`.
fn absorb(file: &StateFile, run: &mut Run, stamp: Stamp, now: Timestamp) {
    run.project_type = file.project_type.clone().or(run.project_type.take());
    for state in &file.steps {
        let position = run.position(&state.name).unwrap_or_else(|| {
            run.steps.push(Step::pending(&state.name, state.optional));
            run.log(EventKind::StepAdded, Some(run.steps.len() - 1), None, stamp);
            run.steps.len() - 1
        });
        let at = state.end_time.or(state.start_time).map_or(stamp.at, |time| time.min(now).max(stamp.at));
        absorb_step(state, run, position, Stamp { at, ..stamp });
    }
    run.update_status(stamp);
    if run.ended_at.is_some() {
        run.ended_at = file.steps.iter().filter_map(|step| step.end_time).max().filter(|end| *end >= run.started_at);
    }
}

fn absorb_step(state: &StepState, run: &mut Run, position: usize, stamp: Stamp) {
    let step = &run.steps[position];
    let Some(action) = Action::leading_to(state.status) else {
        if step.status != StepStatus::Pending {
            run.reset(position, "the file says pending", stamp);
        }
        return;
    };
    let last_end = step.attempts.last().and_then(|attempt| attempt.ended_at);
    let retried = state.start_time.zip(last_end).is_some_and(|(start, last_end)| start > last_end);
    if retried && step.status == state.status {
        run.record(position, Action::Start, Evidence::Claimed, Notes::default(), stamp);
    }
    let known_start = run.steps[position]
        .attempts
        .last()
        .filter(|last| last.status == StepStatus::InProgress && !retried)
        .and_then(|last| last.started_at);
    let notes =
        Notes { metadata: state.metadata.clone(), errors: state.errors.clone().unwrap_or_default(), reason: None };
    run.record(position, action, Evidence::Claimed, notes, stamp);
    if let Some(attempt) = run.steps[position].attempts.last_mut() {
        attempt.started_at = state.start_time.or(known_start);
        if action != Action::Start {
            let between = state.end_time.zip(attempt.started_at).map(|(end, start)| end - start);
            attempt.ended_at = state.end_time.filter(|_| between.is_none_or(|length| length.0 >= 0));
            attempt.duration_ms = state.duration_ms.or(between.filter(|length| length.0 >= 0));
        }
    }
}
