//! The runs in which the project's checks judge a turn.

use super::claims::{self, Claim, Judgement};
use super::gates::{self, Guard};
use super::jobs::{self, CheckJob};
use super::limits::AttemptLimit;
use super::rounds::{self, Selection};
use super::transition::{Action, Notes};
use super::{Context, Result, State, snapshots, success, turns};
use crate::error::Error;
use crate::model::event::Stamp;
use crate::model::live::{LiveRun, Mode, Place};
use crate::model::run::{Evidence, Run, RunKind, Step};
use crate::model::snapshot::{Baseline, ObjectId, Snapshot};
use crate::model::time::Millis;
use crate::model::verdict::Verdict;

/// The name of a turn's pipeline, and of its one step.
const TURN: &str = "turn";
/// The same for `check --record`.
const CHECK: &str = "check";

/// What the turn has done in one work tree.
pub(super) enum Work {
    /// Or nothing that the project's checks have not passed on.
    Nothing,
    Unchecked,
    /// No snapshot can be taken.
    Unknown(Error),
}

pub(super) fn open_in(state: &State, place: &Place, cx: &Context) -> Option<usize> {
    let is_its_run = |live: &LiveRun| live.state.mode == Mode::Turn && live.place.tree == place.tree;
    state.own(cx).into_iter().rfind(|&index| is_its_run(&state[index]))
}

pub(super) fn work_in(state: &State, place: &Place, cx: &Context) -> Result<Work> {
    let guard = Guard::of_project(cx.facts.settings(place)?);
    if guard.gate.is_empty() || cx.session().is_none() {
        return Ok(Work::Nothing);
    }
    // Once its checks have run the turn is recorded, even if they put every file back. And until that run has been
    // made again, no other tree may have one, which would get its id and so its results.
    match cx.facts.tree_checked_for(cx.peek_id()) {
        Some(tree) if tree == place.tree => return Ok(Work::Unchecked),
        Some(_) => return Ok(Work::Nothing),
        None => {}
    }
    Ok(match turns::present(state, place, cx)? {
        Err(error) => Work::Unknown(error.clone()),
        Ok(present) if !has_changes(state, place, present, cx)? => Work::Nothing,
        Ok(_) if is_covered(state, place, &guard, cx)? => Work::Nothing,
        Ok(_) => Work::Unchecked,
    })
}

fn has_changes(state: &State, place: &Place, present: &Snapshot, cx: &Context) -> Result<bool> {
    let Some(baseline) = turns::baseline(state, place, cx) else {
        return Ok(present.uncommitted.iter().any(|path| !snapshots::is_stray_log(path, present)));
    };
    let changes = snapshots::changes(turns::scope(state, place, cx), baseline, &present.id, cx)?;
    Ok(!changes.is_ok_and(|changes| changes.iter().all(|change| snapshots::is_stray_log(&change.path, present))))
}

/// Whether the project's checks hold, for all that the turn changed, in another run of the session.
fn is_covered(state: &State, place: &Place, guard: &Guard, cx: &Context) -> Result<bool> {
    let jobs = jobs::of_gate(&guard.gate, 0);
    let is_partial = jobs.iter().any(CheckJob::is_about_files);
    let is_candidate = |live: &LiveRun| live.is_owned_by(cx.session()) && live.place == *place;
    for index in state.select(|live| is_candidate(live) && live.state.project_hash == Some(guard.gate.digest())) {
        let mut live = state[index].clone();
        // A check that takes files has not seen those that changed before its run began.
        if is_partial && !began_before_changes(&mut live, state, cx)? {
            continue;
        }
        if rounds::select(&mut live, &jobs, Selection::Stale, cx)?.is_ok_and(|(stale, _)| stale.is_empty()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn began_before_changes(live: &mut LiveRun, state: &State, cx: &Context) -> Result<bool> {
    let began_at = turns::current(state, cx).map(|turn| turn.baseline_at);
    if began_at.is_some_and(|began_at| live.run.started_at < began_at) {
        return Ok(true);
    }
    let baseline = turns::baseline(state, &live.place, cx);
    let Some((baseline, first)) = baseline.zip(live.state.checks.first_snapshot.clone()) else { return Ok(false) };
    Ok(snapshots::changes(snapshots::scope(live, cx), baseline, &first, cx)?.is_ok_and(<[_]>::is_empty))
}

/// The run of the present turn. It takes the turn's time if no other run has it, and else has only that of its checks.
pub(super) fn add(state: &mut State, place: &Place, cx: &Context) -> Result<usize> {
    let is_at_work = |live: &LiveRun| live.is_owned_by(cx.session()) && !live.is_paused();
    let is_alone = state.select(is_at_work).is_empty();
    let time = turns::take_time(state, cx).filter(|_| is_alone);
    let (began_at, waited) = time.unwrap_or((cx.asked_at(), Millis(0)));
    let baseline = turns::baseline(state, place, cx);
    let left_out = turns::scope(state, place, cx).left_out;

    let index = begin_run(state, RunKind::Turn, TURN, Stamp { at: began_at, ..cx.stamp }, cx)?;
    let live = &mut state[index];
    live.run.branch = live.run.branch.take().filter(|_| place.tree == cx.tree());
    live.place = place.clone();
    live.state.checks.left_out = left_out;
    match baseline {
        Some(Baseline::Snapshot(snapshot)) => live.state.checks.first_snapshot = usable(snapshot, live, cx)?,
        Some(Baseline::Commit(commit)) => live.run.commit = Some(commit.to_string()),
        Some(Baseline::Empty) | None => {}
    }
    gates::note(live, 0, cx)?;
    live.run.waiting_ms = Some(waited);
    live.run.attempts_in_progress().for_each(|attempt| attempt.waiting_ms = Some(waited));
    Ok(index)
}

/// A baseline that the store has lost gives way to the last commit.
fn usable(baseline: ObjectId, live: &mut LiveRun, cx: &Context) -> Result<Option<ObjectId>> {
    let Some(present) = snapshots::present_id(live, cx)? else { return Ok(None) };
    let changes = snapshots::changes(snapshots::scope(live, cx), Baseline::Snapshot(baseline.clone()), &present, cx)?;
    Ok(changes.is_ok().then_some(baseline))
}

fn begin_run(state: &mut State, kind: RunKind, name: &str, stamp: Stamp, cx: &Context) -> Result<usize> {
    let mut run = Run::begin(cx.new_id(), kind, name, vec![Step::pending(name, false)], stamp);
    run.record(0, Action::Start, Evidence::Claimed, Notes::default(), stamp);
    state.add(run, Mode::Turn, cx)
}

/// The agent did not break what was broken before its turn, so it is asked to mend that only once.
pub(super) fn attempt_limit(live: &mut LiveRun, verdict: &Verdict, cx: &Context) -> Result<Option<AttemptLimit>> {
    let Some(baseline) = live.state.checks.first_snapshot.clone().filter(|_| !verdict.passed) else { return Ok(None) };
    for result in verdict.failures() {
        let last_failure = result.check_hash.map(|check| cx.facts.last_failure(check, live.run.started_at));
        let Some(failed_on) = last_failure.transpose()?.flatten() else { return Ok(None) };
        let since =
            snapshots::changes(snapshots::scope(live, cx), Baseline::Snapshot(failed_on.clone()), &baseline, cx)?;
        if !since.is_ok_and(|changes| changes.iter().all(|change| snapshots::is_log(&change.path))) {
            return Ok(None);
        }
    }
    Ok(Some(AttemptLimit { attempts: 2, setting: "it was failing before the turn began" }))
}

/// `check --record`: runs the project's checks in a run of their own. Those that take files get the uncommitted ones.
pub fn record_checks(state: &mut State, cx: &Context) -> Result<Option<(Run, Verdict)>> {
    if cx.facts.settings(&cx.here.place)?.checks.is_empty() {
        return Ok(None);
    }
    let index = begin_run(state, RunKind::Steps, CHECK, Stamp { at: cx.asked_at(), ..cx.stamp }, cx)?;
    let live = &mut state[index];
    let claim = Claim::bare(vec![0]);
    let judgement = claims::judge(live, &claim, cx)?.map_err(Error::new)?;
    let verdict = judgement.verdict.clone();
    let limit = Some(AttemptLimit { attempts: 1, setting: "check --record" });
    claims::conclude(live, &claim, Judgement { limit, ..judgement }, cx)?;
    success::finish(live, cx)?;
    live.state.reported = true;
    Ok(Some((live.run.clone(), verdict)))
}
