//! What a person sees of a run: `status`, `show` and `diff`.

mod changes;
mod conventions;
mod diff;
mod screens;

use serde_json::json;

use crate::evidence::{commit, shell};
use crate::run::Answer;
use crate::support::Sandbox;

/// Fails while a file under `src` or `tests` holds BUG.
const CHECKS: &str = "checks:\n  - {type: tests_pass, name: tests, command: '! grep -r BUG src tests'}\n";

fn project(settings: &str) -> Sandbox {
    let project = Sandbox::new();
    project.configure(settings);
    project.write("src/app.js", "fine\n");
    project.write("tests/app.test.js", "fine\n");
    project.write(".gitignore", ".claude/pipeline-state.json\n");
    commit(&project);
    project
}

/// Session `s` has started a list of this many tasks.
fn with_list(tasks: usize) -> Sandbox {
    let project = project(CHECKS);
    project.write_tasks(tasks);
    project.agent("s", "start --tasks tasks.md");
    project
}

fn tick(project: &Sandbox, number: usize) {
    project.write("tasks.md", project.read("tasks.md").replace(&format!("[ ] {number}."), &format!("[x] {number}.")));
}

/// The agent runs the script, and ticks these tasks.
fn work(project: &Sandbox, tasks: &[usize], script: &str) -> Answer {
    shell(project, script);
    tasks.iter().for_each(|&number| tick(project, number));
    project.event("PostToolBatch", "s", json!({"tool_calls": [{"tool_name": "Bash", "tool_input": {}}]}))
}
