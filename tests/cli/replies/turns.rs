//! The project's checks, as the gate of a turn.

use super::*;

fn project(more_settings: &str) -> Transcript {
    Transcript::new(&format!("checks: [{TESTS}]\n{more_settings}"))
}

fn prompt(story: &mut Transcript) {
    story.event("UserPromptSubmit", json!({}));
}

#[test]
fn turns_that_pass_fail_or_are_excused() {
    let mut story = project("loop: {maxAttempts: 3}");
    prompt(&mut story);
    story.write("code.txt", "BUG");
    story.stop();
    story.status_line();
    story.person("status");
    story.write("code.txt", "mended");
    story.stop();
    story.note("it is not mended");
    prompt(&mut story);
    story.write("code.txt", "BUG");
    (0..3).for_each(|_| story.stop());
    story.note("it was broken before the turn");
    prompt(&mut story);
    story.write("other.txt", "new");
    (0..2).for_each(|_| story.stop());
    story.note("it is meant to fail");
    prompt(&mut story);
    story.write("other.txt", "a failing test");
    story.agent("pause --reason test|first");
    story.stop();
    story.note("the checks are taken out");
    prompt(&mut story);
    story.write(".claude/pipeline/config.yaml", "checks: []");
    story.stop();
    story.person("check");
    story.person("check --record");
    insta::assert_snapshot!(story);
}

#[test]
fn the_projects_checks_by_hand_and_in_a_pipeline() {
    let mut story = project("pipelines: {release: {steps: [{name: ship}]}}");
    story.person("check --record");
    story.write("code.txt", "BUG");
    story.person("check --record");
    prompt(&mut story);
    story.agent("start release");
    story.agent("step complete ship");
    story.write("code.txt", "mended");
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn a_turn_that_is_not_checked_here() {
    let mut story = project("");
    story.note("its changes are in a worktree that the agent has left");
    let worktree = story.project.home.join("worktree");
    story.project.git(&["worktree", "add", "-q", worktree.to_str().unwrap()]);
    prompt(&mut story);
    story.write("../worktree/code.txt", "BUG");
    story.event("PostToolBatch", json!({"cwd": worktree}));
    story.stop();
    story.write("../worktree/code.txt", "mended");
    story.stop();
    story.note("another run is paused during it");
    prompt(&mut story);
    story.agent("start");
    story.write("code.txt", "BUG");
    story.agent("pause");
    story.stop();
    insta::assert_snapshot!(story);
}
