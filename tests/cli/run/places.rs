use serde_json::json;

use super::*;
use crate::support::assert_has;

#[test]
fn a_run_recorded_in_a_worktree_outlives_the_worktree() {
    let project = Sandbox::new();
    project.configure("pipelines: {default: {steps: [{name: only}]}}");
    project.git(&["worktree", "add", "-q", "-b", "feature", "../side"]);
    let side = project.home.join("side");
    project.pipeline(&["start"]).within(&side).ok();
    project.pipeline(&words("step complete only")).exits(1);
    project.pipeline(&words("step complete only")).within(&side).ok();
    assert!(side.join(STATE_FILE).exists() && !project.path(STATE_FILE).exists());
    project.git(&["worktree", "remove", "--force", "../side"]);
    project.git(&["clean", "-fdx"]);
    assert_eq!(project.lines("SELECT status, branch, project FROM runs"), ["succeeded feature my project"]);
}

#[test]
fn a_stop_from_a_subdirectory_still_blocks_and_leaves_nothing_there() {
    for project in [Sandbox::new(), Sandbox::plain()] {
        project.write_tasks(2);
        project.write("sub/dir/file", "");
        project.agent("A", "start --tasks tasks.md");
        assert!(project.event("Stop", "A", json!({"cwd": project.path("sub/dir")})).blocks());
        assert_eq!(std::fs::read_dir(project.path("sub/dir")).unwrap().count(), 1);
    }
}

#[test]
fn a_run_keeps_its_own_roots_settings_when_the_agent_moves_to_a_sibling() {
    let project = Sandbox::new();
    project.write(
        "api/.claude/pipeline/config.yaml",
        "pipelines: {default: {steps: [{name: test, checks: [{type: file_exists, path: ok}]}]}}",
    );
    project.write("ok", "");
    project.pipeline(&["start"]).session("A").within(project.path("api")).ok();
    project.pipeline(&words("step complete test")).session("A").exits(1);
    project.write("api/ok", "");
    project.agent("A", "step complete test");
    assert_eq!(project.lines("SELECT project, status FROM runs"), ["my project/api succeeded"]);
    assert_has(&project.read("api/.claude/pipeline-state.json"), "succeeded");
}

#[test]
fn a_submodule_is_part_of_its_parent_and_another_nested_repository_is_not() {
    let (project, library) = (Sandbox::new(), Sandbox::new());
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root.to_str().unwrap(), "lib"]);
    project.git(&["init", "-q", "other"]);
    let path_in = |directory: &str| project.pipeline(&words("db path")).within(project.path(directory)).ok().stdout;
    assert_eq!(path_in("lib"), path_in("."));
    assert_has(&path_in("other"), "other/.git/pipeline");
}

#[test]
fn the_home_directory_marks_nothing_below_it() {
    let project = Sandbox::plain();
    project.program("git", &["init", "-q"]).within(&project.home).ok();
    std::fs::create_dir_all(project.home.join(".claude/pipeline")).unwrap();
    project.person("start");
    assert!(project.path(".claude/pipeline/history.db").exists());
}

#[test]
fn a_history_begun_outside_git_stays_in_use_after_git_init() {
    let project = Sandbox::plain();
    project.person("start");
    project.git(&["init", "-q"]);
    project.person("step complete validation");
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn the_commit_is_found_when_refs_are_packed_or_the_head_is_detached() {
    let project = Sandbox::new();
    project.git(&["remote", "add", "origin", "https://user:hunter2@example.com/team/shop.git"]);
    project.git(&["pack-refs", "--all"]);
    project.person("start");
    project.git(&["checkout", "-q", "--detach"]);
    project.person("start");
    let commit = project.git(&["rev-parse", "HEAD"]);
    assert_eq!(
        project.lines("SELECT project, branch, \"commit\" FROM runs ORDER BY started_at"),
        [format!("shop main {commit}"), format!("shop null {commit}")]
    );
}

#[test]
fn the_database_can_be_put_elsewhere() {
    let project = Sandbox::new();
    project.pipeline(&["start"]).env("PIPELINE_DB", "../shared.db").ok();
    project.person("step complete validation --db ../shared.db");
    assert!(project.home.join("shared.db").exists() && !project.database().exists());
}
