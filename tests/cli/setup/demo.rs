use std::fs;
use std::path::Path;

use serde_json::Value;

use super::init::contents;
use crate::support::{Sandbox, assert_has};

fn history(sandbox: &Sandbox, project: &Path) -> Vec<String> {
    let runs = sandbox.pipeline(&["history", "--format", "json"]).within(project).ok().json();
    let summary = |run: &Value| format!("{} {}", run["kind"].as_str().unwrap(), run["status"].as_str().unwrap());
    runs.as_array().unwrap().iter().map(summary).collect()
}

const EVERY_KIND: [&str; 4] = ["skill succeeded", "tasks succeeded", "steps succeeded", "steps succeeded"];

#[test]
fn the_demo_leaves_a_clean_git_project_with_every_kind_of_run() {
    let sandbox = Sandbox::plain();
    let shown = sandbox.pipeline(&["demo", "."]).ok().stdout;
    for part in ["Pipeline status:", "✓ Ready for delivery", "Count the pears", "must say please", "run_id,kind,"] {
        assert_has(&shown, part);
    }

    assert_eq!(history(&sandbox, &sandbox.root), EVERY_KIND);
    let query = "SELECT step FROM steps WHERE status = 'failed' ORDER BY step";
    let failed = sandbox.pipeline(&["sql", query, "--format", "csv"]).ok().stdout;
    assert_eq!(failed.lines().collect::<Vec<_>>(), ["step", "verification", "write-note"]);
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    sandbox.pipeline(&["doctor"]).ok();
}

#[test]
fn the_callers_project_history_and_session_are_left_out_of_it() {
    let sandbox = Sandbox::new();
    let run = sandbox.pipeline(&["start"]).session("mine").ok().stdout;
    fs::create_dir(sandbox.home.join("tmp")).unwrap();
    let before = contents(&sandbox.home);

    let demo = sandbox.pipeline(&["demo"]).session("mine").env("TMPDIR", sandbox.home.join("tmp"));
    demo.env("PIPELINE_DB", sandbox.database())
        .env("PIPELINE_RUN", run.trim())
        .env("GIT_DIR", sandbox.path(".git"))
        .ok();
    assert!(contents(&sandbox.home) == before);
}

#[test]
fn a_directory_that_holds_anything_is_refused() {
    let sandbox = Sandbox::plain();
    sandbox.write("notes.txt", "mine");
    let before = contents(&sandbox.root);
    assert_has(&sandbox.pipeline(&["demo", "."]).exits(1).stderr, "not empty");
    assert_has(&sandbox.pipeline(&["demo", "notes.txt"]).exits(1).stderr, "notes.txt");
    assert_eq!(contents(&sandbox.root), before);
}

#[test]
fn without_git_the_demo_says_so_and_keeps_out_of_the_repository_around_it() {
    let sandbox = Sandbox::new();
    let before = contents(&sandbox.path(".git"));
    assert_has(
        &sandbox.pipeline(&["demo", "inner"]).env("PATH", sandbox.path("nothing")).exits(1).stderr,
        "install git",
    );
    assert!(contents(&sandbox.path(".git")) == before);
}
