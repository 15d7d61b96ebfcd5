//! `verify --pipeline`.

use super::*;
use crate::support::assert_has;

const ASK: [&str; 2] = ["--pipeline", "release"];

fn release(project: &Sandbox, deploy: &str) {
    for line in ["start release", "step complete test", "approve sign-off", deploy] {
        project.person(line);
    }
}

#[test]
fn it_lists_what_ran_and_who_approved() {
    let project = repository(RELEASE);
    project.write("app.js", "better\n");
    project.person("start release");
    project.person("step complete test");
    project.pipeline(&["approve"]).env("PIPELINE_USER", "lead@example.com").ok();
    commit(&project);
    assert_has(&unverified(&project, &ASK).stdout, "is running");

    project.person("exec deploy -- true");
    let answer = project.person("verify --pipeline release --format json").json();
    let rows = answer["requirements"].as_array().unwrap().iter();
    let rows: Vec<_> = rows.map(|row| format!("{} {} {}", row["step"], row["result"], row["user"])).collect();
    assert_eq!(
        rows.join("\n").replace('"', ""),
        "test passed dev@example.com\nsign-off approved lead@example.com\ndeploy executed dev@example.com"
    );
    unverified(&project, &["HEAD~", "--pipeline", "release"]);
}

#[test]
fn a_claimed_step_fails_it_unless_that_is_marked_once() {
    let project = repository(RELEASE);
    release(&project, "step complete deploy");
    assert_has(&unverified(&project, &ASK).stdout, "claimed");

    project.configure(&RELEASE.replace("needs: sign-off", "needs: sign-off, once: true"));
    commit(&project);
    project.person("verify --pipeline release");
}

#[test]
fn a_run_under_weaker_settings_does_not_meet_the_commits() {
    let approval = "approval: true, ";
    for (weaker, lines, note) in [
        (
            RELEASE.replace(approval, ""),
            "step complete test,exec sign-off -- true,exec deploy -- true",
            "nobody approved",
        ),
        (RELEASE.replace(", needs: sign-off", ""), "exec deploy -- true,step complete test,approve", "came before"),
        (RELEASE.replace("! grep -H broken", "ls"), "step complete test,approve,exec deploy -- true", "other settings"),
        (
            RELEASE.replace("name: deploy", "name: ship"),
            "step complete test,approve,exec ship -- true",
            "did not complete",
        ),
    ] {
        let project = repository(RELEASE);
        project.configure(&weaker);
        project.person("start release");
        lines.split(',').for_each(|line| drop(project.person(line)));
        assert_eq!(project.statuses(), ["succeeded"]);
        assert_has(&unverified(&project, &ASK).stdout, note);
    }
}

#[test]
fn content_that_a_run_only_passed_through_is_not_verified() {
    let project = repository(
        &RELEASE.replace("approval: true, needs: [test]", "once: true").replace(", needs: sign-off", ", once: true"),
    );
    project.person("start release");
    project.person("step complete test");
    project.write("app.js", "generated\n");
    project.person("step complete sign-off");
    project.person("step complete deploy");
    assert_has(&unverified(&project, &ASK).stdout, "ended on other content");
    commit(&project);
    project.person("verify --pipeline release");
}

#[test]
fn a_later_rejection_of_the_same_content_stands() {
    let project = repository(RELEASE);
    release(&project, "exec deploy -- true");
    project.person("start release");
    project.person("approve --reject --reason unsafe");
    let answer = unverified(&project, &ASK).stdout;
    assert_has(&answer, "rejected");
    assert_has(&answer, "unsafe");
}

#[test]
fn a_skills_checks_count_as_the_commit_has_them() {
    let project = repository("pipelines: {release: {steps: [{name: make, skill: maker}]}}");
    let skill = |command| format!("---\nvalidation:\n  post: [{{type: tests_pass, command: '{command}'}}]\n---\n");
    project.write("../.claude/skills/maker/SKILL.md", skill("true"));
    project.write(".claude/skills/maker/SKILL.md", skill("test -e app.js"));
    commit(&project);
    for status in [1, 0] {
        project.person("start release");
        project.person("step complete make");
        project.pipeline(&["verify", "--pipeline", "release"]).exits(status);
        shell(&project, "rm -rf ~/.claude");
    }
}

#[test]
fn a_command_or_a_person_is_not_credited_with_what_a_fix_wrote_afterwards() {
    let fixing = "checks: [{type: lint_pass, command: '! grep ugly app.js', fix: 'echo nice > app.js'}]";
    for (step, line) in [("unit", "exec unit -- grep ugly app.js"), ("{name: ok, approval: true}", "approve")] {
        let project = repository(&format!("{fixing}\npipelines: {{release: {{steps: [{step}]}}}}"));
        project.write("app.js", "ugly\n");
        project.person("start release");
        project.person(line);
        commit(&project);
        project.person("verify");
        assert_has(&unverified(&project, &ASK).stdout, "other content");
    }
}

#[test]
fn an_optional_step_counts_if_a_required_one_needs_it() {
    let project = repository(&RELEASE.replace("approval: true", "approval: true, optional: true"));
    release(&project, "exec deploy -- true");
    assert_has(&project.person("verify --pipeline release").stdout, "approved");
}

#[test]
fn a_check_on_a_step_hides_neither_its_later_failure_nor_its_place_in_the_order() {
    let checked = "needs: sign-off, checks: [{type: custom_command, command: 'true'}]}\n      - {name: notes}";
    let project = repository(&RELEASE.replace("needs: sign-off}", checked));
    release(&project, "exec deploy -- true");
    project.write("app.js", "newer than what was deployed\n");
    commit(&project);
    project.person("approve sign-off");
    project.person("exec notes -- true");
    assert_has(&unverified(&project, &ASK).stdout, "came before");

    release(&project, "exec deploy -- true");
    project.person("exec notes -- true");
    project.person("verify --pipeline release");
    release(&project, "status");
    project.pipeline(&["exec", "deploy", "--", "false"]).exits(1);
    assert_has(&unverified(&project, &ASK).stdout, "failed");
}

#[test]
fn what_a_step_left_lying_about_is_named() {
    let project = repository(RELEASE);
    release(&project, "exec deploy -- touch deploy.log");
    assert_has(
        &unverified(&project, &ASK).stdout,
        "in: deploy.log. Commit what belongs to the code, and have git ignore",
    );
}
