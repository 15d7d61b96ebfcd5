//! Approval steps, which only a person completes.

use super::moved::Moved;
use super::order::{self, Obstacle, Unmet};
use super::ownership::{self, Reach};
use super::success::{self, Recheck};
use super::transition::{Action, Notes};
use super::{Context, Result, State, lifecycle, overview, snapshots};
use crate::error::Error;
use crate::model::event::{Actor, EventKind, Stamp};
use crate::model::live::{LiveRun, PauseCause};
use crate::model::run::{Evidence, StepStatus};
use crate::model::text::{listed, one_line};

/// A person's decision. Its texts are masked.
#[derive(Debug, Clone, Default)]
pub struct Ruling {
    /// With none, the step that the run waits for.
    pub step: Option<String>,
    pub is_rejection: bool,
    pub reason: Option<String>,
}

/// What a pipeline's run can do next.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Upcoming {
    /// A step that can go ahead.
    Step(usize),
    /// A needed step that must be done first, or again.
    Need(Unmet),
    /// Nothing is left that does not wait for this approval.
    Approval(usize),
    /// The same, and a person has rejected the files as they are.
    Rejected(usize),
}

/// `None` if no required step is left to offer.
pub(super) fn upcoming(live: &mut LiveRun, cx: &Context) -> Result<Option<Upcoming>> {
    if live.state.order.is_empty() {
        return Ok(live.run.current_step().map(Upcoming::Step));
    }
    let is_under_way = |position: &usize| live.run.steps[*position].status == StepStatus::InProgress;
    let all = 0..live.run.steps.len();
    let is_left = |position: &usize| {
        let step = &live.run.steps[*position];
        !step.optional && matches!(step.status, StepStatus::Pending | StepStatus::Failed)
    };
    let open: Vec<_> = all.clone().filter(is_under_way).chain(all.filter(is_left)).collect();
    let mut approval = None;
    for position in open {
        let unmet = order::first_unmet(live, position, cx)?;
        let next = unmet.as_ref().map_or(position, |unmet| unmet.position);
        if !live.is_approval(next) {
            return Ok(Some(unmet.map_or(Upcoming::Step(position), Upcoming::Need)));
        }
        approval.get_or_insert(next);
    }
    let Some(position) = approval else { return Ok(None) };
    let was_rejected = live.run.steps[position].rejection().is_some();
    let stands_rejected = was_rejected && order::changes_since_end(live, position, cx)?.is_none();
    Ok(Some(if stands_rejected { Upcoming::Rejected(position) } else { Upcoming::Approval(position) }))
}

/// Pauses an unfinished run when only an approval is left to do, and ends that pause when there is work again.
/// The needed steps are checked first, so that nobody is asked to approve what is broken.
pub(super) fn follow(may_run_checks: bool, live: &mut LiveRun, cx: &Context) -> Result<Option<Recheck>> {
    if !live.state.order.iter().any(|step| step.approval) || !live.is_open(cx.now()) {
        return Ok(None);
    }
    let mut failures = None;
    if let Some(Upcoming::Approval(position)) = upcoming(live, cx)?
        && may_run_checks
        && !live.holds_session()
        && let Some(Obstacle::Failed(failed)) = order::obstacle(live, position, cx)?
    {
        failures = Some(Recheck::Failed(failed));
    }
    match upcoming(live, cx)? {
        Some(Upcoming::Approval(position)) => wait_for(live, position, cx.stamp),
        _ => end_wait(live, "there is work to do first", cx.stamp),
    }
    Ok(failures)
}

fn wait_for(live: &mut LiveRun, position: usize, stamp: Stamp) {
    if live.state.awaited_approval != Some(position) {
        end_wait(live, "another approval comes first", stamp);
    }
    let reason = format!("waiting for the approval of \"{}\"", one_line(&live.run.steps[position].name, 100));
    lifecycle::pause(live, PauseCause::Approval, reason, stamp);
    live.state.awaited_approval = Some(position);
}

pub(super) fn end_wait(live: &mut LiveRun, why: &str, stamp: Stamp) {
    live.state.awaited_approval = None;
    if live.state.pause == Some(PauseCause::Approval) {
        lifecycle::unpause(live, Some(why), stamp);
        lifecycle::update_status(live, stamp);
    }
}

/// The approvals that were given for other files than the present ones.
pub(super) fn outdated(live: &mut LiveRun, cx: &Context) -> Result<Vec<usize>> {
    let mut outdated = Vec::new();
    for position in 0..live.state.order.len() {
        if live.is_approval(position) && live.run.steps[position].status == StepStatus::Completed {
            outdated.extend(order::lapse(live, position, cx)?.map(|_| position));
        }
    }
    Ok(outdated)
}

/// Refuses a `step` or `exec` command on an approval step. A person may still skip one.
pub(super) fn refuse_command(live: &LiveRun, position: usize, action: Action, cx: &Context) -> Result<(), Error> {
    if !live.is_approval(position) || (action == Action::Skip && !cx.stamp.actor.is_agent()) {
        return Ok(());
    }
    Err(Error::new(format!("step \"{}\" is an approval, which only a person gives", live.run.steps[position].name))
        .hint(live.how_to_approve(position)))
}

/// Records a person's ruling. The caller has made sure that it is a person's.
pub fn rule(state: &mut State, ruling: &Ruling, cx: &Context) -> Result<Moved> {
    cx.facts.settings(&cx.here.place)?;
    let index = target(state, ruling, cx)?;
    let is_anothers = cx.session().is_some() && state.is_taken(index, cx);
    let live = &mut state[index];
    let position = step_of(live, ruling, cx)?;
    if live.place.tree != cx.tree() {
        cx.notice(format!("This is about the files in {}, where the run is.", live.place.tree.display()));
    }
    let stamp = Stamp { actor: Actor::Terminal, user: cx.facts.origin()?.user.as_deref(), ..cx.stamp };
    if !live.is_open(cx.now()) {
        lifecycle::reopen(live, stamp)?;
    }
    if !ruling.is_rejection {
        note_rejection(live, position, ruling, cx)?;
        snapshots::present(live, cx)?.as_ref().map_err(|error| error.clone().at("nothing can be approved"))?;
        if let Some(obstacle) = order::obstacle(live, position, cx)? {
            follow(false, live, cx)?;
            return Moved::refused(live, position, obstacle);
        }
    }
    let repeated = record(live, position, ruling, stamp, cx)?;
    live.state.closed_by = Some(position);
    let recheck = success::finish(live, cx)?;
    let left_to_owner = || "The run is another session's, and goes on there. Do nothing about it here.".to_owned();
    let next = if is_anothers { Some(left_to_owner()) } else { overview::next_action(live, cx)? };
    Ok(Moved { repeated, next, ..Moved::new(live, position) }.after(recheck, live))
}

/// A rejection of these very files is overruled only by name.
fn note_rejection(live: &mut LiveRun, position: usize, ruling: &Ruling, cx: &Context) -> Result<()> {
    let Some(rejection) = live.run.steps[position].rejection() else { return Ok(()) };
    if order::changes_since_end(live, position, cx)?.is_some() {
        return Ok(());
    }
    if ruling.step.is_none() {
        let hint = format!("to overrule that, name the step: {}", live.run.steps[position].name);
        return Err(Error::new(format!("{rejection}, and no file has changed since")).hint(hint).into());
    }
    cx.notice(format!("This overrules a rejection of the same files: {rejection}."));
    Ok(())
}

/// Returns whether the same ruling on the same files stood already.
fn record(live: &mut LiveRun, position: usize, ruling: &Ruling, stamp: Stamp, cx: &Context) -> Result<bool> {
    let (action, evidence, event) = match ruling.is_rejection {
        true => (Action::Fail, Evidence::Rejected, EventKind::StepRejected),
        false => (Action::Complete, Evidence::Approved, EventKind::StepApproved),
    };
    let step = &live.run.steps[position];
    let is_by_them = step.attempts.last().is_some_and(|last| last.decided_by.as_deref() == stamp.user);
    if step.status == action.target() && is_by_them && order::changes_since_end(live, position, cx)?.is_none() {
        return Ok(true);
    }
    // Each ruling is an attempt of its own, with its own person and snapshot.
    live.run.steps[position].status = StepStatus::Pending;
    let notes = Notes { reason: ruling.reason.clone(), ..Notes::default() };
    live.run.record(position, action, evidence, notes, stamp);
    live.run.log(event, Some(position), ruling.reason.clone(), stamp);
    snapshots::attach_to_ended_attempts(live, cx)?;
    if live.state.pause.is_some_and(|pause| pause <= PauseCause::Approval) {
        lifecycle::unpause(live, Some("a person decided"), stamp);
    }
    live.state.counts.stalls = 0;
    lifecycle::update_status(live, stamp);
    Ok(false)
}

fn target(state: &State, ruling: &Ruling, cx: &Context) -> Result<usize, Error> {
    if let Some(index) = ownership::named(state)? {
        return Ok(index);
    }
    let has_it = |live: &LiveRun| match &ruling.step {
        Some(step) => live.run.position(step).is_some_and(|position| live.is_approval(position)),
        None => live.state.order.iter().any(|step| step.approval),
    };
    match ownership::choose(state, Reach::Anyones, has_it, cx)? {
        Some(index) => Ok(index),
        None => ownership::any_run(state, Reach::Anyones, cx),
    }
}

fn step_of(live: &mut LiveRun, ruling: &Ruling, cx: &Context) -> Result<usize> {
    let approvals: Vec<_> = (0..live.state.order.len()).filter(|&position| live.is_approval(position)).collect();
    let names = listed(approvals.iter().map(|&position| live.run.steps[position].name.clone()), 10);
    let run = live.run.run_id.short();
    let position = match (&ruling.step, upcoming(live, cx)?, &approvals[..]) {
        (_, _, []) => {
            return Err(Error::new(format!("run {} has no approval step", live.run.headline()))
                .hint("give a step `approval: true` in .claude/pipeline/config.yaml, and start a new run")
                .into());
        }
        (Some(name), ..) => live.run.step_named(name).map_err(|error| {
            let hint = format!("name one of its approval steps ({names}), and put any remark after --reason");
            error.hint(hint).suggest(
                name,
                approvals.iter().map(|&position| &*live.run.steps[position].name).filter(|_| !name.contains(' ')),
            )
        })?,
        (None, Some(Upcoming::Approval(position) | Upcoming::Rejected(position)), _) | (None, _, &[position]) => {
            position
        }
        (None, ..) => {
            let error = Error::new(format!("run {run} waits for none of its approval steps"));
            return Err(error.hint(format!("name one: {names}")).into());
        }
    };
    if !live.is_approval(position) {
        let error = Error::new(format!("step \"{}\" is no approval step", live.run.steps[position].name));
        return Err(error.hint(format!("those of run {run} are: {names}")).into());
    }
    Ok(position)
}
