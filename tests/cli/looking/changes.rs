//! What is stored of an attempt's changes.

use serde_json::{Value, json};

use super::{CHECKS, project, shell, with_list, work};
use crate::support::Sandbox;

fn marks(project: &Sandbox) -> Vec<String> {
    project.lines("SELECT step, status, tests_only FROM steps ORDER BY ended_at")
}

/// Of each step of the latest run, as of its last attempt.
fn changed_files(project: &Sandbox) -> Value {
    let run = project.person("show --format json").json();
    let last = |step: &Value| Some(step["attempts"].as_array()?.last()?["changed_files"].clone());
    run["steps"].as_array().unwrap().iter().map(|step| last(step).unwrap_or_default()).collect()
}

#[test]
fn only_a_failure_that_is_mended_in_test_files_alone_is_marked() {
    let project = with_list(4);
    work(&project, &[1], "echo new > tests/new.test.js");
    for (task, mend) in [(2, "echo 2 > tests/app.test.js"), (3, "echo 3 | tee tests/app.test.js src/app.js")] {
        work(&project, &[task], &format!("echo BUG > tests/app.test.js; touch src/{task}.js"));
        shell(&project, mend);
        project.agent("s", &format!("step complete {task}"));
    }
    work(&project, &[4], "true");
    let totals = project.lines("SELECT step, failures, tests_only FROM step_totals");
    assert_eq!(totals, ["1. Job 1 0 0", "2. Job 2 1 1", "3. Job 3 1 0", "4. Job 4 0 0"]);
    assert_eq!(changed_files(&project), json!([1, 2, 3, 0]));

    let elsewhere = Sandbox::plain();
    elsewhere.pipeline(&["import", "-"]).input(project.person("export history").stdout).ok();
    assert_eq!(marks(&elsewhere), marks(&project));
}

#[test]
fn a_turn_that_mends_an_earlier_turns_failure_in_its_test_is_marked() {
    let project = project(&format!("{CHECKS}loop: {{maxAttempts: 1}}\n"));
    for content in ["BUG", "weaker", "stronger"] {
        project.event("UserPromptSubmit", "s", json!({"prompt": "Go"}));
        project.write("tests/app.test.js", content);
        project.stop("s");
    }
    assert_eq!(marks(&project), ["turn failed 0", "turn completed 1", "turn completed 0"]);
}

#[test]
fn a_step_has_what_changed_since_it_began_or_failed_and_nothing_without_snapshots() {
    let steps = "pipelines: {p: {steps: [{name: write}, {name: test}]}}\n";
    for (checks, files, mark) in [(CHECKS, json!([2, 1]), "1"), ("", json!([null, null]), "null")] {
        let project = project(&format!("{checks}{steps}"));
        shell(
            &project,
            "pipeline start p; pipeline step start write; touch a b; pipeline step complete write; touch between
             pipeline exec test -- false || echo weaker > tests/app.test.js; pipeline exec test -- true",
        );
        assert_eq!(changed_files(&project), files);
        assert_eq!(marks(&project)[2], format!("test completed {mark}"));
    }
}
