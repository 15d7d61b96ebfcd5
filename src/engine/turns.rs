//! The project's checks as the gate of every turn that changes files.

use super::claims::{self, Claim, Judgement};
use super::facts::Scope;
use super::gates::{self, Guard};
use super::limits::AttemptLimit;
use super::rounds::{self, Selection};
use super::transition::{Action, Notes};
use super::{Context, Result, State, jobs, lifecycle, snapshots, success};
use crate::error::Error;
use crate::model::event::Stamp;
use crate::model::live::{BlockCounts, LiveRun, Mode, Place};
use crate::model::run::{Evidence, Run, RunKind, Step};
use crate::model::session::TurnState;
use crate::model::snapshot::{Baseline, ObjectId, Snapshot};
use crate::model::time::{Millis, Timestamp};
use crate::model::verdict::Verdict;

/// The name of a turn's pipeline, and of its one step.
const TURN: &str = "turn";
/// The same for `check --record`.
const CHECK: &str = "check";

fn current<'a>(state: &'a State, cx: &Context) -> Option<&'a TurnState> {
    state.sessions.get(cx.session()?)?.turn.as_ref()
}

/// The turn stays with its project when the agent changes directory, and follows it into another work tree.
fn place(state: &State, cx: &Context) -> Place {
    let root = current(state, cx).filter(|turn| !turn.judged).map_or(&cx.here.place.root, |turn| &turn.root);
    Place { tree: cx.tree().to_owned(), root: root.clone() }
}

/// Whether the session has begun a turn that the project's checks will gate.
pub(super) fn is_under_way(state: &State, cx: &Context) -> bool {
    current(state, cx).is_some_and(|turn| !turn.judged)
}

/// The session's open run for a turn.
pub(super) fn open_run(state: &State, cx: &Context) -> Option<usize> {
    state.own(cx).into_iter().rfind(|&index| state[index].state.mode == Mode::Turn)
}

/// What the session's runs leave out is no change of the turn's either.
fn scope(state: &State, place: &Place, cx: &Context) -> Scope {
    let own = state.runs.iter().filter(|live| live.is_owned_by(cx.session()) && live.place.tree == place.tree);
    let mut scope = snapshots::without_lists(place, cx);
    scope.left_out.extend(own.flat_map(|live| live.state.checks.left_out.iter().cloned()));
    scope
}

fn present<'a>(state: &State, place: &Place, cx: &Context<'a>) -> Result<&'a Result<Snapshot, Error>> {
    cx.facts.snapshot(scope(state, place, cx), cx.facts.rounds_run())
}

/// Makes the files as they are now the ones that changes count from, if the project has checks.
fn take_baseline(state: &mut State, prompted_at: Timestamp, judged: bool, cx: &Context) -> Result<()> {
    let Some(session) = cx.session() else { return Ok(()) };
    let place = &cx.here.place;
    let gate = Guard::of_project(cx.facts.settings(place)?).gate;
    state.session_mut(session).turn = match gate.is_empty() {
        true => None,
        false => Some(TurnState {
            root: place.root.clone(),
            baseline: present(state, place, cx)?.as_ref().ok().map(|snapshot| snapshot.id.clone()),
            checks_hash: gate.digest(),
            prompted_at,
            waiting_ms: Millis(0),
            judged,
        }),
    };
    Ok(())
}

/// A prompt begins a turn. What an earlier one left unchecked becomes this one's to answer for.
pub fn begin(state: &mut State, cx: &Context) -> Result<()> {
    let Some(session) = cx.session() else { return Ok(()) };
    let mut left = state.open_here(cx, |live| live.state.mode == Mode::Turn);
    left.retain(|&index| !state.is_taken(index, cx));
    for index in left {
        let live = &mut state[index];
        lifecycle::adopt(live, cx.stamp);
        close_if_paused(live, cx);
        live.state.counts = BlockCounts::default();
        live.gate_mut(0).forgiven = live.run.steps[0].failures();
    }
    match &mut state.session_mut(session).turn {
        Some(turn) if !turn.judged => (turn.prompted_at, turn.waiting_ms) = (cx.now(), Millis(0)),
        _ => take_baseline(state, cx.now(), false, cx)?,
    }
    Ok(())
}

/// A pause excuses one turn, so its run has nothing more to wait for.
fn close_if_paused(live: &mut LiveRun, cx: &Context) {
    if live.is_paused() {
        let reason = live.run.reason.as_ref().map(|reason| format!("its checks were set aside: {reason}"));
        lifecycle::cancel(live, reason, cx.stamp);
    }
}

/// The agent may stop, so the next turn's changes count from here.
pub(super) fn end(state: &mut State, cx: &Context) -> Result<()> {
    let prompted_at = current(state, cx).map_or(cx.now(), |turn| turn.prompted_at);
    take_baseline(state, prompted_at, true, cx)
}

/// Records the changes of a turn that never reached Stop, so that the next session here checks them.
pub(super) fn leave_unjudged(state: &mut State, cx: &Context) -> Result<()> {
    if let Some(index) = open_run(state, cx) {
        close_if_paused(&mut state[index], cx);
    } else if is_under_way(state, cx) {
        run_to_check(state, &mut Vec::new(), cx)?;
    }
    Ok(())
}

/// Whether a run of the session was paused during this turn. The person then hears of that, and nothing is checked.
pub(super) fn is_excused(state: &State, cx: &Context) -> bool {
    let prompted_at = current(state, cx).map(|turn| turn.prompted_at);
    state.own(cx).into_iter().any(|index| {
        let live = &state[index];
        live.holds_session() && (live.state.mode == Mode::Turn || live.run.paused_at >= prompted_at)
    })
}

/// The run in which the turn is to be checked. `None` if there is nothing to check, or another run has done so.
pub(super) fn run_to_check(state: &mut State, remarks: &mut Vec<String>, cx: &Context) -> Result<Option<usize>> {
    if let Some(index) = open_run(state, cx) {
        return Ok(Some(index));
    }
    let place = place(state, cx);
    let guard = Guard::of_project(cx.facts.settings(&place)?);
    let turn = current(state, cx).cloned();
    if turn.as_ref().is_some_and(|turn| !turn.judged && turn.checks_hash != guard.gate.digest()) {
        let what = if guard.gate.is_empty() { "removed" } else { "changed" };
        remarks.push(format!("The project's checks were {what} during this turn."));
    }
    if guard.gate.is_empty() || cx.session().is_none() {
        return Ok(None);
    }
    // Once its checks have run the turn is recorded, even if they put every file back.
    if !cx.facts.checked_runs().any(|id| id == cx.peek_id()) {
        let snapshot = match present(state, &place, cx)? {
            Ok(snapshot) => snapshot,
            Err(error) => {
                remarks.push(format!("The project's checks did not run, as no snapshot can be taken: {error}"));
                return Ok(None);
            }
        };
        let has_changes = has_changes(scope(state, &place, cx), turn.as_ref(), snapshot, cx)?;
        if !has_changes || is_covered(state, &place, &guard, turn.as_ref(), cx)? {
            return Ok(None);
        }
    }
    add_run(state, cx).map(Some)
}

fn has_changes(scope: Scope, turn: Option<&TurnState>, present: &Snapshot, cx: &Context) -> Result<bool> {
    let Some(baseline) = turn.and_then(|turn| turn.baseline.clone()) else {
        return Ok(present.uncommitted.iter().any(|path| !snapshots::is_stray_log(path, present)));
    };
    let changes = snapshots::changes(scope, Baseline::Snapshot(baseline), &present.id, cx)?;
    Ok(!changes.is_ok_and(|changes| changes.iter().all(|change| snapshots::is_stray_log(&change.path, present))))
}

/// Whether the project's checks hold, for all that the turn changed, in another run of the session.
fn is_covered(state: &State, place: &Place, guard: &Guard, turn: Option<&TurnState>, cx: &Context) -> Result<bool> {
    let jobs = jobs::of_gate(&guard.gate, 0);
    let is_partial = jobs.iter().any(|job| job.is_about_files());
    let is_candidate = |live: &LiveRun| live.is_owned_by(cx.session()) && live.place == *place;
    for index in state.select(|live| is_candidate(live) && live.state.project_hash == Some(guard.gate.digest())) {
        let mut live = state[index].clone();
        // A check that takes files has not seen those that changed before its run began.
        if is_partial && !began_before_changes(&mut live, turn, cx)? {
            continue;
        }
        if rounds::select(&mut live, &jobs, Selection::Stale, cx)?.is_ok_and(|(stale, _)| stale.is_empty()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn began_before_changes(live: &mut LiveRun, turn: Option<&TurnState>, cx: &Context) -> Result<bool> {
    let Some(turn) = turn else { return Ok(false) };
    let Some((baseline, first)) = turn.baseline.clone().zip(live.state.checks.first_snapshot.clone()) else {
        return Ok(false);
    };
    if live.run.started_at < turn.prompted_at {
        return Ok(true);
    }
    let changes = snapshots::changes(snapshots::scope(live, cx), Baseline::Snapshot(baseline), &first, cx)?;
    Ok(changes.is_ok_and(<[_]>::is_empty))
}

/// The run of the present turn. Its time is the turn's, unless another run of the session has that time already.
pub(super) fn add_run(state: &mut State, cx: &Context) -> Result<usize> {
    let place = place(state, cx);
    let turn = current(state, cx).cloned();
    let is_at_work = |live: &LiveRun| live.is_owned_by(cx.session()) && !live.is_paused();
    let own_time = turn.as_ref().filter(|turn| !turn.judged && state.select(is_at_work).is_empty());
    let began_at = own_time.map_or(cx.asked_at(), |turn| turn.prompted_at);
    let waited = own_time.map_or(Millis(0), |turn| turn.waiting_ms);
    let left_out = scope(state, &place, cx).left_out;

    let index = begin_run(state, RunKind::Turn, TURN, Stamp { at: began_at, ..cx.stamp }, cx)?;
    let live = &mut state[index];
    live.place = place;
    live.state.checks.left_out = left_out;
    live.state.checks.first_snapshot = usable(turn.and_then(|turn| turn.baseline), live, cx)?;
    gates::note(live, 0, cx)?;
    live.run.waiting_ms = Some(waited);
    live.run.attempts_in_progress().for_each(|attempt| attempt.waiting_ms = Some(waited));
    Ok(index)
}

/// A baseline that the store has lost gives way to the last commit.
fn usable(baseline: Option<ObjectId>, live: &mut LiveRun, cx: &Context) -> Result<Option<ObjectId>> {
    let Some((baseline, present)) = baseline.zip(snapshots::present_id(live, cx)?) else { return Ok(None) };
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
