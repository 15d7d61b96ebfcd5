//! What of a run may leave the machine.
//!
//! Every record is taken apart field by field, with no `..`, so that a new field does not compile until somebody has
//! decided whether it goes.

mod paths;

use std::collections::HashSet;

pub use paths::MachinePaths;
use serde_json::Value;

use super::event::{Event, EventKind};
use super::run::{Attempt, Metadata, Run, Step, StepError, StepStatus};
use super::secrets::mask_imported_run;
use super::snapshot::{Extent, TreeState};
use super::usage::{ResponseGroup, ResponseSource};
use super::verdict::{CheckRecord, CheckResult, Outcome};

/// Stands for the message of an error, whose code and severity still count in statistics.
const WITHHELD: &str = "[not shared]";

pub struct Policy {
    /// Check output, error messages and metadata go too.
    pub with_output: bool,
    pub paths: MachinePaths,
}

/// The run as `push` sends it.
pub fn outgoing(run: Run, policy: &Policy) -> Run {
    // A refused skill has the cause as the reason of its attempt too.
    let denials = run.events.iter().filter(|event| event.kind == EventKind::Denied);
    let error_texts = denials.filter_map(|event| event.detail.clone()).collect();
    let mut run = Filter { policy, error_texts }.run(run);
    mask_imported_run(&mut run);
    run
}

/// Whether one account of a run tells of a failed check or attempt that another account does not.
pub fn has_failure_missing_from(account: &Run, other: &Run) -> bool {
    let failed_checks = |run: &Run| -> HashSet<_> {
        let results = run.checks.iter().map(|check| &check.result);
        let failed = results.filter(|result| !matches!(result.outcome, Outcome::Passed | Outcome::Skipped));
        failed.map(|result| (result.started_at.0, result.check_hash, content(result.tree.as_ref()))).collect()
    };
    let failed_attempts = |run: &Run| -> HashSet<_> {
        let attempts = run.steps.iter().flat_map(|step| &step.attempts);
        let failed = attempts.filter(|attempt| attempt.status == StepStatus::Failed && attempt.tree.is_some());
        failed.map(|attempt| (attempt.ended_at.map(|end| end.0), content(attempt.tree.as_ref()))).collect()
    };
    !failed_checks(account).is_subset(&failed_checks(other))
        || !failed_attempts(account).is_subset(&failed_attempts(other))
}

fn content(tree: Option<&TreeState>) -> Option<(String, String)> {
    tree.map(|tree| (tree.snapshot.to_string(), tree.scope.root.clone()))
}

struct Filter<'a> {
    policy: &'a Policy,
    error_texts: HashSet<String>,
}

impl Filter<'_> {
    fn name(&self, name: &str) -> String {
        self.policy.paths.hide(name)
    }

    fn text(&self, text: Option<String>) -> Option<String> {
        text.map(|text| self.name(&text))
    }

    /// A text that goes only when asked for.
    fn output(&self, text: Option<String>) -> Option<String> {
        self.text(text.filter(|_| self.policy.with_output))
    }

    fn reason(&self, text: Option<String>) -> Option<String> {
        if text.as_ref().is_some_and(|text| self.error_texts.contains(text)) {
            self.output(text)
        } else {
            self.text(text)
        }
    }

    fn metadata(&self, metadata: Metadata) -> Metadata {
        let wanted = metadata.into_iter().filter(|_| self.policy.with_output);
        wanted.map(|(key, value)| (self.name(&key), self.json(value))).collect()
    }

    fn json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.name(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.json(item)).collect(),
            Value::Object(fields) => self.metadata(fields).into(),
            Value::Null | Value::Bool(_) | Value::Number(_) => value,
        }
    }

    fn run(&self, run: Run) -> Run {
        let Run {
            run_id,
            kind,
            pipeline,
            label,
            project_type,
            status,
            reason,
            started_at,
            ended_at,
            updated_at,
            expires_at,
            paused_at,
            paused_ms,
            waiting_at,
            waiting_ms,
            session_id,
            user,
            project,
            branch,
            commit,
            observed,
            imported,
            began_on,
            ended_on,
            metadata,
            usage,
            steps,
            checks,
            events,
            responses,
        } = run;
        Run {
            run_id,
            kind,
            pipeline: self.name(&pipeline),
            label: self.text(label),
            project_type: self.text(project_type),
            status,
            reason: self.reason(reason),
            started_at,
            ended_at,
            updated_at,
            expires_at,
            paused_at,
            paused_ms,
            waiting_at,
            waiting_ms,
            session_id: self.text(session_id),
            user: self.text(user),
            project: self.text(project),
            branch,
            commit,
            observed,
            imported,
            began_on,
            ended_on,
            metadata: self.metadata(metadata),
            usage,
            steps: steps.into_iter().map(|step| self.step(step)).collect(),
            checks: checks.into_iter().map(|check| self.check(check)).collect(),
            events: events.into_iter().map(|event| self.event(event)).collect(),
            responses: responses.into_iter().map(|group| self.responses(group)).collect(),
        }
    }

    fn step(&self, Step { name, optional, status, attempts }: Step) -> Step {
        let attempts = attempts.into_iter().map(|attempt| self.attempt(attempt)).collect();
        Step { name: self.name(&name), optional, status, attempts }
    }

    fn attempt(&self, attempt: Attempt) -> Attempt {
        let Attempt {
            number,
            status,
            evidence,
            started_at,
            ended_at,
            duration_ms,
            paused_ms,
            reason,
            errors,
            metadata,
            tree,
            waiting_ms,
            check_ms,
            began_on,
            changed_files,
            tests_only,
            usage,
            decided_by,
        } = attempt;
        Attempt {
            number,
            status,
            evidence,
            started_at,
            ended_at,
            duration_ms,
            paused_ms,
            reason: self.reason(reason),
            errors: errors.into_iter().map(|error| self.error(error)).collect(),
            metadata: self.metadata(metadata),
            tree: tree.map(tree_state),
            waiting_ms,
            check_ms,
            began_on,
            changed_files,
            tests_only,
            usage,
            decided_by: self.text(decided_by),
        }
    }

    fn error(&self, StepError { message, code, severity }: StepError) -> StepError {
        let message = self.output(Some(message)).unwrap_or_else(|| WITHHELD.to_owned());
        StepError { message, code: self.text(code), severity }
    }

    fn check(&self, CheckRecord { step, attempt, result }: CheckRecord) -> CheckRecord {
        let CheckResult {
            name,
            check_type,
            phase,
            outcome,
            started_at,
            duration_ms,
            exit_code,
            command,
            message,
            output,
            fingerprint,
            tree,
            check_hash,
        } = result;
        let result = CheckResult {
            name: self.name(&name),
            check_type,
            phase,
            outcome,
            started_at,
            duration_ms,
            exit_code,
            command: self.text(command),
            message: self.output(message),
            output: self.output(output),
            fingerprint,
            tree: tree.map(tree_state),
            check_hash,
        };
        CheckRecord { step, attempt, result }
    }

    fn event(&self, Event { at, kind, source, session_id, step, attempt, detail, actor, user }: Event) -> Event {
        let detail = match kind {
            // It is the name of a directory.
            EventKind::RunAdopted => None,
            // These can quote an error.
            EventKind::Blocked | EventKind::Released | EventKind::Denied | EventKind::StopFailed => self.output(detail),
            _ => self.reason(detail),
        };
        Event {
            at,
            kind,
            source,
            session_id: self.text(session_id),
            step,
            attempt,
            detail,
            actor,
            user: self.text(user),
        }
    }

    /// A response is only counts, a time and a hash.
    fn responses(&self, ResponseGroup { source, responses }: ResponseGroup) -> ResponseGroup {
        let ResponseSource { session_id, kind, model, user, project, branch } = source;
        let source = ResponseSource {
            session_id: self.name(&session_id),
            kind,
            model,
            user: self.text(user),
            project: self.text(project),
            branch,
        };
        ResponseGroup { source, responses }
    }
}

/// A snapshot goes as its id alone. `verify` needs the scope exactly, but only as far as a commit can hold it.
fn tree_state(TreeState { snapshot, head_commit, dirty, scope }: TreeState) -> TreeState {
    let Extent { root, mut left_out, sparse } = scope;
    left_out.retain(|path| paths::is_in_repository(path));
    TreeState { snapshot, head_commit, dirty, scope: Extent { root, left_out, sparse } }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each text names itself, and holds a path and a secret.
    fn full_run() -> Run {
        let text = |name: &str| format!("{name} /home/dev/x ghp_{}", "a1B2".repeat(9));
        let at = "2026-01-01T00:00:00Z";
        let tree = json!({"snapshot": "a".repeat(40), "dirty": true,
            "scope": {"root": "web", "left_out": ["tmp/tasks.md", "//home/dev/x.md", "../x.md"]}});
        let event =
            |kind: &str, detail: &str| json!({"at": at, "event": kind, "source": "cli", "detail": text(detail)});
        let attempt = |reason: &str| {
            json!({"attempt": 1, "status": "failed", "evidence": "approved", "reason": text(reason), "tree": tree,
                "errors": [{"message": text("PRIVATE"), "code": text("code")}], "decided_by": "lead@example.com",
                "metadata": {text("PRIVATE"): [{"a": text("PRIVATE")}]}})
        };
        let run = json!({
            "run_id": "7f3a9c21-0000-4000-8000-000000000000", "kind": "steps", "status": "failed",
            "started_at": at, "updated_at": at, "pipeline": text("pipeline"), "label": text("label"),
            "project_type": text("type"), "reason": text("reason"), "user": text("user"), "project": text("project"),
            "metadata": {"a": text("PRIVATE")},
            "steps": [{"name": text("step"), "status": "failed", "attempts": [attempt("why"), attempt("PRIVATE cause")]}],
            "checks": [{"step": 0, "result": {"name": text("check"), "type": "tests_pass", "phase": "post",
                "outcome": "failed", "started_at": at, "duration_ms": 1, "command": text("command"),
                "message": text("PRIVATE"), "output": text("PRIVATE"), "tree": tree, "check_hash": "00000000000000ff"}}],
            "events": [event("run_paused", "pause"), event("denied", "PRIVATE cause"), event("step_failed", "PRIVATE cause"),
                event("stop_failed", "PRIVATE"), event("blocked", "PRIVATE"), event("run_adopted", "DIRECTORY")],
        });
        serde_json::from_value(run).unwrap()
    }

    fn sent(with_output: bool) -> Run {
        outgoing(full_run(), &Policy { with_output, paths: MachinePaths::new(vec![], vec![], vec![]) })
    }

    #[test]
    fn output_goes_only_when_asked_for_and_paths_and_secrets_never() {
        for with_output in [false, true] {
            let line = serde_json::to_string(&sent(with_output)).unwrap();
            assert_eq!(line.matches("PRIVATE").count(), if with_output { 14 } else { 0 }, "{line}");
            for never in ["home", "ghp_a1", "DIRECTORY", "../"] {
                assert!(!line.contains(never), "{never} is in {line}");
            }
        }
    }

    #[test]
    fn what_verify_works_from_goes() {
        let run = sent(false);
        let (attempt, result) = (&run.steps[0].attempts[0], &run.checks[0].result);
        assert_eq!(attempt.decided_by.as_deref(), Some("lead@example.com"));
        assert_eq!(result.check_hash, full_run().checks[0].result.check_hash);
        let tree =
            json!({"snapshot": "a".repeat(40), "dirty": true, "scope": {"root": "web", "left_out": ["tmp/tasks.md"]}});
        assert_eq!(json!([attempt.tree, result.tree]), json!([tree, tree]));
        assert!(!has_failure_missing_from(&full_run(), &run));
        assert!(has_failure_missing_from(&run, &Run { checks: Vec::new(), ..full_run() }));
    }
}
