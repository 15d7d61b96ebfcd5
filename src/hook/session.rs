//! The life of a session: its start, its prompts, Esc, API errors and its end.

use super::{Payload, Reply};
use crate::app::Tracker;
use crate::error::Result;
use crate::model::control::{PauseCause, Role};
use crate::model::event::EventKind;
use crate::model::text::one_line;

const MOST_LISTED: usize = 5;

/// Tells the agent and the person what is open. After compaction this is all that the agent has.
pub fn started(tracker: &Tracker) -> Result<Reply> {
    tracker.update(|ledger| {
        let Some(caller) = ledger.caller() else { return Ok(Reply::default()) };
        ledger.own()?.into_iter().try_for_each(|slot| ledger.discount_absence(slot))?;
        ledger.session(caller)?.ended = false;
        let (mut for_agent, mut for_person) = (Vec::new(), Vec::new());
        for slot in
            ledger.open(|_, control| !matches!(control.role, Role::LoneExec | Role::HandWritten))?.into_iter().rev()
        {
            let own = ledger[slot].owner.as_deref() == Some(caller);
            if ledger.is_taken(slot)?
                || (!own && (ledger[slot].control.role == Role::Skill || for_agent.len() >= MOST_LISTED))
            {
                continue;
            }
            let tracked = &ledger[slot];
            let standing = format!("Pipeline run {} is {}.", tracked.run.headline(), tracked.run.condition());
            let next = if own || tracked.is_paused() {
                ledger.next_action(slot)?.unwrap_or_default()
            } else {
                format!("No session is working on it. `{}` carries it on here.", tracked.adoption_command())
            };
            for_person.push(format!("{standing} {next}"));
            for_agent.push(format!(
                "{standing} {next}{}",
                if own { "" } else { " Leave it alone unless you are asked to carry it on." }
            ));
        }
        Ok(if for_agent.is_empty() {
            Reply::default()
        } else {
            Reply::context("SessionStart", &for_agent.join("\n")).telling(&for_person.join("\n"))
        })
    })
}

/// A person's prompt answers the agent's question, and renews the session's own limit. Nothing else that arrives as a prompt does.
pub fn prompted(tracker: &Tracker, by_person: bool) -> Result<Reply> {
    if !by_person {
        return Ok(Reply::default());
    }
    tracker.update(|ledger| {
        let (Some(caller), stamp) = (ledger.caller(), ledger.stamp()) else { return Ok(Reply::default()) };
        ledger.session(caller)?.blocks = 0;
        let mut lines = Vec::new();
        for slot in ledger.open(|owner, control| owner == Some(caller) && control.pause == Some(PauseCause::Asked))? {
            ledger[slot].unpause(Some("a person answered"), stamp);
            ledger[slot].settle(stamp);
            lines.push(format!(
                "Pipeline run {} is no longer paused. {}",
                ledger[slot].run.headline(),
                ledger.next_action(slot)?.unwrap_or_default()
            ));
        }
        Ok(if lines.is_empty() { Reply::default() } else { Reply::context("UserPromptSubmit", &lines.join("\n")) })
    })
}

/// Pauses the session's loops, so that the answer to the next question is not dragged back into one.
pub fn interrupted(tracker: &Tracker) -> Result<Reply> {
    tracker.update(|ledger| {
        let (caller, stamp, mut reply) = (ledger.caller(), ledger.stamp(), Reply::default());
        for slot in ledger
            .open(|owner, control| owner.is_some() && owner == caller && control.looping && control.pause.is_none())?
        {
            let tracked = &mut ledger[slot];
            // While smart-ralph is still asking about a new spec there is no loop to be dragged into.
            if !tracked.run.steps.is_empty() || tracked.control.counts.blocks > 0 {
                tracked.pause(PauseCause::Interrupted, "a person interrupted the agent".to_owned(), stamp);
                reply.tell(&super::report::paused(tracked));
            }
        }
        Ok(reply)
    })
}

pub fn failed(tracker: &Tracker, payload: &Payload) -> Result<Reply> {
    tracker.update(|ledger| {
        let stamp = ledger.stamp();
        for slot in ledger.own()? {
            ledger[slot].run.log(
                EventKind::StopFailed,
                None,
                payload.error.as_deref().map(|error| one_line(error, 200)),
                stamp,
            );
        }
        Ok(Reply::default())
    })
}

/// The session's runs stay open, and another session may now adopt them.
pub fn ended(tracker: &Tracker, payload: &Payload) -> Result<Reply> {
    tracker.update(|ledger| {
        let (Some(caller), stamp) = (ledger.caller(), ledger.stamp()) else { return Ok(Reply::default()) };
        for slot in ledger.own_everywhere()? {
            ledger.session(caller)?.ended = true;
            ledger.close_idle_steps(slot)?;
            if ledger[slot].is_open(stamp.at) && ledger[slot].control.role != Role::LoneExec {
                ledger[slot].run.log(
                    EventKind::SessionEnded,
                    None,
                    payload.reason.as_deref().map(|reason| one_line(reason, 200)),
                    stamp,
                );
            }
        }
        Ok(Reply::default())
    })
}
