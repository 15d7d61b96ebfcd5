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
fn a_history_begun_outside_git_moves_into_gits_directory() {
    let project = Sandbox::plain();
    project.person("start");
    project.git(&["init", "-q"]);
    project.person("step complete validation");
    project.git(&["clean", "-xfd"]);
    assert_has(&project.person("db path").stdout, ".git/pipeline/history.db");
    assert_eq!(project.lines("SELECT step, status FROM steps"), ["validation completed"]);
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn a_history_that_somebody_has_open_moves_later() {
    let project = Sandbox::plain();
    project.person("start");
    let reader = rusqlite::Connection::open(project.database()).unwrap();
    reader.query_row("SELECT count(*) FROM runs", [], |row| row.get::<_, i64>(0)).unwrap();
    project.git(&["init", "-q"]);
    project.person("step complete validation");
    assert_has(&project.person("db path").stdout, ".claude/pipeline/history.db");
    drop(reader);
    assert_has(&project.person("db path").stdout, ".git/pipeline/history.db");
    assert_eq!(project.lines("SELECT step FROM steps"), ["validation"]);
}

#[test]
fn the_user_is_the_one_that_git_would_name() {
    let project = Sandbox::new();
    project.write("../work.inc", "[user]\n\temail = work@example.com\n");
    project.git(&["config", "--global", "includeIf.gitdir:~/my project/.path", "work.inc"]);
    project.person("start");
    std::fs::remove_file(project.home.join(".gitconfig")).unwrap();
    project.write("../xdg/git/config", "[user]\n\temail = xdg@example.com\n");
    project.pipeline(&["start"]).env("XDG_CONFIG_HOME", project.home.join("xdg")).ok();
    assert_eq!(project.lines("SELECT user FROM runs ORDER BY started_at"), ["work@example.com", "xdg@example.com"]);
}

#[test]
fn a_detached_clone_in_ci_takes_its_user_and_branch_from_the_job() {
    let project = Sandbox::new();
    project.git(&["checkout", "-q", "--detach"]);
    std::fs::remove_file(project.home.join(".gitconfig")).unwrap();
    for variables in [
        [("GITHUB_ACTOR", "a"), ("GITHUB_REF", "refs/heads/main")],
        [("GITHUB_HEAD_REF", "topic"), ("GITHUB_REF", "refs/pull/1/merge")],
        [("GITHUB_ACTOR", "b"), ("GITHUB_REF", "refs/tags/v1")],
        [("GITLAB_USER_EMAIL", "c@example.com"), ("CI_COMMIT_BRANCH", "next")],
    ] {
        variables.into_iter().fold(project.pipeline(&["start"]), |call, (name, value)| call.env(name, value)).ok();
    }
    assert_eq!(
        project.lines("SELECT user, branch FROM runs ORDER BY started_at"),
        ["a main", "null topic", "b null", "c@example.com next"]
    );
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
