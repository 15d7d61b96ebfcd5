//! Only a person completes an approval step, and only for the files that they saw.

use serde_json::json;

use super::*;
use crate::run::Answer;
use crate::support::{Call, assert_has};

const RULINGS: &str = "SELECT event, actor, user, detail FROM events WHERE event IN ('step_approved', 'step_rejected')";

fn waiting(settings: &str) -> Sandbox {
    let project = repository(settings);
    project.agent("A", "start release");
    assert_has(&project.agent("A", "step complete test").stderr, "waiting for the approval of \"sign-off\"");
    project
}

fn typed(project: &Sandbox, arguments: &str) -> Call {
    let call = project.hook("UserPromptExpansion", "A", json!({"command_name": "approve", "command_args": arguments}));
    call.env("CLAUDE_CODE_SESSION_ATTENDED", "1").env("CLAUDE_PROJECT_DIR", &project.root)
}

#[test]
fn no_command_of_an_agents_approves() {
    let project = waiting(RELEASE);
    for line in
        ["approve", "step complete sign-off", "step skip sign-off", "step start sign-off", "exec sign-off -- true"]
    {
        assert_has(&refused(&project, line), "only a person");
    }
    project.pipeline(&["approve"]).env("CODEX_SESSION_ID", "x").exits(1);
    assert_has(&project.pipeline(&["step", "complete", "sign-off"]).exits(1).stderr, "pipeline approve sign-off");
    project.agent("A", "resume");
    project.agent("A", "pause");
    assert_has(project.stop("A").allowed(), "/approve sign-off");
    assert_eq!(project.statuses(), ["paused"]);
    assert_eq!(project.lines(RULINGS), [""; 0]);
}

#[test]
fn a_check_that_the_agent_wrote_cannot_approve() {
    let project = waiting(RELEASE);
    project.configure(&format!("{RELEASE}checks: [{{type: tests_pass, command: 'pipeline approve sign-off'}}]"));
    assert_has(&project.pipeline(&["check"]).session("A").exits(1).stdout, "this is a check");
}

#[test]
fn an_approval_names_its_person_and_holds_only_for_its_files() {
    let project = waiting(RELEASE);
    assert_has(&project.person("approve sign-off --reason fine").stderr, "sign-off: approved by dev@example.com");
    assert_has(&project.person("approve sign-off").stderr, "already approved");
    assert_eq!(project.lines(RULINGS), ["step_approved terminal dev@example.com fine"]);

    project.write("app.js", "changed since\n");
    assert_has(&refused(&project, "exec deploy -- true"), "no longer holds, as files have changed since: app.js");
    assert_has(&project.person("status").stdout, "Waiting for you");
    project.stop("A").allowed();
    assert_eq!(project.statuses(), ["paused"]);
    project.person("approve");
    project.agent("A", "exec deploy -- true");
    assert_has(project.stop("A").allowed(), "1 step checked, 1 executed, 1 approved");
    let snapshots = "SELECT count(DISTINCT snapshot) FROM steps WHERE evidence = 'approved'";
    assert_eq!(project.lines(snapshots), ["2"]);
}

#[test]
fn nobody_can_approve_what_fails_its_checks() {
    let project = waiting(RELEASE);
    project.write("app.js", "broken\n");
    assert_has(&project.pipeline(&["approve"]).exits(1).stderr, "app.js:broken");
    assert_eq!(project.lines(RULINGS), [""; 0]);
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn a_rejection_fails_the_step_and_the_agent_hears_why() {
    let project = waiting(RELEASE);
    let reply = typed(&project, "sign-off --reject --reason no way back").ok().json();
    assert_has(reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap(), "(no way back)");
    assert_eq!(project.lines(RULINGS), ["step_rejected terminal dev@example.com no way back"]);
    assert_eq!(project.statuses(), ["failed"]);
    assert_eq!(project.lines("SELECT evidence FROM steps WHERE step = 'sign-off'"), ["rejected"]);
    assert_has(&refused(&project, "exec deploy -- true"), "was rejected");
}

#[test]
fn only_a_prompt_that_a_person_typed_approves() {
    let project = waiting(RELEASE);
    let refusal = |call: Call| Answer::of(call.ok()).reason().to_owned();
    assert_has(&refusal(typed(&project, "").env("CLAUDE_CODE_SESSION_ATTENDED", "0")), "nobody attends");
    assert_has(&refusal(typed(&project, "").env("CLAUDE_PROJECT_DIR", "")), "nobody attends");
    assert_has(&refusal(typed(&project, "test")), "no approval step");
    project.event("PostToolUse", "A", json!({"tool_name": "Skill", "tool_input": {"skill": "approve"}}));
    project.event("UserPromptSubmit", "A", json!({"prompt": "/approve sign-off"}));
    assert_eq!(project.lines(RULINGS), [""; 0]);

    project.stop("A").allowed();
    assert_has(&typed(&project, "sign-off").ok().stdout, "Next step: deploy");
    assert_eq!(project.lines(RULINGS).len(), 1);
}

#[test]
fn a_success_is_not_ready_if_files_changed_after_its_approval() {
    let project = waiting(&RELEASE.replace("      - {name: deploy, needs: sign-off}\n", ""));
    project.person("approve");
    project.person("status --check");
    project.write("app.js", "one more thing\n");
    let answer = project.stop("A");
    assert_has(answer.allowed(), "approved before the last changes: sign-off");
    assert!(!answer.allowed().contains("Ready"));
    let status = project.pipeline(&["status", "--check"]).exits(1);
    assert_has(&(status.stdout + &status.stderr), "app.js");
}

#[test]
fn waiting_for_an_approval_does_not_switch_the_projects_checks_off() {
    let project = repository(&format!("checks: [{{type: lint_pass, command: '! grep -H smell app.js'}}]\n{RELEASE}"));
    project.event("UserPromptSubmit", "A", json!({"prompt": "release it"}));
    project.agent("A", "start release");
    project.agent("A", "step complete test");
    project.write("app.js", "smell\n");
    assert_has(project.stop("A").reason(), "app.js:smell");
}

#[test]
fn a_rejection_is_overruled_only_by_name() {
    let project = waiting(RELEASE);
    project.pipeline(&["approve", "--reject", "--reason", "unsafe"]).env("PIPELINE_USER", "lead").ok();
    assert_has(project.stop("A").allowed(), "lead rejected \"sign-off\" (unsafe)");
    assert_has(&project.pipeline(&["approve"]).exits(1).stderr, "to overrule that");
    assert_has(&project.person("approve sign-off").stderr, "overrules");
    project.person("exec deploy -- true");
    assert_has(&project.person("verify --pipeline release").stdout, "after lead had rejected it");
}

#[test]
fn the_projects_checks_come_before_the_approval() {
    let project = repository(&format!("checks: [{{type: lint_pass, command: '! grep -H smell app.js'}}]\n{RELEASE}"));
    project.agent("A", "start release");
    project.write("app.js", "smell\n");
    assert_has(&refused(&project, "step complete test"), "app.js:smell");
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn mending_the_projects_checks_does_not_complete_an_approval() {
    let project = repository(&format!("{CHECKS}pipelines: {{p: {{steps: [{{name: ok, approval: true}}]}}}}"));
    project.agent("A", "start p");
    project.person("approve");
    project.write("app.js", "broken\n");
    assert!(project.stop("A").blocks());
    project.write("app.js", "mended, and seen by nobody\n");
    assert_has(project.stop("A").allowed(), "waiting for the approval");
    assert_eq!(project.lines("SELECT status FROM runs WHERE pipeline = 'p'"), ["paused"]);
}
