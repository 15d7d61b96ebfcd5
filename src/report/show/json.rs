//! One run as a JSON object.

use serde_json::{Map, Value, json};

use crate::model::run::Run;
use crate::report::runs::COLUMNS;

/// The columns of `history`, then the rest. Unlike in `export history`, checks and events name their steps.
/// `wanted` says of each step whether to include it, with its checks and events.
pub fn json(run: &Run, wanted: &[bool]) -> Value {
    let mut whole = json!(run);
    whole["duration_ms"] = json!(run.duration());
    whole["paused_ms"] = json!(run.paused_ms);
    let mut shown: Map<_, _> = COLUMNS.iter().map(|&name| (name.to_owned(), whole[name].take())).collect();

    let name = |position: usize| run.steps.get(position).map(|step| &step.name);
    let is_wanted = |position: usize| wanted.get(position) == Some(&true);
    let steps = run.steps.iter().zip(wanted).filter(|(_, wanted)| **wanted).map(|(step, _)| json!({"name": step.name, "optional": step.optional, "status": step.status, "attempts": step.attempts}),
    );
    let checks = run.checks.iter().filter(|check| is_wanted(check.step)).map(|check| {
        let result = &check.result;
        json!({
            "step": name(check.step), "attempt": check.attempt, "check": result.name, "check_type": result.check_type,
            "phase": result.phase, "outcome": result.outcome, "started_at": result.started_at,
            "duration_ms": result.duration_ms, "exit_code": result.exit_code, "command": result.command,
            "message": result.message, "output": result.output, "fingerprint": result.fingerprint,
        })
    });
    let events = run.events.iter().filter(|event| event.step.is_none_or(is_wanted)).map(|event| {
        json!({
            "at": event.at, "event": event.kind, "source": event.source, "session_id": event.session_id,
            "step": event.step.and_then(name), "attempt": event.attempt, "detail": event.detail,
        })
    });
    let rest = [
        ("observed", run.observed.into()),
        ("imported", run.imported.into()),
        ("steps", steps.collect()),
        ("checks", checks.collect()),
        ("events", events.collect()),
    ];
    shown.extend(rest.map(|(name, value)| (name.to_owned(), value)));
    shown.into()
}
