//! A check gets the files that it has yet to pass on, and no failure is forgotten.

use super::*;
use crate::support::assert_has;

#[test]
fn a_step_that_only_verifies_sees_what_earlier_steps_wrote() {
    let checks = format!("{}, {}", custom("true", ""), custom("! grep -H broken app.js", "files: '*.js'"));
    let project = started(&[("generation", ""), ("verification", &checks)]);
    project.write("app.js", "broken\n");
    complete(&project, "generation").ok();
    project.agent("A", "step start verification");
    complete(&project, "verification").exits(1).says("app.js:broken");
}

#[test]
fn after_a_pass_a_check_gets_only_what_has_changed_since() {
    let project = started(&[("list", &custom("printf '%s\\n' $OUTPUT_PATH >> ~/listed", "")), ("polish", "")]);
    shell(&project, "touch a b");
    complete(&project, "list").ok();
    assert_eq!(listed(&project), ["a", "b"]);
    project.write("b", "more");
    complete(&project, "polish").ok();
    assert_eq!(listed(&project), ["b"]);
}

fn with_failed_lint() -> Sandbox {
    let project = started(&[("lint", LINT)]);
    project.write("app.js", "BUG\n");
    complete(&project, "lint").exits(1);
    project
}

#[test]
fn starting_again_forgets_no_failure() {
    let project = with_failed_lint();
    for work in ["true", "git commit -qam work", "echo more >> app.js"] {
        shell(&project, work);
        project.agent("A", "start p");
        complete(&project, "lint").exits(1).says("app.js:BUG");
    }
}

#[test]
fn a_failure_ends_when_the_file_passes_is_deleted_or_is_put_back() {
    for (remedy, outcome) in
        [("echo mended > app.js", "passed"), ("rm app.js", "skipped"), ("git checkout app.js", "skipped")]
    {
        let project = with_failed_lint();
        shell(&project, remedy);
        project.agent("A", "start p");
        complete(&project, "lint").ok();
        assert_eq!(project.lines("SELECT outcome FROM checks ORDER BY started_at"), ["failed", outcome], "{remedy}");
    }
}

#[test]
fn content_that_failed_fails_again_when_it_comes_back() {
    let project = with_failed_lint();
    shell(&project, "git stash -q; echo mended > app.js");
    complete(&project, "lint").ok();
    shell(&project, "git checkout -q app.js; git stash pop -q");
    project.agent("A", "start p");
    complete(&project, "lint").exits(1).says("app.js:BUG");
}

#[test]
fn a_ticked_task_that_failed_fails_again_after_a_cancel_or_in_a_new_worktree() {
    for moves in [false, true] {
        let project = repository(&format!("tasks: {{checks: [{LINT}]}}"));
        project.write_tasks(1);
        project.agent("A", "start --tasks tasks.md");
        project.write("app.js", "BUG\n");
        project.tick_next("tasks.md");
        assert!(project.stop("A").blocks());
        commit(&project);
        project.person("cancel");

        let tree = if moves { add_worktree(&project) } else { project.root.clone() };
        project.pipeline(&["start", "--tasks", "tasks.md"]).session("A").within(&tree).run();
        assert_has(stop_in(&project, &tree).reason(), "app.js:BUG");
        assert_eq!(project.statuses(), ["cancelled", "running"]);
    }
}

#[test]
fn work_committed_in_a_reopened_run_is_checked() {
    let project = started(&[("lint", LINT)]);
    complete(&project, "lint").ok();
    assert_has(project.stop("A").allowed(), READY);
    let run = project.lines("SELECT run_id FROM runs").remove(0);
    project.agent("A", &format!("step start lint --run {run}"));
    project.write("app.js", "BUG\n");
    commit(&project);
    complete(&project, "lint").exits(1).says("app.js:BUG");
}

#[test]
fn a_deletion_calls_for_a_check_only_if_its_files_match_it() {
    for (deleted, status) in [("app.js", 1), ("notes.md", 0)] {
        let project = repository(&settings(&[("test", &custom("false", "files: '*.js'"))]));
        project.write("notes.md", "");
        project.agent("A", "start p");
        std::fs::remove_file(project.path(deleted)).unwrap();
        complete(&project, "test").exits(status);
    }
}
