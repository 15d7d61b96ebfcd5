//! Reading a session's usage as it goes, so that it outlives the transcript.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use super::{Call, Event, Reply};
use crate::app::Tracker;
use crate::claude::{transcript, usage};
use crate::error::Result;
use crate::os;

/// The terminal UI writes a turn's last response up to a tenth of a second after it has fired Stop.
const POLLS: u32 = 25;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Records what is new in the transcripts of the payload's session, if the project keeps usage.
/// With nothing new it writes nothing.
pub fn read_new(tracker: &mut Tracker, call: &Call) -> Result<()> {
    let Some((session, main)) = call.payload.session().zip(call.payload.transcript_path.as_ref()) else {
        return Ok(());
    };
    if tracker.keeps_usage() && (began_here(tracker, call) || tracker.has_had_runs(session)?) {
        usage::read_session(tracker, session, Path::new(main))?;
    }
    Ok(())
}

/// A session that only looks into another project is none of that project's business.
fn began_here(tracker: &Tracker, call: &Call) -> bool {
    let Some(start) = &call.client.start else { return true };
    let start = os::real_path(start).unwrap_or_else(|_| start.clone());
    start.starts_with(&tracker.project.tree) || tracker.project.roots().iter().any(|root| start.starts_with(root))
}

/// Lets the response that ended a turn reach the transcript, where a run is waiting for its cost.
/// Otherwise the next event reads it.
pub fn await_last_response(trackers: &mut [Tracker], call: &Call) {
    let is_late = call.event == Event::Stop && call.is_attended;
    let main = call.payload.transcript_path.as_deref().map(Path::new).filter(|main| is_late && main.is_file());
    let words = call.payload.last_assistant_message.as_deref().and_then(|words| words.trim().lines().next_back());
    let Some((main, words)) = main.zip(words) else { return };
    if !trackers.iter_mut().any(|tracker| tracker.has_session_runs().unwrap_or(false)) {
        return;
    }
    for _ in 0..POLLS {
        if transcript::last_words(main).is_some_and(|written| written.contains(words)) {
            return;
        }
        sleep(POLL_INTERVAL);
    }
}

/// A run's budget is held to all that its turn has cost.
pub fn read_before_stop(trackers: &mut [Tracker], call: &Call) {
    for tracker in trackers.iter_mut().filter(|_| call.event == Event::Stop) {
        if tracker.has_cost_budget() {
            let _ = read_new(tracker, call);
        }
    }
}

/// Reads at the ends of turns and sessions. Between tools it reads only if there was news, such as a ticked task.
/// A failure goes to the debug log alone: the transcript is still there for the next event to read.
pub fn read_after_event(trackers: &mut [Tracker], call: &Call, reply: &mut Reply) {
    let is_due = match call.event {
        Event::Prompt(_) | Event::Interrupt | Event::Stop | Event::SubagentStop { .. } => true,
        Event::StopFailure | Event::SessionEnd => true,
        Event::BatchEnded => reply.json().is_some(),
        _ => false,
    };
    let failures = trackers.iter_mut().filter(|_| is_due).filter_map(|tracker| read_new(tracker, call).err());
    reply.log.extend(failures.map(|error| format!("usage was not recorded: {}", error.message)));
}
