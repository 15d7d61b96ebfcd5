//! `verify`, with the project's checks.

use serde_json::{Value, json};

use super::*;
use crate::support::assert_has;

/// A turn of session A that writes `app.js`, and whose checks pass.
fn checked_turn(project: &Sandbox, code: &str) {
    project.event("UserPromptSubmit", "A", json!({"prompt": "go"}));
    project.write("app.js", code);
    assert_has(project.stop("A").allowed(), "✓");
}

#[test]
fn checked_content_is_verified_however_it_was_committed() {
    let project = repository(CHECKS);
    project.git(&["switch", "-qc", "feature"]);
    checked_turn(&project, "better\n");
    commit(&project);
    assert_has(&project.person("verify").stdout, "is verified");

    project.git(&["commit", "-q", "--amend", "-m", "other words"]);
    project.person("verify");

    shell(&project, "git switch -q main && git commit -q --allow-empty -m empty && git rebase -q main feature");
    project.git(&["tag", "-a", "v1", "-m", "one"]);
    project.write("app.js", "broken, and not committed\n");
    for name in ["HEAD", "feature", "v1", ":/other"] {
        project.pipeline(&["verify", name]).ok();
    }
}

#[test]
fn the_commit_that_a_passing_turn_began_on_is_not_verified() {
    let project = repository(CHECKS);
    checked_turn(&project, "better\n");
    let answer = unverified(&project, &[]).stdout;
    assert_has(&answer, "differ from this commit in: app.js");
    assert_has(&answer, "pipeline check --record");
}

#[test]
#[cfg_attr(windows, ignore = "needs an executable bit")]
fn one_changed_byte_a_mode_or_a_forgotten_file_is_other_content() {
    for (change, named) in [
        ("echo >> app.js; git add -A", "app.js"),
        ("git add -A; git update-index --chmod=+x app.js", "app.js"),
        ("git add app.js", "new.js"),
        ("echo 'exit 0' > .claude/pipeline/test.sh; git add -A", "test.sh"),
    ] {
        let project = repository(CHECKS);
        project.write("new.js", "needed\n");
        project.write("app.js", "better\n");
        project.person("check --record");
        shell(&project, &format!("{change}; git commit -qm work"));
        assert_has(&unverified(&project, &[]).stdout, named);
    }
}

#[test]
fn a_pass_under_weaker_settings_proves_nothing() {
    let project = repository(CHECKS);
    project.configure("checks: [{type: tests_pass, name: unit, command: 'true'}]");
    project.person("check --record");
    assert_has(&unverified(&project, &[]).stdout, "other settings");

    project.configure(&format!("# The layout does not matter.\n{CHECKS}"));
    project.person("check --record");
    project.person("verify");
}

#[test]
fn a_failure_that_the_settings_let_through_is_no_pass() {
    let project =
        repository("checks: [{type: type_check, command: 'false'}]\nskills: {validation: {blockOnTypeErrors: false}}");
    project.person("check --record");
    assert_eq!(unverified(&project, &["--format", "json"]).json()["requirements"][0]["result"], "failed");
}

#[test]
fn a_later_failure_on_the_same_content_takes_the_pass_back() {
    let project = repository("checks: [{type: tests_pass, command: 'test ! -e ~/outage'}]");
    project.person("check --record");
    project.write("../outage", "");
    project.pipeline(&["check", "--record"]).exits(1);
    assert_has(&unverified(&project, &[]).stdout, "failed");

    shell(&project, "rm ~/outage");
    project.person("check --record");
    assert_has(&project.person("verify").stdout, "after 1 failure");
}

#[test]
fn checks_of_changed_files_are_listed_as_partial_and_prove_nothing() {
    let partial = "  - {type: lint_pass, command: 'cat $OUTPUT_PATH'}\n  - {type: custom_command, command: 'true', files: '*.js'}\n";
    for (whole, status) in [("checks:\n", 1), (CHECKS, 0)] {
        let project = repository(&format!("{whole}{partial}"));
        checked_turn(&project, "better\n");
        commit(&project);
        assert_eq!(project.pipeline(&["verify"]).exits(status).stdout.matches("partial").count(), 2);
    }
}

#[test]
fn a_run_that_says_checked_and_has_no_results_proves_nothing() {
    let project = repository(&format!(
        "{CHECKS}pipelines: {{ci: {{steps: [{{name: test, checks: [{{type: tests_pass, command: 'true'}}]}}]}}}}"
    ));
    project.person("start ci");
    project.person("step complete test");
    let mut run = project.person("export history").json();
    project.person("verify --pipeline ci");

    run["checks"] = json!([]);
    for arguments in [&["import", "-"][..], &["verify"], &["verify", "--pipeline", "ci"]] {
        let call = project.pipeline(arguments).env("PIPELINE_DB", project.home.join("other.db"));
        call.input(run.to_string()).exits(i32::from(arguments[0] == "verify"));
    }
}

#[test]
fn every_way_of_having_nothing_to_go_on_says_what_to_do() {
    let project = Sandbox::new();
    assert_has(&unverified(&project, &[]).stdout, "init --check");
    project.configure(CHECKS);
    assert_has(&unverified(&project, &[]).stdout, "Commit that file");
    for name in ["nonsense", "HEAD^{tree}", "--output=x"] {
        assert_has(&unverified(&project, &["--", name]).stderr, "names no commit");
    }
    project.configure("checks: [{type: tests}]");
    commit(&project);
    assert_has(&unverified(&project, &[]).stderr, "config.yaml: line 1");
    assert_has(&unverified(&repository(RELEASE), &["--pipeline", "relase"]).stderr, "did you mean \"release\"");
    assert_has(&unverified(&Sandbox::plain(), &[]).stderr, "no git repository");
    assert!(!project.database().exists());
}

#[test]
fn the_answer_reads_well_in_each_format_and_names_stay_text() {
    let project = repository("checks: [{type: tests_pass, name: '<b>@all | `x`', command: 'true'}]");
    project.pipeline(&["check", "--record"]).at("2027-01-05T09:00:00Z").ok();
    let answer = project.person("verify --format json").json();
    let run = &answer["requirements"][0]["run_id"].as_str().unwrap()[..8];
    let commit = &project.git(&["rev-parse", "HEAD"]);
    assert_eq!((&answer["commit"], &answer["verified"]), (&json!(commit), &Value::Bool(true)));
    let shown = ["table", "markdown"].map(|format| project.pipeline(&["verify", "--format", format]).ok().stdout);
    insta::assert_snapshot!(shown.join("\n").replace(run, "7f3a9c21").replace(&commit[..8], "c0ffee00"));
}

#[test]
fn the_documented_pre_push_hook_stops_only_unverified_commits() {
    let page = include_str!("../../../docs/verify.md");
    let hook = page.split("```bash\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let project = repository(CHECKS);
    project.write(".git/hooks/pre-push", hook);
    shell(&project, "chmod +x .git/hooks/pre-push; git init -q --bare ~/remote; git remote add origin ~/remote");
    let push = |refspec| project.program("git", &["push", "-q", "origin", refspec]);
    assert_has(&push("main").exits(1).stderr, "is not verified");
    push("main:refs/pipeline/someone").ok();

    project.person("check --record");
    push("main:topic").ok();
    push(":topic").ok();
}
