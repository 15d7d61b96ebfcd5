use serde_json::{Value, json};

use super::*;

fn read(text: &str) -> Result<TaskList> {
    crate::workspace::tasks::parse(text.to_owned(), Path::new("list.json"), Subtasks::Decide)
}

fn list(value: Value) -> TaskList {
    read(&format!("{value:#}")).unwrap()
}

#[test]
fn task_master_subtasks_decide_and_inherit() {
    let list = list(json!({"tasks": [
        {"id": 1, "title": "a", "status": "done", "subtasks": [{"id": 1, "title": "b", "status": "review"}]},
        {"id": "2", "title": "c", "status": "deferred", "subtasks": [{"id": "2.1", "title": "d"}]},
        {"id": 3, "title": "e", "status": "cancelled", "subtasks": null},
        {"id": 4, "title": "f", "status": "Done"},
    ]}));
    assert_eq!(names(&list), ["1.1 b", "! 2.1 d", "? 3 e", "x 4 f"]);
    assert!(list.quote(&list.tasks[0], 900).starts_with("Under: \"a\"\n{"));
}

#[test]
fn a_dependency_is_a_sibling_or_a_task_with_all_of_its_subtasks() {
    let list = list(json!({"tasks": [
        {"id": 1, "title": "a", "dependencies": [7]},
        {"id": 7, "title": "b", "dependencies": ["9"], "subtasks": [
            {"id": 1, "title": "c", "dependencies": [2]},
            {"id": 2, "title": "d"},
        ]},
        {"id": 9, "title": "e", "status": "done", "dependencies": [404]},
        {"id": 10, "title": "f", "dependencies": [7.2]},
    ]}));
    let needs: Vec<_> = list.tasks.iter().map(|task| &task.needs[..]).collect();
    assert_eq!(needs, [&[1, 2][..], &[2, 3], &[3], &[], &[2]]);
    assert_eq!(list.next(|_| false), [2]);
}

#[test]
fn stories_go_by_priority_and_then_by_place() {
    let stories = json!([
        {"description": "a", "passes": false},
        {"id": "US-2", "title": "b", "priority": 10, "complete": true},
        {"id": "US-3", "title": "c", "priority": "2", "done": false, "status": "blocked"},
        {"id": "US-4", "title": "d", "priority": 2, "passes": false, "status": "done"},
    ]);
    for file in [json!({"userStories": stories}), json!({"tasks": stories}), stories] {
        assert_eq!(names(&list(file)), ["! US-3 c", "US-4 d", "x US-2 b", "a"]);
    }
}

#[test]
fn what_is_no_known_list_is_refused_with_its_place() {
    for (text, message) in [
        ("{\"name\": \"app\"}", "line 1: this JSON is no known task list"),
        ("7", "line 1: expected an object, found 7"),
        ("[\n\"a\"]", "line 2: expected an object, found \"a\""),
        ("[\n{\"title\": \"a\"}]", "line 2: this story has no \"passes\""),
        ("[{\"title\": \"a\",\n\"passes\": 1}]", "line 2: expected true or false, found 1"),
        ("{\"tasks\":\n{}}", "line 2: expected an array, found {}"),
        ("{\"tasks\": [\n{\"id\": 1}]}", "line 2: this task has no \"title\""),
        ("{\"v2\": {\"tasks\": []}}", "it has no tasks under the current tag \"master\""),
        (
            "{\"tasks\": [{\"title\": \"a\", \"dependencies\": [\n5]}]}",
            "line 2: task 1 depends on 5, and no task has that id",
        ),
    ] {
        assert_eq!(read(text).unwrap_err().message, message);
    }
}

#[test]
fn a_cycle_is_refused_with_its_tasks() {
    let task = |id: u32, needs: u32| json!({"id": id, "title": "t", "dependencies": [needs]});
    let file = json!({"tasks": [task(1, 2), task(2, 3), task(3, 2)]});
    assert_eq!(read(&file.to_string()).unwrap_err().message, "line 1: these tasks wait for each other: 2 t, 3 t");
}

#[test]
fn no_part_of_a_file_is_a_list() {
    let text = json!([{"title": "a", "passes": true}, {"title": "b", "passes": false}]).to_string();
    for length in 0..text.len() {
        assert!(read(&text[..length]).unwrap_err().message.starts_with("not valid JSON"), "{length}");
    }
}
