//! Tasks that are checked as they are ticked, and tasks that are set aside.

use serde_json::json;

use super::turns::project;
use super::{Answer, COMPLETE};
use crate::support::{Sandbox, assert_has};

impl Answer {
    /// What the model is told.
    pub(super) fn context(&self) -> &str {
        self.0["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
    }
}

impl Sandbox {
    fn batch(&self) -> Answer {
        self.event("PostToolBatch", "s", json!({"tool_calls": [{"tool_name": "Bash", "tool_input": {}}]}))
    }

    pub(super) fn tick(&self, number: usize) {
        self.write("tasks.md", self.read("tasks.md").replace(&format!("[ ] {number}."), &format!("[x] {number}.")));
    }

    fn do_task(&self, number: usize, code: &str) -> Answer {
        self.write("app.js", format!("{code} {number}\n"));
        self.tick(number);
        self.batch()
    }

    fn failed_tasks(&self) -> Vec<String> {
        self.lines("SELECT step FROM steps WHERE status = 'failed'")
    }
}

fn started(tasks: usize, settings: &str) -> Sandbox {
    let sandbox = project(settings);
    sandbox.write_tasks(tasks);
    sandbox.prompt("s");
    sandbox.agent("s", "start --tasks tasks.md");
    sandbox
}

#[test]
fn of_twelve_tasks_in_one_turn_only_the_broken_one_fails_and_the_impossible_one_waits() {
    let sandbox = started(12, "");
    for number in 1..=12 {
        match number {
            5 => assert_has(&sandbox.agent("s", "step defer 5 --reason no-key").stderr, "6. Job 6"),
            8 => {
                assert_has(sandbox.do_task(8, "BUG").context(), "`pipeline step complete 8`");
                sandbox.write("app.js", "mended\n");
                sandbox.batch().silent();
                assert_has(&sandbox.agent("s", "step complete 8").stderr, "9. Job 9");
            }
            12 => assert_has(sandbox.do_task(12, "fine").context(), "End your turn"),
            _ => assert_has(sandbox.do_task(number, "fine").context(), &format!("step defer {}", number + 1)),
        }
    }

    assert_has(sandbox.stop("s").allowed(), "11/12 tasks) is paused: 1 task is deferred: \"5. Job 5\" (no-key)");
    assert_eq!(sandbox.failed_tasks(), ["8. Job 8"]);
    assert_eq!(sandbox.checks_run(), 12);

    sandbox.person("resume");
    assert_has(sandbox.stop("s").reason(), "5. Job 5");
}

#[test]
fn a_batch_with_no_new_tick_and_a_subagents_batch_do_nothing() {
    let sandbox = started(2, "");
    sandbox.write("app.js", "BUG\n");
    sandbox.batch().silent();
    sandbox.tick(1);
    sandbox.event("PostToolBatch", "s", json!({"agent_id": "a1"})).silent();
    assert_eq!(sandbox.checks_run(), 0);
}

#[test]
fn a_tick_is_checked_with_the_work_that_follows_it_in_its_batch() {
    let sandbox = started(1, "");
    sandbox.tick(1);
    sandbox.edit_event("s", "tasks.md").ok();
    sandbox.write("app.js", "BUG\n");
    assert_has(sandbox.batch().context(), "Checks failed");
    assert_eq!(sandbox.statuses(), ["running"]);
}

#[test]
fn ticks_of_one_batch_share_a_result_and_a_forgotten_command_loses_nothing() {
    let sandbox = started(3, "");
    sandbox.tick(1);
    assert_has(sandbox.do_task(2, "BUG").context(), "attempt 1 of 5");
    assert_eq!(sandbox.checks_run(), 1);

    assert_has(sandbox.do_task(3, "fine").context(), "3/3 tasks are done");
    assert_has(sandbox.stop("s").allowed(), COMPLETE);
    assert_eq!((sandbox.statuses(), sandbox.checks_run()), (vec!["succeeded".to_owned()], 2));
}

#[test]
fn a_lists_own_checks_guard_its_ticks_and_the_projects_its_success() {
    for own in ["[]", "[{type: file_exists, path: app.js}]"] {
        let sandbox = started(2, &format!("tasks: {{checks: {own}}}\n"));
        assert_has(sandbox.do_task(1, "BUG").context(), "2. Job 2");
        assert_has(sandbox.do_task(2, "BUG").context(), "Checks failed");
        assert!(sandbox.stop("s").blocks());
        sandbox.write("app.js", "mended\n");
        assert_has(sandbox.stop("s").allowed(), COMPLETE);
    }
}

#[test]
fn only_the_list_says_that_a_task_is_done_and_only_a_person_does_without_one() {
    let sandbox = started(2, "");
    let refusal = |words: &[&str]| sandbox.pipeline(words).session("s").exits(1).stderr;
    assert_has(&refusal(&["step", "complete", "1"]), "is open in the list");
    assert_has(&refusal(&["step", "skip", "2", "--reason", "hard"]), "pipeline step defer 2");
    assert_has(&refusal(&["step", "defer", "Job", "--reason", "hard"]), "2 tasks could be meant");
    sandbox.do_task(1, "BUG");
    assert_has(&refusal(&["step", "defer", "job 1", "--reason", "hard"]), "is marked as done");

    sandbox.write("app.js", "mended\n");
    sandbox.agent("s", "step complete 1");
    sandbox.agent("s", "step defer 2 --reason hard");
    sandbox.stop("s").allowed();
    sandbox.person("step skip 2 --reason dropped");
    assert_has(&sandbox.person("status --check").stdout, "skipped by a person: 2. Job 2");
    let decisions = sandbox.lines("SELECT actor, user FROM events WHERE event = 'step_skipped' AND detail = 'dropped'");
    assert_eq!(decisions, ["terminal dev@example.com"]);
}

#[test]
fn a_mark_defers_a_task_until_resume() {
    let sandbox = started(2, "");
    sandbox.write("tasks.md", "- [!] 1. Job 1\n- [ ] 2. Job 2\n");
    assert_has(sandbox.batch().context(), "2. Job 2");
    sandbox.do_task(2, "fine");
    assert_has(sandbox.stop("s").allowed(), "marked as blocked or deferred");
    sandbox.person("resume");
    assert_has(sandbox.stop("s").reason(), "1. Job 1");
}

#[test]
fn what_a_deferred_task_broke_is_caught_and_doing_it_after_all_ends_the_pause() {
    let sandbox = started(1, "");
    sandbox.write("app.js", "BUG\n");
    sandbox.agent("s", "step defer 1 --reason hard");
    assert_has(sandbox.stop("s").reason(), "this turn");
    assert_has(sandbox.do_task(1, "fine").context(), "1/1 tasks are done");
    assert_has(sandbox.stop("s").allowed(), COMPLETE);
}

#[test]
fn a_list_in_which_nothing_was_done_is_no_success() {
    let sandbox = started(1, "");
    sandbox.write("app.js", "BUG\n");
    sandbox.person("step skip 1 --reason dropped");
    sandbox.pipeline(&["status", "--check"]).exits(1);
    assert!(sandbox.stop("s").blocks());
}

#[test]
fn skipping_the_last_deferred_task_ends_the_pause_even_if_the_checks_then_fail() {
    let sandbox = started(2, "");
    sandbox.do_task(1, "fine");
    sandbox.agent("s", "step defer 2 --reason hard");
    sandbox.stop("s").allowed();
    sandbox.write("app.js", "BUG\n");
    sandbox.pipeline(&["step", "skip", "2", "--reason", "dropped"]).exits(1);
    assert_eq!(sandbox.statuses(), ["running"]);
}

#[test]
fn a_person_can_finish_a_list_alone() {
    let sandbox = project("");
    sandbox.write_tasks(1);
    sandbox.person("start --tasks tasks.md");
    sandbox.write("app.js", "BUG\n");
    sandbox.tick(1);
    assert_has(&sandbox.person("start --tasks tasks.md").stderr, "Checks failed");
    sandbox.write("app.js", "mended\n");
    sandbox.person("start --tasks tasks.md");
    assert_eq!(sandbox.statuses(), ["succeeded"]);
}

#[test]
fn typing_run_tasks_starts_the_run_whatever_the_model_does() {
    let sandbox = project("");
    sandbox.write("plans/my plan.md", "- [ ] Add the form\n");
    let typed = |arguments: &str| {
        sandbox.event("UserPromptExpansion", "s", json!({"command_name": "run-tasks", "command_args": arguments}))
    };
    assert_has(typed("").reason(), "tasks.md does not exist");
    for arguments in ["plans/my plan.md", "@plans/my plan.md", "\"plans/my plan.md\" and be quick"] {
        assert_has(typed(arguments).context(), "Add the form");
    }
    assert_eq!(sandbox.statuses(), ["running"]);
    assert!(sandbox.stop("s").blocks());
}

#[test]
fn a_projects_own_skill_named_run_tasks_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/skills/run-tasks/SKILL.md", "---\nname: run-tasks\n---\nRun the Gradle tasks.\n");
    sandbox.event("UserPromptExpansion", "s", json!({"command_name": "run-tasks"})).silent();
}

#[test]
fn a_plan_that_its_last_task_moves_succeeds() {
    let sandbox = started(2, "");
    sandbox.do_task(1, "fine");
    sandbox.write("completed/2027-tasks.md", sandbox.read("tasks.md").replace("[ ]", "[x]"));
    std::fs::remove_file(sandbox.path("tasks.md")).unwrap();
    sandbox.batch();
    assert_has(sandbox.stop("s").allowed(), COMPLETE);
}

#[test]
fn a_second_session_is_refused_a_list_from_any_worktree() {
    let sandbox = started(2, "");
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    let list = sandbox.path("tasks.md");
    for directory in [sandbox.root.clone(), sandbox.home.join("side")] {
        let start = sandbox.pipeline(&["start", "--tasks", list.to_str().unwrap()]).session("other");
        assert_has(&start.within(directory).exits(1).stderr, "it is session s");
    }
    assert_eq!(sandbox.statuses(), ["running"]);
}

#[test]
fn planning_a_wake_up_and_a_workflow_cost_a_loop_nothing() {
    let sandbox = started(2, "");
    for waiting in [
        json!({"permission_mode": "plan"}),
        json!({"session_crons": [{"recurring": false}]}),
        json!({"background_tasks": [{"type": "workflow"}]}),
    ] {
        (0..4).for_each(|_| drop(sandbox.event("Stop", "s", waiting.clone()).allowed().to_owned()));
    }
    assert_eq!(sandbox.lines("SELECT count(*) FROM events WHERE event = 'blocked'"), ["0"]);
    assert!(sandbox.event("Stop", "s", json!({"session_crons": [{"recurring": true}]})).blocks());
}

#[test]
fn another_hooks_log_is_no_progress() {
    let sandbox = started(2, "");
    let blocks = (0..20).take_while(|number| {
        sandbox.write("stops.log", format!("{number}"));
        sandbox.write(".claude/last-stop", format!("{number}"));
        sandbox.stop("s").blocks()
    });
    assert_eq!(blocks.count(), 3);
}

#[test]
fn a_long_list_has_a_hundred_continuations_to_spare() {
    assert_has(&started(200, "").person("status").stdout, "300 of 300 continuations");
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix")]
fn an_event_with_nothing_to_do_starts_no_process() {
    let sandbox = started(2, "");
    sandbox.write("../spy/git", "#!/bin/sh\necho >> ~/runs\n");
    sandbox.program("chmod", &["+x", "../spy/git"]).ok();
    let edit = json!({"tool_name": "Edit", "tool_input": {"file_path": sandbox.path("app.js")}});
    let send = |event: &str| sandbox.hook(event, "s", edit.clone()).env("PATH", sandbox.home.join("spy")).ok();
    ["PostToolUse", "PostToolBatch", "PermissionRequest", "SessionStart", "SubagentStop"]
        .into_iter()
        .for_each(|event| drop(send(event)));
    assert_eq!(sandbox.checks_run(), 0);

    send("Stop");
    assert!(sandbox.checks_run() > 0, "a snapshot would have been seen");
}

#[test]
fn a_success_is_not_announced_while_a_subagent_may_still_break_it() {
    let sandbox = started(1, "");
    sandbox.do_task(1, "fine");
    sandbox.event("Stop", "s", json!({"background_tasks": [{"type": "subagent"}]})).silent();
    sandbox.write("app.js", "BUG\n");
    assert_has(sandbox.stop("s").reason(), "1. Job 1");
    sandbox.write("app.js", "mended\n");
    assert_has(sandbox.stop("s").allowed(), COMPLETE);
}
