//! `hook`. Claude Code reads exit 2 as "block" and exit 1 as a problem, so nothing here may end in either.

use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::process::ExitCode;
use std::time::Instant;

use crate::claude::environment as claude;
use crate::claude::hook::{self, Call, Payload, Reply};
use crate::cli::environment::{is_set, variable};
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};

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
    let is_other_client = variable(claude::SESSION).is_none() && claude::OTHER_CLIENTS.into_iter().any(is_set);
    let Some(event) = payload.event().filter(|_| !is_other_client) else { return Ok(Reply::default()) };
    let client = environment.client_of(&payload);
    let mut trackers = environment.hook_trackers(&payload);
    let deadline = event.time_for_checks().map(|time| Instant::now() + time);
    for tracker in &mut trackers {
        tracker.caller.deadline = deadline;
        tracker.caller.may_run_checks = deadline.is_some();
    }
    let attended = variable(claude::ATTENDED);
    let is_attended = attended.as_deref() != Some("0");
    // The agent's shell has every variable of a hook's but the project's directory.
    let is_from_a_person = attended.as_deref() == Some("1") && client.start.is_some();
    Ok(hook::handle(&mut trackers, &Call { event, payload: &payload, client: &client, is_attended, is_from_a_person }))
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
