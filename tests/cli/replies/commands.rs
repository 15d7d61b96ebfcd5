//! `start`, `step`, `exec`, `check`, `status`, `pause`, `resume` and `cancel`.

use super::*;

#[test]
fn a_pipeline_from_start_to_success() {
    let mut story = release("loop: {maxAttempts: 9}");
    story.person("status");
    story.agent("start release --label Friday");
    story.agent("step start test");
    story.status_line();
    story.write("code.txt", "BUG");
    story.agent("step complete test");
    story.person("step complete test");
    story.person("check test");
    story.stop();
    story.write("code.txt", "mended");
    story.person("check test");
    story.agent("step complete test");
    story.agent("step complete test");
    story.stop();
    story.note("a later step breaks the tests");
    story.write("code.txt", "BUG");
    story.agent("step complete ship");
    story.person("status --check");
    story.write("code.txt", "mended again");
    story.agent("step complete test");
    story.note("they break after the run has succeeded");
    story.write("code.txt", "BUG");
    story.stop();
    story.write("code.txt", "mended for good");
    story.stop();
    story.write("code.txt", "changed since");
    story.person("status --check");
    insta::assert_snapshot!(story);
}

#[test]
fn steps_that_fail_or_are_skipped() {
    let mut story = release("");
    story.agent("start release");
    story.agent("step fail test --error no|database");
    story.status_line();
    story.stop();
    story.agent("exec test -- true");
    story.agent("step skip ship --reason not|today");
    story.agent("exec ship -- false");
    story.agent("exec ship -- no-such-program");
    story.agent("step complete ship");
    story.stop();
    story.note("a command that belongs to no run");
    story.agent("exec lint -- false");
    story.agent("status --check");
    story.agent("start release");
    story.agent("exec shipp -- true");
    story.agent("start release");
    insta::assert_snapshot!(story);
}

#[test]
fn pauses_and_limits() {
    let mut story = release("loop: {maxAttempts: 1}");
    story.agent("start release");
    story.agent("pause --reason Which|database?");
    story.status_line();
    story.stop();
    story.event("UserPromptSubmit", json!({"prompt": "SQLite"}));
    story.person("pause");
    story.person("resume");
    story.write("code.txt", "BUG");
    story.agent("step complete test");
    story.person("status --check");
    story.person("resume");
    story.stop();
    story.person("resume");
    story.note("the check is taken out of the settings");
    story.project.configure("pipelines: {release: {steps: [{name: test}, {name: ship}]}}");
    story.agent("step complete test");
    story.person("cancel --reason wrong|branch");
    insta::assert_snapshot!(story);
}

#[test]
fn refusals() {
    let mut story = release("");
    story.agent("step start test");
    story.agent("start relase");
    story.agent("start --tasks missing.md");
    story.agent("check tset");
    story.agent("check ship");
    story.agent("start release");
    story.agent("step start tset");
    story.agent("step complete ship");
    story.agent("step skip ship");
    story.session = "B";
    story.agent("step start test");
    story.agent("start release");
    story.person("pause");
    story.person("status");
    story.agent("cancel");
    story.agent("pause");
    story.agent("pause --run RUN00002");
    story.agent("resume --run RUN00002");
    story.agent("resume --run fffffffff");
    story.write(".claude/pipeline/config.yaml", "loop: {maxStals: 2}");
    story.session = "A";
    story.agent("step start test");
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn checks_that_are_skipped_or_change_files() {
    let mut story = Transcript::new(
        "pipelines:
  lint: {steps: [{name: lint, checks: [{type: lint_pass, name: eslint, command: 'true $OUTPUT_PATH', files: '*.js'}]}]}
  report: {steps: [{name: report, checks: [{type: custom_command, name: report, command: echo x >> report.out}]}]}
  stamp: {steps: [{name: stamp, checks: [{type: custom_command, name: stamp, command: echo x >> code.txt}]}]}",
    );
    story.person("check lint");
    for name in ["lint", "report", "stamp"] {
        story.agent(&format!("start {name}"));
        story.agent(&format!("step complete {name}"));
        story.stop();
    }
    insta::assert_snapshot!(story);
}
