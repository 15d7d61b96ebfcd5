//! The events of a session's life.

use std::path::Path;

use super::{Payload, Reply};
use crate::app::{Query, Tracker};
use crate::claude::transcript;
use crate::engine::session::{self, Briefing, Prompter};
use crate::error::Result;
use crate::model::text::one_line;
use crate::model::time::Timestamp;

pub fn reply(event: &'static str, briefing: &Briefing) -> Reply {
    let mut reply = match briefing.for_agent.is_empty() {
        true => Reply::default(),
        false => Reply::context(event, &briefing.for_agent.join("\n")),
    };
    briefing.for_person.iter().for_each(|line| reply.tell(line));
    reply
}

pub fn started(tracker: &mut Tracker, after_compaction: bool) -> Result<Reply> {
    let query = Query { others: true, ..Query::default() };
    Ok(reply("SessionStart", &tracker.decide(&query, |state, cx| session::started(state, after_compaction, cx))?))
}

pub fn prompted(tracker: &mut Tracker, by: Prompter) -> Result<Reply> {
    let query = Query { others: true, ..Query::default() };
    Ok(reply("UserPromptSubmit", &tracker.decide(&query, |state, cx| session::prompted(state, by, cx))?))
}

pub fn interrupted(tracker: &mut Tracker) -> Result<Reply> {
    Ok(reply("Interrupt", &tracker.decide(&Query::default(), |state, cx| Ok(session::interrupted(state, cx)))?))
}

pub fn failed(tracker: &mut Tracker, payload: &Payload) -> Result<Reply> {
    let error = payload.error.as_deref().map(|error| one_line(error, 200));
    let resets_at = limit_reset(tracker, payload)?;
    tracker.decide(&Query::default(), |state, cx| {
        session::failed(state, error.as_deref(), resets_at, cx);
        Ok(Reply::default())
    })
}

pub fn ended(tracker: &mut Tracker, payload: &Payload) -> Result<Reply> {
    let reason = payload.reason.as_deref().map(|reason| one_line(reason, 200));
    let resets_at = limit_reset(tracker, payload)?;
    tracker.decide(&Query::default(), |state, cx| session::ended(state, reason.as_deref(), resets_at, cx))?;
    Ok(Reply::default())
}

/// When the usage limit that has stopped the session ends. No payload says so.
fn limit_reset(tracker: &mut Tracker, payload: &Payload) -> Result<Option<Timestamp>> {
    let has_runs = tracker.has_session_runs()?;
    let path = payload.transcript_path.as_deref().filter(|_| has_runs);
    Ok(path.and_then(|path| transcript::usage_limit_reset(Path::new(path))))
}
