//! `status --format json`.

use serde_json::{Value, json};

use super::{steps, waits_for_person};
use crate::app::Summary;
use crate::model::run::StepStatus;

pub fn json(summary: &Summary) -> Value {
    let overview = &summary.overview;
    let (run, state) = (&overview.live.run, &overview.live.state);
    let (completed, total) = run.progress();
    json!({
        "run_id": run.run_id,
        "kind": run.kind,
        "pipeline": run.pipeline,
        "label": run.label,
        "project_type": run.project_type,
        "status": run.status,
        "reason": run.reason,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
        "owner": overview.live.owner,
        "completed": completed,
        "total": total,
        "current_step": run.current_step().map(|position| &run.steps[position].name),
        "blocks": state.counts.blocks,
        "steps": (0..run.steps.len()).map(|position| step(summary, position)).collect::<Value>(),
        "evidence": overview.evidence,
        "outdated": overview.outdated,
        "limit_resets_at": state.limit_resets_at,
        "seconds_to_reset": state.limit_resets_at.map(|time| ((time - summary.now).0.max(0) + 999) / 1000),
        "waits_for_person": waits_for_person(summary),
        "cost_usd": run.usage.as_ref().and_then(|usage| usage.cost_usd),
        "changed_files": summary.changed_files,
        "work_tree": overview.live.place.tree.to_string_lossy(),
    })
}

fn step(summary: &Summary, position: usize) -> Value {
    let run = &summary.live().run;
    let step = &run.steps[position];
    let last = step.attempts.last().filter(|_| step.status != StepStatus::Pending);
    json!({
        "step": step.name,
        "status": step.status.shown(run.has_ended()),
        "optional": step.optional,
        "attempts": step.attempts_made(),
        "evidence": last.and_then(|attempt| attempt.evidence),
        "duration_ms": summary.time_of(position),
        "cost_usd": steps::cost(std::slice::from_ref(step)),
        "changed_files": step.changed_files(),
        "tests_only": step.passed_by_changing_tests(),
        "decided_by": last.and_then(|attempt| attempt.decided_by.as_ref()),
        "deferred": summary.deferred.get(&position),
    })
}
