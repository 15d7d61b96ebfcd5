//! What is said in place of smart-ralph's Stop hook.

use super::*;

const STATE: &str = "specs/login/.ralph-state.json";
const TASKS: &str = "specs/login/tasks.md";

fn spec(settings: &str) -> Transcript {
    let mut story = Transcript::new(settings);
    story.write("specs/.current-spec", "login");
    story.write(TASKS, "- [ ] 1.1 Form\n  - **Do**: draw it\n- [ ] 1.2 [VERIFY] Checkpoint\n");
    story
}

/// Stops in a two-task spec in execution, with `changes` to its state.
fn stop_with(story: &mut Transcript, changes: serde_json::Value) {
    let mut state = json!({"phase": "execution", "taskIndex": 0, "totalTasks": 2});
    state.as_object_mut().unwrap().extend(changes.as_object().cloned().unwrap());
    story.write(STATE, &state.to_string());
    story.stop();
}

#[test]
fn a_spec_from_planning_to_its_end() {
    let mut story = spec(&format!("tasks: {{checks: [{TESTS}]}}"));
    stop_with(&mut story, json!({"phase": "design", "quickMode": true}));
    stop_with(&mut story, json!({"awaitingApproval": true}));
    stop_with(&mut story, json!({}));
    story.event("SessionStart", json!({"source": "compact"}));
    story.write("code.txt", "BUG");
    story.tick(TASKS);
    stop_with(&mut story, json!({"taskIndex": 1}));
    story.write("code.txt", "mended");
    stop_with(&mut story, json!({"taskIndex": 1, "globalIteration": 2, "recoveryMode": true}));
    story.tick(TASKS);
    story.event("Stop", json!({"last_assistant_message": "ALL_TASKS_COMPLETE"}));
    story.delete(STATE);
    story.stop();
    story.person("status");
    insta::assert_snapshot!(story);
}

#[test]
fn a_spec_in_trouble() {
    let mut story = spec("");
    story.write(STATE, "{ invalid");
    story.stop();
    story.stop();
    stop_with(&mut story, json!({"globalIteration": 20, "maxGlobalIterations": 20}));
    stop_with(&mut story, json!({"taskIndex": 2}));
    stop_with(&mut story, json!({"taskIteration": 6}));
    insta::assert_snapshot!(story);
}
