//! Skills, by either route: the Skill tool, or a typed `/name`.

use super::{Payload, Reply, ralph};
use crate::app::{Invocation, Tracker};
use crate::error::Result;
use crate::model::control::Worker;
use crate::model::text::{one_line, shorten};
use crate::model::verdict::Verdict;

/// Runs the skill's pre checks, and returns why it may not start, if it may not.
fn refusal(tracker: &Tracker, invocation: &Invocation) -> Result<Option<String>> {
    let name = one_line(&invocation.name, 100);
    let (verdict, cause, explanation) = match tracker.check_prerequisites(invocation)? {
        Ok(None) => return Ok(None),
        Ok(Some(verdict)) if verdict.passed => {
            return tracker.update(|ledger| ledger.hold_prerequisites(invocation, &verdict.results)).map(|()| None);
        }
        Ok(Some(verdict)) => {
            let explanation = format!(
                "a prerequisite is not met. Put that right and load it again, or tell the person.\n\n{}",
                shorten(&verdict.explain(), 8000)
            );
            let cause = format!("prerequisite not met: {}", verdict.failed_names());
            (verdict, cause, explanation)
        }
        Err(broken) => (
            Verdict { passed: false, results: Vec::new() },
            one_line(&broken.message, 300),
            format!("its `validation` block cannot be read.\n{broken}"),
        ),
    };
    // The refusal stands even if it cannot be recorded.
    let unrecorded = tracker.update(|ledger| ledger.deny_skill(invocation, &verdict, &cause)).err();
    let note = unrecorded.map(|error| format!("\n\n(This was not recorded: {})", error.message)).unwrap_or_default();
    Ok(Some(format!("The skill {name} cannot start: {explanation}{note}")))
}

/// A pass prints no decision, since "allow" would skip the person's permission prompt.
pub fn requested(tracker: &Tracker, name: &str) -> Result<Reply> {
    let invocation = tracker.invocation(name)?;
    if let Some(reason) = refusal(tracker, &invocation)? {
        return Ok(Reply::deny(&reason));
    }
    // A forked skill can have finished by PostToolUse, so its step starts now.
    if invocation.is_forked() {
        tracker.update(|ledger| ledger.load_skill(&invocation, Worker::Fork))?;
    }
    Ok(Reply::default())
}

pub fn loaded(tracker: &Tracker, name: &str, payload: &Payload) -> Result<Reply> {
    let invocation = tracker.invocation(name)?;
    let response = &payload.tool_response;
    match (&response.agent_id, invocation.skill.as_ref().filter(|skill| skill.forked)) {
        (Some(agent), Some(skill)) => {
            tracker.update(|ledger| ledger.assign_fork(|other| other.path == skill.path, agent))?
        }
        (fork, _) => start(
            tracker,
            &invocation,
            fork.as_ref().or(payload.agent_id.as_ref()).cloned().map_or(Worker::Main, Worker::Subagent),
            payload,
        )?,
    }
    Ok(Reply::default())
}

pub fn typed(tracker: &Tracker, name: &str, payload: &Payload) -> Result<Reply> {
    let invocation = tracker.invocation(name)?;
    if let Some(reason) = refusal(tracker, &invocation)? {
        return Ok(Reply::block(&reason));
    }
    start(tracker, &invocation, if invocation.is_forked() { Worker::Fork } else { Worker::Main }, payload)?;
    Ok(Reply::default())
}

fn start(tracker: &Tracker, invocation: &Invocation, worker: Worker, payload: &Payload) -> Result<()> {
    ralph::note_invocation(tracker, &invocation.name, payload)?;
    tracker.update(|ledger| ledger.load_skill(invocation, worker.clone()).map(drop))
}
