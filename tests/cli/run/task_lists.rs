use super::*;
use crate::support::assert_has;

fn following(list: &str) -> Sandbox {
    let project = Sandbox::plain();
    project.write("tasks.md", list);
    project.agent("A", "start --tasks tasks.md");
    project
}

#[test]
fn a_missing_or_empty_list_is_refused() {
    let project = Sandbox::plain();
    assert_has(&project.pipeline(&words("start --tasks tasks.md")).exits(1).stderr, "does not exist");
    project.write("tasks.md", "# Plan\n\n```\n- [ ] only an example\n```\n");
    assert_has(&project.pipeline(&words("start --tasks tasks.md")).exits(1).stderr, "holds no tasks");
    project.write_tasks(20_001);
    assert_has(&project.pipeline(&words("start --tasks tasks.md")).exits(1).stderr, "limit of 20000");
    assert!(!project.database().exists());
}

#[test]
fn a_list_saved_as_utf16_with_crlf_reads_the_same() {
    let project = Sandbox::plain();
    project.write(
        "tasks.md",
        "\u{feff}- [X] Één\r\n- [ ] Twéé\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    project.agent("A", "start --tasks tasks.md");
    assert_has(project.stop("A").reason(), "1/2 tasks are done. Do the next task (tasks.md, line 2):\n\n- [ ] Twéé\n");
}

#[test]
fn ticks_are_timed_as_they_happen_and_nothing_is_invented() {
    let project = Sandbox::plain();
    project.write_tasks(5);
    project.tick_next("tasks.md");
    project.pipeline(&words("start --tasks tasks.md")).session("A").at(&at("10:00:00")).ok();
    for (ticks, time) in [(1, "10:00:07"), (1, "10:00:10"), (2, "10:00:30")] {
        (0..ticks).for_each(|_| project.tick_next("tasks.md"));
        assert_eq!(project.edit_event("A", "tasks.md").at(&at(time)).ok().stdout, "");
    }
    assert_eq!(
        project.lines("SELECT step, duration_ms FROM steps"),
        ["2. Job 2 7000", "3. Job 3 3000", "4. Job 4 null", "5. Job 5 null"]
    );
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn a_task_keeps_its_identity_through_insertion_reordering_and_rewording() {
    let project = following("- [ ] 1. Parse\n- [ ] 2. Store\n- [ ] 3. Print\n");
    project.write("tasks.md", "- [ ] 1. Plan\n- [ ] 3. Show it\n- [x] 2. Parse\n- [ ] 4. Store\n");
    assert_has(project.stop("A").reason(), "1. Plan");
    let steps = project.person("status --format json").json()["steps"].clone();
    let steps: Vec<_> = steps
        .as_array()
        .unwrap()
        .iter()
        .map(|step| format!("{} {}", step["step"].as_str().unwrap(), step["status"].as_str().unwrap()))
        .collect();
    assert_eq!(steps, ["2. Parse completed", "4. Store pending", "3. Show it pending", "1. Plan in_progress"]);
}

#[test]
fn a_remark_added_with_the_tick_is_the_same_task() {
    let project = following("- [ ] Write docs\n");
    project.write("tasks.md", "- [x] Write docs (done, see README)\n");
    assert_has(project.stop("A").allowed(), "succeeded");
}

#[test]
fn deleting_an_open_task_is_a_skip_not_a_success() {
    let project = following("- [ ] Easy\n- [ ] Hard\n");
    project.write("tasks.md", "- [x] Easy\n");
    assert_has(project.stop("A").allowed(), "required step \"Hard\" was skipped");
    project.pipeline(&words("status --check")).exits(4);
    project.write("tasks.md", "- [x] Easy\n- [ ] Hard\n");
    project.person("resume");
    assert_has(project.stop("A").reason(), "Hard");
}

#[test]
fn splitting_a_task_into_subtasks_is_no_deletion() {
    let project = following("- [ ] Big\n");
    project.write("tasks.md", "- [ ] Big\n  - [x] Half\n  - [ ] Rest\n");
    assert_has(project.stop("A").reason(), "Rest");
    project.write("tasks.md", "- [ ] Big\n  - [x] Half\n  - [x] Rest\n");
    assert_has(project.stop("A").allowed(), "succeeded");
}

#[test]
fn an_unticked_task_is_done_again_and_an_optional_one_is_not_asked_for() {
    let project = following("- [x] One\n- [ ]* Extra\n- [ ] Two\n");
    project.write("tasks.md", "- [ ] One\n- [ ]* Extra\n- [x] Two\n");
    assert_has(project.stop("A").reason(), "- [ ] One");
    project.tick_next("tasks.md");
    assert_has(project.stop("A").allowed(), "succeeded");
}

#[test]
fn parallel_tasks_are_offered_together_and_verify_is_only_shown() {
    let project = following("- [ ] T1 [P] Left\n  - Verify: `touch ran`\n- [ ] T2 [P] Right\n- [ ] T3 After\n");
    let answer = project.stop("A");
    assert_has(answer.reason(), "Left\n  - Verify: `touch ran`\n- [ ] T2 [P] Right\n");
    assert!(!answer.reason().contains("After") && !project.path("ran").exists());
    assert_eq!(project.lines("SELECT step FROM steps WHERE status = 'in_progress'"), ["T1 Left", "T2 Right"]);
}

#[test]
fn a_list_that_vanishes_or_empties_blocks_once_and_then_pauses() {
    for (damage, cause) in [(None, "does not exist"), (Some("all done!\n"), "holds no tasks")] {
        let project = following("- [ ] One\n");
        damage.map_or_else(
            || std::fs::remove_file(project.path("tasks.md")).unwrap(),
            |text| project.write("tasks.md", text),
        );
        assert_has(project.stop("A").reason(), cause);
        assert_has(project.stop("A").allowed(), cause);
        assert_eq!(project.statuses(), ["paused"]);
    }
}

#[test]
fn only_the_list_moves_its_tasks() {
    let project = following("- [ ] One\n");
    assert_has(&project.pipeline(&words("step complete One")).session("A").exits(1).stderr, "is open in the list");
    project.tick_next("tasks.md");
    assert_has(&project.pipeline(&words("status --check")).exits(3).stdout, "it has 1 more tick");
}

#[test]
fn work_added_after_the_last_tick_of_a_turn_still_counts() {
    let project = following("- [ ] One\n");
    project.tick_next("tasks.md");
    project.edit_event("A", "tasks.md").ok();
    project.write("tasks.md", "- [x] One\n- [ ] Two\n");
    assert_has(project.stop("A").reason(), "Two");
    assert_eq!(project.statuses(), ["running"]);
}

#[test]
fn the_night_between_two_sessions_is_no_tasks_duration() {
    for next in ["A", "B"] {
        let project = Sandbox::plain();
        project.write_tasks(1);
        project.pipeline(&words("start --tasks tasks.md")).session("A").at(&at("01:00:00")).ok();
        project.hook("SessionEnd", "A", Value::Null).at(&at("01:00:05")).ok();
        project.hook("SessionStart", next, Value::Null).at(&at("20:00:00")).ok();
        project.pipeline(&words("start --tasks tasks.md")).session(next).at(&at("20:00:00")).ok();
        project.tick_next("tasks.md");
        project.hook("Stop", next, Value::Null).at(&at("20:00:02")).ok();
        assert_eq!(project.lines("SELECT s.duration_ms AS task, r.duration_ms FROM steps s, runs r"), ["7000 7000"]);
    }
}
