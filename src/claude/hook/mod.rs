//! The hook: from an event to a use case, and from its decision to a reply.

mod approve;
mod payload;
mod reply;
mod run_tasks;
mod session;
mod skill;
mod stop;
mod tools;
mod usage;

use std::time::Duration;

pub use payload::{Event, Payload};
pub use reply::Reply;

use super::ClientPaths;
use super::settings::Registration;
use crate::app::Tracker;
use crate::engine::session::Prompter;
use crate::error::Result;

const QUICK: u64 = 30;
const PRE_CHECKS: u64 = 600;
const POST_CHECKS: u64 = 1800;

pub const EVENTS: [Registration; 13] = [
    Registration { name: "SessionStart", matcher: None, timeout: QUICK },
    Registration { name: "UserPromptSubmit", matcher: None, timeout: QUICK },
    Registration { name: "UserPromptExpansion", matcher: None, timeout: PRE_CHECKS },
    Registration { name: "PreToolUse", matcher: Some("Skill"), timeout: PRE_CHECKS },
    Registration { name: "PermissionRequest", matcher: None, timeout: QUICK },
    // Any tool can open a dialog, and only its own event tells the wait apart from the tool's running time.
    Registration { name: "PostToolUse", matcher: None, timeout: QUICK },
    Registration { name: "PostToolUseFailure", matcher: None, timeout: QUICK },
    Registration { name: "PostToolBatch", matcher: None, timeout: POST_CHECKS },
    Registration { name: "Interrupt", matcher: None, timeout: QUICK },
    Registration { name: "Stop", matcher: None, timeout: POST_CHECKS },
    Registration { name: "SubagentStop", matcher: None, timeout: POST_CHECKS },
    Registration { name: "StopFailure", matcher: None, timeout: QUICK },
    Registration { name: "SessionEnd", matcher: None, timeout: QUICK },
];

impl Event<'_> {
    /// How long checks may take in all, if the event leaves time for any. The client drops a late reply and goes
    /// ahead, so ours must come first.
    pub fn time_for_checks(&self) -> Option<Duration> {
        match self {
            Self::Stop | Self::SubagentStop { .. } | Self::BatchEnded => Some(Duration::from_secs(POST_CHECKS - 60)),
            Self::SkillRequested { .. } | Self::SkillTyped { .. } => Some(Duration::from_secs(PRE_CHECKS - 30)),
            _ => None,
        }
    }

    /// Whether it concerns all of the session's runs, in whichever history they are.
    fn is_about_the_session(&self) -> bool {
        !matches!(self, Self::SkillRequested { .. } | Self::SkillLoaded { .. } | Self::SkillTyped { .. })
    }
}

/// One event, and what the client's environment adds to it.
pub struct Call<'a> {
    pub event: Event<'a>,
    pub payload: &'a Payload,
    pub client: &'a ClientPaths,
    /// False when no person is at the client.
    pub is_attended: bool,
    /// Stricter: the client has started the hook itself, and says that a person is there.
    pub is_from_a_person: bool,
}

/// Answers one event. The trackers are those in which the session has runs, nearest first, and there is at least one.
pub fn handle(trackers: &mut [Tracker], call: &Call) -> Reply {
    usage::await_last_response(trackers, call);
    usage::read_before_stop(trackers, call);
    let concerned = if call.event.is_about_the_session() { trackers.len() } else { 1 };
    let mut reply = Reply::default();
    let mut has_unfinished_work = false;
    for (index, tracker) in trackers[..concerned].iter_mut().enumerate() {
        let has_work_elsewhere = has_unfinished_work || index + 1 < concerned;
        reply.merge(dispatch(tracker, call, has_work_elsewhere).unwrap_or_else(|error| Reply::out_of_order(&error)));
        tracker.take_notices().iter().for_each(|notice| reply.tell(notice));
        if reply.blocks() {
            break;
        }
        has_unfinished_work |= concerned > 1 && tracker.has_session_runs().unwrap_or(true);
    }
    usage::read_after_event(trackers, call, &mut reply);
    reply
}

fn dispatch(tracker: &mut Tracker, call: &Call, has_work_elsewhere: bool) -> Result<Reply> {
    let payload = call.payload;
    match call.event {
        Event::SessionStart { after_compaction } => session::started(tracker, after_compaction),
        Event::Prompt(Prompter::Person) if !call.is_attended => session::prompted(tracker, Prompter::Script),
        Event::Prompt(by) => session::prompted(tracker, by),
        Event::Interrupt => session::interrupted(tracker),
        Event::StopFailure => session::failed(tracker, payload),
        Event::SessionEnd => session::ended(tracker, payload),
        Event::SkillRequested { name } => skill::requested(tracker, name, call),
        Event::SkillLoaded { name } => {
            tools::ended(tracker, payload)?;
            if !run_tasks::is_ours(name, tracker, call)? {
                return skill::loaded(tracker, name, call);
            }
            let started = run_tasks::start(tracker, "PostToolUse", call);
            Ok(started.unwrap_or_else(|fault| Reply::context("PostToolUse", &fault).telling(&fault)))
        }
        Event::SkillTyped { name } if run_tasks::is_ours(name, tracker, call)? => {
            Ok(run_tasks::start(tracker, "UserPromptExpansion", call).unwrap_or_else(|fault| Reply::block(&fault)))
        }
        Event::SkillTyped { name } if approve::is_ours(name, tracker, call)? => Ok(approve::typed(tracker, call)),
        Event::SkillTyped { name } => skill::typed(tracker, name, call),
        Event::DialogOpened => tools::dialog_opened(tracker, payload),
        Event::ToolEnded => {
            tools::ended(tracker, payload)?;
            tools::note_edits(tracker, payload).map(|()| Reply::default())
        }
        Event::BatchEnded => tools::batch_ended(tracker, call),
        Event::Stop => stop::main_agent(tracker, payload, has_work_elsewhere),
        Event::SubagentStop { agent } => stop::subagent(tracker, agent, payload),
    }
}
