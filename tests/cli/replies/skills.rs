//! Skills that declare checks.

use super::*;

const SKILL: &str = ".claude/skills/maker/SKILL.md";

fn with_skill(settings: &str, validation: &str) -> Transcript {
    let story = Transcript::new(settings);
    story.project.write(SKILL, format!("---\nvalidation: {validation}\n---\nMake it.\n"));
    story
}

fn tool_call() -> serde_json::Value {
    json!({"tool_name": "Skill", "tool_input": {"skill": "maker"}})
}

#[test]
fn a_skill_that_may_not_start() {
    let mut story = with_skill("", "{pre: [{type: file_exists, path: package.json, message: Needs a Node project}]}");
    story.event("PreToolUse", tool_call());
    story.event("UserPromptExpansion", json!({"command_name": "maker"}));
    story.person("check maker --pre");
    story.write(SKILL, "---\nvalidation: {post: [{type: test_pass}]}\n---\n");
    story.event("PreToolUse", tool_call());
    insta::assert_snapshot!(story);
}

#[test]
fn a_skill_from_loading_to_success() {
    let mut story = with_skill("", &format!("{{post: [{TESTS}], completion: {{max_retries: 2}}}}"));
    story.event("PostToolUse", tool_call());
    story.stop();
    story.event("SessionStart", json!({"source": "compact"}));
    story.write("code.txt", "BUG");
    story.stop();
    story.stop();
    story.write("code.txt", "mended");
    story.person("resume");
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn a_subagents_skill_that_writes_code_with_no_tests() {
    let settings = "skills: {validation: {requireTestsForCodeGen: true, defaultMaxRetries: 2}}";
    let mut story = with_skill(settings, "{}");
    let mut call = tool_call();
    call["agent_id"] = json!("writer");
    story.event("PostToolUse", call);
    story.write("main.py", "print()");
    story.event("SubagentStop", json!({"agent_id": "writer"}));
    story.event("SubagentStop", json!({"agent_id": "writer"}));
    insta::assert_snapshot!(story);
}

#[test]
fn a_step_that_names_a_skill() {
    let mut story = with_skill("pipelines: {default: {steps: [{name: make, skill: maker}]}}", "{}");
    story.agent("start");
    story.event("PostToolUse", tool_call());
    story.write(SKILL, "---\nvalidation: {post: [{type: test_pass}]}\n---\n");
    story.agent("step complete make");
    insta::assert_snapshot!(story);
}
