//! `hook`. Claude Code reads exit 2 as "block" and exit 1 as a problem, so nothing here may end in either.

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::time::Instant;

use crate::app::Tracker;
use crate::cli::environment::variable;
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::hook::{self, Payload, Reply};
use crate::model::event::Source;

/// A payload for an edit holds the whole file, twice.
const LARGEST_PAYLOAD: u64 = 128 << 20;

pub fn run(environment: &Environment) -> ExitCode {
    let reply = match panic::catch_unwind(AssertUnwindSafe(|| answer(environment))) {
        Ok(answer) => answer.unwrap_or_else(|error| Reply::out_of_order(&error)),
        Err(_) => Reply::out_of_order(
            &Error::new("it met a fault of its own")
                .hint("please report this, with what `pipeline hook` printed on stderr"),
        ),
    };
    reply.log.iter().for_each(remark);
    if let Some(json) = reply.json() {
        let _ = writeln!(io::stdout(), "{json}");
    }
    ExitCode::SUCCESS
}

fn answer(environment: &Environment) -> Result<Reply> {
    let Some(payload) = read_payload()? else { return Ok(Reply::default()) };
    let Some(event) = payload.event() else { return Ok(Reply::default()) };
    let mut tracker = tracker_for(&payload, environment);
    tracker.caller.client.transcript = payload.transcript_path.as_ref().map(Into::into);
    tracker.caller.deadline = Some(Instant::now() + event.time_for_checks());
    Ok(hook::handle(
        &mut tracker,
        event,
        &payload,
        variable("CLAUDE_CODE_SESSION_ATTENDED").is_none_or(|attended| attended != "0"),
    ))
}

/// `None` for a payload that is not the client's: other programs load the same settings.
pub fn read_payload() -> Result<Option<Payload>> {
    let mut bytes = Vec::with_capacity(4096);
    io::stdin().lock().take(LARGEST_PAYLOAD + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_PAYLOAD {
        return Err(Error::new(format!(
            "the hook's payload is larger than the limit of {} MiB",
            LARGEST_PAYLOAD >> 20
        )));
    }
    Ok(Payload::parse(&encoding_rs::UTF_8.decode(&bytes).0))
}

/// The payload alone says where and whose this is: `CLAUDE_PROJECT_DIR` names another tree inside a worktree.
pub fn tracker_for(payload: &Payload, environment: &Environment) -> Tracker {
    environment.tracker_in(payload.directory(), payload.session().map(str::to_owned), Source::Hook)
}
