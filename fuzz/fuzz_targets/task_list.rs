//! Task lists, in Markdown and in JSON.

#![no_main]

use std::collections::HashSet;
use std::path::Path;

use pipeline_history::model::task::TaskList;
use pipeline_history::workspace::tasks::{Subtasks, parse};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for subtasks in [Subtasks::Decide, Subtasks::AreDetails] {
        // With no extension, the content decides the format.
        if let Ok(list) = parse(text.to_string(), Path::new("tasks"), subtasks) {
            check(&list);
        }
    }
});

fn check(list: &TaskList) {
    let last_line = list.text.split('\n').count();
    let mut names = HashSet::new();
    for (index, task) in list.tasks.iter().enumerate() {
        assert!(!task.name.is_empty() && !task.name.contains(char::is_control), "{task:?}");
        assert!(names.insert(&task.name), "two tasks are named {:?}", task.name);
        assert!((1..=last_line).contains(&task.line), "{task:?}");
        assert!(task.needs.iter().all(|&needed| needed != index && needed < list.tasks.len()), "{task:?}");
        for place in [&task.span, &task.heading].into_iter().chain(&task.within) {
            assert!(list.text.get(place.clone()).is_some(), "{task:?}");
        }
    }
    let next = list.next(|_| false);
    assert_eq!(next.is_empty(), list.open().next().is_none(), "open tasks wait for each other");
    for index in next {
        list.quote(&list.tasks[index], 60);
    }
}
