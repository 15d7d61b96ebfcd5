//! One run as a JSON object.

use serde_json::{Map, Value, json};

use crate::model::event::Event;
use crate::model::run::{Attempt, Run, Step};
use crate::model::snapshot::TreeState;
use crate::model::verdict::CheckRecord;
use crate::report::runs;

/// The columns of `history`, then the rest. Unlike in `export history`, checks and events name their steps.
/// `wanted` says of each step whether to include it, with its checks and events.
pub fn json(run: &Run, wanted: &[bool]) -> Value {
    let is_wanted = |position: usize| wanted.get(position) == Some(&true);
    let steps = run.steps.iter().zip(wanted).filter(|(_, wanted)| **wanted);
    let checks = run.checks.iter().filter(|record| is_wanted(record.step));
    let events = run.events.iter().filter(|event| event.step.is_none_or(is_wanted));
    let mut shown = columns(run);
    shown["observed"] = run.observed.into();
    shown["imported"] = run.imported.into();
    shown["steps"] = steps.map(|(shown, _)| step(run, shown)).collect();
    shown["checks"] = checks.map(|record| check(run, record)).collect();
    shown["events"] = events.map(|shown| event(run, shown)).collect();
    shown
}

fn columns(run: &Run) -> Value {
    let mut whole = json!(run);
    whole["duration_ms"] = json!(run.duration());
    whole["paused_ms"] = json!(run.paused_ms);
    add_tree(&mut whole, run.last_tree());
    let usage = json!(run.usage);
    let column = |name: &str| (name.to_owned(), usage.get(name).cloned().unwrap_or_else(|| whole[name].take()));
    Map::from_iter(runs::column_names().map(column)).into()
}

/// With the columns and values of the views.
fn add_tree(object: &mut Value, tree: Option<&TreeState>) {
    object["snapshot"] = json!(tree.map(|tree| &tree.snapshot));
    object["head_commit"] = json!(tree.map(|tree| &tree.head_commit));
    object["dirty"] = json!(tree.map(|tree| u8::from(tree.dirty)));
}

fn step(run: &Run, step: &Step) -> Value {
    let attempt = |attempt: &Attempt| {
        let mut shown = json!(attempt);
        shown["status"] = attempt.status.shown(run.has_ended()).into();
        shown
    };
    json!({
        "name": step.name,
        "optional": step.optional,
        "status": step.status.shown(run.has_ended()),
        "attempts": step.attempts.iter().map(attempt).collect::<Value>(),
    })
}

fn step_name(run: &Run, position: usize) -> Option<&str> {
    Some(&run.steps.get(position)?.name)
}

fn check(run: &Run, record: &CheckRecord) -> Value {
    let result = &record.result;
    let mut shown = json!({
        "step": step_name(run, record.step),
        "attempt": record.attempt,
        "check": result.name,
        "check_type": result.check_type,
        "phase": result.phase,
        "outcome": result.outcome,
        "started_at": result.started_at,
        "duration_ms": result.duration_ms,
        "exit_code": result.exit_code,
        "command": result.command,
        "message": result.message,
        "output": result.output,
        "fingerprint": result.fingerprint,
    });
    add_tree(&mut shown, result.tree.as_ref());
    shown
}

fn event(run: &Run, event: &Event) -> Value {
    json!({
        "at": event.at,
        "event": event.kind,
        "source": event.source,
        "session_id": event.session_id,
        "step": event.step.and_then(|position| step_name(run, position)),
        "attempt": event.attempt,
        "detail": event.detail,
        "actor": event.actor,
        "user": event.user,
    })
}
