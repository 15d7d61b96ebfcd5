//! Where things stand, for `status` and for whoever is told what to do next.

use super::approvals::{self, Upcoming};
use super::gates::{self, Guard};
use super::order::{self, Lapse};
use super::{Context, Result, State, deferral, evidence, hand_written, skills, snapshots, tasks};
use crate::model::live::{LiveRun, Location, Mode, RunState, Tick};
use crate::model::run::{Run, RunKind, RunStatus, StepStatus};
use crate::model::settings::Limits;
use crate::model::snapshot::{Baseline, FileChange};
use crate::model::text::{count, listed, one_line, shell_word, with_slashes};

pub struct Overview {
    pub live: LiveRun,
    pub limits: Limits,
    /// The owner's blocks since a person's last prompt.
    pub session_blocks: u32,
    /// The session that owns it has ended.
    pub has_owner_left: bool,
    pub next_action: Option<String>,
    /// The approval step that nothing else comes before.
    pub awaited_approval: Option<usize>,
    /// What the task list says that the run does not know yet.
    pub unrecorded: Option<String>,
    /// Of a success.
    pub evidence: Option<String>,
    /// Why a success no longer speaks for the files as they are now.
    pub outdated: Option<String>,
    pub also_open: Vec<Run>,
}

/// The named run, or the current one.
pub fn overview(state: &mut State, cx: &Context) -> Result<Option<Overview>> {
    let settings = cx.facts.settings(&cx.here.place)?;
    let mut open = state.open_here(cx, |live| live.state.mode.takes_commands());
    open.extend(state.own(cx).into_iter().filter(|&index| state[index].place.tree != cx.tree()));
    let chosen = state.named.or_else(|| current(state, &open, cx));
    let also_open =
        open.iter().filter(|&&index| Some(index) != chosen).map(|&index| state[index].run.clone()).collect();
    let is_recorded = state.named.is_some() || chosen.is_some_and(|index| open.contains(&index));
    let mut live = match (&state.hand_written, chosen) {
        (Some(file), _) if !is_recorded => LiveRun {
            run: hand_written::to_run(&file.content, cx.now()),
            owner: None,
            place: cx.here.place.clone(),
            location: Location::SameRepository,
            state: RunState { mode: Mode::HandWritten, ..RunState::default() },
            failed_files: Default::default(),
        },
        (_, Some(index)) => state[index].clone(),
        (_, None) => return Ok(None),
    };
    let is_by_hand = live.state.mode == Mode::HandWritten;
    let has_succeeded = live.run.status == RunStatus::Succeeded;
    let is_gone = live.location == Location::Gone;
    let owner = live.owner.as_ref().and_then(|owner| state.sessions.get(owner));
    Ok(Some(Overview {
        limits: if is_gone { settings.limits } else { cx.facts.settings(&live.place)?.limits },
        session_blocks: owner.map_or(0, |owner| owner.blocks),
        has_owner_left: owner.is_some_and(|owner| owner.ended),
        next_action: if is_by_hand || is_gone { None } else { next_action(&live, cx)? },
        awaited_approval: if is_gone { None } else { awaited_approval(&mut live, cx)? },
        unrecorded: unrecorded(&live, cx)?,
        evidence: (has_succeeded && !live.state.retired).then(|| evidence::summary(&live)),
        outdated: if has_succeeded && state.named.is_none() { outdated(&mut live, state, cx)? } else { None },
        live,
        also_open,
    }))
}

fn awaited_approval(live: &mut LiveRun, cx: &Context) -> Result<Option<usize>> {
    let upcoming = if live.is_open(cx.now()) { approvals::upcoming(live, cx)? } else { None };
    Ok(if let Some(Upcoming::Approval(position)) = upcoming { Some(position) } else { None })
}

/// The run that changed last, unless its owner still has work open: a finished skill must not hide an unfinished loop.
fn current(state: &State, open: &[usize], cx: &Context) -> Option<usize> {
    let own_elsewhere = open.iter().copied().rfind(|&index| state[index].is_owned_by(cx.session()));
    let latest = state.latest.or(own_elsewhere)?;
    let hides_nobody = matches!(state[latest].state.mode, Mode::HandWritten | Mode::Skill | Mode::Turn);
    let related = open.iter().copied().filter(|&index| hides_nobody || state[index].owner == state[latest].owner);
    related.chain([latest]).max_by_key(|&index| {
        let live = &state[index];
        let is_attended = live.owner.is_some() || live.run.status == RunStatus::Running;
        let is_unfinished =
            !matches!(live.run.kind, RunKind::Skill | RunKind::Turn) && live.is_open(cx.now()) && is_attended;
        (live.is_paused(), is_unfinished, is_unfinished && live.state.mode.is_looping(), live.run.updated_at)
    })
}

fn outdated(live: &mut LiveRun, state: &State, cx: &Context) -> Result<Option<String>> {
    let failed_later = state.runs.iter().rfind(|exec| {
        let stands_failed = exec.run.status == RunStatus::Failed && !exec.state.retired;
        let is_later = exec.run.ended_at >= live.run.ended_at && exec.place.tree == live.place.tree;
        exec.state.mode == Mode::LoneExec && stands_failed && is_later
    });
    if let Some(step) = failed_later.and_then(|exec| exec.run.steps.first()) {
        return Ok(Some(format!("a later `exec {}` has failed", shell_word(&step.name))));
    }
    let project = Guard::of_project(cx.facts.settings(&cx.here.place)?).gate;
    let passed = if live.state.mode == Mode::Turn { gates::hash(live, 0) } else { live.state.project_hash };
    let is_gated = !project.is_empty() && live.state.mode.takes_commands() && live.place.root == cx.here.place.root;
    if is_gated && passed != Some(project.digest()) {
        return Ok(Some("the project's checks have changed since it succeeded".to_owned()));
    }
    if let Some(&position) = approvals::outdated(live, cx)?.first() {
        let how = order::changes_since_end(live, position, cx)?.unwrap_or_default();
        return Ok(Some(format!("\"{}\" was approved, but {how}", live.run.steps[position].name)));
    }
    let Some(checked) = live.state.checks.succeeded_on.clone() else { return Ok(None) };
    let changes = match snapshots::present(live, cx)? {
        Ok(present) => {
            let changes = snapshots::changes(snapshots::scope(live, cx), Baseline::Snapshot(checked), &present.id, cx)?;
            let is_work = |change: &&FileChange| !snapshots::is_stray_log(&change.path, present);
            changes.map(|changes| changes.iter().filter(is_work).collect::<Vec<_>>())
        }
        Err(error) => Err(error.clone()),
    };
    Ok(match changes {
        Ok(changes) if changes.is_empty() => None,
        Ok(changes) => {
            let names = listed(changes.iter().map(|change| change.path.display().to_string()), 5);
            Some(format!("files have changed since its checks passed: {names}"))
        }
        Err(error) => Some(format!("the files cannot be compared with those that passed: {}", error.message)),
    })
}

fn unrecorded(live: &LiveRun, cx: &Context) -> Result<Option<String>> {
    if !matches!(live.state.mode, Mode::Tasks(_)) || !live.is_open(cx.now()) {
        return Ok(None);
    }
    // The run knows of a tick whose checks have failed.
    let failed = live.ticks().filter(|(_, tick)| *tick == Tick::Overridden).count();
    Ok(match tasks::list_of(live, cx)?.as_ref().map(|list| tasks::new_ticks(live, list).saturating_sub(failed)) {
        Ok(0) => None,
        Ok(ticks) => Some(format!(
            "it has {} that `pipeline start --tasks` or the agent's next step checks",
            count(ticks, "more tick")
        )),
        Err(error) => Some(error.message.clone()),
    })
}

/// The run's list as the caller should write it.
pub(super) fn list_name(live: &LiveRun, cx: &Context) -> String {
    let path = live.task_file().unwrap_or_default();
    with_slashes(path.strip_prefix(cx.here.place.directory()).unwrap_or(&path))
}

/// What is to be done next, if anything can be.
pub(super) fn next_action(live: &LiveRun, cx: &Context) -> Result<Option<String>> {
    if live.is_paused() {
        return Ok(Some(live.way_out()));
    }
    if !live.is_open(cx.now()) {
        return Ok(None);
    }
    let position = match approvals::upcoming(&mut live.clone(), cx)? {
        Some(Upcoming::Step(position)) => position,
        Some(Upcoming::Need(unmet)) if unmet.lapse == Lapse::NotCompleted => unmet.position,
        Some(Upcoming::Need(unmet)) => {
            return Ok(Some(format!("Next step: {}. To go on, {}.", unmet.describe(live), unmet.remedy(live))));
        }
        Some(Upcoming::Approval(position)) => {
            return Ok(Some(format!("Only an approval is left: {}.", live.how_to_approve(position))));
        }
        Some(Upcoming::Rejected(position)) => {
            let rejection = live.run.steps[position].rejection().unwrap_or_default();
            return Ok(Some(format!("{rejection}. Once the files have changed, it waits for approval again.")));
        }
        None => return Ok(None),
    };
    let is_on_offer = |&later: &usize| {
        let step = &live.run.steps[later];
        !step.optional && step.status != StepStatus::Completed && !deferral::is_set_aside(live, later)
    };
    let passed_over = deferral::is_set_aside(live, position);
    let position = if passed_over { (position..live.run.steps.len()).find(is_on_offer) } else { Some(position) };
    let Some(position) = position else { return Ok(deferral::summary(live)) };
    let name = one_line(&live.run.steps[position].name, 200);
    Ok(Some(match &live.state.mode {
        Mode::Tasks(_) if live.has_tick(position) => format!("The checks must pass before this tick counts: {name}."),
        Mode::Tasks(_) => format!("Next task: {name}. When it is done, mark it so in {}.", list_name(live, cx)),
        Mode::External(_) | Mode::HandWritten | Mode::LoneExec => format!("Next: {name}."),
        Mode::Skill | Mode::Turn => "Its checks run when the turn ends.".to_owned(),
        Mode::Pipeline { .. } => next_step(live, position, cx)?,
    }))
}

fn next_step(live: &LiveRun, position: usize, cx: &Context) -> Result<String> {
    let step = &live.run.steps[position];
    let word = shell_word(&step.name);
    // Only `exec` gives a step with no checks any evidence, which `verify` will want.
    let wants_exec =
        gates::hash(live, position).is_none() && live.state.order.get(position).is_some_and(|step| !step.once);
    let begin = match (step.status, skills::installed_for(live, position, cx)?) {
        (StepStatus::InProgress, _) => "Finish it".to_owned(),
        (_, Some(skill)) => format!("Load the skill {skill} or run `pipeline step start {word}`, do the work"),
        (_, None) if wants_exec => {
            format!("Run its command as `pipeline exec {word} -- COMMAND`. If it has none, do the work")
        }
        (_, None) => format!("Run `pipeline step start {word}`, do the work"),
    };
    let failed = step.attempts.last().filter(|_| step.status == StepStatus::Failed);
    let error = failed.and_then(|attempt| attempt.errors.last());
    let failure =
        error.map(|error| format!(", which failed with: {}", one_line(&error.message, 300))).unwrap_or_default();
    Ok(format!("Next step: {}{failure}. {begin}, then run `pipeline step complete {word}`.", one_line(&step.name, 200)))
}
