//! The events of tool calls: edits of a task list, dialogs, and the end of a batch.

use std::path::Path;

use super::{Call, Payload, Reply, session, usage};
use crate::app::{Query, Tracker};
use crate::engine::session::Briefing;
use crate::engine::{budget, tasks, ticks, turns, waiting};
use crate::error::Result;
use crate::model::time::Millis;
use crate::os;
use crate::ralph;

/// The agent waits for a person's answer.
pub fn dialog_opened(tracker: &mut Tracker, payload: &Payload) -> Result<Reply> {
    tracker.decide(&Query::default(), |state, cx| {
        waiting::begin_at_dialog(state, payload.agent_id.as_deref(), cx);
        Ok(Reply::default())
    })
}

/// Any dialog was answered when the tool began to run.
pub fn ended(tracker: &mut Tracker, payload: &Payload) -> Result<()> {
    if !tracker.is_waiting(payload.agent_id.as_deref())? {
        return Ok(());
    }
    let own_time = Millis(payload.duration_ms.into());
    tracker.decide(&Query::default(), |state, cx| {
        waiting::end(state, cx.now() - own_time, cx);
        Ok(())
    })
}

/// Notes the ticks of an edit. They are checked once the batch is over, as its later tools may hold the task's work.
pub fn note_edits(tracker: &mut Tracker, payload: &Payload) -> Result<()> {
    payload.edited_lists().try_for_each(|path| note_edit(tracker, path, payload))
}

fn note_edit(tracker: &mut Tracker, path: &Path, payload: &Payload) -> Result<()> {
    let Ok(path) = os::real_path(payload.directory().join(path)) else { return Ok(()) };
    // Whatever is wrong with smart-ralph's files is reported at Stop.
    let read_spec = || ralph::Loop::read(&tracker.project, payload.directory()).ok()?;
    let spec = path.ends_with("tasks.md").then(read_spec).flatten();
    tracker.decide(&Query { others: spec.is_some(), ..Query::default() }, |state, cx| {
        tasks::note_edit(state, &path, cx)?;
        spec.as_ref().map_or(Ok(()), |spec| ralph::note_edit(state, spec, cx))
    })
}

pub fn batch_ended(tracker: &mut Tracker, call: &Call) -> Result<Reply> {
    let payload = call.payload;
    ended(tracker, payload)?;
    note_edits(tracker, payload)?;
    if !tracker.knows_session()? {
        return Ok(Reply::default());
    }
    let (briefing, has_budget) = tracker.decide(&Query::default(), |state, cx| {
        let mut briefing = Briefing::default();
        if payload.agent_id.is_none() {
            turns::note_tools(state, cx)?;
            briefing = ticks::after_tools(state, cx)?;
        }
        Ok((briefing, budget::is_watched(state, cx)?))
    })?;
    if has_budget {
        // A transcript that cannot be read must not fail the hook. `usage` and `doctor` report it.
        let _ = usage::read_new(tracker, call);
    }
    let end = if has_budget { tracker.decide(&Query::default(), budget::enforce)? } else { None };
    Ok(end.map_or_else(|| session::reply("PostToolBatch", &briefing), |reason| Reply::end_turn(&reason)))
}
