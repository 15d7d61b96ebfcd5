//! The shapes that task lists have in the field, and the ways in which agents change them.

use super::*;
use crate::support::assert_has;

fn following(file: &str, list: &str) -> Sandbox {
    let project = Sandbox::plain();
    project.write(file, list);
    project.agent("A", &format!("start --tasks {file}"));
    project
}

fn replace(project: &Sandbox, file: &str, old: &str, new: &str) {
    project.write(file, project.read(file).replacen(old, new, 1));
}

#[track_caller]
fn assert_finishes(project: &Sandbox) {
    project.stop("A").allowed();
    assert_eq!(project.statuses(), ["succeeded"]);
}

#[test]
fn an_open_task_beside_a_ticked_one_counts_however_it_is_marked() {
    for open in ["- [WIP] b", "- [pending] b", "- **[ ] b**", "- ☐ b"] {
        let project = following("tasks.md", &format!("- [x] a\n{open}\n"));
        let answer = project.stop("A");
        assert_has(answer.reason(), "1/2 tasks");
        assert_has(answer.reason(), open);
        project.write("tasks.md", "- [x] a\n- [x] b\n");
        assert_finishes(&project);
    }
}

#[test]
fn table_rows_and_a_pending_phase_count_beside_a_checklist() {
    let list = "# Plan\n\n- [x] Read\n\n| Task | Done |\n|---|---|\n| Form | [ ] |\n\n## Ship\n**Status:** pending\n";
    let project = following("tasks.md", list);
    assert_has(project.stop("A").reason(), "| Form | [ ] |");
    project.tick_next("tasks.md");
    assert_has(project.stop("A").reason(), "## Ship\n**Status:** pending");
    replace(&project, "tasks.md", "pending", "complete");
    assert_finishes(&project);
}

#[test]
fn another_finished_list_with_the_same_numbers_is_no_success() {
    let project = following("tasks.md", "- [ ] T001 Add the login form\n- [ ] T002 Add the logout button\n");
    project.write("tasks.md", "- [x] T001 Add the invoice table\n- [x] T002 Send invoices by mail\n");
    assert_has(project.stop("A").allowed(), "skipped");
    assert_eq!(project.statuses(), ["paused"]);
}

#[test]
fn ticks_with_a_strike_through_or_remarks_are_the_same_tasks() {
    let project = following("tasks.md", "- [ ] Add the form\n- [ ] Style it\n- [ ] Test it\n- [ ] 4. Ship\n");
    project.write(
        "tasks.md",
        "- [x] ~~Add the form~~\n- [x] Style it (plain CSS)\n- [x] Test it — 3 tests\n- [x] ✅ ~~4. Ship~~ v1\n",
    );
    assert_finishes(&project);
    assert_eq!(project.lines("SELECT count(*) FROM steps"), ["4"]);
}

#[test]
fn a_title_that_comes_under_each_heading_survives_remarks() {
    let list = |marks: [&str; 3]| {
        ["A", "B", "C"].iter().zip(marks).map(|(heading, task)| format!("## {heading}\n- {task}\n")).collect::<String>()
    };
    let project = following("tasks.md", &list(["[ ] Test"; 3]));
    project.write("tasks.md", list(["[x] Test (ok)", "[ ] Test", "[x] Test ✅"]));
    assert_has(project.stop("A").reason(), "Under: B\n- [ ] Test");
    project.write("tasks.md", list(["[x] Test (ok)", "[x] Test (ok)", "[x] Test ✅"]));
    assert_finishes(&project);
    assert_eq!(project.lines("SELECT count(*) FROM steps"), ["3"]);
}

#[test]
fn a_task_is_quoted_with_its_parents_and_heading() {
    let project = following("tasks.md", "## Login\n\n1. Add the login form\n   - [ ] it renders\n");
    assert_has(project.stop("A").reason(), "Under: Login > 1. Add the login form\n- [ ] it renders");
}

#[test]
fn task_master_is_followed_under_its_current_tag_with_dependencies_first() {
    const FILE: &str = ".taskmaster/tasks/tasks.json";
    let project = Sandbox::plain();
    let tasks = json!([
        {"id": 1, "title": "Deploy", "status": "pending", "dependencies": [2]},
        {"id": 2, "title": "Build", "status": "in-progress"},
        {"id": 3, "title": "Dropped", "status": "cancelled"},
    ]);
    let old = json!([{"id": 1, "title": "Old", "status": "done"}]);
    project.write(FILE, format!("{:#}", json!({"master": {"tasks": old}, "login": {"tasks": tasks}})));
    project.write(".taskmaster/state.json", r#"{"currentTag": "login"}"#);
    project.agent("A", &format!("start --tasks {FILE}"));
    assert_has(project.stop("A").reason(), "\"title\": \"Build\"");
    replace(&project, FILE, "in-progress", "done");
    assert_has(project.stop("A").reason(), "\"title\": \"Deploy\"");
    replace(&project, FILE, "pending", "done");
    assert_finishes(&project);
}

#[test]
fn a_prd_is_followed_by_priority_and_half_of_it_is_no_success() {
    let prd = |passes: bool| {
        let story = |id: &str, priority: u32| json!({"id": id, "title": format!("Story {id}"), "priority": priority, "passes": passes});
        format!("{:#}", json!({"userStories": [story("US-1", 2), story("US-2", 1)]}))
    };
    let project = following("prd.json", &prd(false));
    assert_has(project.stop("A").reason(), "Story US-2");
    project.write("prd.json", prd(true).split_inclusive('}').next().unwrap());
    assert_has(project.stop("A").reason(), "the file ends too soon");
    project.write("prd.json", prd(true));
    assert_finishes(&project);
}

#[test]
fn what_only_looks_like_a_list_is_refused_with_its_place_and_what_is_expected() {
    for (file, text, place, expected) in [
        ("package.json", r#"{"name": "app"}"#, "package.json: line 1", "userStories"),
        ("tasks.md", "- [x] a\n- b [ ]\n", "tasks.md: line 2", "starts with `- [ ] `"),
    ] {
        let project = Sandbox::plain();
        project.write(file, text);
        let refusal = project.pipeline(&["start", "--tasks", file]).exits(1).stderr;
        assert_has(&refusal, place);
        assert_has(&refusal, expected);
    }
}
