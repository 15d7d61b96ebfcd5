//! Timing tasks. Each begins when the one before it ends, so that no two share any time.

use crate::model::live::{LiveRun, Tick};
use crate::model::run::{Attempt, StepStatus};
use crate::model::time::{Millis, Timestamp};

/// The attempts that are in progress and whose boxes are not ticked, with their steps' positions.
fn unticked(live: &LiveRun) -> Vec<usize> {
    let is_under_way = |&position: &usize| live.run.steps[position].status == StepStatus::InProgress;
    (0..live.run.steps.len()).filter(is_under_way).filter(|&position| !live.has_tick(position)).collect()
}

/// The time of a task that was done instead of the one on offer is the time for which that one has been on offer.
pub(super) fn lend(live: &mut LiveRun, position: usize) {
    let steps = &live.run.steps;
    let offered = unticked(live).into_iter().filter_map(|other| steps[other].attempts.last());
    let Some(offered) = offered.min_by_key(|attempt| attempt.started_at) else { return };
    if steps[position].status == StepStatus::InProgress {
        return;
    }
    let attempt = Attempt {
        paused_ms: offered.paused_ms,
        waiting_ms: offered.waiting_ms,
        check_ms: offered.check_ms,
        ..Attempt::new(Some(steps[position].attempts_made() + 1), offered.started_at)
    };
    let step = &mut live.run.steps[position];
    step.attempts.push(attempt);
    step.status = StepStatus::InProgress;
}

/// A tick that has just been seen. Nothing says how the time was shared among tasks that were ticked together.
pub(super) fn tick(live: &LiveRun, position: usize, is_alone: bool, at: Timestamp) -> Tick {
    let attempt = live.run.attempt_so_far(position, at);
    Tick::New {
        at,
        duration: attempt.as_ref().and_then(|attempt| attempt.duration_ms).filter(|_| is_alone),
        paused: attempt.as_ref().map(|attempt| attempt.paused_ms),
        waiting: attempt.and_then(|attempt| attempt.waiting_ms),
    }
}

/// A task has had the time up to `at`, so that of the others on offer starts there.
pub(super) fn restart_others(live: &mut LiveRun, at: Timestamp) {
    for position in unticked(live) {
        let attempt = live.run.steps[position].attempts.last_mut();
        if let Some(attempt) = attempt.filter(|attempt| attempt.started_at.is_some_and(|started_at| started_at < at)) {
            attempt.started_at = Some(at);
            attempt.paused_ms = Millis(0);
            attempt.waiting_ms = Some(Millis(0));
        }
    }
}

/// Gives a task's attempt, which has just ended, its times. Its checks follow its tick, however much later they ran.
pub(super) fn close(live: &mut LiveRun, position: usize, tick: Option<Tick>, is_alone: bool) {
    let Some(attempt) = live.run.steps[position].attempts.last_mut() else { return };
    let checking = attempt.check_ms.unwrap_or_default();
    match tick {
        Some(Tick::New { at, duration, paused, waiting }) => {
            let ended_at = (at + checking).max(attempt.started_at.unwrap_or(at));
            attempt.ended_at = Some(ended_at);
            attempt.duration_ms = duration.map(|duration| duration + checking);
            attempt.paused_ms = paused.unwrap_or(attempt.paused_ms);
            attempt.waiting_ms = waiting.or(attempt.waiting_ms);
            postpone_others(live, ended_at);
        }
        Some(Tick::Overridden) | None => {
            attempt.duration_ms = attempt.duration_ms.filter(|_| is_alone);
            if let Some(ended_at) = attempt.ended_at {
                restart_others(live, ended_at);
            }
        }
    }
}

/// Like `restart_others`, for a time that may be long past: what they have waited since then stands.
fn postpone_others(live: &mut LiveRun, at: Timestamp) {
    for position in unticked(live) {
        if let Some(attempt) = live.run.steps[position].attempts.last_mut() {
            attempt.started_at = attempt.started_at.map(|started_at| started_at.max(at));
        }
    }
}
