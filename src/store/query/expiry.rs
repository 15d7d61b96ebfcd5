//! Expiry is never written, so every query works it out. These are `Run::apply_expiry` as SQL on the table `run`.

use crate::model::run::{EXPIRED, RunStatus};
use crate::model::time::Timestamp;

/// NULL for a run that has no expiry.
fn has_expired(now: Timestamp) -> String {
    format!("run.expires_at <= {}", now.0)
}

pub fn is_abandoned(now: Timestamp) -> String {
    format!("(run.status = {} AND {})", RunStatus::Running as u8, has_expired(now))
}

/// A running run that has expired reads as abandoned at its last event.
fn if_abandoned(now: Timestamp, then: &str, otherwise: &str) -> String {
    format!("iif({}, {then}, {otherwise})", is_abandoned(now))
}

pub fn status(now: Timestamp) -> String {
    if_abandoned(now, &(RunStatus::Abandoned as u8).to_string(), "run.status")
}

pub fn reason(now: Timestamp) -> String {
    if_abandoned(now, &format!("'{EXPIRED}'"), "run.reason")
}

pub fn ended_at(now: Timestamp) -> String {
    if_abandoned(now, "run.updated_at", "run.ended_at")
}

pub fn waiting_ms(now: Timestamp) -> String {
    let with_last_wait = "ifnull(ifnull(run.waiting_ms, 0) + max(run.updated_at - run.waiting_at, 0), run.waiting_ms)";
    if_abandoned(now, with_last_wait, "run.waiting_ms")
}

pub fn is_under_way(now: Timestamp) -> String {
    format!("{} IN ({}, {})", status(now), RunStatus::Running as u8, RunStatus::Paused as u8)
}

/// Whether the run can still go on. A failed one can until it expires; with no expiry, it has been given up.
pub fn is_open(now: Timestamp) -> String {
    let under_way = is_under_way(now);
    format!("({under_way} OR run.status = {} AND ({}) IS FALSE)", RunStatus::Failed as u8, has_expired(now))
}
