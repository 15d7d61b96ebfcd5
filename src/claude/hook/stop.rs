//! Stop and SubagentStop.

use std::path::Path;

use super::reply::cut;
use super::{Payload, Reply};
use crate::app::{FileUse, Query, Tracker};
use crate::claude::transcript;
use crate::engine::skills;
use crate::engine::stop::{self, Decision, LoopDriver, Turn};
use crate::error::Result;
use crate::os;
use crate::ralph;

const ASK_A_PERSON: &str =
    "If you need a person, or a check is meant to fail, run `pipeline pause --reason \"<why>\"` and end your turn.";
/// What the demands may take up together, so that the line above always fits after them.
const ROOM: usize = 9000;

pub fn main_agent(tracker: &mut Tracker, payload: &Payload, has_work_elsewhere: bool) -> Result<Reply> {
    // Trouble with smart-ralph's files must not let any other run go.
    let spec = read_spec(tracker, payload);
    let driver = spec.as_ref().ok().and_then(Option::as_ref).map(|spec| spec as &dyn LoopDriver);
    let turn = Turn {
        waits_for: payload.waits_for(),
        is_planning: payload.is_planning(),
        will_wake: payload.will_wake(),
        has_work_elsewhere,
        driver,
    };
    let query = Query { others: driver.is_some(), file: FileUse::Watch, ..Query::default() };
    let mut reply = reply(tracker.decide(&query, |state, cx| {
        skills::load_late(state, cx)?;
        stop::main_agent(state, &turn, cx)
    })?);
    if let Err(error) = spec {
        reply.tell(&format!("smart-ralph's loop was neither continued nor recorded: {error}"));
    }
    Ok(reply)
}

fn read_spec(tracker: &Tracker, payload: &Payload) -> Result<Option<ralph::Loop>> {
    let Some(mut spec) = ralph::Loop::read(&tracker.project, payload.directory())? else { return Ok(None) };
    let from_transcript = || transcript::last_words(Path::new(payload.transcript_path.as_ref()?));
    let last_words = || payload.last_assistant_message.clone().or_else(from_transcript);
    spec.has_token = spec.has_state() && last_words().is_some_and(|words| ralph::has_token(&words));
    spec.is_guarded = payload.stop_hook_active && payload.hook_event_name.is_none();
    Ok(Some(spec))
}

pub fn subagent(tracker: &mut Tracker, agent: &str, payload: &Payload) -> Result<Reply> {
    if tracker.decide(&Query::default(), |state, cx| Ok(skills::awaits_fork(state, cx)))?
        && let Some(path) = &payload.agent_transcript_path
        && let Some(Ok(directory)) = transcript::forked_skill_directory(Path::new(path)).map(os::real_path)
    {
        super::skill::assign_fork(tracker, &directory, agent)?;
    }
    tracker.decide(&Query::default(), |state, cx| stop::subagent(state, agent, cx)).map(reply)
}

/// Every block names the way to reach a person.
fn reply(decision: Decision) -> Reply {
    let mut reply = Reply::default();
    if let Some(share) = ROOM.checked_div(decision.demands.len()) {
        let demands = decision.demands.iter().map(|demand| cut(&demand.instruction, share));
        reply = Reply::block(&demands.chain([ASK_A_PERSON.to_owned()]).collect::<Vec<_>>().join("\n\n"));
    }
    decision.messages.iter().for_each(|message| reply.tell(message));
    reply.log = decision.log;
    reply
}
