//! How a run changes hands, pauses, closes and reopens.

use super::{Context, Result};
use crate::error::Error;
use crate::model::event::{EventKind, Stamp};
use crate::model::live::{LiveRun, Mode, PauseCause};
use crate::model::run::{EXPIRED, RunStatus};
use crate::model::time::Millis;

/// A turn's unchecked changes wait for the next session, also over a holiday.
const TURN_LIFETIME: Millis = Millis(21 * Millis::DAY.0);

/// Gives the run to the stamp's session, if there is one.
pub fn adopt(live: &mut LiveRun, stamp: Stamp) {
    if let Some(session) = stamp.actor.session().filter(|session| live.owner.as_deref() != Some(session)) {
        if live.owner.replace(session.to_owned()).is_some() {
            super::waiting::since_last_event(live);
        }
        live.run.end_wait(stamp.at);
        live.state.limit_resets_at = None;
        live.run.session_id.get_or_insert_with(|| session.to_owned());
        live.run.log(EventKind::RunAdopted, None, None, stamp);
    }
}

/// Lets the run's status follow its steps, short of success: only `success::finish` gives that.
pub(super) fn update_status(live: &mut LiveRun, stamp: Stamp) {
    // Another tool's files say when its runs end.
    let follows_steps = live.external().is_none() && !live.has_failed_for_good();
    if follows_steps && live.run.implied_status().0 != RunStatus::Succeeded {
        live.run.update_status(stamp);
    }
    live.state.reported &= live.run.status == RunStatus::Succeeded;
}

/// A pause never replaces one that is harder to end, so the agent cannot soften a limit into a question.
pub fn pause(live: &mut LiveRun, cause: PauseCause, reason: String, stamp: Stamp) {
    if live.state.mode == Mode::Turn && cause == PauseCause::Halted {
        // The next prompt starts afresh, so there is nothing to resume.
        live.state.pause = None;
        live.state.retired = true;
        live.run.set_status(RunStatus::Failed, Some(reason), stamp);
    } else if live.state.pause.is_none_or(|present| cause > present) {
        live.state.pause = Some(cause);
        live.state.reported = false;
        live.run.set_status(RunStatus::Paused, Some(reason), stamp);
    }
}

/// Ends a pause and renews nothing.
pub(super) fn unpause(live: &mut LiveRun, why: Option<&str>, stamp: Stamp) {
    if live.state.pause.take().is_some() {
        live.state.released = None;
        live.run.set_status(RunStatus::Running, why.map(str::to_owned), stamp);
    }
}

/// Starting a loop again is how a person carries on after Esc. Any other pause stands.
pub fn restart(live: &mut LiveRun, stamp: Stamp) {
    adopt(live, stamp);
    if live.state.pause == Some(PauseCause::Interrupted) {
        unpause(live, Some("the loop was started again"), stamp);
    }
}

pub fn cancel(live: &mut LiveRun, reason: Option<String>, stamp: Stamp) {
    live.state.pause = None;
    live.run.set_status(RunStatus::Cancelled, reason, stamp);
}

/// Closes the run in favour of a newer one. One paused by anything but Esc or an approval goes on waiting for its person.
pub(super) fn supersede(live: &mut LiveRun, by: &str, stamp: Stamp) {
    if matches!(live.state.pause, Some(PauseCause::Interrupted | PauseCause::Approval)) {
        unpause(live, Some("the work was started again"), stamp);
    }
    match live.run.status {
        RunStatus::Running => live.run.set_status(RunStatus::Abandoned, Some(format!("superseded by run {by}")), stamp),
        RunStatus::Failed => live.state.retired = true,
        _ => {}
    }
}

/// Lets a closed run take work again.
pub(super) fn reopen(live: &mut LiveRun, stamp: Stamp) -> Result<(), Error> {
    let run = &mut live.run;
    if run.status == RunStatus::Cancelled {
        return Err(Error::new(format!("run {} was cancelled, and cannot be reopened", run.run_id.short()))
            .hint("begin a new one with `pipeline start`"));
    }
    if run.status == RunStatus::Abandoned {
        if run.has_expired(stamp.at) {
            // Expiry is not written when it happens, so the log learns of it now. Nobody worked in between,
            // unless the run is observed: then we only did not look. A wait is counted as that when it ends.
            if !run.observed && run.waiting_at.is_none() {
                run.add_paused_time(run.updated_at, stamp.at);
            }
            run.log(EventKind::RunAbandoned, None, Some(EXPIRED.to_owned()), stamp);
        }
        run.set_status(RunStatus::Running, None, stamp);
    }
    run.expires_at = None;
    live.state.retired = false;
    Ok(())
}

/// Logs that a Stop was allowed, unless the last one was allowed for the same reason.
pub fn release(live: &mut LiveRun, reason: &str, stamp: Stamp) {
    if live.state.released.as_deref() != Some(reason) {
        live.state.released = Some(reason.to_owned());
        live.run.log(EventKind::Released, None, Some(reason.to_owned()), stamp);
    }
}

/// Call on a run that has changed. One that is open and not paused lasts for a while from now.
pub(super) fn renew_expiry(live: &mut LiveRun, cx: &Context) -> Result<()> {
    let expires = live.is_open(cx.now()) && !live.is_paused();
    let lifetime = if expires { Some(cx.facts.settings(&live.place)?.lifetime()) } else { None };
    let lifetime = lifetime.map(|own| if live.state.mode == Mode::Turn { own.max(TURN_LIFETIME) } else { own });
    let run = &mut live.run;
    if run.has_expired(cx.now()) {
        if run.status == RunStatus::Abandoned {
            // Saving makes the expiry final, so the log must have it too.
            run.log(EventKind::RunAbandoned, None, Some(EXPIRED.to_owned()), cx.stamp);
        }
        live.state.retired = run.status == RunStatus::Failed;
    }
    run.expires_at = lifetime.map(|lifetime| run.updated_at.max(cx.now()) + lifetime);
    Ok(())
}
