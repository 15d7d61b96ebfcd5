//! The Claude Code hook: wire types, and the plan and decision for each event.

mod decide;
mod payload;
mod ralph;
mod reply;
mod report;
mod session;
mod skill;
mod stop;

use std::path::Path;
use std::time::Duration;

use crate::app::Tracker;
use crate::claude::settings::Registration;
use crate::error::Result;
pub use payload::{Event, Payload};
pub use reply::Reply;

const QUICK: u64 = 30;
const PRE_CHECKS: u64 = 600;
const POST_CHECKS: u64 = 1800;

pub const EVENTS: [Registration; 10] = [
    Registration { name: "SessionStart", matcher: None, timeout: QUICK },
    Registration { name: "UserPromptSubmit", matcher: None, timeout: QUICK },
    Registration { name: "UserPromptExpansion", matcher: None, timeout: PRE_CHECKS },
    Registration { name: "PreToolUse", matcher: Some("Skill"), timeout: PRE_CHECKS },
    Registration { name: "PostToolUse", matcher: Some("Skill|Edit|Write|MultiEdit"), timeout: QUICK },
    Registration { name: "Interrupt", matcher: None, timeout: QUICK },
    Registration { name: "Stop", matcher: None, timeout: POST_CHECKS },
    Registration { name: "SubagentStop", matcher: None, timeout: POST_CHECKS },
    Registration { name: "StopFailure", matcher: None, timeout: QUICK },
    Registration { name: "SessionEnd", matcher: None, timeout: QUICK },
];

impl Event<'_> {
    /// How long checks may take in all. The client drops a late reply and goes ahead, so ours must come first.
    pub fn time_for_checks(&self) -> Duration {
        Duration::from_secs(match self {
            Self::Stop | Self::SubagentStop { .. } => POST_CHECKS - 60,
            _ => PRE_CHECKS - 30,
        })
    }
}

/// Answers one event. `attended` is false when no person is at the client.
pub fn handle(tracker: &mut Tracker, event: Event, payload: &Payload, attended: bool) -> Reply {
    let mut reply = dispatch(tracker, event, payload, attended).unwrap_or_else(|error| Reply::out_of_order(&error));
    tracker.take_notices().iter().for_each(|notice| reply.tell(notice));
    reply
}

fn dispatch(tracker: &mut Tracker, event: Event, payload: &Payload, attended: bool) -> Result<Reply> {
    match event {
        Event::SessionStart => session::started(tracker),
        Event::Prompt { from_person } => session::prompted(tracker, from_person && attended),
        Event::Interrupt => session::interrupted(tracker),
        Event::StopFailure => session::failed(tracker, payload),
        Event::SessionEnd => session::ended(tracker, payload),
        Event::SkillRequested { name } => skill::requested(tracker, name),
        Event::SkillLoaded { name } => skill::loaded(tracker, name, payload),
        Event::SkillTyped { name } => skill::typed(tracker, name, payload),
        Event::Edited { path } => edited(tracker, path, payload),
        Event::Stop => stop::main_agent(tracker, payload),
        Event::SubagentStop { agent } => stop::subagent(tracker, agent, payload),
    }
}

fn edited(tracker: &Tracker, path: &Path, payload: &Payload) -> Result<Reply> {
    let Ok(path) = std::fs::canonicalize(payload.directory().join(path)) else { return Ok(Reply::default()) };
    let spec = if path.ends_with("tasks.md") { ralph::Loop::read(tracker, payload)? } else { None };
    tracker.update(|ledger| {
        ledger.note_edit(&path)?;
        spec.as_ref().map_or(Ok(()), |spec| spec.note_edit(ledger))
    })?;
    Ok(Reply::default())
}
