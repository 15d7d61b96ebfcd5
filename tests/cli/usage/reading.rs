//! Finding transcripts, and counting each response once whatever happens to them.

use std::fs;

use serde_json::{Value, json};

use super::{OPUS, Session, append, append_lines, configured, sql, time, usage, with};
use crate::support::{Sandbox, assert_has};
use crate::transfer::sample::files_holding;

const COUNT: &str = "SELECT count(*) FROM responses";

#[test]
fn the_blocks_of_a_response_count_once_with_the_first_time_and_the_largest_output() {
    let project = configured();
    let session = Session::new(&project, "A");
    let block = |second, output: u32| {
        with(
            session.response(1),
            [("/timestamp", json!(time(second))), ("/message/usage/output_tokens", json!(output))],
        )
    };
    session.add([block(1, 1), block(2, 30)]);
    session.hook("Stop", 3).ok();
    session.add([block(3, 500), session.response(4), block(5, 0)]);
    session.hook("Stop", 6).ok();
    let rows = sql(&project, "SELECT at, output_tokens FROM responses ORDER BY at");
    assert_eq!(rows, [format!("{},500", time(1)), format!("{},20000", time(4))]);
}

#[test]
fn subagents_workflows_advisors_and_compactions_count_and_the_clients_own_messages_do_not() {
    let project = configured();
    let session = Session::new(&project, "A");
    let advice = json!([
        {"type": "message", "input_tokens": 5, "output_tokens": 5},
        {"type": "advisor_message", "model": "claude-fable-5-2", "input_tokens": 125_000, "output_tokens": 0},
    ]);
    session.add([
        with(session.response(1), [("/message/usage/iterations", advice)]),
        with(session.response(2), [("/message/model", json!("<synthetic>"))]),
    ]);
    let of_subagent = |second| with(session.response(second), [("/isSidechain", json!(true))]);
    append_lines(&session.below("agent-1.jsonl"), [of_subagent(1), of_subagent(3)]);
    append_lines(&session.below("workflows/wf_1/agent-2.jsonl"), [of_subagent(4)]);
    let call = |uuid: &str, key: &str, value: Value| {
        let attachment = json!({"type": "model_call", "source": "compact", key: value});
        json!({"type": "attachment", "attachment": attachment, "uuid": uuid, "timestamp": time(5)})
    };
    let record = session.below("model-calls/calls.jsonl.record");
    append_lines(&record, [call("u1", "sent", json!({"model": OPUS}))]);
    session.hook("Stop", 5).ok();
    append_lines(&record, [call("u2", "came", json!({"usage": session.response(5)["message"]["usage"]}))]);
    session.hook("SessionEnd", 6).ok();
    let rows = sql(&project, "SELECT kind, sum(cost_usd) FROM responses GROUP BY 1");
    assert_eq!(rows, ["advisor,1.0", "compaction,1.0", "main,1.0", "subagent,2.0"]);
}

#[test]
fn what_a_fork_or_a_branch_copied_stays_with_the_session_that_paid_for_it() {
    let project = configured();
    let [parent, fork] = ["parent", "fork"].map(|id| Session::new(&project, id));
    parent.respond([1]);
    append_lines(&parent.below("agent-1.jsonl"), [parent.response(2)]);
    fork.add([with(parent.response(1), [("/sessionId", json!("fork")), ("/requestSessionId", json!("parent"))])]);
    append_lines(&fork.below("agent-1.jsonl"), [parent.response(2)]);
    fork.respond([3]);
    assert_eq!(usage(&project, "session", &[]), ["parent 2 2.0", "fork 1 1.0"]);
}

#[test]
fn a_gateway_that_repeats_message_ids_in_other_sessions_loses_none() {
    let project = configured();
    for session in ["A", "B"].map(|id| Session::new(&project, id)) {
        session.add([with(session.response(1), [("/requestId", Value::Null)])]);
    }
    assert_eq!(usage(&project, "model", &[]), [format!("{OPUS} 2 2.0")]);
}

#[test]
fn cut_unknown_and_huge_lines_hide_no_other() {
    let project = configured();
    let session = Session::new(&project, "A");
    session.respond([1]);
    append(
        &session.main,
        b"{\"type\":\"assistant\",\"mess\n\xff\xfe\"assistant\"\n[\"assistant\"]\n\n{\"type\":\"new\"}\n",
    );
    session.add([with(session.response(2), [("/message/usage/input_tokens", json!(-1))])]);
    append(&session.main, format!("{{\"type\":\"user\",\"text\":\"{}\"}}\n", "x".repeat(17 << 20)));
    // JavaScript writes half of an emoji like this.
    let last = format!("{}\n", session.response(3)).replace("private", "\\ud83d");
    append(&session.main, &last[..100]);
    assert_eq!(session.hook("Stop", 4).ok().stdout, "");
    assert_eq!(sql(&project, COUNT), ["1"]);
    append(&session.main, &last[100..]);
    session.hook("Stop", 5).ok();
    assert_eq!(sql(&project, COUNT), ["2"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs named pipes")]
fn a_transcript_may_be_missing_moved_shortened_replaced_or_deleted() {
    let project = configured();
    let mut session = Session::new(&project, "A");
    let stop_counts = |session: &Session, expected: &str| {
        let finished = session.hook("Stop", 60).ok();
        assert_eq!((&*finished.stdout, &*finished.stderr), ("", ""));
        assert_eq!(sql(&project, COUNT), [expected]);
    };
    stop_counts(&session, "0");
    session.respond([1, 2]);
    stop_counts(&session, "2");

    let moved = project.home.join("elsewhere.jsonl");
    fs::rename(&session.main, &moved).unwrap();
    session.main = moved;
    session.respond([3]);
    stop_counts(&session, "3");

    fs::write(&session.main, "").unwrap();
    session.respond([2, 4]);
    stop_counts(&session, "4");

    fs::write(&session.main, "").unwrap();
    session.respond([5, 6, 4]);
    stop_counts(&session, "6");

    fs::remove_file(&session.main).unwrap();
    project.program("mkfifo", &[session.main.to_str().unwrap()]).ok();
    stop_counts(&session, "6");
    assert_eq!(usage(&project, "day", &[]), ["2026-03-01 6 6.0"]);
}

#[test]
fn what_has_been_read_is_not_read_again() {
    let project = configured();
    let session = Session::new(&project, "A");
    session.respond(1..=5);
    session.hook("Stop", 6).ok();
    let altered = fs::read_to_string(&session.main).unwrap().replace("msg_1", "msg_9");
    fs::write(&session.main, altered).unwrap();
    session.respond([7]);
    assert_eq!(usage(&project, "day", &[]), ["2026-03-01 6 6.0"]);
}

#[test]
fn many_transcripts_read_by_several_processes_at_once_count_once() {
    let project = configured();
    (0..150).for_each(|number| Session::new(&project, &number.to_string()).respond([1, 2]));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(usage(&project, "day", &[]), ["2026-03-01 300 300.0"]));
        }
    });
}

#[test]
fn no_text_of_a_transcript_is_stored() {
    let project = configured();
    Session::new(&project, "A").respond([1]);
    assert_eq!(usage(&project, "session", &[]), ["A 1 1.0"]);
    assert!(!files_holding(&project, OPUS).is_empty());
    assert_eq!(files_holding(&project, "private words"), [""; 0]);
}

#[test]
fn only_the_sessions_that_began_in_the_project_are_read() {
    let project = configured();
    project.write("web/index.html", "");
    project.git(&["init", "-q", "vendor"]);
    project.git(&["init", "-q", "../my-project"]);
    project.git(&["init", "-q", "../my project-web"]);
    project.git(&["worktree", "add", "-q", "../tree"]);
    for (id, directory) in [
        ("ours: root", project.root.clone()),
        ("ours: subdirectory", project.path("web")),
        ("ours: deleted worktree", project.path(".claude/worktrees/gone")),
        ("ours: worktree", project.home.join("tree")),
        ("nested repository", project.path("vendor")),
        ("same slug", project.home.join("my-project")),
        ("same slug as the subdirectory", project.home.join("my project-web")),
        ("deleted neighbour", project.home.join("my project 2")),
        ("stranger", project.home.join("other")),
    ] {
        Session::begun_in(&directory, &project, id).respond([1]);
    }
    let ours = ["deleted worktree", "root", "subdirectory", "worktree"].map(|place| format!("ours: {place} 1 1.0"));
    assert_eq!(usage(&project, "session", &[]), ours);
}

#[test]
fn the_hook_reads_nothing_in_a_project_that_has_not_asked_for_a_history() {
    let project = Sandbox::new();
    let session = Session::new(&project, "A");
    session.respond([1]);
    session.hook("Stop", 2).ok();
    session.hook("SessionEnd", 3).ok();
    assert!(!project.database().exists());
}

#[test]
fn the_hook_reads_nothing_between_tools_or_for_a_visitor_from_another_project() {
    let project = configured();
    let session = Session::new(&project, "A");
    session.respond([1]);
    session.hook("PostToolBatch", 2).ok();
    session.hook("Stop", 3).env("CLAUDE_PROJECT_DIR", project.home.join("other")).ok();
    assert!(!project.database().exists());
    session.hook("Stop", 4).env("CLAUDE_PROJECT_DIR", &project.root).ok();
    assert_eq!(sql(&project, COUNT), ["1"]);
}

#[test]
fn usage_and_doctor_say_when_a_transcript_has_responses_and_none_can_be_read() {
    let project = configured();
    Session::new(&project, "good").respond([1]);
    let session = Session::new(&project, "future");
    session.add([with(session.response(2), [("/message/usage", json!({"tokens": [1, 2]}))])]);
    for _ in 0..2 {
        for said in [project.pipeline(&["usage"]).ok().stderr, project.pipeline(&["doctor"]).run().stdout] {
            assert_has(&said, "1 transcript with responses of which none can be read");
            assert_has(&said, "future.jsonl");
        }
    }
}

#[test]
fn the_reset_of_a_usage_limit_is_known_only_while_the_transcript_ends_at_it() {
    use pipeline_history::claude::transcript::usage_limit_reset;

    let project = Sandbox::plain();
    let session = Session::new(&project, "A");
    let reset = || usage_limit_reset(&session.main).map(|time| time.to_string());
    assert_eq!(reset(), None);
    let limit =
        json!({"type": "assistant", "apiError": "usage_limit_reached", "quotaLimits": {"resetsAt": 1_799_077_157}});
    session.add([session.response(1), limit, json!({"type": "cost-state"})]);
    assert_eq!(reset().unwrap(), "2027-01-04T15:39:17.000Z");
    session.respond([2]);
    assert_eq!(reset(), None);
    session.add([json!({"type": "system", "subtype": "api_error", "error": {"usageLimitResetsAt": 1_799_077_160}})]);
    assert_eq!(reset().unwrap(), "2027-01-04T15:39:20.000Z");
}
