use serde_json::json;

use super::*;
use crate::support::assert_has;

fn looping(tasks: usize) -> Sandbox {
    let project = Sandbox::new();
    project.write_tasks(tasks);
    project.agent("A", "start --tasks tasks.md");
    project
}

fn blocks_until_released(project: &Sandbox, mut between: impl FnMut(usize)) -> usize {
    (0..200).take_while(|&turn| (between(turn), project.stop("A").blocks()).1).count()
}

#[test]
fn twenty_tasks_one_per_stop_run_to_the_end() {
    let project = looping(20);
    for number in 2..=20 {
        project.tick_next("tasks.md");
        let answer = project.stop("A");
        assert_has(answer.reason(), &format!("- [ ] {number}. Job {number}\n"));
        assert_has(answer.reason(), "pipeline pause --reason");
        assert_has(answer.0["systemMessage"].as_str().unwrap(), &format!("{}/20 tasks", number - 1));
    }
    project.tick_next("tasks.md");
    assert_has(project.stop("A").allowed(), "succeeded. 20 tasks ticked, nothing checked");
    assert_eq!(project.lines("SELECT count(duration_ms) FROM steps WHERE status = 'completed'"), ["20"]);
}

#[test]
fn second_session_is_not_pulled_into_the_loop() {
    let project = looping(2);
    project.stop("B").silent();
    project.event("Stop", "", json!({"session_id": null})).silent();
    assert_eq!(project.person("status --format json").json()["blocks"], 0);
}

#[test]
fn two_sessions_loop_side_by_side() {
    let project = looping(2);
    project.write("other.md", "- [ ] Theirs\n");
    project.agent("B", "start --tasks other.md");
    assert_has(project.stop("A").reason(), "Job 1");
    assert_has(project.stop("B").reason(), "Theirs");
    assert_eq!(project.statuses(), ["running"; 2]);
}

#[test]
fn a_loop_with_no_progress_is_released_paused_and_explained() {
    let project = looping(2);
    assert_eq!(blocks_until_released(&project, |_| ()), 3);
    assert_has(project.stop("A").allowed(), "no progress after 3 continuations in a row (maxStalls)");
    assert_eq!(
        project.lines("SELECT event FROM events")[2..],
        ["blocked", "blocked", "blocked", "run_paused", "released"]
    );
    assert_has(&project.person("show").stdout, "maxStalls");
}

#[test]
fn only_resume_ends_a_pause_at_a_limit() {
    let project = looping(2);
    blocks_until_released(&project, |_| ());
    project.agent("A", "pause --reason softer");
    project.event("UserPromptSubmit", "A", json!({"prompt": "go on"}));
    project.agent("A", "start --tasks tasks.md");
    project.agent("A", "start --loop");
    assert_has(project.stop("A").allowed(), "maxStalls");
    project.person("resume");
    assert!(project.stop("A").blocks());
}

#[test]
fn a_change_in_the_work_tree_is_progress_and_rewriting_the_list_is_not() {
    let project = looping(2);
    project.configure("loop: {maxIterations: 7}");
    assert_eq!(blocks_until_released(&project, |turn| project.write("work.txt", turn.to_string())), 7);
    assert_has(&project.lines("SELECT reason FROM runs")[0], "maxIterations");
    project.person("resume");
    assert_eq!(
        blocks_until_released(&project, |_| project.write("tasks.md", project.read("tasks.md") + "\nnote\n")),
        3
    );
}

#[test]
fn starting_afresh_does_not_escape_the_sessions_limit() {
    let project = Sandbox::plain();
    project.configure("loop: {maxIterations: 5}");
    assert_eq!(blocks_until_released(&project, |_| drop(project.agent("A", "start --loop"))), 5);
    assert_has(project.stop("A").allowed(), "since a person's last prompt");
}

#[test]
fn wording_does_not_end_the_loop() {
    let answer =
        looping(1).event("Stop", "A", json!({"last_assistant_message": "All tasks are done.\nALL_TASKS_COMPLETE"}));
    assert!(answer.blocks());
}

#[test]
fn waiting_for_a_subagent_costs_nothing_and_a_dev_server_is_no_excuse() {
    let project = looping(1);
    let with =
        |kind: &str| project.event("Stop", "A", json!({"background_tasks": [{"type": kind, "status": "running"}]}));
    (0..5).for_each(|_| drop(with("subagent").allowed().to_owned()));
    assert_eq!(
        project.lines("SELECT detail FROM events WHERE event IN ('released', 'blocked')"),
        ["the agent is waiting for a background subagent"]
    );
    assert!(with("shell").blocks());
}

#[test]
fn the_agents_question_holds_until_a_person_answers() {
    let project = looping(1);
    project.agent("A", "pause --reason which?");
    project.event("UserPromptSubmit", "A", json!({"prompt": "<task-notification>\n<status>completed</status>"}));
    project.hook("UserPromptSubmit", "A", json!({"prompt": "go"})).env("CLAUDE_CODE_SESSION_ATTENDED", "0").ok();
    assert_has(project.stop("A").allowed(), "paused: which?");
    assert_eq!(project.lines("SELECT status FROM steps"), ["in_progress"]);
    project.event("UserPromptSubmit", "A", json!({"prompt": "the blue one"}));
    assert!(project.stop("A").blocks());
}

#[test]
fn esc_pauses_the_loop_past_the_next_answer() {
    let project = looping(1);
    project.event("Interrupt", "A", json!({"source": "user"}));
    project.event("UserPromptSubmit", "A", json!({"prompt": "what are you doing?"}));
    assert_has(project.stop("A").allowed(), "interrupted");
    project.agent("A", "start --tasks tasks.md");
    assert!(project.stop("A").blocks());
}

#[test]
fn a_persons_pause_holds_against_prompts_and_restarts() {
    let project = looping(1);
    project.person("pause");
    project.event("UserPromptSubmit", "A", json!({"prompt": "hello"}));
    project.agent("A", "start --tasks tasks.md");
    assert_has(project.stop("A").allowed(), "a person ran `pipeline pause`");
}

#[test]
fn a_later_session_adopts_the_list_with_its_counts() {
    let project = looping(3);
    project.tick_next("tasks.md");
    project.stop("A");
    project.event("SessionEnd", "A", json!({}));
    project.stop("B").silent();
    assert_has(&project.agent("B", "start --tasks ./tasks.md").stderr, "Carrying on");
    assert_has(project.stop("B").reason(), "Job 2");
    assert_eq!(project.person("status --format json").json()["blocks"], 2);
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn a_list_started_in_a_terminal_goes_to_the_session_that_ticks_it() {
    let project = Sandbox::plain();
    project.write_tasks(2);
    project.person("start --tasks tasks.md");
    project.edit_event("A", "tasks.md").ok();
    assert_has(project.stop("A").allowed(), "0/2 tasks");
    project.tick_next("tasks.md");
    project.edit_event("B", "tasks.md").ok();
    assert_has(project.stop("B").reason(), "Job 2");
}

#[test]
fn a_looping_pipeline_asks_for_each_step_and_gives_up_on_one_that_keeps_failing() {
    let project = Sandbox::plain();
    project
        .configure("pipelines: {default: {loop: true, steps: [{name: a}, {name: my step}]}}\nloop: {maxAttempts: 2}");
    project.agent("A", "start");
    assert_has(project.stop("A").reason(), "pipeline step complete a");
    project.agent("A", "step complete a");
    let fail = || project.pipeline(&["exec", "my step", "--", "false"]).session("A").exits(1);
    fail();
    assert_has(
        project.stop("A").reason(),
        "failed with: false exited with status 1. Run `pipeline step start 'my step'`",
    );
    fail();
    assert_has(project.stop("A").allowed(), "\"my step\" has failed 2 times (maxAttempts)");
}

#[test]
fn a_loop_that_cannot_succeed_pauses() {
    let project = Sandbox::plain();
    project.configure("pipelines: {default: {steps: [{name: a}]}}");
    project.agent("A", "start --loop");
    project.agent("A", "step skip a");
    assert_has(project.stop("A").allowed(), "nothing more can be done: required step \"a\" was skipped");
}

#[test]
fn starting_a_pipeline_again_after_esc_loops_again() {
    let project = Sandbox::plain();
    project.agent("A", "start --loop");
    project.event("Interrupt", "A", json!({}));
    project.agent("A", "step start validation");
    project.agent("A", "step complete validation");
    assert_eq!(project.lines("SELECT duration_ms FROM steps"), ["null"], "it all happened during the pause");
    project.agent("A", "start --loop");
    assert!(project.stop("A").blocks());
}
