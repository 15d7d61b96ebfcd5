//! Working, waiting and checking time.

use serde_json::{Value, json};

use super::turns::project;
use super::{Answer, at, words};
use crate::support::{Sandbox, assert_has};

impl Sandbox {
    /// A command of the agent's, at a time within one hour.
    #[track_caller]
    pub(super) fn agent_at(&self, time: &str, line: &str) {
        self.pipeline(&words(line)).session("s").at(&at(&format!("10:{time}"))).run();
    }

    #[track_caller]
    pub(super) fn event_at(&self, time: &str, name: &str, extra: Value) -> Answer {
        Answer::of(self.hook(name, "s", extra).at(&at(&format!("10:{time}"))).ok())
    }

    fn tick_at(&self, time: &str, number: usize) {
        self.tick(number);
        self.event_at(time, "PostToolBatch", json!({}));
    }

    /// In seconds.
    fn times(&self) -> Vec<String> {
        self.lines("SELECT step, duration_ms / 1000, waiting_ms / 1000 FROM steps ORDER BY step, attempt")
    }
}

fn at_work_on_a_step() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure("pipelines: {default: {steps: [work]}}\n");
    sandbox.agent_at("00:00", "start");
    sandbox.agent_at("00:00", "step start work");
    sandbox
}

fn at_work_on_a_list(tasks: usize) -> Sandbox {
    let sandbox = project("");
    sandbox.write_tasks(tasks);
    sandbox.agent_at("00:00", "start --tasks tasks.md");
    sandbox
}

#[test]
fn a_dialog_is_waiting_and_the_tool_after_it_is_work() {
    let sandbox = at_work_on_a_step();
    sandbox.event_at("00:01", "PermissionRequest", json!({"tool_name": "Bash"})).silent();
    sandbox.event_at("00:25", "PostToolUse", json!({"tool_name": "Bash", "duration_ms": 4000})).silent();
    sandbox.agent_at("00:26", "step complete work");
    assert_eq!(sandbox.times(), ["work 6 20"]);
    assert_eq!(sandbox.lines("SELECT duration_ms, waiting_ms FROM runs"), ["6000 20000"]);
}

#[test]
fn the_time_until_the_next_prompt_is_waiting_however_the_turn_ended() {
    for ending in ["Stop", "Interrupt", "StopFailure", "SessionEnd"] {
        let sandbox = at_work_on_a_step();
        sandbox.event_at("00:02", ending, json!({}));
        sandbox.event_at("30:02", "UserPromptSubmit", json!({"prompt": "Go on"}));
        sandbox.agent_at("30:05", "step complete work");
        assert_eq!(sandbox.times(), ["work 5 1800"], "{ending}");
    }
}

#[test]
fn waiting_for_background_work_is_work() {
    let sandbox = at_work_on_a_step();
    sandbox.event_at("00:02", "Stop", json!({"background_tasks": [{"type": "subagent"}]}));
    sandbox.event_at("00:50", "UserPromptSubmit", json!({"prompt": "<task-notification>"}));
    sandbox.agent_at("00:51", "step complete work");
    assert_eq!(sandbox.times(), ["work 51 0"]);
}

#[test]
fn a_run_resumed_from_a_terminal_waits_for_its_prompt() {
    let sandbox = at_work_on_a_step();
    sandbox.event_at("00:02", "Stop", json!({}));
    sandbox.pipeline(&["pause"]).at(&at("10:00:10")).ok();
    sandbox.pipeline(&["resume"]).at(&at("10:00:30")).ok();
    sandbox.event_at("00:40", "UserPromptSubmit", json!({"prompt": "Go on"}));
    sandbox.agent_at("00:41", "step complete work");
    assert_eq!(sandbox.lines("SELECT duration_ms, waiting_ms, paused_ms FROM runs"), ["3000 18000 20000"]);
}

#[test]
fn the_night_after_a_session_was_killed_is_not_work() {
    let sandbox = at_work_on_a_step();
    sandbox.pipeline(&["resume"]).session("next").at(&at("10:50:00")).ok();
    sandbox.pipeline(&words("step complete work")).session("next").at(&at("10:50:07")).ok();
    assert_eq!(sandbox.times(), ["work 7 3000"]);
}

#[test]
fn a_turns_time_runs_from_its_prompt_and_leaves_out_dialogs() {
    let sandbox = project("");
    sandbox.event_at("00:00", "UserPromptSubmit", json!({"prompt": "Go"}));
    sandbox.event_at("00:03", "PermissionRequest", json!({}));
    sandbox.event_at("00:13", "PostToolBatch", json!({}));
    sandbox.write("app.js", "changed\n");
    sandbox.event_at("00:15", "Stop", json!({}));
    assert_eq!(sandbox.times(), ["turn 5 10"]);
}

#[test]
fn the_mending_of_one_task_is_not_billed_to_the_next() {
    let sandbox = at_work_on_a_list(2);
    sandbox.write("app.js", "BUG\n");
    sandbox.tick_at("00:02", 1);
    sandbox.write("app.js", "mended\n");
    sandbox.agent_at("00:11", "step complete 1");
    sandbox.tick_at("00:14", 2);
    assert_eq!(sandbox.times(), ["1. Job 1 2 0", "1. Job 1 9 0", "2. Job 2 3 0"]);
}

#[test]
fn nor_is_it_where_ticks_are_checked_only_at_stop() {
    let sandbox = at_work_on_a_list(2);
    sandbox.write("app.js", "BUG\n");
    sandbox.tick(1);
    sandbox.edit_event("s", "tasks.md").at(&at("10:00:02")).ok();
    assert!(sandbox.event_at("00:02", "Stop", json!({})).blocks());
    sandbox.write("app.js", "mended\n");
    sandbox.event_at("00:11", "Stop", json!({}));
    sandbox.tick(2);
    sandbox.event_at("00:14", "Stop", json!({}));
    assert_eq!(sandbox.times(), ["1. Job 1 2 0", "1. Job 1 9 0", "2. Job 2 3 0"]);
}

#[test]
fn tasks_that_are_done_out_of_order_each_have_their_own_time() {
    let sandbox = at_work_on_a_list(3);
    sandbox.tick_at("00:04", 2);
    sandbox.tick_at("00:09", 3);
    sandbox.tick_at("00:15", 1);
    assert_eq!(sandbox.times(), ["1. Job 1 6 0", "2. Job 2 4 0", "3. Job 3 5 0"]);
}

#[test]
fn checking_time_is_a_part_of_the_working_time() {
    let sandbox = Sandbox::new();
    sandbox.configure("checks: [{type: tests_pass, command: sleep 0.2}]\n");
    sandbox.write_tasks(1);
    sandbox.agent("s", "start --tasks tasks.md");
    sandbox.tick(1);
    sandbox.event("PostToolBatch", "s", json!({}));
    let query = "SELECT check_ms = (SELECT duration_ms FROM checks), check_ms BETWEEN 1 AND duration_ms FROM steps";
    assert_eq!(sandbox.lines(query), ["1 1"]);
}

#[test]
fn a_retry_keeps_the_steps_metadata() {
    let sandbox = project("pipelines: {default: {steps: [work]}}\n");
    sandbox.agent("s", "start --meta ticket=7");
    sandbox.pipeline(&words("exec work --meta model=x -- false")).session("s").exits(1);
    sandbox.agent("s", "step complete work");
    assert_eq!(sandbox.lines("SELECT metadata ->> 'model', metadata ->> 'exit_code' FROM steps"), ["x 1", "x null"]);
    assert_eq!(sandbox.lines("SELECT metadata ->> 'ticket' FROM runs"), ["7"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs signals")]
fn a_killed_command_has_no_duration_and_its_retry_starts_anew() {
    for (retry, expected) in
        [("exec work -- true", &["work null 0", "work 0 0"][..]), ("step complete work", &["work null 0"])]
    {
        let sandbox = at_work_on_a_step();
        sandbox.pipeline(&["exec", "work", "--", "sh", "-c", "kill -9 $PPID"]).session("s").at(&at("10:00:01")).run();
        sandbox.agent_at("20:00", retry);
        assert_eq!(sandbox.times(), expected);
    }
}

#[test]
fn the_clients_own_prompt_after_a_usage_limit_ends_no_pause() {
    let sandbox = at_work_on_a_step();
    sandbox.agent_at("00:01", "pause");
    let prompt = json!({"prompt": "Your claude.ai usage limit has reset. Continue."});
    sandbox.event_at("00:02", "UserPromptSubmit", prompt).silent();
    assert_eq!(sandbox.statuses(), ["paused"]);
}

#[test]
fn max_minutes_ends_a_turn_midway_counts_only_work_and_is_renewed_by_resume() {
    let sandbox = Sandbox::new();
    sandbox.configure("loop: {maxMinutes: 10}\n");
    sandbox.agent_at("00:00", "start --loop");
    sandbox.event_at("01:00", "PermissionRequest", json!({}));
    sandbox.event_at("21:00", "PostToolBatch", json!({})).silent();
    let end = sandbox.event_at("30:00", "PostToolBatch", json!({})).0;
    assert_eq!(end["continue"], false);
    assert_has(end["stopReason"].as_str().unwrap(), "maxMinutes");
    sandbox.event_at("30:01", "PostToolBatch", json!({})).silent();

    sandbox.agent_at("31:00", "resume");
    assert!(sandbox.event_at("40:00", "Stop", json!({})).blocks());
    assert_has(sandbox.event_at("41:00", "Stop", json!({})).allowed(), "maxMinutes");
}

#[test]
fn a_budget_that_runs_out_in_a_subagent_stops_the_main_agent_too() {
    let sandbox = Sandbox::new();
    sandbox.configure("loop: {maxMinutes: 1}\n");
    sandbox.agent_at("00:00", "start");
    assert_eq!(sandbox.event_at("02:00", "PostToolBatch", json!({"agent_id": "a1"})).0["continue"], false);
    assert_eq!(sandbox.event_at("02:01", "PostToolBatch", json!({})).0["continue"], false);
    sandbox.event_at("02:02", "PostToolBatch", json!({})).silent();
}

#[test]
fn a_usage_limit_is_waiting_and_says_when_it_ends() {
    let sandbox = at_work_on_a_step();
    let resets_at = at("10:50:00").parse::<chrono::DateTime<chrono::Utc>>().unwrap().timestamp();
    let line = json!({
        "type": "assistant", "isApiErrorMessage": true, "apiError": "usage_limit_reached",
        "quotaLimits": {"resetsAt": resets_at}, "message": {"model": "<synthetic>", "content": []},
    });
    sandbox.write("../transcript.jsonl", format!("{line}\n"));
    let failure = json!({"error": "rate_limit", "transcript_path": sandbox.home.join("transcript.jsonl")});
    sandbox.event_at("00:05", "StopFailure", failure);
    let status = sandbox.pipeline(&words("status --format json")).at(&at("10:49:00")).ok().json();
    assert_eq!(status["seconds_to_reset"], 60);

    sandbox.event_at("50:05", "UserPromptSubmit", json!({"prompt": "Your claude.ai usage limit has reset."}));
    sandbox.agent_at("50:06", "step complete work");
    assert_eq!(sandbox.times(), ["work 6 3000"]);
    assert_has(&sandbox.lines("SELECT detail FROM events WHERE event = 'stop_failed'")[0], "10:50:00");
}

#[test]
fn only_the_agent_whose_dialog_it_is_ends_the_wait() {
    let sandbox = at_work_on_a_step();
    sandbox.event_at("00:01", "PermissionRequest", json!({}));
    sandbox.event_at("00:05", "PostToolUse", json!({"agent_id": "a1", "tool_name": "Read"}));
    sandbox.event_at("10:01", "PostToolUse", json!({"tool_name": "Bash"}));
    sandbox.agent_at("10:02", "step complete work");
    assert_eq!(sandbox.times(), ["work 2 600"]);
}

#[test]
fn a_notification_shows_that_the_agent_was_waiting_for_its_own_shell() {
    let sandbox = at_work_on_a_step();
    sandbox.event_at("00:02", "Stop", json!({"background_tasks": [{"type": "shell"}]}));
    sandbox.event_at("10:00", "UserPromptSubmit", json!({"prompt": "<task-notification>"}));
    sandbox.agent_at("10:01", "step complete work");
    assert_eq!(sandbox.times(), ["work 601 0"]);
}

#[test]
fn a_turn_keeps_its_work_from_before_esc_and_takes_no_time_of_another_run() {
    let sandbox = project("");
    sandbox.event_at("00:00", "UserPromptSubmit", json!({}));
    sandbox.write("app.js", "changed\n");
    sandbox.event_at("10:00", "Interrupt", json!({}));
    sandbox.event_at("11:00", "UserPromptSubmit", json!({}));
    sandbox.event_at("11:06", "Stop", json!({}));

    sandbox.event_at("20:00", "UserPromptSubmit", json!({}));
    sandbox.agent_at("20:00", "start");
    sandbox.write("app.js", "changed again\n");
    sandbox.agent_at("25:00", "cancel");
    sandbox.event_at("25:00", "Stop", json!({}));
    assert_eq!(sandbox.lines("SELECT kind, duration_ms / 1000 FROM runs"), ["turn 606", "steps 300", "turn 0"]);
}

#[test]
fn a_deferred_task_that_is_resumed_is_timed_from_the_next_prompt() {
    let sandbox = at_work_on_a_list(1);
    sandbox.agent_at("00:03", "step defer 1 --reason hard");
    sandbox.event_at("00:03", "Stop", json!({}));
    sandbox.pipeline(&["resume"]).at(&at("10:10:00")).ok();
    sandbox.event_at("20:00", "UserPromptSubmit", json!({}));
    sandbox.tick_at("21:40", 1);
    assert_eq!(sandbox.times(), ["1. Job 1 3 0", "1. Job 1 100 0"]);
}
