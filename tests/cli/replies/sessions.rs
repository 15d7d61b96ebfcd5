//! Sessions that begin, end and move, and files that are not ours.

use super::*;

const STATE_FILE: &str = ".claude/pipeline-state.json";

#[test]
fn runs_that_a_session_finds() {
    let mut story = with_list("");
    story.agent("start --tasks tasks.md");
    story.agent("start");
    story.event("SessionStart", json!({"source": "compact"}));
    story.session = "B";
    story.agent("start --tasks tasks.md");
    story.session = "A";
    story.event("SessionEnd", json!({"reason": "other"}));
    story.session = "C";
    story.event("SessionStart", json!({"source": "startup"}));
    story.agent("resume --run RUN00002");
    story.wait_hours(25);
    story.event("UserPromptSubmit", json!({"prompt": "go on"}));
    insta::assert_snapshot!(story);
}

#[test]
fn successes_from_elsewhere() {
    let mut story = release("");
    story.note("in a terminal, before the files changed");
    story.person("start release");
    story.person("step complete test");
    story.person("step complete ship");
    story.write("code.txt", "changed since");
    story.stop();
    story.note("in a worktree");
    let worktree = story.project.home.join("worktree");
    story.project.git(&["worktree", "add", "-q", worktree.to_str().unwrap()]);
    story.agent("start release");
    story.agent("step complete ship");
    story.agent("step start test");
    story.write("../worktree/code.txt", "BUG");
    story.event("Stop", json!({"cwd": worktree}));
    story.write("../worktree/code.txt", "mended");
    story.stop();
    insta::assert_snapshot!(story);
}

#[test]
fn a_current_run_file_that_is_written_by_hand() {
    let mut story = Transcript::new("");
    for status in ["in_progress", "completed", "finished"] {
        let steps = json!({"build": {"status": "completed"}, "ship": {"status": status}});
        story.write(STATE_FILE, &json!({"currentRun": {"steps": steps}}).to_string());
        story.stop();
        story.person("status");
    }
    story.write(STATE_FILE, r#"{"currentRun": {"steps": {"build": {"status": "pending"}}}}"#);
    story.agent("start");
    story.write(STATE_FILE, r#"{"another": "tool"}"#);
    story.agent("step start validation");
    insta::assert_snapshot!(story);
}

#[test]
fn a_usage_limit() {
    let mut story = with_list("");
    story.agent("start --tasks tasks.md");
    let resets_at = "2027-01-05T11:00:00Z".parse::<chrono::DateTime<chrono::Utc>>().unwrap().timestamp();
    let line = json!({
        "type": "assistant", "isApiErrorMessage": true, "apiError": "usage_limit_reached",
        "quotaLimits": {"resetsAt": resets_at}, "message": {"model": "<synthetic>", "content": []},
    });
    story.project.write("../transcript.jsonl", format!("{line}\n"));
    let path = story.project.home.join("transcript.jsonl");
    story.event("StopFailure", json!({"error": "rate_limit", "transcript_path": path}));
    story.status_line();
    story.person("status");
    insta::assert_snapshot!(story);
}
