//! A skill from `claude --plugin-dir`, which the transcript names only after it has loaded.

use super::*;
use crate::support::assert_has;

fn with_plugin(project: Sandbox, frontmatter: &str) -> Sandbox {
    project.write("../kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    project.write("../kit/skills/make/SKILL.md", format!("---\n{frontmatter}\n---\nMake it.\n"));
    project
}

fn linting() -> String {
    format!("validation:\n  post: [{LINT}]")
}

/// In the client's order: the hooks, and then the line in the transcript.
fn load(project: &Sandbox) {
    let transcript = project.home.join("transcript.jsonl");
    let call = json!({"tool_name": "Skill", "tool_input": {"skill": "kit:make"}, "transcript_path": transcript});
    project.event("PreToolUse", "A", call.clone()).silent();
    project.event("PostToolUse", "A", call).silent();
    let text = format!("Base directory for this skill: {}", project.home.join("kit/skills/make").display());
    let line = json!({"type": "user", "isMeta": true, "message": {"content": text}});
    std::fs::write(transcript, line.to_string()).unwrap();
}

fn stop(project: &Sandbox) -> Answer {
    project.event("Stop", "A", json!({"transcript_path": project.home.join("transcript.jsonl")}))
}

#[test]
fn its_first_use_is_checked_on_what_changed_since_it_loaded() {
    for loads_again in [false, true] {
        let project = with_plugin(repository(""), &linting());
        project.write("earlier.js", "BUG\n");
        load(&project);
        project.write("app.js", "BUG\n");
        commit(&project);
        if loads_again {
            load(&project);
        }
        assert_has(stop(&project).reason(), "app.js:BUG");
        project.write("app.js", "mended\n");
        assert_has(stop(&project).allowed(), READY);
        stop(&project).silent();
        assert_eq!(project.lines("SELECT pipeline, status FROM runs"), ["kit:make succeeded"]);
    }
}

#[test]
fn its_checks_guard_the_step_that_names_it_unless_the_agent_gave_that_up() {
    for gives_up in [false, true] {
        let project = with_plugin(repository("pipelines: {p: {steps: [{name: make, skill: 'kit:make'}]}}"), &linting());
        project.agent("A", "start p");
        load(&project);
        project.write("app.js", "BUG\n");
        if gives_up {
            project.agent("A", "step fail make --error impossible");
        }
        assert_eq!(stop(&project).blocks(), !gives_up);
        assert_eq!(project.statuses(), [if gives_up { "failed" } else { "running" }]);
    }
}

#[test]
fn a_block_that_cannot_be_read_is_reported_once() {
    let project = with_plugin(repository(""), "validation:\n  post: [{type: nonsense}]");
    load(&project);
    assert_has(stop(&project).allowed(), "The skill kit:make was not checked");
    stop(&project).silent();
    assert_eq!(project.statuses(), ["failed"]);
}

#[test]
fn one_with_no_checks_records_no_run() {
    let project = with_plugin(repository(""), "description: Makes things");
    load(&project);
    project.write("app.js", "BUG\n");
    stop(&project).silent();
    assert_eq!(project.statuses(), [""; 0]);
}

#[test]
fn a_project_that_was_never_set_up_gets_no_history() {
    let project = with_plugin(Sandbox::new(), "description: Makes things");
    load(&project);
    stop(&project).silent();
    assert!(!project.path(".git/pipeline").exists());
}
