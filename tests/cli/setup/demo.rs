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

/// Ids and the real clock's readings become `#`, and the spaces that depend on their widths become one.
fn stable(line: &str) -> String {
    let varies = |word: &str| {
        let word = word.trim_matches(|c: char| !c.is_alphanumeric());
        let is_id = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_time =
            word.starts_with(|c: char| c.is_ascii_digit()) && (word.ends_with('s') || word.contains(['-', ':']));
        is_id || is_time || word.starts_with("demo/.git")
    };
    line.split_whitespace().map(|word| if varies(word) { "#" } else { word }).collect::<Vec<_>>().join(" ")
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn the_demo_tells_its_story_with_git_and_a_shell_and_leaves_a_clean_project() {
    let sandbox = Sandbox::plain();
    let only_two = "mkdir ~/bin; ln -s \"$(command -v git)\" \"$(command -v sh)\" ~/bin";
    sandbox.program("sh", &["-ec", only_two]).ok();
    let demo = sandbox.pipeline(&["demo", "."]).env("PATH", sandbox.home.join("bin")).env("COLUMNS", "500");
    let shown = demo.ok().stdout.replace(sandbox.root.to_str().unwrap(), "demo");
    insta::assert_snapshot!("demo", shown.lines().map(stable).collect::<Vec<_>>().join("\n"));

    assert_eq!(history(&sandbox, &sandbox.root), ["tasks succeeded", "turn succeeded"]);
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
