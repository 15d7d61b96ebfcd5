//! A step goes ahead only while the steps that it needs hold.

use serde_json::json;

use super::*;
use crate::support::assert_has;

const TESTED: &str =
    "{name: test, checks: [{type: tests_pass, command: 'echo ran >> ~/runs; ! grep -H broken app.js'}]}";

fn started(steps: &str) -> Sandbox {
    let project = repository(&format!("pipelines:\n  p:\n    steps: [{steps}]\n"));
    project.agent("A", "start p");
    project
}

#[test]
fn nothing_starts_completes_or_runs_before_its_needs_direct_or_not() {
    let project = started("build, {name: test, needs: build, once: true}, {name: deploy, needs: [test]}");
    for line in ["step start deploy", "step complete deploy", "exec deploy -- touch deployed"] {
        assert_has(&refused(&project, line), "step \"deploy\" needs \"build\", which has not completed");
    }
    assert!(!project.path("deployed").exists());
    assert_eq!(project.lines("SELECT count(*) FROM steps"), ["0"]);

    project.agent("A", "exec build -- true");
    project.agent("A", "step complete test");
    project.write("app.js", "changed\n");
    assert_has(&refused(&project, "exec deploy -- true"), "files have changed since: app.js");
    assert_has(&project.agent("A", "status").stdout, "pipeline exec build");
    project.agent("A", "exec build -- true");
    project.write("hook.log", "what another hook writes at every Stop");
    project.agent("A", "exec deploy -- touch deployed");
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn a_checked_step_holds_while_its_checks_do() {
    let project = started(&format!("{TESTED}, {{name: deploy, needs: test}}, last"));
    project.agent("A", "step complete test");
    project.agent("A", "exec deploy -- true");
    assert_eq!(project.read("../runs").lines().count(), 1);

    project.write("app.js", "better\n");
    project.agent("A", "exec deploy -- true");
    assert_eq!(project.read("../runs").lines().count(), 2);

    project.write("app.js", "broken\n");
    assert_has(&refused(&project, "exec deploy -- touch deployed"), "app.js:broken");
    assert!(!project.path("deployed").exists());
    assert_eq!(project.lines("SELECT status FROM steps WHERE step = 'test'"), ["completed", "failed", "in_progress"]);
}

#[test]
fn a_need_is_not_met_by_a_skip_a_claim_after_a_failure_or_edited_settings() {
    let project = started("test, {name: deploy, needs: test}");
    project.agent("A", "step skip test");
    assert_has(&refused(&project, "exec deploy -- true"), "was skipped");
    refused(&project, "exec test -- false");
    project.agent("A", "step complete test");
    project.configure("pipelines: {p: {steps: [test, deploy]}}");
    assert_has(&refused(&project, "exec deploy -- true"), "called done after an error");
}

#[test]
fn exec_refuses_in_a_paused_run_and_without_a_run() {
    let project = repository(RELEASE);
    assert_has(&refused(&project, "exec deploy -- touch ran"), "pipeline start release");
    project.agent("A", "start release");
    project.person("pause");
    assert_has(&refused(&project, "exec test -- touch ran"), "pipeline resume");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_skill_does_not_load_before_the_needs_of_its_step() {
    let project = started("test, {name: deploy, skill: ship, needs: test}");
    let reply = project.event("PreToolUse", "A", json!({"tool_name": "Skill", "tool_input": {"skill": "ship"}})).0;
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    assert_has(project.event("UserPromptExpansion", "A", json!({"command_name": "ship"})).reason(), "needs \"test\"");
}

#[test]
fn stop_checks_a_step_whose_need_has_lapsed_and_leaves_it_open() {
    let project = started(&format!("plan, {}", TESTED.replace("name: test,", "name: test, needs: plan,")));
    project.agent("A", "step complete plan");
    project.agent("A", "step start test");
    project.write("app.js", "broken\n");
    assert_has(project.stop("A").reason(), "app.js:broken");
    project.write("app.js", "mended\n");
    assert_has(project.stop("A").allowed(), "needs \"plan\", which no longer holds");
    assert_eq!(project.statuses(), ["running"]);
    assert_eq!(project.lines("SELECT count(*) FROM events WHERE event = 'released'"), ["1"]);
}

#[test]
fn a_cycle_or_an_unknown_name_is_refused_with_its_line() {
    let project = Sandbox::new();
    for (last, message) in [
        ("needs:\n          - a\n          - bulid", "line 9: step \"build\" needs \"bulid\""),
        ("needs: a", "line 5: these steps need each other: a → build → a"),
        ("approval: true\n        skill: ship", "line 6: the approval step \"build\" cannot have checks"),
    ] {
        let steps = format!("      - name: a\n        needs: build\n      - name: build\n        {last}\n");
        project.configure(&format!("pipelines:\n  p:\n    steps:\n{steps}"));
        assert_has(&refused(&project, "start p"), message);
    }
    project.configure("pipelines: {p: {steps: [{name: a, needs: a}]}}");
    assert_has(&refused(&project, "start p"), "a → a");
}

#[test]
fn a_slip_in_the_name_another_session_or_another_work_tree_is_no_way_round() {
    let project = started("test, {name: deploy, skill: ship, needs: test}");
    for name in ["Deploy", "deplyo"] {
        assert_has(&refused(&project, &format!("exec {name} -- touch ran")), "its name is deploy");
    }
    project.agent("A", "exec deploy-docs -- true");
    let elsewhere = project.pipeline(&["exec", "deploy", "--", "touch", "ran"]).session("B").exits(1);
    assert_has(&elsewhere.stderr, "pipeline resume --run");
    assert_has(
        project.event("UserPromptExpansion", "B", json!({"command_name": "ship"})).reason(),
        "another session's",
    );

    project.agent("A", "step complete test");
    project.git(&["worktree", "add", "-q", "../other"]);
    let run = project.lines("SELECT run_id FROM runs WHERE pipeline = 'p'").remove(0);
    let exec = project.pipeline(&["exec", "deploy", "--run", &run, "--", "touch", "ran"]);
    assert_has(&exec.within(project.home.join("other")).exits(1).stderr, "another work tree's files");
    assert!(!project.path("ran").exists() && !project.home.join("other/ran").exists());
}
