//! What a pass means: it belongs to the files that it ran on, and a run is checked wherever its session goes.

mod bad_input;
mod changed_files;
mod commands;
mod database_files;
mod messages;
mod moves;
mod plugin_skills;
mod retention;
mod rounds;
mod snapshots;
mod success;
mod unchecked_files;
mod upgrade;

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::run::Answer;
use crate::support::{Call, Sandbox};

/// Fails while `app.js` is broken.
const TEST: &str = "{type: tests_pass, name: unit, command: '! grep -H broken app.js'}";
/// Fails on each of its files that has a bug.
const LINT: &str = "{type: lint_pass, name: lint, command: '! grep -H BUG $OUTPUT_PATH'}";
const READY: &str = "Ready for delivery";

fn custom(command: &str, more: &str) -> String {
    format!("{{type: custom_command, command: {}, {more}}}", json!(command))
}

/// Settings with the pipeline `p`, from the name and the checks of each step.
fn settings(steps: &[(&str, &str)]) -> String {
    let steps = steps.iter().map(|(name, checks)| format!("      - {{name: {name}, checks: [{checks}]}}\n"));
    format!("pipelines:\n  p:\n    steps:\n{}", steps.collect::<String>())
}

/// A repository in which these settings and a sound `app.js` are committed.
pub fn repository(settings: &str) -> Sandbox {
    let project = Sandbox::new();
    project.configure(settings);
    project.write("app.js", "sound\n");
    project.write(".gitignore", ".claude/pipeline-state.json\n");
    commit(&project);
    project
}

/// A repository in which session A has started the pipeline `p`.
fn started(steps: &[(&str, &str)]) -> Sandbox {
    let project = repository(&settings(steps));
    project.agent("A", "start p");
    project
}

pub fn commit(project: &Sandbox) {
    project.git(&["add", "-A"]);
    project.git(&["commit", "-qm", "work"]);
}

#[track_caller]
pub fn shell(project: &Sandbox, script: &str) -> String {
    project.program("sh", &["-ec", script]).ok().stdout.trim().to_owned()
}

fn complete(project: &Sandbox, step: &str) -> Call {
    project.pipeline(&["step", "complete", step]).session("A")
}

fn status_check(project: &Sandbox) -> Call {
    project.pipeline(&["status", "--check"])
}

/// Session A ends its turn in that directory.
fn stop_in(project: &Sandbox, directory: &Path) -> Answer {
    project.event("Stop", "A", json!({"cwd": directory}))
}

/// Where Claude Code would put it.
fn add_worktree(project: &Sandbox) -> PathBuf {
    project.git(&["worktree", "add", "-q", ".claude/worktrees/w"]);
    project.path(".claude/worktrees/w")
}

fn store(project: &Sandbox) -> PathBuf {
    project.database().with_added_extension("snapshots")
}

/// Git, with the snapshots as its only objects.
fn in_store(project: &Sandbox, arguments: &[&str]) -> Call {
    project.program("git", arguments).env("GIT_OBJECT_DIRECTORY", store(project).join("objects"))
}

/// A repository whose step `list` notes the files that it gets, for `listed`.
fn listing_repository() -> Sandbox {
    repository(&listing_settings())
}

fn listing_settings() -> String {
    settings(&[("list", &custom("printf '%s\\n' $OUTPUT_PATH >> ~/listed", ""))])
}

/// The files that the checks have noted since the last call.
fn listed(project: &Sandbox) -> Vec<String> {
    let path = project.home.join("listed");
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    std::fs::write(path, "").unwrap();
    text.lines().map(str::to_owned).collect()
}

/// The files that a check gets in a run during which this script is the work.
#[track_caller]
fn changed_by(project: &Sandbox, script: &str) -> Vec<String> {
    project.person("start p");
    shell(project, script);
    project.person("step complete list");
    listed(project)
}
